//! Vectors stored column by column, [`LANES`] to a panel, against which a query's values are broadcast.

use std::ops::Range;

use fearless_simd::prelude::*;
use svids_core::Row;

use crate::simd::Job;
use crate::{Block, Kernel, LANES, Real};

/// Columns taken for every query before the next ones, so that this part of a wide panel stays in the L1 cache.
const COLUMN_RUN: usize = 80;

/// Up to this squared length, sums of products of whole numbers are exact in `f32`.
const EXACT_NORM: f64 = (1 << 22) as f64;

#[derive(Debug, Clone)]
pub(crate) struct Panels<T> {
    width: usize,
    /// `width` blocks for each panel.
    columns: Vec<Block<T>>,
    squared_norms: Vec<Block<T>>,
    /// Whether every vector is made of small whole numbers.
    whole: bool,
}

/// How a query's squared distances or dot products are summed. The choice rests on the query alone, so its results do
/// not depend on the batch that it comes in.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `x·z`, over the query's non-zero columns.
    Dot,
    /// `|x|² + |z|² - 2x·z`. It skips the query's zeros but cancels, so it serves only where that is harmless.
    Expanded,
    /// `(x - z)²` over the query's non-zero columns, plus `z²` over the others. Nothing cancels, and the second sum is
    /// shared with the query before if that has the same zeros.
    Difference { same_zeros: bool },
}

#[derive(Clone, Copy, Default)]
struct Term<T> {
    column: u32,
    value: T,
}

struct Query<T> {
    form: Form,
    terms: Range<usize>,
    zeros: Range<usize>,
    /// What the query adds to each of its sums by itself.
    offset: T,
}

/// A batch of queries, as the loop reads them.
#[derive(Default)]
pub(crate) struct Queries<T> {
    queries: Vec<Query<T>>,
    terms: Vec<Term<T>>,
    longest: usize,
}

fn is_whole(row: Row<'_>, squared_norm: f64) -> bool {
    squared_norm <= EXACT_NORM && row.values().iter().all(|value| *value == *value as i32 as f32)
}

impl<T: Real> Panels<T> {
    pub fn new(width: usize, capacity: usize) -> Self {
        let columns = Vec::with_capacity(capacity.div_ceil(LANES) * width);
        Self { width, columns, squared_norms: Vec::new(), whole: true }
    }

    /// Stores `row`, which must fit the width, as vector number `index`: the next one.
    pub fn push(&mut self, index: usize, row: Row<'_>) {
        let (panel, lane) = (index / LANES, index % LANES);
        if lane == 0 {
            self.columns.resize((panel + 1) * self.width, Block::splat(0.0));
            self.squared_norms.push(Block::splat(0.0));
        }
        let columns = &mut self.columns[panel * self.width..];
        match row {
            Row::Dense(values) => columns.iter_mut().zip(values).for_each(|(to, value)| to.0[lane] = T::from(*value)),
            Row::Sparse { .. } => row.nonzeros().for_each(|(column, value)| columns[column].0[lane] = T::from(value)),
        }
        let squared_norm = row.squared_norm();
        self.squared_norms[panel].0[lane] = T::of(squared_norm);
        self.whole = self.whole && is_whole(row, squared_norm);
    }

    pub fn prepare(&self, kernel: Kernel, rows: &[Row<'_>], batch: &mut Queries<T>) {
        let Queries { queries, terms, longest } = batch;
        queries.clear();
        terms.clear();
        *longest = 0;
        for &row in rows {
            let start = terms.len();
            push_nonzeros(row, terms);
            let square = |term: &Term<T>| term.value.into() * term.value.into();
            let squared_norm: f64 = terms[start..].iter().map(square).sum();
            let end = start + terms[start..].partition_point(|term| (term.column as usize) < self.width);
            let past_width: f64 = terms.drain(end..).map(|term| square(&term)).sum();
            let mut query = Query { form: Form::Dot, terms: start..end, zeros: end..end, offset: T::default() };
            if let Kernel::Rbf { gamma } = kernel {
                let harmless = if T::EPSILON > 1e-10 { 2.0 } else { 1e3 };
                if gamma * squared_norm <= harmless || self.whole && is_whole(row, squared_norm) {
                    terms[start..].iter_mut().for_each(|term| term.value *= T::of(-2.0));
                    (query.form, query.offset) = (Form::Expanded, T::of(squared_norm));
                } else {
                    let columns = |span: Range<usize>| terms[span].iter().map(|term| term.column);
                    let same_zeros = queries.last().is_some_and(|last: &Query<T>| {
                        matches!(last.form, Form::Difference { .. })
                            && columns(last.terms.clone()).eq(columns(start..end))
                    });
                    if !same_zeros {
                        self.push_zeros(start, terms);
                    }
                    query.zeros = end..terms.len();
                    (query.form, query.offset) = (Form::Difference { same_zeros }, T::of(past_width));
                }
            }
            *longest = (*longest).max(end - start);
            queries.push(query);
        }
    }

    /// Appends the columns that `terms[start..]` lacks.
    fn push_zeros(&self, start: usize, terms: &mut Vec<Term<T>>) {
        let zero = |column| Term { column, value: T::default() };
        let mut next = 0;
        for at in start..terms.len() {
            let column = terms[at].column;
            terms.extend((next..column).map(zero));
            next = column + 1;
        }
        terms.extend((next..self.width as u32).map(zero));
    }
}

fn push_nonzeros<T: Real>(row: Row<'_>, terms: &mut Vec<Term<T>>) {
    let term = |(column, value): (usize, f32)| Term { column: column as u32, value: T::from(value) };
    let Row::Dense(values) = row else { return terms.extend(row.nonzeros().map(term)) };
    // Writes every value and keeps some: a branch on each would be mispredicted.
    let mut end = terms.len();
    terms.resize(end + values.len(), Term::default());
    for (column, &value) in values.iter().enumerate() {
        terms[end] = term((column, value));
        end += usize::from(value != 0.0);
    }
    terms.truncate(end);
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
