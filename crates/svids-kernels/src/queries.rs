//! Turns rows into the lists of columns and values that are broadcast against panels.

use std::mem::take;
use std::ops::Range;

use fearless_simd::prelude::*;
use svids_core::Row;

use crate::panels::Panels;
use crate::pattern::{is_integral, pattern, set_bits};
use crate::simd::SimdLoop;
use crate::{Kernel, Real};

/// How a query's squared distances or dot products are summed. The choice depends on the query alone, so its results do
/// not depend on the batch that it comes in.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `x·z`, over the query's non-zero columns.
    Dot,
    /// `|x|² + |z|² - 2x·z`. It skips the query's zeros but suffers cancellation unless the norm is small.
    Expanded,
    /// The shifted expansion `|z - c|² + |r|² - 2r·z`, where `c` holds the query's ones and `r = x - c`. Only `r` can
    /// cause cancellation. Adjacent queries with the same ones share the first term.
    Shifted,
    /// `Σ(x - z)²`, which is free of cancellation. Adjacent queries with the same zeros and ones share the sum over
    /// those columns.
    Difference,
}

/// The part of a tile that is summed in registers: one query, or two with the same columns, so that each stored value
/// is loaded once for both.
#[derive(Clone)]
pub(crate) struct MicroTile {
    /// The positions of its results in the tile.
    pub results: [usize; 2],
    pub columns: Range<usize>,
    /// Where each query's values start. The first is a constant term, and one for each column follows.
    pub values: [usize; 2],
    /// The block that its sums start from: 0 for the panel's own, or from 1 the results of [`Queries::common`].
    pub base: usize,
}

/// A batch of queries, as one list of micro-tiles for each kind of loop.
#[derive(Default)]
pub(crate) struct Queries<T> {
    /// The sums of squared differences from zeros and ones that adjacent queries share. Each takes [`Panels::words`]
    /// entries, with a bit for each column that counts as 0 and a bit for each that counts as 1.
    pub common: Vec<[u64; 2]>,
    /// Single queries, then pairs.
    pub differences: [Vec<MicroTile>; 2],
    pub products: [Vec<MicroTile>; 2],
    pub columns: Vec<u32>,
    pub values: Vec<T>,
    /// The most columns of one query.
    pub longest: usize,
    /// Each query's [`pattern`].
    masks: Vec<[u64; 2]>,
    /// Each query's sum of squares past the panels' width.
    outside: Vec<f64>,
}

/// Fills `batch` from `rows`.
pub(crate) struct Prepare<'a, T> {
    pub kernel: Kernel,
    pub panels: &'a Panels<T>,
    pub rows: &'a [Row<'a>],
    pub batch: &'a mut Queries<T>,
    /// Whether queries usually come in batches. For a single one, [`Form::Shifted`] costs more than it saves.
    pub batched: bool,
}

impl<T: Real> SimdLoop<T> for Prepare<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(mut self, simd: S) {
        let (rows, words) = (self.rows, self.panels.words());
        // This prefetches the rows, which lie scattered. In so short a loop, their cache misses overlap.
        let mut touched = 0;
        for values in rows.iter().map(|row| row.values()) {
            for at in [0, values.len() / 3, values.len() * 2 / 3, values.len().wrapping_sub(1)] {
                touched |= values.get(at).map_or(0, |value| value.to_bits());
            }
        }
        std::hint::black_box(touched);

        let mut masks = take(&mut self.batch.masks);
        masks.clear();
        masks.resize(rows.len() * words, [0; 2]);
        self.batch.clear();
        for (row, mask) in rows.iter().zip(masks.chunks_exact_mut(words)) {
            let past_width = mark(simd, *row, self.panels.width, mask);
            self.batch.outside.push(Row::Dense(past_width).squared_norm());
        }

        let (mask, mut first, mut shift) = (|row: usize| &masks[row * words..][..words], 0, 0);
        while first < rows.len() {
            let end = first + 1 + (first + 1..rows.len()).take_while(|row| mask(*row).iter().eq(mask(first))).count();
            self.push_same_pattern(first..end, mask(first), &mut shift);
            if end < rows.len() && mask(end).iter().zip(mask(first)).any(|(a, b)| a[1] != b[1]) {
                shift = 0;
            }
            first = end;
        }
        self.batch.masks = masks;
    }
}

/// Writes the pattern of `row` within `width` to a cleared `mask`, and returns the values past it.
#[inline(always)]
fn mark<'a, S: Simd>(simd: S, row: Row<'a>, width: usize, mask: &mut [[u64; 2]]) -> &'a [f32] {
    match (row.columns(), row.values()) {
        (None, values) => {
            let (within, past) = values.split_at(width.min(values.len()));
            for (mask, chunk) in mask.iter_mut().zip(within.chunks(64)) {
                *mask = pattern(simd, chunk);
            }
            past
        }
        (Some(columns), values) => {
            let (within, past) = values.split_at(columns.partition_point(|column| (*column as usize) < width));
            for (&column, &value) in columns.iter().zip(within) {
                let [set, ones] = &mut mask[column as usize / 64];
                *set |= u64::from(value != 0.0) << (column % 64);
                *ones |= u64::from(value == 1.0) << (column % 64);
            }
            past
        }
    }
}

impl<T: Real> Prepare<'_, T> {
    /// Adds `queries`, which all have the pattern `mask`. `shift` is the base for their ones, or 0 while there is none.
    #[inline(always)]
    fn push_same_pattern(&mut self, queries: Range<usize>, mask: &[[u64; 2]], shift: &mut usize) {
        let batch = &mut *self.batch;
        let start = batch.columns.len();
        for (word, [set, ones]) in mask.iter().enumerate() {
            batch.columns.extend(set_bits(word, set ^ ones));
        }
        let rest = start..batch.columns.len();
        for (word, [_, ones]) in mask.iter().enumerate() {
            batch.columns.extend(set_bits(word, *ones));
        }
        let (all, ones) = (start..batch.columns.len(), batch.columns.len() - rest.end);
        let (mut constant, mut waiting) = (0, [const { None::<MicroTile> }; 4]);
        for query in queries {
            let (row, at) = (self.rows[query], batch.values.len());
            batch.values.push(T::default());
            match (row.columns(), row.values()) {
                (None, values) => {
                    batch.values.extend(batch.columns[rest.clone()].iter().map(|at| T::from(values[*at as usize])));
                }
                (Some(_), values) => {
                    let wanted = values.iter().filter(|value| **value != 0.0 && **value != 1.0);
                    batch.values.extend(wanted.take(rest.len()).map(|value| T::from(*value)));
                }
            }
            let (form, offset) =
                choose(self.kernel, self.panels, self.batched, &batch.values[at + 1..], ones, batch.outside[query]);
            batch.values[at] = T::of(offset);
            let (columns, base) = match form {
                Form::Dot | Form::Expanded => {
                    batch.values.resize(at + 1 + all.len(), T::of(1.0));
                    (all.clone(), 0)
                }
                Form::Shifted | Form::Difference => {
                    let shared = if form == Form::Shifted { &mut *shift } else { &mut constant };
                    if *shared == 0 {
                        *shared = batch.share(mask, form == Form::Shifted);
                    }
                    (rest.clone(), *shared)
                }
            };
            if matches!(form, Form::Expanded | Form::Shifted) {
                batch.values[at + 1..][..columns.len()].iter_mut().for_each(|value| *value *= T::of(-2.0));
            }
            let mut micro = MicroTile { results: [query; 2], columns, values: [at; 2], base };
            batch.longest = batch.longest.max(micro.columns.len());
            if let Some(MicroTile { results, values, .. }) = waiting[form as usize].take() {
                (micro.results[0], micro.values[0]) = (results[0], values[0]);
                batch.lists(form == Form::Difference)[1].push(micro);
            } else {
                waiting[form as usize] = Some(micro);
            }
        }
        for (form, micro) in waiting.into_iter().enumerate() {
            batch.lists(form == Form::Difference as usize)[0].extend(micro);
        }
    }
}

/// The form for a query with some `ones`, the `rest` of its non-zero values and a sum of squares `outside` the panels,
/// and the constant term of its sums.
#[inline(always)]
fn choose<T: Real>(
    kernel: Kernel,
    panels: &Panels<T>,
    batched: bool,
    rest: &[T],
    ones: usize,
    outside: f64,
) -> (Form, f64) {
    let Kernel::Rbf { gamma } = kernel else { return (Form::Dot, 0.0) };
    let values = rest.iter().map(|value| -> f64 { (*value).into() });
    let of_rest = values.clone().map(|value| value * value).sum::<f64>() + outside;
    let (of_all, max_norm) = (of_rest + ones as f64, if T::EPSILON > 1e-10 { 2.0 } else { 1e3 });
    if gamma * of_all <= max_norm || panels.integral && outside == 0.0 && is_integral(values.map(|v| v as f32), of_all)
    {
        (Form::Expanded, of_all)
    } else if batched && gamma * of_rest <= max_norm {
        (Form::Shifted, of_rest)
    } else {
        (Form::Difference, outside)
    }
}

impl<T: Real> Queries<T> {
    fn clear(&mut self) {
        self.differences.iter_mut().chain(&mut self.products).for_each(Vec::clear);
        self.common.clear();
        self.columns.clear();
        self.values.clear();
        self.outside.clear();
        self.longest = 0;
    }

    #[inline(always)]
    fn lists(&mut self, of_differences: bool) -> &mut [Vec<MicroTile>; 2] {
        if of_differences { &mut self.differences } else { &mut self.products }
    }

    /// Adds a sum of squared differences from the ones of `mask`, over `all` columns or only its zeros and ones.
    /// Returns its base.
    #[inline(always)]
    fn share(&mut self, mask: &[[u64; 2]], all: bool) -> usize {
        self.common.extend(mask.iter().map(|&[set, ones]| [if all { !ones } else { !set }, ones]));
        self.common.len() / mask.len()
    }
}
