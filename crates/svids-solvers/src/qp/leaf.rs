//! Second-order SMO on a set small enough that the kernel rows it needs can be kept.

use std::ops::Range;

use svids_kernels::sweep::{Extremes, Gradient, Step, add_scaled};
use svids_kernels::{Block, LANES, Real};

use super::cache::Cache;
use super::nest::Run;
use super::variable::{Standing, Variable, pair_step};
use crate::{Error, Stop};

/// Processor cycles for a row above which missing rows are computed in batches, which threads can share.
const BATCH_WORTHY: f64 = 10_000.0;

/// The rows in such a batch.
const BATCH: usize = 32;

/// Steps between two looks at the cancellation flag.
const STEPS_BETWEEN_CHECKS: u64 = 4096;

/// Why a run of steps ended.
#[derive(PartialEq)]
enum Pause {
    /// The gradient needs recomputing, to go on or to confirm the end.
    Refresh,
    CacheFull,
    /// A step was too small to change a coefficient.
    Stuck,
}

struct Leaf<'a, T> {
    /// The set, with the first group padded to whole blocks by variables that cannot move.
    variables: Vec<Variable>,
    /// Each group's blocks.
    groups: Vec<Range<usize>>,
    /// The working gradient, less each group's bias, so that `T`'s digits go to the differences that matter.
    gradient: Gradient<T>,
    diagonal: Vec<Block<T>>,
    cache: Cache<'a, T>,
    batch: usize,
}

/// Solves `set` to `tolerance`. Returns false if the cache filled first.
pub(super) fn solve<T: Real>(run: &mut Run<'_>, set: &mut [Variable], tolerance: f64) -> Result<bool, Error> {
    let split = set.partition_point(|v| !v.second);
    let padding = if split < set.len() { split.next_multiple_of(LANES) - split } else { 0 };
    let fixed = Variable { row: set[0].row, ..Variable::default() };
    let variables = [&set[..split], &vec![fixed; padding], &set[split..]].concat();
    let (size, blocks) = (variables.len(), variables.len().div_ceil(LANES));
    let mut diagonal = vec![Block::splat(0.0); blocks];
    for (entry, v) in Block::flat_mut(&mut diagonal).iter_mut().zip(&variables) {
        *entry = T::of(run.matrix.diagonal(v.row));
    }
    let mut arena = std::mem::take(&mut run.arena);
    let mut leaf = Leaf {
        groups: [0..split.div_ceil(LANES), split.div_ceil(LANES)..blocks]
            .into_iter()
            .filter(|g| !g.is_empty())
            .collect(),
        gradient: Gradient::default(),
        diagonal,
        cache: Cache::new(run.matrix.square(&variables), size, &mut arena, run.memory_bytes)?,
        batch: if run.cycles_per_value * size as f64 > BATCH_WORTHY { BATCH } else { 1 },
        variables,
    };
    let finished = leaf.solve(run, tolerance)?;
    set[..split].copy_from_slice(&leaf.variables[..split]);
    set[split..].copy_from_slice(&leaf.variables[split + padding..]);
    run.arena = arena;
    Ok(finished)
}

impl<T: Real> Leaf<'_, T> {
    fn solve(&mut self, run: &mut Run<'_>, tolerance: f64) -> Result<bool, Error> {
        // Nearly every free variable will move, and their rows come cheaper together.
        let free = (0..self.variables.len()).filter(|at| self.variables[*at].is_free());
        self.cache.compute(&free.take(self.cache.room() / 2).collect::<Vec<_>>());
        loop {
            let standing = Standing::of(&self.variables);
            if standing.gap() <= tolerance || run.halted.is_some() {
                return Ok(true);
            }
            let largest =
                |v: &Variable| if v.is_free() { v.gradient.abs() + run.magnitude * v.alpha.abs() } else { 0.0 };
            if standing.gap() <= 4.0 * f64::EPSILON * self.variables.iter().map(largest).fold(0.0, f64::max) {
                run.halted = Some(Stop::Precision);
                continue;
            }
            let biases = standing.biases();
            for (at, v) in self.variables.iter().enumerate() {
                self.gradient.set(at, v.gradient - biases[v.group()]);
                self.gradient.allow(at, v.can_rise(), v.can_fall());
            }
            let start: Vec<f64> = self.variables.iter().map(|v| v.alpha).collect();
            // Stops short of where rounding in the working gradient would mislead the steps.
            let pause = self.steps(run, (0.99 * tolerance).max(100.0 * T::EPSILON * standing.gap()))?;
            let moved = self.refresh(&start);
            if pause == Pause::CacheFull {
                return Ok(false);
            }
            if !moved {
                run.halted.get_or_insert(Stop::Precision);
            }
        }
    }

    fn steps(&mut self, run: &mut Run<'_>, tolerance: f64) -> Result<Pause, Error> {
        let mut extremes: Vec<Extremes> = self.groups.iter().map(|g| self.gradient.extremes(g.clone())).collect();
        for _ in 0..50 * self.variables.len() {
            let group = usize::from(extremes.len() > 1 && extremes[1].gap() > extremes[0].gap());
            let Extremes { rising, .. } = extremes[group];
            if extremes[group].gap() <= tolerance {
                break;
            }
            if run.steps >= run.max_steps {
                run.halted = Some(Stop::StepLimit);
                break;
            }
            run.steps += 1;
            if run.steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
                run.check_in()?;
            }

            let i = rising.index;
            if !self.fetch(i, &extremes) {
                return Ok(Pause::CacheFull);
            }
            let j = self.gradient.partner(self.groups[group].clone(), i, self.cache.row(i), &self.diagonal);
            if !self.fetch(j, &extremes) {
                return Ok(Pause::CacheFull);
            }
            let (risen, fallen) = (self.cache.row(i), self.cache.row(j));
            let entry = |row: &[Block<T>], at: usize| Block::flat(row)[at].into();
            let curvature = entry(risen, i) + entry(fallen, j) - entry(risen, j) - entry(fallen, i);
            let size =
                pair_step(&self.variables[i], &self.variables[j], rising.value - self.gradient.get(j), curvature);
            let before = [self.variables[i].alpha, self.variables[j].alpha];
            if size.is_nan() || size <= 0.0 || before[0] + size == before[0] && before[1] - size == before[1] {
                return Ok(Pause::Stuck);
            }
            for (at, change) in [(i, size), (j, -size)] {
                let v = &mut self.variables[at];
                v.shift(change);
                self.gradient.allow(at, v.can_rise(), v.can_fall());
            }
            for (extremes, blocks) in extremes.iter_mut().zip(&self.groups) {
                *extremes = self.gradient.update(blocks.clone(), Step { size, risen, fallen });
            }
        }
        Ok(Pause::Refresh)
    }

    /// Makes sure that `row` is in the cache. Returns false if there is no room.
    #[inline]
    fn fetch(&mut self, row: usize, extremes: &[Extremes]) -> bool {
        self.cache.has(row)
            || self.cache.room() > 0 && {
                self.cache.compute(&self.likely_with(row, extremes));
                true
            }
    }

    /// `row`, and the missing rows most likely to be wanted soon: those of the worst violators.
    fn likely_with(&self, row: usize, extremes: &[Extremes]) -> Vec<usize> {
        let spare = self.batch.min(self.cache.room().div_ceil(2)) - 1;
        let mut rows = vec![row];
        if spare == 0 {
            return rows;
        }
        let mut sides: [Vec<(f64, usize)>; 2] = Default::default();
        for (blocks, extremes) in self.groups.iter().zip(extremes) {
            let middle = extremes.rising.value.midpoint(extremes.falling.value);
            for at in blocks.start * LANES..self.variables.len().min(blocks.end * LANES) {
                let (v, excess) = (&self.variables[at], self.gradient.get(at) - middle);
                if ((excess > 0.0) & v.can_rise() | (excess < 0.0) & v.can_fall()) && at != row && !self.cache.has(at) {
                    sides[usize::from(excess > 0.0)].push((-excess.abs(), at));
                }
            }
        }
        for mut side in sides {
            if side.len() > spare / 2 {
                side.select_nth_unstable_by(spare / 2, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            }
            rows.extend(side.iter().take(spare / 2).map(|(_, at)| *at));
        }
        rows
    }

    /// Brings the exact gradients up to date with every change since `start`. Returns whether there was any.
    fn refresh(&mut self, start: &[f64]) -> bool {
        let mut changes = vec![Block::splat(0.0); self.diagonal.len()];
        let mut moved = false;
        for (at, (v, start)) in self.variables.iter().zip(start).enumerate() {
            if v.alpha != *start {
                add_scaled(&mut changes, v.alpha - start, self.cache.row(at));
                moved = true;
            }
        }
        self.variables.iter_mut().zip(Block::flat(&changes)).for_each(|(v, change)| v.gradient -= change);
        moved
    }
}
