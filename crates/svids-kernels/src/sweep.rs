//! The passes over the gradient that make up one step of sequential minimal optimisation (SMO).
//!
//! The dual is maximised over signed coefficients, as in Bordes et al. (2005). `I_up` is the set of coefficients below
//! their upper bound, and `I_low` the set of those above their lower bound. The KKT conditions hold when no gradient in
//! `I_up` exceeds one in `I_low` (Keerthi et al., 2001).

use std::convert::identity;
use std::ops::Range;

use fearless_simd::prelude::*;

use crate::simd::SimdLoop;
use crate::{Block, Isa, LANES, Real};

/// The least curvature that a step assumes, the tau of Fan, Chen and Lin (2005). Along a flatter direction the step
/// goes to the edge of the box.
pub const MIN_CURVATURE: f64 = 1e-12;

/// A gradient in precision `T`, with the sets `I_up` and `I_low`.
#[derive(Debug, Clone)]
pub struct Gradient<T> {
    values: Vec<Block<T>>,
    /// 0 in `I_up` and -∞ elsewhere. Adding it restricts a maximum to `I_up`.
    up_mask: Vec<Block<T>>,
    /// 0 in `I_low` and +∞ elsewhere.
    low_mask: Vec<Block<T>>,
    pub(crate) isa: Isa,
}

/// An entry of the gradient.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry {
    /// Its position; meaningless if `value` is infinite, which means that there is no such entry.
    pub index: usize,
    /// Its value.
    pub value: f64,
}

/// The maximal violating pair.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ViolatingPair {
    /// The largest gradient in `I_up`.
    pub up: Entry,
    /// The smallest gradient in `I_low`.
    pub low: Entry,
}

impl ViolatingPair {
    /// The KKT violation, which is at most zero at the optimum.
    pub fn gap(&self) -> f64 {
        self.up.value - self.low.value
    }
}

/// An SMO step, which adds `size` to coefficient `i` and takes it from coefficient `j`.
#[derive(Debug, Clone, Copy)]
pub struct Step<'a, R> {
    /// The length of the step.
    pub size: f64,
    /// The kernel row of `i`.
    pub row_i: &'a [Block<R>],
    /// The kernel row of `j`.
    pub row_j: &'a [Block<R>],
}

impl<T: Real> Default for Gradient<T> {
    fn default() -> Self {
        Self { values: Vec::new(), up_mask: Vec::new(), low_mask: Vec::new(), isa: Isa::detect() }
    }
}

impl<T: Real> Gradient<T> {
    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.values.len()
    }

    /// Entry `index`.
    pub fn get(&self, index: usize) -> f64 {
        Block::flat(&self.values)[index].into()
    }

    /// Sets entry `index`. The gradient grows to hold it, with entries in neither `I_up` nor `I_low`.
    pub fn set(&mut self, index: usize, value: f64) {
        let blocks = index / LANES + 1;
        if blocks > self.blocks() {
            self.values.resize(blocks, Block::splat(0.0));
            self.up_mask.resize(blocks, Block::splat(f64::NEG_INFINITY));
            self.low_mask.resize(blocks, Block::splat(f64::INFINITY));
        }
        Block::flat_mut(&mut self.values)[index] = T::of(value);
    }

    /// Sets whether coefficient `index` is in `I_up` and in `I_low`.
    #[inline]
    pub fn set_movable(&mut self, index: usize, in_up: bool, in_low: bool) {
        Block::flat_mut(&mut self.up_mask)[index] = T::of(if in_up { 0.0 } else { f64::NEG_INFINITY });
        Block::flat_mut(&mut self.low_mask)[index] = T::of(if in_low { 0.0 } else { f64::INFINITY });
    }

    /// The maximal violating pair within `blocks`. Ties go to the first entry.
    pub fn violating_pair(&mut self, blocks: Range<usize>) -> ViolatingPair {
        self.isa.run(Update::<T, T, false> { gradient: self, blocks, step: Step { size: 0.0, row_i: &[], row_j: &[] } })
    }

    /// Updates `blocks` for a step, and returns their new maximal violating pair.
    pub fn update<R: Real>(&mut self, blocks: Range<usize>, step: Step<'_, R>) -> ViolatingPair {
        self.isa.run(Update::<T, R, true> { gradient: self, blocks, step })
    }

    /// Second-order working set selection (Fan, Chen and Lin, 2005). Given `i = up` and its kernel `row`, returns the
    /// `j` of `I_low` within `blocks` that maximises `(g_i - g_j)² / (K_ii + K_jj - 2 K_ij)` with `g_j < g_i`.
    pub fn select_second(&self, blocks: Range<usize>, up: usize, row: &[Block<T>], diagonal: &[Block<T>]) -> usize {
        self.isa.run(SecondOrder { gradient: self, blocks, up, row, diagonal })
    }
}

/// `K_ii + K_jj - 2 K_ij`, the curvature of the dual along a step, from two indices and their kernel rows.
#[inline]
pub fn curvature<T: Real>((i, row_i): (usize, &[Block<T>]), (j, row_j): (usize, &[Block<T>])) -> f64 {
    let entry = |row: &[Block<T>], at: usize| Block::flat(row)[at].into();
    entry(row_i, i) + entry(row_j, j) - entry(row_i, j) - entry(row_j, i)
}

/// `sums += factor * row`.
pub fn add_scaled<T: Real>(sums: &mut [Block<f64>], factor: f64, row: &[Block<T>]) {
    Isa::detect().run(AddScaled { sums, factor, row });
}

/// `weights · row`.
pub fn dot<T: Real>(weights: &[Block<f64>], row: &[Block<T>]) -> f64 {
    Isa::detect().run(Dot { weights, row })
}

/// The running maximum in each lane, and the first block that reached it.
struct Best<V> {
    value: V,
    block: V,
}

impl<V> Best<V> {
    #[inline(always)]
    fn new<S: Simd, T: Real>(simd: S, block: usize) -> Self
    where
        V: SimdFloat<S, Element = T>,
    {
        Self { value: V::splat(simd, T::of(f64::NEG_INFINITY)), block: V::splat(simd, T::of(block as f64)) }
    }

    #[inline(always)]
    fn offer<S: Simd, T: Real>(&mut self, value: V, block: V)
    where
        V: SimdFloat<S, Element = T>,
    {
        self.block = value.simd_gt(self.value).select(block, self.block);
        self.value = value.max(self.value);
    }

    /// The first entry with the maximum. `vector` gives a block's values again, from a lane on.
    #[inline(always)]
    fn locate<S: Simd, T: Real>(self, simd: S, vector: impl Fn(usize, usize) -> V) -> Entry
    where
        V: SimdFloat<S, Element = T>,
    {
        let value = self.value.reduce_max();
        let none = V::splat(simd, T::of(f64::INFINITY));
        let block: f64 = self.value.simd_eq(value).select(self.block, none).reduce_min().into();
        if value.into() == f64::NEG_INFINITY || block == f64::INFINITY {
            return Entry { index: 0, value: value.into() };
        }
        let mut found = 0_u64;
        for k in 0..LANES / V::LEN {
            found |= vector(block as usize, k * V::LEN).simd_eq(value).to_bitmask() << (k * V::LEN);
        }
        Entry { index: block as usize * LANES + found.trailing_zeros() as usize % LANES, value: value.into() }
    }
}

struct Update<'a, T, R, const STEP: bool> {
    gradient: &'a mut Gradient<T>,
    blocks: Range<usize>,
    step: Step<'a, R>,
}

impl<T: Real, R: Real, const STEP: bool> SimdLoop<T> for Update<'_, T, R, STEP> {
    type Output = ViolatingPair;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) -> ViolatingPair {
        let Self { gradient: Gradient { values, up_mask, low_mask, .. }, blocks, step } = self;
        let (values, up_mask, low_mask) = (&mut values[..blocks.end], &up_mask[..blocks.end], &low_mask[..blocks.end]);
        let size = V::splat(simd, T::of(step.size));
        let (mut up, mut low) = (Best::<V>::new(simd, blocks.start), Best::<V>::new(simd, blocks.start));
        let mut number = up.block;
        for block in blocks {
            let mut most = V::splat(simd, T::of(f64::NEG_INFINITY));
            let mut least = -most;
            for k in 0..LANES / V::LEN {
                let lane = k * V::LEN;
                let mut value: V = values[block].load(simd, lane);
                if STEP {
                    let change = step.row_j[block].convert::<S, T, V>(simd, lane)
                        - step.row_i[block].convert::<S, T, V>(simd, lane);
                    value = change.mul_add_precise(size, value);
                    values[block].store(lane, value);
                }
                most = (value + up_mask[block].load::<S, V>(simd, lane)).max(most);
                least = (value + low_mask[block].load::<S, V>(simd, lane)).min(least);
            }
            up.offer(most, number);
            low.offer(-least, number);
            number += T::of(1.0);
        }
        let up = up.locate(
            simd,
            #[inline(always)]
            |block, lane| values[block].load::<S, V>(simd, lane) + up_mask[block].load::<S, V>(simd, lane),
        );
        let low = low.locate(
            simd,
            #[inline(always)]
            |block, lane| -(values[block].load::<S, V>(simd, lane) + low_mask[block].load::<S, V>(simd, lane)),
        );
        ViolatingPair { up, low: Entry { value: -low.value, ..low } }
    }
}

struct SecondOrder<'a, T> {
    gradient: &'a Gradient<T>,
    blocks: Range<usize>,
    up: usize,
    row: &'a [Block<T>],
    diagonal: &'a [Block<T>],
}

impl<T: Real> SimdLoop<T> for SecondOrder<'_, T> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) -> usize {
        let Self { gradient, blocks, up, row, diagonal } = self;
        let (values, low_mask) = (&gradient.values[..blocks.end], &gradient.low_mask[..blocks.end]);
        let (row, diagonal) = (&row[..blocks.end], &diagonal[..blocks.end]);
        let (top, own) = (V::splat(simd, Block::flat(values)[up]), V::splat(simd, Block::flat(diagonal)[up]));
        let gain = identity(
            #[inline(always)]
            |block: usize, lane: usize| {
                let slope = top - (values[block].load::<S, V>(simd, lane) + low_mask[block].load::<S, V>(simd, lane));
                let both = own + diagonal[block].load::<S, V>(simd, lane);
                let curvature = row[block].load::<S, V>(simd, lane).mul_add_precise(T::of(-2.0), both);
                slope * slope.abs() / curvature.max(T::of(MIN_CURVATURE))
            },
        );
        let mut best = Best::<V>::new(simd, blocks.start);
        let mut number = best.block;
        for block in blocks {
            let mut most = V::splat(simd, T::of(f64::NEG_INFINITY));
            for k in 0..LANES / V::LEN {
                most = gain(block, k * V::LEN).max(most);
            }
            best.offer(most, number);
            number += T::of(1.0);
        }
        best.locate(simd, gain).index
    }
}

pub(crate) struct AddScaled<'a, T> {
    pub sums: &'a mut [Block<f64>],
    pub factor: f64,
    pub row: &'a [Block<T>],
}

impl<T: Real> SimdLoop<f64> for AddScaled<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f64>>(self, simd: S) {
        for (sums, row) in self.sums.iter_mut().zip(self.row) {
            for k in 0..LANES / V::LEN {
                let (lane, sum) = (k * V::LEN, sums.load::<S, V>(simd, k * V::LEN));
                sums.store(lane, row.convert::<S, f64, V>(simd, lane).mul_add_precise(self.factor, sum));
            }
        }
    }
}

pub(crate) struct Dot<'a, T> {
    pub weights: &'a [Block<f64>],
    pub row: &'a [Block<T>],
}

impl<T: Real> SimdLoop<f64> for Dot<'_, T> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f64>>(self, simd: S) -> f64 {
        // Every vector width has the same number of partial sums, so that the order of addition is fixed.
        const PARTS: usize = 16;
        let mut parts = [V::splat(simd, 0.0); PARTS / 2];
        let used = PARTS / V::LEN;
        for (weights, row) in self.weights.iter().zip(self.row) {
            for k in 0..LANES / V::LEN {
                let weight: V = weights.load(simd, k * V::LEN);
                parts[k % used] = row.convert::<S, f64, V>(simd, k * V::LEN).mul_add_precise(weight, parts[k % used]);
            }
        }
        parts[..used].iter().flat_map(|part| part.to_array()).sum()
    }
}
