//! Sequential minimal optimisation (Platt, 1998) with second-order working set selection (Fan, Chen and Lin, 2005), on
//! a subproblem small enough for the kernel rows that it needs to be cached.

use std::ops::Range;

use rayon::prelude::*;
use svids_kernels::sweep::{Gradient, Step, ViolatingPair, add_scaled, curvature};
use svids_kernels::{Block, LANES, Real};

use super::cache::Cache;
use super::sizing::cycles_per_step;
use super::solver::Solver;
use super::square::Square;
use super::variable::{Kkt, Variable, pair_step};
use crate::{Error, Stop};

/// Processor cycles for a row above which missing rows are computed in batches, which threads can share.
const MIN_BATCH_CYCLES: f64 = 10_000.0;

/// The rows in such a batch.
const BATCH: usize = 32;

/// The steps between two checks for cancellation.
const STEPS_BETWEEN_CHECKS: u64 = 4096;

/// The fewest cached blocks worth summing on a second thread.
const SHARED_BLOCKS: usize = 4096;

/// The longest step of the line search, as a multiple of its direction. Rounding errors grow by the same factor.
const MAX_EXTRAPOLATION: f64 = 1e4;

/// The factor of over-relaxation. Among many free variables, later steps tend to move a pair's optimum further the same
/// way, so it pays to step past it.
const RELAXATION: f64 = 1.2;
const MIN_FREE_TO_RELAX: usize = 500;

/// Why a sequence of steps ended.
#[derive(PartialEq)]
enum Pause {
    /// No step is left to take on the working gradient.
    Done,
    /// It took all the steps that it was given.
    OutOfSteps,
    CacheFull,
}

struct Smo<'a, T> {
    /// The set, with the first group padded to whole blocks by variables that cannot move.
    variables: Vec<Variable>,
    /// Each group's blocks.
    groups: Vec<Range<usize>>,
    /// The working gradient, less each group's bias, so that `T`'s digits go to the differences that matter.
    gradient: Gradient<T>,
    diagonal: Vec<Block<T>>,
    cache: Cache<'a, T>,
    batch: usize,
    /// See [`Solver::is_expensive`].
    expensive: bool,
}

/// Solves `set` to `tolerance`. Returns false if the cache filled first.
pub(super) fn solve<T: Real>(solver: &mut Solver<'_>, set: &mut [Variable], tolerance: f64) -> Result<bool, Error> {
    let split = set.partition_point(|v| !v.second);
    let padding = if split < set.len() { split.next_multiple_of(LANES) - split } else { 0 };
    let fixed = Variable { row: set[0].row, ..Variable::default() };
    let variables = [&set[..split], &vec![fixed; padding], &set[split..]].concat();
    let (size, blocks) = (variables.len(), variables.len().div_ceil(LANES));
    let mut diagonal = vec![Block::splat(0.0); blocks];
    for (entry, v) in Block::flat_mut(&mut diagonal).iter_mut().zip(&variables) {
        *entry = T::of(solver.matrix.diagonal(v.row));
    }
    let mut arena = std::mem::take(&mut solver.arena);
    let mut smo = Smo {
        groups: [0..split.div_ceil(LANES), split.div_ceil(LANES)..blocks]
            .into_iter()
            .filter(|g| !g.is_empty())
            .collect(),
        gradient: Gradient::default(),
        diagonal,
        cache: Cache::new(Square::new(solver.matrix, &variables), size, &mut arena, solver.memory_bytes)?,
        batch: if solver.cycles_per_value * size as f64 > MIN_BATCH_CYCLES { BATCH } else { 1 },
        expensive: solver.is_expensive(),
        variables,
    };
    let finished = smo.solve(solver, tolerance)?;
    set[..split].copy_from_slice(&smo.variables[..split]);
    set[split..].copy_from_slice(&smo.variables[split + padding..]);
    solver.arena = arena;
    Ok(finished)
}

impl<T: Real> Smo<'_, T> {
    fn solve(&mut self, solver: &mut Solver<'_>, tolerance: f64) -> Result<bool, Error> {
        // Free variables whose gradient is far from the bias will move, and their rows are cheaper in one batch.
        let free = (0..self.variables.len()).filter(|at| self.variables[*at].is_free());
        if self.expensive && self.cache.share_computed().is_some() && 2 * free.clone().count() > self.variables.len() {
            self.cache.compute_all();
        } else {
            let biases = Kkt::of(&self.variables).biases();
            let is_off = |v: &Variable| (v.gradient - biases[v.group()]).abs() >= 0.3 * tolerance;
            self.cache.compute(
                &free.filter(|at| is_off(&self.variables[*at])).take(self.cache.room() / 2).collect::<Vec<_>>(),
            );
        }
        let mut earlier: Option<Vec<f64>> = None;
        let (mut counted_steps, mut counted_values) = (solver.steps, 0);
        loop {
            let step_cycles = (solver.steps - counted_steps) as f64 * cycles_per_step(self.variables.len());
            solver.spend(step_cycles + (self.cache.values() - counted_values) as f64 * solver.cycles_per_value);
            (counted_steps, counted_values) = (solver.steps, self.cache.values());
            let kkt = Kkt::of(&self.variables);
            if kkt.gap() <= tolerance || solver.halted.is_some() {
                return Ok(true);
            }
            let largest =
                |v: &Variable| if v.is_free() { v.gradient.abs() + solver.magnitude * v.alpha.abs() } else { 0.0 };
            if kkt.gap() <= 4.0 * f64::EPSILON * self.variables.iter().map(largest).fold(0.0, f64::max) {
                solver.halted = Some(Stop::Precision);
                continue;
            }
            let biases = kkt.biases();
            for (at, v) in self.variables.iter().enumerate() {
                self.gradient.set(at, v.gradient - biases[v.group()]);
                self.gradient.set_movable(at, v.in_up(), v.in_low());
            }
            let start: Vec<f64> = self.variables.iter().map(|v| v.alpha).collect();
            // The steps stop before rounding in the working gradient could mislead them.
            let target = (0.99 * tolerance).max(100.0 * T::EPSILON * kkt.gap());
            let pause = self.steps(solver, target, kkt.free())?;
            let moves = self.moves(&start);
            self.subtract_from_gradients(1.0, &self.times(&moves));
            if pause == Pause::CacheFull {
                return Ok(false);
            }
            if moves.is_empty() {
                solver.halted.get_or_insert(Stop::Precision);
            }
            if pause == Pause::OutOfSteps {
                // A direction that spans two sequences, as in the method of parallel tangents, zigzags less.
                self.extrapolate(earlier.as_ref().unwrap_or(&start));
            }
            earlier = Some(start);
        }
    }

    /// Takes about two steps for each of the `free` variables, or fewer if that reaches `tolerance`.
    fn steps(&mut self, solver: &mut Solver<'_>, tolerance: f64, free: usize) -> Result<Pause, Error> {
        let relaxation = if free > MIN_FREE_TO_RELAX { RELAXATION } else { 1.0 };
        let mut pairs: Vec<ViolatingPair> =
            self.groups.iter().map(|g| self.gradient.violating_pair(g.clone())).collect();
        for _ in 0..2 * free + 50 {
            let group = usize::from(pairs.len() > 1 && pairs[1].gap() > pairs[0].gap());
            let ViolatingPair { up, .. } = pairs[group];
            if pairs[group].gap() <= tolerance {
                return Ok(Pause::Done);
            }
            if solver.steps >= solver.max_steps {
                solver.halted = Some(Stop::StepLimit);
                return Ok(Pause::Done);
            }
            solver.steps += 1;
            if solver.steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
                solver.poll()?;
            }

            let i = up.index;
            if !self.fetch(i, &pairs) {
                return Ok(Pause::CacheFull);
            }
            let j = self.gradient.select_second(self.groups[group].clone(), i, self.cache.row(i), &self.diagonal);
            if !self.fetch(j, &pairs) {
                return Ok(Pause::CacheFull);
            }
            let (row_i, row_j) = (self.cache.row(i), self.cache.row(j));
            let size = pair_step(
                &self.variables[i],
                &self.variables[j],
                relaxation * (up.value - self.gradient.get(j)),
                curvature((i, row_i), (j, row_j)),
            );
            let before = [self.variables[i].alpha, self.variables[j].alpha];
            if size.is_nan() || size <= 0.0 || before[0] + size == before[0] && before[1] - size == before[1] {
                return Ok(Pause::Done);
            }
            for (at, change) in [(i, size), (j, -size)] {
                let v = &mut self.variables[at];
                v.shift(change);
                self.gradient.set_movable(at, v.in_up(), v.in_low());
            }
            for (pair, blocks) in pairs.iter_mut().zip(&self.groups) {
                *pair = self.gradient.update(blocks.clone(), Step { size, row_i, row_j });
            }
        }
        Ok(Pause::OutOfSteps)
    }

    /// Makes sure that `row` is in the cache. Returns false if there is no room.
    #[inline]
    fn fetch(&mut self, row: usize, pairs: &[ViolatingPair]) -> bool {
        if !self.cache.has(row) && self.cache.room() > 0 {
            self.compute_with_prefetch(row, pairs);
        }
        self.cache.has(row)
    }

    /// Computes `row`, and the missing rows most likely to be wanted soon: those of the worst violators.
    fn compute_with_prefetch(&mut self, row: usize, pairs: &[ViolatingPair]) {
        let extra = self.batch.min(self.cache.room().div_ceil(2)) - 1;
        let mut rows = vec![row];
        if extra == 0 {
            return self.cache.compute(&rows);
        }
        let mut sides: [Vec<(f64, usize)>; 2] = Default::default();
        for (blocks, pair) in self.groups.iter().zip(pairs) {
            let middle = pair.up.value.midpoint(pair.low.value);
            for at in blocks.start * LANES..self.variables.len().min(blocks.end * LANES) {
                let (v, excess) = (&self.variables[at], self.gradient.get(at) - middle);
                if ((excess > 0.0) & v.in_up() | (excess < 0.0) & v.in_low()) && at != row && !self.cache.has(at) {
                    sides[usize::from(excess > 0.0)].push((-excess.abs(), at));
                }
            }
        }
        // If most rows still violate once a fair part has been fitted, nearly all will be wanted.
        let violating = (sides[0].len() + sides[1].len()) as f64 / self.variables.len() as f64;
        if self.expensive && violating > 0.6 && self.cache.share_computed().is_some_and(|share| share > 0.06) {
            return self.cache.compute_all();
        }
        for mut side in sides {
            if side.len() > extra / 2 {
                side.select_nth_unstable_by(extra / 2, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            }
            rows.extend(side.iter().take(extra / 2).map(|(_, at)| *at));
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

    fn subtract_from_gradients(&mut self, size: f64, sums: &[Block<f64>]) {
        self.variables.iter_mut().zip(Block::flat(sums)).for_each(|(v, sum)| v.gradient -= size * sum);
    }

    /// An exact line search along the direction in which the free coefficients have moved since `start`.
    ///
    /// Where the dual is ill-conditioned, as with a large C or a kernel of low rank, SMO zigzags in millions of short
    /// steps. Their sum points towards the optimum.
    fn extrapolate(&mut self, start: &[f64]) {
        let mut direction = self.moves(start);
        direction.retain(|(at, _)| self.variables[*at].is_free());
        let split = direction.partition_point(|(at, _)| !self.variables[*at].second);
        let (first, second) = direction.split_at_mut(split);
        for group in [first, second] {
            let mean = group.iter().map(|(_, change)| change).sum::<f64>() / group.len() as f64;
            group.iter_mut().for_each(|(_, change)| *change -= mean);
        }
        let (sums, biases) = (self.times(&direction), Kkt::of(&self.variables).biases());
        let (mut slope, mut curvature, mut room) = (0.0, 0.0, MAX_EXTRAPOLATION);
        for &(at, change) in &direction {
            let v = &self.variables[at];
            slope += change * (v.gradient - biases[v.group()]);
            curvature += change * Block::flat(&sums)[at];
            room = room.min(if change > 0.0 { v.upper - v.alpha } else { v.alpha - v.lower } / change.abs());
        }
        if slope > 0.0 {
            let size = if curvature > 0.0 { room.min(slope / curvature) } else { room };
            direction.iter().for_each(|(at, change)| self.variables[*at].shift(size * change));
            self.subtract_from_gradients(size, &sums);
        }
    }
}
