//! The squared distances or dot products of a batch of queries with one panel.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::panels::Panels;
use crate::pattern::set_bits;
use crate::queries::{MicroTile, Queries};
use crate::simd::SimdLoop;
use crate::{Block, Isa, LANES, Real};

/// A wide panel is processed in runs of this many columns, so that each run stays in the L1 cache for all queries.
const COLUMN_RUN: usize = 64;

/// Eight sums hide the latency of a multiply-add and still leave registers free.
const SUMS: usize = 8;

/// A batch against some panels.
pub(crate) struct Inner<'a, T> {
    pub isa: Isa,
    pub radial: bool,
    pub panels: &'a Panels<T>,
    pub batch: &'a Queries<T>,
}

impl<T: Real> Inner<'_, T> {
    /// Writes each query's results for panel `number` to every `stride`-th block of `out`. `bases` is scratch space.
    ///
    /// Each kind of micro-tile is dispatched separately, because in one function the loops run out of registers.
    pub fn fill(&self, number: usize, bases: &mut Vec<Block<T>>, out: &mut [Block<T>], stride: usize) {
        let Self { isa, radial, panels, batch } = *self;
        let (columns, norms) = (number * panels.width..(number + 1) * panels.width, &panels.squared_norms[number]);
        let (panel, words) = (&panels.columns[columns], panels.words());
        bases.resize(bases.len().max(1 + batch.common.len() / words), Block::splat(0.0));
        bases[0] = if radial { *norms } else { Block::splat(0.0) };
        if !batch.common.is_empty() {
            let occupied = &panels.occupied[number * words..][..words];
            isa.run(Common { panel, occupied, masks: &batch.common, out: &mut bases[1..] });
        }
        for first in (0..batch.longest.max(1)).step_by(COLUMN_RUN) {
            let pass = Pass { panel, batch, run: first..first + COLUMN_RUN, bases, stride };
            pass.add::<true, 2>(isa, &batch.differences[1], out);
            pass.add::<true, 1>(isa, &batch.differences[0], out);
            pass.add::<false, 2>(isa, &batch.products[1], out);
            pass.add::<false, 1>(isa, &batch.products[0], out);
        }
    }
}

/// Computes the sums of [`Queries::common`]. A zero adds exactly nothing against a column of zeros, so it is skipped.
struct Common<'a, T> {
    panel: &'a [Block<T>],
    occupied: &'a [u64],
    masks: &'a [[u64; 2]],
    out: &'a mut [Block<T>],
}

impl<T: Real> SimdLoop<T> for Common<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let (Self { panel, occupied, masks, out }, used) = (self, SUMS.min(LANES / V::LEN));
        for (mask, out) in masks.chunks_exact(occupied.len()).zip(out) {
            for strip in 0..LANES / (used * V::LEN) {
                let lane = |k: usize| (strip * used + k) * V::LEN;
                let mut sums = [V::splat(simd, T::default()); SUMS];
                for (word, (&[zeros, ones], occupied)) in mask.iter().zip(occupied).enumerate() {
                    for column in set_bits(word, zeros & occupied | ones) {
                        let value = V::splat(simd, T::from([0.0_f32, 1.0][(ones >> (column % 64) & 1) as usize]));
                        let column = &panel[column as usize];
                        for (k, sum) in sums[..used].iter_mut().enumerate() {
                            let difference = value - column.load::<S, V>(simd, lane(k));
                            *sum = difference.mul_add_precise(difference, *sum);
                        }
                    }
                }
                for (k, sum) in sums[..used].iter().enumerate() {
                    out.store(lane(k), *sum);
                }
            }
        }
    }
}

/// One `run` of each micro-tile's columns. The first starts from `bases`, and later ones from the results so far.
struct Pass<'a, T> {
    panel: &'a [Block<T>],
    batch: &'a Queries<T>,
    run: Range<usize>,
    bases: &'a [Block<T>],
    stride: usize,
}

impl<T: Real> Pass<'_, T> {
    #[inline]
    fn add<const DIFFERENCE: bool, const SIZE: usize>(
        &self,
        isa: Isa,
        micro_tiles: &[MicroTile],
        out: &mut [Block<T>],
    ) {
        if !micro_tiles.is_empty() {
            isa.run(Add::<T, DIFFERENCE, SIZE> { pass: self, micro_tiles, out });
        }
    }
}

/// Sums the squared differences or products of micro-tiles of `SIZE` queries.
struct Add<'a, T, const DIFFERENCE: bool, const SIZE: usize> {
    pass: &'a Pass<'a, T>,
    micro_tiles: &'a [MicroTile],
    out: &'a mut [Block<T>],
}

impl<T: Real, const DIFFERENCE: bool, const SIZE: usize> SimdLoop<T> for Add<'_, T, DIFFERENCE, SIZE> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let used = (SUMS / SIZE).min(LANES / V::LEN);
        let Self { pass, micro_tiles, out } = self;
        let (panel, bases, stride, Range { start, end }) = (pass.panel, pass.bases, pass.stride, pass.run.clone());
        let (all_columns, all_values) = (&pass.batch.columns[..], &pass.batch.values[..]);
        for micro in micro_tiles {
            let (first, last) = (micro.columns.start + start, micro.columns.end.min(micro.columns.start + end));
            let Some(columns) = all_columns.get(first..last) else { continue };
            let length = 1 + start + columns.len();
            let (one, other) =
                (&all_values[micro.values[0]..][..length], &all_values[micro.values[SIZE - 1]..][..length]);
            let (offsets, values) = ([one[0], other[0]], one[1 + start..].iter().zip(&other[1 + start..]));
            let mut places = [0; SIZE];
            places.iter_mut().zip(micro.results).for_each(|(place, member)| *place = member * stride);
            let (Ok(mut out), base) = (out.get_disjoint_mut(places), &bases[micro.base]) else { continue };
            for strip in 0..LANES / (used * V::LEN) {
                let lane = |k: usize| (strip * used + k) * V::LEN;
                let mut sums = [[V::splat(simd, T::default()); SUMS]; SIZE];
                for ((sums, out), offset) in sums.iter_mut().zip(&out).zip(offsets) {
                    let (from, offset) = if start == 0 { (base, offset) } else { (&**out, T::default()) };
                    for (k, sum) in sums[..used].iter_mut().enumerate() {
                        *sum = from.load::<S, V>(simd, lane(k)) + offset;
                    }
                }
                for (column, (one, other)) in columns.iter().zip(values.clone()) {
                    let column = &panel[*column as usize];
                    for (sums, value) in sums.iter_mut().zip([one, other]) {
                        let value = V::splat(simd, *value);
                        for (k, sum) in sums[..used].iter_mut().enumerate() {
                            let stored: V = column.load(simd, lane(k));
                            let (a, b) = if DIFFERENCE { (value - stored, value - stored) } else { (value, stored) };
                            *sum = a.mul_add_precise(b, *sum);
                        }
                    }
                }
                for (sums, out) in sums.iter().zip(&mut out) {
                    for (k, sum) in sums[..used].iter().enumerate() {
                        out.store(lane(k), *sum);
                    }
                }
            }
        }
    }
}

/// The squared distances or dot products of one query with a panel, summed in `f64` whatever the panel's precision.
pub(crate) struct DoubleQuery<'a, T> {
    pub radial: bool,
    pub panel: &'a [Block<T>],
    /// The query's non-zero values, in column order.
    pub entries: &'a [(usize, f64)],
    pub out: &'a mut Block<T>,
}

impl<T: Real> SimdLoop<f64> for DoubleQuery<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f64>>(self, simd: S) {
        let Self { radial, panel, entries, out } = self;
        let (within, past) = entries.split_at(entries.partition_point(|(column, _)| *column < panel.len()));
        let offset = if radial { past.iter().map(|(_, value)| value * value).sum() } else { 0.0 };
        for (strip, out) in out.0.chunks_exact_mut(SUMS * V::LEN).enumerate() {
            let mut sums = [V::splat(simd, offset); SUMS];
            let lane = |k: usize| (strip * SUMS + k) * V::LEN;
            if radial {
                let mut entries = within.iter().peekable();
                for (column, stored) in panel.iter().enumerate() {
                    let value = V::splat(simd, entries.next_if(|entry| entry.0 == column).map_or(0.0, |entry| entry.1));
                    for (k, sum) in sums.iter_mut().enumerate() {
                        let difference = value - stored.convert::<S, f64, V>(simd, lane(k));
                        *sum = difference.mul_add_precise(difference, *sum);
                    }
                }
            } else {
                for (column, value) in within {
                    for (k, sum) in sums.iter_mut().enumerate() {
                        *sum = panel[*column].convert::<S, f64, V>(simd, lane(k)).mul_add_precise(*value, *sum);
                    }
                }
            }
            for (out, sum) in out.chunks_exact_mut(V::LEN).zip(sums) {
                out.iter_mut().zip(sum.to_array()).for_each(|(out, sum)| *out = T::of(sum));
            }
        }
    }
}
