//! Turns rows into the lists of terms that are broadcast against panels.

use std::ops::Range;

use fearless_simd::prelude::*;
use svids_core::Row;

use crate::panels::Panels;
use crate::simd::Job;
use crate::{Kernel, Real};

/// Up to this squared length, sums of products of whole numbers are exact in `f32`.
const EXACT_NORM: f64 = (1 << 22) as f64;

/// How a query's squared distances or dot products are summed. The choice rests on the query alone, so its results do
/// not depend on the batch that it comes in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// `x·z`, over the query's non-zero columns.
    Dot,
    /// `|x|² + |z|² - 2x·z`. It skips the query's zeros but cancels, so it serves only where that is harmless.
    Expanded,
    /// The expanded form where all values are 0 or 1, so that `x·z` is a count that fits a byte.
    Overlap,
    /// `(x - z)²` over the query's non-zero columns, plus `z²` over the others. Nothing cancels, and the second sum is
    /// shared with the query before if that has the same zeros.
    Difference { same_zeros: bool },
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Term<T> {
    pub column: u32,
    pub value: T,
}

pub(crate) struct Query<T> {
    pub form: Form,
    pub terms: Range<usize>,
    pub zeros: Range<usize>,
    /// What the query adds to each of its sums by itself.
    pub offset: T,
}

/// A batch of queries.
#[derive(Default)]
pub(crate) struct Queries<T> {
    pub queries: Vec<Query<T>>,
    pub terms: Vec<Term<T>>,
    /// The most terms of one query.
    pub longest: usize,
    /// A bit for each non-zero column of the query at hand, and of the one before.
    masks: [Vec<u64>; 2],
}

#[inline(always)]
pub(crate) fn is_whole(values: impl Iterator<Item = f32>, squared_norm: f64) -> bool {
    // Adding this rounds to a whole number, without the conversion that would keep the loop scalar.
    const ROUNDER: f32 = (3 << 22) as f32;
    squared_norm <= EXACT_NORM && values.fold(true, |whole, value| whole & (value + ROUNDER - ROUNDER == value))
}

/// A bit for each non-zero of at most 64 `values`.
#[inline(always)]
pub(crate) fn nonzero_bits<S: Simd>(simd: S, values: &[f32]) -> u64 {
    let lanes = S::f32s::LEN;
    let Some(last) = values.len().checked_sub(lanes) else {
        return values.iter().rev().fold(0, |bits, value| bits << 1 | u64::from(*value != 0.0));
    };
    let mut bits = 0;
    for vector in 0..values.len().div_ceil(lanes) {
        // The last vector overlaps the one before.
        let start = last.min(vector * lanes);
        bits |= S::f32s::from_slice(simd, &values[start..start + lanes]).simd_ne(0.0).to_bitmask() << start;
    }
    bits
}

/// The columns of the set bits of word number `word`, with a length that is known in advance.
#[inline(always)]
pub(crate) fn columns(word: usize, mut bits: u64) -> impl Iterator<Item = u32> {
    (0..bits.count_ones()).map(move |_| {
        let bit = bits.trailing_zeros();
        bits &= bits.wrapping_sub(1);
        64 * word as u32 + bit
    })
}

/// Fills `batch` from `rows`.
pub(crate) struct Prepare<'a, T> {
    pub kernel: Kernel,
    pub panels: &'a Panels<T>,
    pub rows: &'a [Row<'a>],
    pub batch: &'a mut Queries<T>,
}

impl<T: Real> Job<T> for Prepare<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let Self { kernel, panels, rows, batch: Queries { queries, terms, longest, masks } } = self;
        let width = panels.width;
        queries.clear();
        terms.clear();
        terms.reserve(rows.len() * width.min(64));
        *longest = 0;
        for &row in rows {
            masks.swap(0, 1);
            let [mask, last_mask] = masks;
            mask.clear();
            let start = terms.len();
            let past_width = match row {
                Row::Dense(values) => {
                    let (within, past) = values.split_at(width.min(values.len()));
                    for (word, chunk) in within.chunks(64).enumerate() {
                        let bits = nonzero_bits(simd, chunk);
                        mask.push(bits);
                        let term = |column| Term { column, value: T::from(within[column as usize]) };
                        terms.extend(columns(word, bits).map(term));
                    }
                    mask.resize(width.div_ceil(64), 0);
                    past
                }
                Row::Sparse { columns, values } => {
                    let (within, past) = values.split_at(columns.partition_point(|column| (*column as usize) < width));
                    mask.resize(width.div_ceil(64), 0);
                    for (&column, &value) in columns.iter().zip(within).filter(|(_, value)| **value != 0.0) {
                        mask[column as usize / 64] |= 1 << (column % 64);
                        terms.push(Term { column, value: T::from(value) });
                    }
                    past
                }
            };
            let end = terms.len();
            *longest = (*longest).max(end - start);
            let mut query = Query { form: Form::Dot, terms: start..end, zeros: end..end, offset: T::default() };
            if let Kernel::Rbf { gamma } = kernel {
                let outside = Row::Dense(past_width).squared_norm();
                let values = terms[start..].iter().map(|term| -> f64 { term.value.into() });
                let squared_norm = values.clone().map(|value| value * value).sum::<f64>() + outside;
                let harmless = if T::EPSILON > 1e-10 { 2.0 } else { 1e3 };
                let stored = values.map(|value| value as f32).chain(past_width.iter().copied());
                let is_flags =
                    || end - start < 256 && past_width.is_empty() && stored.clone().all(|value| value == 1.0);
                if panels.flags.is_some() && is_flags() {
                    (query.form, query.offset) = (Form::Overlap, T::of(squared_norm));
                } else if gamma * squared_norm <= harmless || panels.whole && is_whole(stored, squared_norm) {
                    terms[start..].iter_mut().for_each(|term| term.value *= T::of(-2.0));
                    (query.form, query.offset) = (Form::Expanded, T::of(squared_norm));
                } else {
                    let follows = queries.last().is_some_and(|last| matches!(last.form, Form::Difference { .. }));
                    let same_zeros = follows && mask.iter().zip(&*last_mask).all(|(a, b)| a == b);
                    for (word, bits) in mask.iter().enumerate().filter(|_| !same_zeros) {
                        let zeros = !bits & u64::MAX >> (64 * (word + 1)).saturating_sub(width);
                        terms.extend(columns(word, zeros).map(|column| Term { column, value: T::default() }));
                    }
                    query.zeros = end..terms.len();
                    (query.form, query.offset) = (Form::Difference { same_zeros }, T::of(outside));
                }
            }
            queries.push(query);
        }
    }
}

/// The positions of `rows` in an order that puts rows with the same zeros together, and short ones first. Neighbours
/// then share work, and the processor predicts their equal loop lengths.
pub(crate) struct Order<'a>(pub &'a [Row<'a>]);

impl Job<f32> for Order<'_> {
    type Output = Vec<u64>;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> Vec<u64> {
        let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut keys = Vec::with_capacity(self.0.len());
        for (position, row) in self.0.iter().enumerate() {
            let (mut count, mut hash) = (0, 0);
            match row {
                Row::Dense(values) => {
                    for chunk in values.chunks(64) {
                        let bits = nonzero_bits(simd, chunk);
                        (count, hash) = (count + u64::from(bits.count_ones()), mix(hash, bits));
                    }
                }
                Row::Sparse { columns, .. } => {
                    (count, hash) = (columns.len() as u64, columns.iter().fold(0, |hash, c| mix(hash, u64::from(*c))));
                }
            }
            keys.push(count << 52 | hash >> 44 << 32 | position as u64);
        }
        keys.sort_unstable();
        keys.iter_mut().for_each(|key| *key &= u64::from(u32::MAX));
        keys
    }
}
