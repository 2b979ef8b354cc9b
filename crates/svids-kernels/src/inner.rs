//! The squared distances or dot products of a batch of queries with one panel.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::panels::{Flags, Panels};
use crate::queries::{Queries, Team};
use crate::simd::Job;
use crate::{Block, Isa, LANES, Real};

/// Columns taken for every query before the next ones, so that this part of a wide panel stays in the L1 cache.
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
    /// Each kind of team has a job of its own: compiled into one function, the loops run out of registers.
    pub fn fill(&self, number: usize, bases: &mut Vec<Block<T>>, out: &mut [Block<T>], stride: usize) {
        let Self { isa, radial, panels, batch } = *self;
        let (columns, norms) = (number * panels.width..(number + 1) * panels.width, &panels.squared_norms[number]);
        if let (Some(flags), false) = (&panels.flags, batch.overlaps.is_empty()) {
            isa.run(Overlaps { flags: &flags[columns.clone()], norms, batch, out, stride });
        }
        let (panel, zero) = (&panels.columns[columns], [Block::splat(0.0)]);
        bases.resize(bases.len().max(1 + batch.common.len()), zero[0]);
        bases[0] = if radial { *norms } else { zero[0] };
        let whole = Pass { panel, batch, run: 0..panels.width, bases: &zero, stride: 1 };
        whole.add::<true, 1>(isa, &batch.common, &mut bases[1..]);
        for first in (0..batch.longest.max(1)).step_by(COLUMN_RUN) {
            let pass = Pass { panel, batch, run: first..first + COLUMN_RUN, bases, stride };
            pass.add::<true, 2>(isa, &batch.differences[1], out);
            pass.add::<true, 1>(isa, &batch.differences[0], out);
            pass.add::<false, 2>(isa, &batch.products[1], out);
            pass.add::<false, 1>(isa, &batch.products[0], out);
        }
    }
}

/// Squared distances between rows of zeros and ones, from counts of the ones that they share.
struct Overlaps<'a, T> {
    flags: &'a [Flags],
    norms: &'a Block<T>,
    batch: &'a Queries<T>,
    out: &'a mut [Block<T>],
    stride: usize,
}

impl<T: Real> Job<T> for Overlaps<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, _: S) {
        let Self { flags, norms, batch, out, stride } = self;
        let norms = *norms;
        for team in &batch.overlaps {
            let (mut shared, offset) = ([0_u8; LANES], batch.values[team.values[0]]);
            for column in &batch.columns[team.columns.clone()] {
                for (shared, flag) in shared.iter_mut().zip(&flags[*column as usize].0) {
                    *shared = shared.wrapping_add(*flag);
                }
            }
            for ((out, norm), shared) in out[team.members[0] * stride].0.iter_mut().zip(&norms.0).zip(shared) {
                *out = *norm + offset - T::from(shared) * T::of(2.0);
            }
        }
    }
}

/// One `run` of each team's columns. The first starts from `bases`, and later ones from the results so far.
struct Pass<'a, T> {
    panel: &'a [Block<T>],
    batch: &'a Queries<T>,
    run: Range<usize>,
    bases: &'a [Block<T>],
    stride: usize,
}

impl<T: Real> Pass<'_, T> {
    #[inline]
    fn add<const DIFFERENCE: bool, const SIZE: usize>(&self, isa: Isa, teams: &[Team], out: &mut [Block<T>]) {
        if !teams.is_empty() {
            isa.run(Add::<T, DIFFERENCE, SIZE> { pass: self, teams, out });
        }
    }
}

/// Sums the squared differences or products of teams of `SIZE` queries.
struct Add<'a, T, const DIFFERENCE: bool, const SIZE: usize> {
    pass: &'a Pass<'a, T>,
    teams: &'a [Team],
    out: &'a mut [Block<T>],
}

impl<T: Real, const DIFFERENCE: bool, const SIZE: usize> Job<T> for Add<'_, T, DIFFERENCE, SIZE> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let used = (SUMS / SIZE).min(LANES / V::LEN);
        let Self { pass, teams, out } = self;
        let (panel, bases, stride, Range { start, end }) = (pass.panel, pass.bases, pass.stride, pass.run.clone());
        let (all_columns, all_values) = (&pass.batch.columns[..], &pass.batch.values[..]);
        for team in teams {
            let (first, last) = (team.columns.start + start, team.columns.end.min(team.columns.start + end));
            let Some(columns) = all_columns.get(first..last) else { continue };
            let length = 1 + start + columns.len();
            let (one, other) =
                (&all_values[team.values[0]..][..length], &all_values[team.values[SIZE - 1]..][..length]);
            let (offsets, values) = ([one[0], other[0]], one[1 + start..].iter().zip(&other[1 + start..]));
            let mut places = [0; SIZE];
            places.iter_mut().zip(team.members).for_each(|(place, member)| *place = member * stride);
            let (Ok(mut out), base) = (out.get_disjoint_mut(places), &bases[team.base]) else { continue };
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
