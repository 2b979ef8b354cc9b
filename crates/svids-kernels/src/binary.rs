//! RBF values among rows of zeros and ones. A squared distance is then a small count, and is summed in a byte.

use std::ops::Range;

use fearless_simd::prelude::*;
use rayon::prelude::*;
use svids_core::{Row, Rows};

use crate::function::{GROUP, KernelFunction, rbf};
use crate::pattern::{pattern, set_bits};
use crate::product::{PARTS, Parts, in_shares};
use crate::simd::SimdLoop;
use crate::{Block, Isa, Kernel, LANES, Precision, Real};

/// The most ones in a row. With [`EXCESS`] added, `|z|² - 2x·z` then fits a byte.
const MAX_ONES: usize = 127;
const EXCESS: u8 = 128;

/// The most columns. Wider rows have so few ones in a column that an inverted index is faster.
pub(crate) const MAX_WIDTH: usize = 1024;

/// The rows that one thread lists at a time.
const SHARE: usize = 2048;

/// The columns of the ones of several rows.
#[derive(Debug, Clone, Default)]
pub(crate) struct Ones {
    columns: Vec<u16>,
    spans: Vec<Range<u32>>,
}

impl Ones {
    /// Lists `rows` in place of the rows so far. Returns false if one has another value than 0 or 1, a one from column
    /// `width` on, or too many ones.
    pub fn list(&mut self, isa: Isa, rows: &[Row<'_>], width: usize) -> bool {
        self.columns.clear();
        self.spans.clear();
        isa.run(List { ones: self, rows, width })
    }

    #[inline(always)]
    pub fn of(&self, row: usize) -> &[u16] {
        &self.columns[self.spans[row].start as usize..self.spans[row].end as usize]
    }
}

struct List<'a> {
    ones: &'a mut Ones,
    rows: &'a [Row<'a>],
    width: usize,
}

impl SimdLoop<f32> for List<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> bool {
        let Self { ones: Ones { columns, spans }, rows, width } = self;
        for row in rows {
            let start = columns.len();
            for (word, chunk) in row.values().chunks(64).enumerate() {
                let [set, ones] = pattern(simd, chunk);
                let column = |at: u32| row.columns().map_or(at, |columns| columns[at as usize]);
                if set != ones || ones != 0 && column(64 * word as u32 + ones.ilog2()) as usize >= width {
                    return false;
                }
                columns.extend(set_bits(word, ones).map(|at| column(at) as u16));
            }
            if columns.len() - start > MAX_ONES || row.rounding_error() > 0.0 {
                return false;
            }
            spans.push(start as u32..columns.len() as u32);
        }
        true
    }
}

/// Rows of zeros and ones, laid out for computing their kernel values with other such rows.
#[derive(Debug, Clone)]
pub struct BytePanels<T> {
    /// For each panel, a block of squared norms and one for each column, with 2 for a one. Byte `k` of a lane's value
    /// belongs to that lane of the panel's block `k` of vectors.
    bytes: Vec<Block<T>>,
    pub(crate) width: usize,
    len: usize,
}

impl<T: Real> BytePanels<T> {
    /// The blocks of vectors in a panel.
    pub(crate) const BLOCKS: usize = size_of::<T>();

    pub(crate) fn new(width: usize) -> Self {
        Self { bytes: Vec::new(), width, len: 0 }
    }

    pub(crate) fn push(&mut self, ones: &[u16]) {
        let (block, lane) = (self.len / LANES, self.len % LANES);
        let start = block / Self::BLOCKS * (1 + self.width);
        if start == self.bytes.len() {
            self.bytes.resize(start + 1 + self.width, Block::splat(0.0));
            // Unused lanes are rows of zeros. A negative distance could give NaN, even with a coefficient of 0.
            bytemuck::cast_slice_mut(&mut self.bytes[start..=start]).fill(EXCESS);
        }
        let byte = if cfg!(target_endian = "little") { block } else { !block } % Self::BLOCKS;
        let bytes = &mut bytemuck::cast_slice_mut(&mut self.bytes[start..])[lane * Self::BLOCKS + byte..];
        bytes[0] = EXCESS + ones.len() as u8;
        ones.iter().for_each(|column| bytes[(1 + usize::from(*column)) * size_of::<Block<T>>()] = 2);
        self.len += 1;
    }

    fn panels(&self) -> impl Iterator<Item = &[Block<T>]> {
        self.bytes.chunks_exact(1 + self.width)
    }
}

/// Hands `sink` the squared distances of a row with `ones` from a panel, a [`GROUP`] of blocks at a time, with the
/// number of the first block and of the first lane.
#[inline(always)]
fn squared_distances<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(
    simd: S,
    panel: &[Block<T>],
    ones: &[u16],
    mut sink: impl FnMut(usize, usize, [V; GROUP]),
) {
    // A byte that is put into the low bits of this power of two is added to it.
    let power = (1_u64 << T::MANTISSA) as f64;
    let (high, offset) = (V::splat(simd, T::of(power)).to_bits(), power + f64::from(EXCESS) - ones.len() as f64);
    let low = V::splat(simd, T::of(power + 255.0)).to_bits() ^ high;
    for strip in 0..LANES / (GROUP * V::LEN) {
        let lane = |k: usize| (strip * GROUP + k) * V::LEN;
        let mut sums = [high; GROUP];
        for (k, sum) in sums.iter_mut().enumerate() {
            *sum = panel[0].load::<S, V>(simd, lane(k)).to_bits();
        }
        for column in ones {
            let column = &panel[1 + usize::from(*column)];
            for (k, sum) in sums.iter_mut().enumerate() {
                *sum -= column.load::<S, V>(simd, lane(k)).to_bits();
            }
        }
        for (k, sum) in sums.into_iter().enumerate() {
            for group in 0..size_of::<T>() / GROUP {
                let mut distances = [V::from_bits(high); GROUP];
                for (block, distance) in distances.iter_mut().enumerate() {
                    let byte = (sum >> (8 * (group * GROUP + block)) as u32) & low;
                    *distance = V::from_bits(byte | high) - T::of(offset);
                }
                sink(group * GROUP, lane(k), distances);
            }
        }
    }
}

/// Writes the squared distances of each of `queries` from the vectors of `blocks`, one query after another.
pub(crate) struct Distances<'a, T, Q> {
    pub vectors: &'a BytePanels<T>,
    pub queries: Q,
    pub blocks: Range<usize>,
    pub out: &'a mut [Block<T>],
}

impl<'q, T: Real, Q: Iterator<Item = &'q [u16]>> SimdLoop<T> for Distances<'_, T, Q> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let (Self { vectors, queries, blocks, out }, size) = (self, BytePanels::<T>::BLOCKS);
        for (ones, out) in queries.zip(out.chunks_exact_mut(blocks.len())) {
            for (number, panel) in
                vectors.panels().enumerate().take(blocks.end.div_ceil(size)).skip(blocks.start / size)
            {
                squared_distances::<S, T, V>(
                    simd,
                    panel,
                    ones,
                    #[inline(always)]
                    |first, lane, distances| {
                        for (block, distance) in distances.into_iter().enumerate() {
                            if let Some(out) = out.get_mut((number * size + first + block).wrapping_sub(blocks.start)) {
                                out.store(lane, distance);
                            }
                        }
                    },
                );
            }
        }
    }
}

/// Some rows of zeros and ones under an RBF kernel, listed once for many products among themselves.
#[derive(Debug, Clone)]
pub struct BinaryRows {
    gamma: f64,
    width: usize,
    ones: Ones,
    pub(crate) isa: Isa,
}

impl BinaryRows {
    /// The `used` ones of `rows`, which keep their numbers, if they and the kernel are of this kind. Any other row
    /// counts as all zeros.
    pub fn new(kernel: Kernel, rows: &Rows<'_>, used: &[usize]) -> Option<Self> {
        let (Kernel::Rbf { gamma }, width, isa) = (kernel, rows.width(), Isa::detect()) else { return None };
        let list = |used: &[usize]| {
            let mut ones = Ones::default();
            ones.list(isa, &used.iter().map(|row| rows.row(*row)).collect::<Vec<_>>(), width).then_some(ones)
        };
        if width > MAX_WIDTH || used.len() > u32::MAX as usize / MAX_ONES {
            return None;
        }
        // Most data fails at its first row, which is not worth a second thread.
        list(used.get(..1)?)?;
        let parts: Vec<Ones> = used.par_chunks(SHARE).map(list).collect::<Option<_>>()?;
        let mut ones = Ones { columns: Vec::new(), spans: vec![0..0; rows.len()] };
        for (part, used) in parts.into_iter().zip(used.chunks(SHARE)) {
            let start = ones.columns.len() as u32;
            used.iter().zip(part.spans).for_each(|(row, span)| ones.spans[*row] = start + span.start..start + span.end);
            ones.columns.extend(part.columns);
        }
        Some(Self { gamma, width, ones, isa })
    }

    /// Their kernel.
    pub fn kernel(&self) -> Kernel {
        Kernel::Rbf { gamma: self.gamma }
    }

    /// Lays out the rows `vectors`.
    pub fn panels<T: Real>(&self, vectors: impl Iterator<Item = usize>) -> BytePanels<T> {
        let mut panels = BytePanels::new(self.width);
        vectors.for_each(|row| panels.push(self.ones.of(row)));
        panels
    }

    /// Writes the kernel values of each of the rows `queries` with `vectors` into `out`, as [`Basis::fill`] does.
    ///
    /// [`Basis::fill`]: crate::Basis::fill
    pub fn fill<T: Real>(&self, vectors: &BytePanels<T>, queries: &[usize], out: &mut [Block<T>]) {
        let stride = vectors.len.div_ceil(LANES).max(1);
        for (row, out) in queries.iter().zip(out.chunks_mut(stride)) {
            self.isa.run(Distances { vectors, queries: [self.ones.of(*row)].into_iter(), blocks: 0..stride, out });
            self.isa.run(KernelFunction { kernel: self.kernel(), tile: out });
        }
    }

    /// `Σ_j c_j K(i, j)` for each row `i` of `targets`, over `sources` of rows `j` and coefficients `c_j`.
    pub fn product(&self, precision: Precision, targets: &[usize], sources: &[(usize, f64)]) -> Vec<f64> {
        match precision {
            Precision::Single => self.sums::<f32>(targets, sources),
            Precision::Double => self.sums::<f64>(targets, sources),
        }
    }

    fn sums<T: Real>(&self, targets: &[usize], sources: &[(usize, f64)]) -> Vec<f64> {
        let vectors = &self.panels::<T>(sources.iter().map(|(row, _)| *row));
        let blocks = sources.len().div_ceil(LANES).next_multiple_of(BytePanels::<T>::BLOCKS);
        let mut coefficients = vec![Block::splat(0.0); blocks];
        Block::flat_mut(&mut coefficients).iter_mut().zip(sources).for_each(|(entry, (_, c))| *entry = T::of(*c));
        in_shares(targets.len(), 1, 30.0 * (1 + blocks) as f64, 16, &|first, results| {
            let queries: Vec<_> = targets[first..][..results.len()].iter().map(|row| self.ones.of(*row)).collect();
            let mut sums = vec![Parts::default(); results.len()];
            let (gamma, coefficients, queries) = (self.gamma, &coefficients[..], &queries[..]);
            self.isa.run(Sums { gamma, vectors, coefficients, queries, sums: &mut sums });
            results.iter_mut().zip(sums).for_each(|(result, parts)| *result = parts.total());
        })
    }
}

/// Adds each query's kernel values, times their coefficients, to its sums, without storing them.
struct Sums<'a, T> {
    gamma: f64,
    vectors: &'a BytePanels<T>,
    coefficients: &'a [Block<T>],
    queries: &'a [&'a [u16]],
    sums: &'a mut [Parts],
}

impl<T: Real> SimdLoop<T> for Sums<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let Self { gamma, vectors, coefficients, queries, sums } = self;
        for (panel, coefficients) in vectors.panels().zip(coefficients.chunks_exact(BytePanels::<T>::BLOCKS)) {
            for (ones, sums) in queries.iter().zip(sums.iter_mut()) {
                let mut parts = [T::default(); PARTS];
                squared_distances::<S, T, V>(
                    simd,
                    panel,
                    ones,
                    #[inline(always)]
                    |first, lane, distances| {
                        let parts = &mut parts[lane % PARTS..][..V::LEN];
                        let mut part = V::splat(simd, T::default());
                        for (value, weights) in rbf(simd, gamma, distances).into_iter().zip(&coefficients[first..]) {
                            part = value.mul_add_precise(weights.load::<S, V>(simd, lane), part);
                        }
                        (part + V::from_slice(simd, parts)).store_slice(parts);
                    },
                );
                sums.add(parts);
            }
        }
    }
}
