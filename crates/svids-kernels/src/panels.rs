//! Vectors stored column by column, [`LANES`] to a panel, against which a query's values are broadcast.

use std::ops::Range;

use fearless_simd::prelude::*;
use svids_core::Row;

use crate::queries::{Form, Queries, Term, columns, is_whole, nonzero_bits};
use crate::simd::Job;
use crate::{Block, LANES, Real};

/// Columns taken for every query before the next ones, so that this part of a wide panel stays in the L1 cache.
const COLUMN_RUN: usize = 80;

#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Flags([u8; LANES]);

#[derive(Debug, Clone)]
pub(crate) struct Panels<T> {
    pub width: usize,
    /// `width` blocks for each panel.
    columns: Vec<Block<T>>,
    squared_norms: Vec<Block<T>>,
    /// Whether every vector is made of small whole numbers.
    pub whole: bool,
    /// `columns` again in a quarter of the memory, for as long as every value is 0 or 1.
    pub flags: Option<Vec<Flags>>,
}

impl<T: Real> Panels<T> {
    pub fn new(width: usize, capacity: usize) -> Self {
        let columns = Vec::with_capacity(capacity.div_ceil(LANES) * width);
        Self { width, columns, squared_norms: Vec::new(), whole: true, flags: Some(Vec::new()) }
    }
}

/// Stores `row`, which must fit the width, as vector number `index`: the next one.
pub(crate) struct Push<'a, T> {
    pub panels: &'a mut Panels<T>,
    pub index: usize,
    pub row: Row<'a>,
}

impl<T: Real> Job<T> for Push<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let Self { panels, index, row } = self;
        let (panel, lane) = (index / LANES, index % LANES);
        if lane == 0 {
            panels.columns.resize((panel + 1) * panels.width, Block::splat(0.0));
            panels.squared_norms.push(Block::splat(0.0));
            panels.flags.iter_mut().for_each(|flags| flags.resize(panels.columns.len(), Flags([0; LANES])));
        }
        let (blocks, mut squared_norm) = (&mut panels.columns[panel * panels.width..], 0.0);
        let mut store = |column: usize, value: f32| {
            blocks[column].0[lane] = T::from(value);
            squared_norm += f64::from(value) * f64::from(value);
            match &mut panels.flags {
                Some(flags) if value == 1.0 => flags[panel * panels.width + column].0[lane] = 1,
                Some(_) => panels.flags = None,
                None => {}
            }
        };
        match row {
            Row::Dense(values) => {
                for (word, chunk) in values.chunks(64).enumerate() {
                    columns(word, nonzero_bits(simd, chunk)).for_each(|at| store(at as usize, values[at as usize]));
                }
            }
            Row::Sparse { .. } => row.nonzeros().for_each(|(column, value)| store(column, value)),
        }
        panels.squared_norms[panel].0[lane] = T::of(squared_norm);
        panels.whole = panels.whole && is_whole(row.values().iter().copied(), squared_norm);
    }
}

/// Fills `tile`, query after query, with the squared distances or dot products of a batch against some panels.
pub(crate) struct Inner<'a, T> {
    pub panels: &'a Panels<T>,
    pub span: Range<usize>,
    pub batch: &'a Queries<T>,
    pub tile: &'a mut [Block<T>],
}

impl<T: Real> Job<T> for Inner<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let Self { panels, span, batch, tile } = self;
        let zero = Block::splat(0.0);
        let mut over_zeros = zero;
        for (position, panel) in span.clone().enumerate() {
            let columns = &panels.columns[panel * panels.width..][..panels.width];
            for run in 0..batch.longest.div_ceil(COLUMN_RUN).max(1) {
                for (index, query) in batch.queries.iter().enumerate() {
                    let first = query.terms.start + run * COLUMN_RUN;
                    let Some(terms) = batch.terms.get(first..query.terms.end.min(first + COLUMN_RUN)) else { continue };
                    let out = &mut tile[index * span.len() + position];
                    if let (Form::Overlap, Some(flags)) = (query.form, &panels.flags) {
                        if run == 0 {
                            let (flags, terms) = (&flags[panel * panels.width..], &batch.terms[query.terms.clone()]);
                            overlap(flags, terms, &panels.squared_norms[panel], query.offset, out);
                        }
                        continue;
                    }
                    let Form::Difference { same_zeros } = query.form else {
                        let base = if query.form == Form::Dot { &zero } else { &panels.squared_norms[panel] };
                        add::<S, T, V, false>(simd, columns, terms, (run == 0).then_some((base, query.offset)), out);
                        continue;
                    };
                    if run == 0 && !same_zeros {
                        let zeros = &batch.terms[query.zeros.clone()];
                        add::<S, T, V, true>(simd, columns, zeros, Some((&zero, T::default())), &mut over_zeros);
                    }
                    add::<S, T, V, true>(simd, columns, terms, (run == 0).then_some((&over_zeros, query.offset)), out);
                }
            }
        }
    }
}

/// Squared distances between rows of zeros and ones, from counts of the ones that they share.
#[inline(always)]
fn overlap<T: Real>(flags: &[Flags], terms: &[Term<T>], norms: &Block<T>, offset: T, out: &mut Block<T>) {
    let mut shared = [0_u8; LANES];
    for term in terms {
        for (shared, flag) in shared.iter_mut().zip(&flags[term.column as usize].0) {
            *shared = shared.wrapping_add(*flag);
        }
    }
    for ((out, norm), shared) in out.0.iter_mut().zip(&norms.0).zip(shared) {
        *out = *norm + offset - T::from(shared) * T::of(2.0);
    }
}

/// Adds each term's product or squared difference with its column to `out`, or to `start` in its place.
#[inline(always)]
fn add<S: Simd, T: Real, V: SimdFloat<S, Element = T>, const DIFFERENCE: bool>(
    simd: S,
    columns: &[Block<T>],
    terms: &[Term<T>],
    start: Option<(&Block<T>, T)>,
    out: &mut Block<T>,
) {
    // Eight sums hide the latency of a multiply-add and still leave registers free.
    const SUMS: usize = 8;
    let used = SUMS.min(LANES / V::LEN);
    for strip in 0..LANES / (used * V::LEN) {
        let lane = |k: usize| (strip * used + k) * V::LEN;
        let (base, offset) = start.unwrap_or((out, T::default()));
        let mut sums = [V::splat(simd, offset); SUMS];
        for (k, sum) in sums[..used].iter_mut().enumerate() {
            *sum += base.load::<S, V>(simd, lane(k));
        }
        for term in terms {
            let (column, value) = (&columns[term.column as usize], V::splat(simd, term.value));
            for (k, sum) in sums[..used].iter_mut().enumerate() {
                let stored: V = column.load(simd, lane(k));
                let (a, b) = if DIFFERENCE { (value - stored, value - stored) } else { (value, stored) };
                *sum = a.mul_add_precise(b, *sum);
            }
        }
        for (k, sum) in sums[..used].iter().enumerate() {
            out.store(lane(k), *sum);
        }
    }
}
