//! Second-order SMO on a set small enough that the kernel rows it needs can be kept.

use std::ops::Range;

use rayon::prelude::*;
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

/// The fewest cached blocks worth summing on a second thread.
const SHARED_BLOCKS: usize = 4096;

/// The most times its own length that a drift is extended; rounding errors grow as much.
const LONGEST_EXTRAPOLATION: f64 = 1e4;

/// Among many free variables, the others will soon move a pair's optimum further the same way. So a step goes past it.
const OVERSHOOT: f64 = 1.2;
const OVERSHOOT_FROM: usize = 500;

/// Why a run of steps ended.
#[derive(PartialEq)]
enum Pause {
    /// No step is left to take on the working gradient.
    Done,
    /// It took all the steps that it was given.
    Drifting,
    CacheFull,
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
    /// See [`Run::is_dear`].
    dear: bool,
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
        dear: run.is_dear(),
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
        // Free variables that are well off the bias will move, and their rows come cheaper together.
        let free = (0..self.variables.len()).filter(|at| self.variables[*at].is_free());
        if self.dear && self.cache.share_computed().is_some() && 2 * free.clone().count() > self.variables.len() {
            self.cache.compute_all();
        } else {
            let biases = Standing::of(&self.variables).biases();
            let is_off = |v: &Variable| (v.gradient - biases[v.group()]).abs() >= 0.3 * tolerance;
            self.cache.compute(
                &free.filter(|at| is_off(&self.variables[*at])).take(self.cache.room() / 2).collect::<Vec<_>>(),
            );
        }
        let mut earlier: Option<Vec<f64>> = None;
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
            let aim = (0.99 * tolerance).max(100.0 * T::EPSILON * standing.gap());
            let pause = self.steps(run, aim, standing.free())?;
            let moves = self.moves(&start);
            self.lower_gradients(1.0, &self.times(&moves));
            if pause == Pause::CacheFull {
                return Ok(false);
            }
            if moves.is_empty() {
                run.halted.get_or_insert(Stop::Precision);
            }
            if pause == Pause::Drifting {
                // The drift of two runs, as in the method of parallel tangents, cancels more of the zigzag.
                self.extrapolate(earlier.as_ref().unwrap_or(&start));
            }
            earlier = Some(start);
        }
    }

    /// Takes about two steps for each of the `free` variables, or fewer if that reaches `tolerance`.
    fn steps(&mut self, run: &mut Run<'_>, tolerance: f64, free: usize) -> Result<Pause, Error> {
        let stride = if free > OVERSHOOT_FROM { OVERSHOOT } else { 1.0 };
        let mut extremes: Vec<Extremes> = self.groups.iter().map(|g| self.gradient.extremes(g.clone())).collect();
        for _ in 0..2 * free + 50 {
            let group = usize::from(extremes.len() > 1 && extremes[1].gap() > extremes[0].gap());
            let Extremes { rising, .. } = extremes[group];
            if extremes[group].gap() <= tolerance {
                return Ok(Pause::Done);
            }
            if run.steps >= run.max_steps {
                run.halted = Some(Stop::StepLimit);
                return Ok(Pause::Done);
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
            let size = pair_step(
                &self.variables[i],
                &self.variables[j],
                stride * (rising.value - self.gradient.get(j)),
                curvature,
            );
            let before = [self.variables[i].alpha, self.variables[j].alpha];
            if size.is_nan() || size <= 0.0 || before[0] + size == before[0] && before[1] - size == before[1] {
                return Ok(Pause::Done);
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
        Ok(Pause::Drifting)
    }

    /// Makes sure that `row` is in the cache. Returns false if there is no room.
    #[inline]
    fn fetch(&mut self, row: usize, extremes: &[Extremes]) -> bool {
        if !self.cache.has(row) && self.cache.room() > 0 {
            self.compute_with_likely(row, extremes);
        }
        self.cache.has(row)
    }

    /// Computes `row`, and the missing rows most likely to be wanted soon: those of the worst violators.
    fn compute_with_likely(&mut self, row: usize, extremes: &[Extremes]) {
        let spare = self.batch.min(self.cache.room().div_ceil(2)) - 1;
        let mut rows = vec![row];
        if spare == 0 {
            return self.cache.compute(&rows);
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
        // If most rows still violate once a fair part has been fitted, nearly all will be wanted.
        let violating = (sides[0].len() + sides[1].len()) as f64 / self.variables.len() as f64;
        if self.dear && violating > 0.6 && self.cache.share_computed().is_some_and(|share| share > 0.06) {
            return self.cache.compute_all();
        }
        for mut side in sides {
            if side.len() > spare / 2 {
                side.select_nth_unstable_by(spare / 2, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            }
            rows.extend(side.iter().take(spare / 2).map(|(_, at)| *at));
        }
        self.cache.compute(&rows);
    }

    /// `K` times a direction, given by its non-zero entries, whose rows must be cached.
    fn times(&self, direction: &[(usize, f64)]) -> Vec<Block<f64>> {
        let mut sums = vec![Block::splat(0.0); self.diagonal.len()];
        let share =
            sums.len().div_ceil(rayon::current_num_threads()).max(SHARED_BLOCKS / direction.len().max(1)).max(8);
        sums.par_chunks_mut(share).enumerate().for_each(|(part, sums)| {
            direction.iter().for_each(|(at, size)| add_scaled(sums, *size, &self.cache.row(*at)[part * share..]));
        });
        sums
    }

    /// The coefficients that have changed since `start`, and by how much.
    fn moves(&self, start: &[f64]) -> Vec<(usize, f64)> {
        let changes = self.variables.iter().zip(start).map(|(v, start)| v.alpha - start);
        changes.enumerate().filter(|(_, change)| *change != 0.0).collect()
    }

    fn lower_gradients(&mut self, size: f64, sums: &[Block<f64>]) {
        self.variables.iter_mut().zip(Block::flat(sums)).for_each(|(v, sum)| v.gradient -= size * sum);
    }

    /// Carries the free coefficients further the way they have drifted since `start`, as far as that pays.
    ///
    /// In a flat valley, as a large C or a kernel of low rank makes, SMO zigzags along in millions of short steps.
    /// Their sum points down the valley.
    fn extrapolate(&mut self, start: &[f64]) {
        let mut direction = self.moves(start);
        direction.retain(|(at, _)| self.variables[*at].is_free());
        let split = direction.partition_point(|(at, _)| !self.variables[*at].second);
        let (first, second) = direction.split_at_mut(split);
        for group in [first, second] {
            let mean = group.iter().map(|(_, change)| change).sum::<f64>() / group.len() as f64;
            group.iter_mut().for_each(|(_, change)| *change -= mean);
        }
        let (sums, biases) = (self.times(&direction), Standing::of(&self.variables).biases());
        let (mut slope, mut curvature, mut room) = (0.0, 0.0, LONGEST_EXTRAPOLATION);
        for &(at, change) in &direction {
            let v = &self.variables[at];
            slope += change * (v.gradient - biases[v.group()]);
            curvature += change * Block::flat(&sums)[at];
            room = room.min(if change > 0.0 { v.upper - v.alpha } else { v.alpha - v.lower } / change.abs());
        }
        if slope > 0.0 {
            let size = if curvature > 0.0 { room.min(slope / curvature) } else { room };
            direction.iter().for_each(|(at, change)| self.variables[*at].shift(size * change));
            self.lower_gradients(size, &sums);
        }
    }
}
