//! The passes over a gradient that make up one step of sequential minimal optimisation (SMO).

use std::convert::identity;
use std::ops::Range;

use fearless_simd::prelude::*;

use crate::simd::Job;
use crate::{Block, Isa, LANES, Real};

/// The least curvature that a step assumes; along a flatter direction it goes to the edge of the box.
pub const LEAST_CURVATURE: f64 = 1e-12;

/// A gradient in precision `T`, with the directions in which each coefficient may still move.
#[derive(Debug, Clone)]
pub struct Gradient<T> {
    values: Vec<Block<T>>,
    /// 0 where the coefficient may rise, else -∞: adding it hides the others from a maximum.
    rise: Vec<Block<T>>,
    /// 0 where the coefficient may fall, else +∞.
    fall: Vec<Block<T>>,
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

/// The two entries that most violate optimality.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Extremes {
    /// The largest among the coefficients that may rise.
    pub rising: Entry,
    /// The smallest among those that may fall.
    pub falling: Entry,
}

impl Extremes {
    /// By how much they violate it; at most zero at the optimum.
    pub fn gap(&self) -> f64 {
        self.rising.value - self.falling.value
    }
}

/// A step of `size` added to one coefficient and taken from another, with their kernel rows.
#[derive(Debug, Clone, Copy)]
pub struct Step<'a, R> {
    /// The length of the step.
    pub size: f64,
    /// The kernel row of the coefficient that rose.
    pub risen: &'a [Block<R>],
    /// The kernel row of the one that fell.
    pub fallen: &'a [Block<R>],
}

impl<T: Real> Default for Gradient<T> {
    fn default() -> Self {
        Self { values: Vec::new(), rise: Vec::new(), fall: Vec::new(), isa: Isa::detect() }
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

    /// Sets entry `index`. The gradient grows to hold it, with entries that may not move.
    pub fn set(&mut self, index: usize, value: f64) {
        let blocks = index / LANES + 1;
        if blocks > self.blocks() {
            self.values.resize(blocks, Block::splat(0.0));
            self.rise.resize(blocks, Block::splat(f64::NEG_INFINITY));
            self.fall.resize(blocks, Block::splat(f64::INFINITY));
        }
        Block::flat_mut(&mut self.values)[index] = T::of(value);
    }

    /// Says which ways coefficient `index` may move.
    #[inline]
    pub fn allow(&mut self, index: usize, rise: bool, fall: bool) {
        Block::flat_mut(&mut self.rise)[index] = T::of(if rise { 0.0 } else { f64::NEG_INFINITY });
        Block::flat_mut(&mut self.fall)[index] = T::of(if fall { 0.0 } else { f64::INFINITY });
    }

    /// The extremes within `blocks`; among equal entries, the first.
    pub fn extremes(&mut self, blocks: Range<usize>) -> Extremes {
        self.isa.run(Update::<T, T, false> {
            gradient: self,
            blocks,
            step: Step { size: 0.0, risen: &[], fallen: &[] },
        })
    }

    /// Updates `blocks` for a step, and returns their new extremes.
    pub fn update<R: Real>(&mut self, blocks: Range<usize>, step: Step<'_, R>) -> Extremes {
        self.isa.run(Update::<T, R, true> { gradient: self, blocks, step })
    }

    /// The coefficient within `blocks` whose fall, paired with the rise of `rising`, gains most by the second-order
    /// estimate. `row` is the kernel row of `rising`.
    pub fn partner(&self, blocks: Range<usize>, rising: usize, row: &[Block<T>], diagonal: &[Block<T>]) -> usize {
        self.isa.run(Partner { gradient: self, blocks, rising, row, diagonal })
    }
}

/// `sums += factor * row`.
pub fn add_scaled<T: Real>(sums: &mut [Block<f64>], factor: f64, row: &[Block<T>]) {
    Isa::detect().run(AddScaled { sums, factor, row });
}

/// `weights · row`.
pub fn dot<T: Real>(weights: &[Block<f64>], row: &[Block<T>]) -> f64 {
    Isa::detect().run(Dot { weights, row })
}

/// A vector of `block`, converted to the precision of `V`.
#[inline(always)]
fn convert<S: Simd, T: Real, R: Real, V: SimdFloat<S, Element = T>>(simd: S, block: &Block<R>, lane: usize) -> V {
    let mut converted = [T::default(); 16];
    for (to, from) in converted[..V::LEN].iter_mut().zip(&block.0[lane..lane + V::LEN]) {
        *to = T::of((*from).into());
    }
    V::from_slice(simd, &converted[..V::LEN])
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

impl<T: Real, R: Real, const STEP: bool> Job<T> for Update<'_, T, R, STEP> {
    type Output = Extremes;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) -> Extremes {
        let Self { gradient: Gradient { values, rise, fall, .. }, blocks, step } = self;
        let (values, rise, fall) = (&mut values[..blocks.end], &rise[..blocks.end], &fall[..blocks.end]);
        let size = V::splat(simd, T::of(step.size));
        let (mut rising, mut falling) = (Best::<V>::new(simd, blocks.start), Best::<V>::new(simd, blocks.start));
        let mut number = rising.block;
        for block in blocks {
            let mut most = V::splat(simd, T::of(f64::NEG_INFINITY));
            let mut least = -most;
            for k in 0..LANES / V::LEN {
                let lane = k * V::LEN;
                let mut value: V = values[block].load(simd, lane);
                if STEP {
                    let change = convert::<S, T, R, V>(simd, &step.fallen[block], lane)
                        - convert::<S, T, R, V>(simd, &step.risen[block], lane);
                    value = change.mul_add_precise(size, value);
                    values[block].store(lane, value);
                }
                most = (value + rise[block].load::<S, V>(simd, lane)).max(most);
                least = (value + fall[block].load::<S, V>(simd, lane)).min(least);
            }
            rising.offer(most, number);
            falling.offer(-least, number);
            number += T::of(1.0);
        }
        let rising = rising.locate(
            simd,
            #[inline(always)]
            |block, lane| values[block].load::<S, V>(simd, lane) + rise[block].load::<S, V>(simd, lane),
        );
        let falling = falling.locate(
            simd,
            #[inline(always)]
            |block, lane| -(values[block].load::<S, V>(simd, lane) + fall[block].load::<S, V>(simd, lane)),
        );
        Extremes { rising, falling: Entry { value: -falling.value, ..falling } }
    }
}

struct Partner<'a, T> {
    gradient: &'a Gradient<T>,
    blocks: Range<usize>,
    rising: usize,
    row: &'a [Block<T>],
    diagonal: &'a [Block<T>],
}

impl<T: Real> Job<T> for Partner<'_, T> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) -> usize {
        let Self { gradient, blocks, rising, row, diagonal } = self;
        let (values, fall) = (&gradient.values[..blocks.end], &gradient.fall[..blocks.end]);
        let (row, diagonal) = (&row[..blocks.end], &diagonal[..blocks.end]);
        let (top, own) = (V::splat(simd, Block::flat(values)[rising]), V::splat(simd, Block::flat(diagonal)[rising]));
        let gain = identity(
            #[inline(always)]
            |block: usize, lane: usize| {
                let slope = top - (values[block].load::<S, V>(simd, lane) + fall[block].load::<S, V>(simd, lane));
                let both = own + diagonal[block].load::<S, V>(simd, lane);
                let curvature = row[block].load::<S, V>(simd, lane).mul_add_precise(T::of(-2.0), both);
                slope * slope.abs() / curvature.max(T::of(LEAST_CURVATURE))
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

impl<T: Real> Job<f64> for AddScaled<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f64>>(self, simd: S) {
        for (sums, row) in self.sums.iter_mut().zip(self.row) {
            for k in 0..LANES / V::LEN {
                let (lane, sum) = (k * V::LEN, sums.load::<S, V>(simd, k * V::LEN));
                sums.store(lane, convert::<S, f64, T, V>(simd, row, lane).mul_add_precise(self.factor, sum));
            }
        }
    }
}

pub(crate) struct Dot<'a, T> {
    pub weights: &'a [Block<f64>],
    pub row: &'a [Block<T>],
}

impl<T: Real> Job<f64> for Dot<'_, T> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f64>>(self, simd: S) -> f64 {
        // As many partial sums on every vector width, so that the order of addition is fixed.
        const PARTS: usize = 16;
        let mut parts = [V::splat(simd, 0.0); PARTS / 2];
        let used = PARTS / V::LEN;
        for (weights, row) in self.weights.iter().zip(self.row) {
            for k in 0..LANES / V::LEN {
                let weight: V = weights.load(simd, k * V::LEN);
                parts[k % used] =
                    convert::<S, f64, T, V>(simd, row, k * V::LEN).mul_add_precise(weight, parts[k % used]);
            }
        }
        parts[..used].iter().flat_map(|part| part.to_array()).sum()
    }
}
