use fearless_simd::prelude::*;
use rayon::prelude::*;
use svids_core::Row;

use crate::basis::{MIN_PARALLEL_CYCLES, QUERIES, Scratch};
use crate::bounds::{are_far_apart, reach};
use crate::linear::{add_scaled, dot};
use crate::simd::SimdLoop;
use crate::{Basis, Block, Kernel, LANES, Real, order_by_pattern, prefetch};

/// Partial sums kept for each result, whatever the vector width, so that the order of addition is fixed.
pub(crate) const PARTS: usize = 16;

/// The most queries that a thread takes at a time.
const MAX_SHARE: usize = 1024;

/// The most queries that are sorted together. This many are still in the processor's cache when they are computed.
const ORDERED: usize = 32_768;

/// The values of a row that are prefetched. The processor follows a longer row by itself.
const PREFETCHED_VALUES: usize = 128;

/// The most entries of the linear kernel's weight vectors. Beyond it, the linear kernel is treated like any other.
const LINEAR_LIMIT: usize = 1 << 24;

/// The precision of kernel values. Their weighted sums are always kept in `f64`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// `f32`: more than twice as fast.
    Single,
    /// `f64`.
    Double,
}

impl Precision {
    /// The precision for kernel values of up to `magnitude` and a coefficient vector of Euclidean norm `norm`. It is
    /// single if `f32` has the range for them and the rounding error of their sum stays below `tolerance`.
    pub fn needed(kernel: Kernel, magnitude: f64, norm: f64, tolerance: f64) -> Self {
        let in_range = [kernel.gamma(), magnitude, norm].iter().all(|value| (1e-15..1e15).contains(value));
        if in_range && <f32 as Real>::EPSILON * magnitude * norm <= tolerance { Self::Single } else { Self::Double }
    }

    /// The precision for a decision function with `coefficients`. It is single if the error stays below about 0.001,
    /// which can be known only for the RBF kernel, whose values are bounded whatever the row.
    pub fn for_scoring(kernel: Kernel, coefficients: &[f64]) -> Self {
        let norm = coefficients.iter().map(|c| c * c).sum::<f64>().sqrt();
        if kernel.is_radial() { Self::needed(kernel, 1.0, norm, 1e-3) } else { Self::Double }
    }
}

/// Sums `Σ_j c_j K(x, z_j)` over fixed vectors `z`, for one or several sets of coefficients, without ever storing the
/// kernel matrix. It assumes its input to be finite; [`Combination`](crate::Combination) is the checked interface.
#[derive(Debug, Clone)]
pub struct Product {
    outputs: usize,
    engine: Engine,
}

#[derive(Debug, Clone)]
enum Engine {
    /// The linear kernel's `Σ_j c_j z_j`, one output after another.
    Weights(Vec<f64>),
    Single(KernelSums<f32>),
    Double(KernelSums<f64>),
}

impl Product {
    /// `coefficients` holds `outputs` values for each of `vectors`, one vector after another. If a vector
    /// [needs `f64`](Kernel::needs_f64), the precision is double whatever is asked for.
    pub fn new(
        kernel: Kernel,
        precision: Precision,
        vectors: &[Row<'_>],
        coefficients: &[f64],
        outputs: usize,
    ) -> Self {
        let outputs = outputs.max(1);
        let width = vectors.iter().map(|row| row.width()).max().unwrap_or(0);
        let engine = if kernel == Kernel::Linear && width * outputs <= LINEAR_LIMIT {
            let mut weights = vec![0.0; width * outputs];
            for (row, coefficients) in vectors.iter().zip(coefficients.chunks(outputs)) {
                for (weights, coefficient) in weights.chunks_mut(width.max(1)).zip(coefficients) {
                    if *coefficient != 0.0 {
                        add_scaled(weights, *coefficient, *row);
                    }
                }
            }
            Engine::Weights(weights)
        } else if precision == Precision::Single && !vectors.iter().any(|row| kernel.needs_f64(*row)) {
            Engine::Single(KernelSums::new(kernel, vectors, coefficients, outputs))
        } else {
            Engine::Double(KernelSums::new(kernel, vectors, coefficients, outputs))
        };
        Self { outputs, engine }
    }

    /// Lets an RBF product leave out values under a thousandth of the precision's epsilon, where the `vectors` that it
    /// was made of lie far apart. It pays for vectors and rows in the order of [`order_for_solving`]. What is left out
    /// depends on a row's neighbours in that order.
    ///
    /// [`order_for_solving`]: crate::order_for_solving
    pub fn skipping_far(mut self, kernel: Kernel, vectors: &[Row<'_>]) -> Self {
        if are_far_apart(kernel, vectors.len(), |at| vectors[at], 20) {
            match &mut self.engine {
                Engine::Single(sums) => sums.reach = reach::<f32>(kernel),
                Engine::Double(sums) => sums.reach = reach::<f64>(kernel),
                Engine::Weights(_) => {}
            }
        }
        self
    }

    /// The sums for `count` rows, which `row` supplies by number: all outputs of one row, then of the next.
    pub fn apply<'a>(&self, count: usize, row: &(dyn Fn(usize) -> Row<'a> + Sync)) -> Vec<f64> {
        if count < 3 || matches!(self.engine, Engine::Weights(_)) {
            return self.apply_in_order(count, row);
        }
        let (outputs, size) = (self.outputs, count.div_ceil(count.div_ceil(ORDERED)));
        let part = |(number, results): (usize, &mut [f64])| {
            let order = order_by_pattern(results.len() / outputs, &|at| row(number * size + at));
            let sums = self.apply_in_order(order.len(), &|at| row(number * size + order[at]));
            for (at, sums) in order.iter().zip(sums.chunks(outputs)) {
                results[at * outputs..].iter_mut().zip(sums).for_each(|(result, sum)| *result = *sum);
            }
        };
        let mut results = vec![0.0; count * outputs];
        results.par_chunks_mut(size * outputs).enumerate().for_each(part);
        results
    }

    /// [`Product::apply`], with the same results, for rows that [`order_by_pattern`] has put in order already.
    pub fn apply_in_order<'a>(&self, count: usize, row: &(dyn Fn(usize) -> Row<'a> + Sync)) -> Vec<f64> {
        match &self.engine {
            Engine::Single(kernel_sums) => kernel_sums.apply(count, row, None),
            Engine::Double(kernel_sums) => kernel_sums.apply(count, row, None),
            Engine::Weights(weights) => {
                let width = weights.len() / self.outputs;
                in_shares(count, self.outputs, 50.0 * self.outputs as f64, 16, &|first, out| {
                    for (at, out) in (first..).zip(out.chunks_mut(self.outputs)) {
                        let row = Kernel::Linear.narrow_row(row(at));
                        for (out, weights) in out.iter_mut().zip(weights.chunks(width.max(1))) {
                            *out = dot(row, weights);
                        }
                    }
                })
            }
        }
    }
}

/// Runs `work` on shares of the results, each with the number of its first row, in parallel where that pays. A share is
/// a `multiple` of some rows.
pub(crate) fn in_shares(
    count: usize,
    outputs: usize,
    cycles_per_row: f64,
    multiple: usize,
    work: &(dyn Fn(usize, &mut [f64]) + Sync),
) -> Vec<f64> {
    let mut results = vec![0.0; count * outputs];
    let min_share = (MIN_PARALLEL_CYCLES / cycles_per_row).ceil() as usize;
    let share =
        if count <= min_share { count } else { count.div_ceil(8 * rayon::current_num_threads()).max(min_share) };
    let share = share.next_multiple_of(multiple).clamp(multiple, MAX_SHARE);
    let run = |(number, out): (usize, &mut [f64])| work(number * share, out);
    if count <= share {
        run((0, &mut results));
    } else {
        results.par_chunks_mut(share * outputs).with_max_len(1).enumerate().for_each(run);
    }
    results
}

/// A basis with a block of coefficients for each of its blocks and each output.
#[derive(Debug, Clone)]
pub(crate) struct KernelSums<T> {
    pub basis: Basis<T>,
    coefficients: Vec<Block<T>>,
    outputs: usize,
    /// The squared distance beyond which values may be left out.
    reach: Option<f64>,
}

/// Changes a row's kernel values, which start at the given block, before they are summed.
pub(crate) type Transform<'a, T> = &'a (dyn Fn(Row<'_>, usize, &mut [Block<T>]) + Sync);

impl<T: Real> KernelSums<T> {
    pub fn new(kernel: Kernel, vectors: &[Row<'_>], coefficients: &[f64], outputs: usize) -> Self {
        let mut basis = Basis::of(kernel, vectors);
        basis.batched = true;
        let mut blocks = vec![Block::splat(0.0); basis.blocks() * outputs];
        for (vector, coefficients) in coefficients.chunks(outputs).take(vectors.len()).enumerate() {
            for (block, coefficient) in blocks[vector / LANES * outputs..].iter_mut().zip(coefficients) {
                block.0[vector % LANES] = T::of(*coefficient);
            }
        }
        Self { basis, coefficients: blocks, outputs, reach: None }
    }

    pub fn apply<'a>(
        &self,
        count: usize,
        row: &(dyn Fn(usize) -> Row<'a> + Sync),
        transform: Option<Transform<'_, T>>,
    ) -> Vec<f64> {
        let work = |first: usize, results: &mut [f64]| {
            let rows: Vec<_> = (first..).take(results.len() / self.outputs).map(row).collect();
            Scratch::with(|scratch| self.sum(&rows, transform, scratch, results))
        };
        // What is left out depends on the batches, so those must not depend on the threads.
        let multiple = if self.reach.is_some() { QUERIES } else { 16 };
        in_shares(count, self.outputs, self.basis.cycles_per_query(), multiple, &work)
    }

    fn sum(
        &self,
        rows: &[Row<'_>],
        transform: Option<Transform<'_, T>>,
        scratch: &mut Scratch<T>,
        results: &mut [f64],
    ) {
        let (outputs, size) = (self.outputs, self.basis.batch_size());
        let (mut sums, mut is_far) = (Vec::new(), Vec::new());
        for (number, (queries, results)) in rows.chunks(size).zip(results.chunks_mut(size * outputs)).enumerate() {
            // The rows lie scattered, so those of the next batch are fetched while this one is computed.
            let next = &rows[number * size + queries.len()..];
            let mut next = next[..size.min(next.len())].chunks(size.div_ceil(self.basis.blocks().max(1)));
            sums.clear();
            sums.resize(results.len(), Parts::default());
            if let Some(reach) = self.reach {
                self.basis.mark_far(queries, reach, &mut is_far);
                if !is_far.is_empty() && !is_far.contains(&false) {
                    continue;
                }
            }
            self.basis.batch(queries, 0, &is_far, scratch, &mut |block, tile| {
                for values in next.next().into_iter().flatten().map(|row| row.values()) {
                    prefetch(&values[..values.len().min(PREFETCHED_VALUES)]);
                }
                let blocks = tile.len() / queries.len();
                if let Some(transform) = transform {
                    queries.iter().zip(tile.chunks_mut(blocks)).for_each(|(row, tile)| transform(*row, block, tile));
                }
                let coefficients = &self.coefficients[block * outputs..][..blocks * outputs];
                self.basis.isa.run(Accumulate { tile, coefficients, outputs, sums: &mut sums });
            });
            results.iter_mut().zip(&sums).for_each(|(result, parts)| *result = parts.total());
        }
    }
}

/// The partial sums of one result.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Parts([f64; PARTS]);

impl Parts {
    #[inline(always)]
    pub fn add<T: Real>(&mut self, parts: [T; PARTS]) {
        for (sum, part) in self.0.iter_mut().zip(parts) {
            *sum += part.into();
        }
    }

    /// Adds pairwise, which makes a shorter dependency chain than adding in sequence.
    #[inline]
    pub fn total(&self) -> f64 {
        let quarter = |at: usize| (self.0[at] + self.0[at + 4]) + (self.0[at + 8] + self.0[at + 12]);
        (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
    }
}

/// Adds a tile of kernel values, times their coefficients, to each query's sums.
struct Accumulate<'a, T> {
    tile: &'a [Block<T>],
    coefficients: &'a [Block<T>],
    outputs: usize,
    sums: &'a mut [Parts],
}

impl<T: Real> SimdLoop<T> for Accumulate<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let Self { tile, coefficients, outputs, sums } = self;
        let blocks = coefficients.len() / outputs;
        let queries = tile.len() / blocks;
        for block in 0..blocks {
            for output in 0..outputs {
                let weights = coefficients[block * outputs + output];
                for query in 0..queries {
                    let values = &tile[query * blocks + block];
                    let mut parts = [T::default(); PARTS];
                    for (k, parts) in parts.chunks_exact_mut(V::LEN).enumerate() {
                        let mut part = V::splat(simd, T::default());
                        for round in 0..LANES / PARTS {
                            let lane = round * PARTS + k * V::LEN;
                            part =
                                values.load::<S, V>(simd, lane).mul_add_precise(weights.load::<S, V>(simd, lane), part);
                        }
                        part.store_slice(parts);
                    }
                    sums[query * outputs + output].add(parts);
                }
            }
        }
    }
}
