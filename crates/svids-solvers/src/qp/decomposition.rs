//! Recursive decomposition (Osuna, Freund and Girosi, 1997; Joachims, 1999).
//!
//! Each round selects a working set, solves that subproblem with the other variables fixed, and updates their
//! gradients. A large subproblem is decomposed in turn, so that all rows are visited only a few times.

use svids_core::{Control, Progress};
use svids_kernels::Precision;

use super::cache::Arena;
use super::select::Selector;
use super::{Kkt, Matrix, Variable, smo};
use crate::{Error, KernelError, Settings, Stop};

/// The share of a problem's variables in its first working set. It doubles, up to a half, while progress is slow.
const FIRST_SHARE: f64 = 1.0 / 6.0;

/// A subproblem is solved until its gap is its parent's divided by one of these: at the top level, at a lower level,
/// and where it holds only some of the free variables.
const GAP_REDUCTION: [f64; 3] = [12.0, 4.0, 3.0];

/// A subproblem whose target gap is within this many tolerances is solved to the tolerance, which saves a round. The
/// first factor is for a working set with little room beside the free variables, and the second for one with plenty.
const NEAR_THE_END: [f64; 2] = [4.0, 25.0];

/// The state that the levels of one solve share.
pub(super) struct Solver<'a> {
    pub matrix: Matrix<'a>,
    pub precision: Precision,
    /// A bound on the size of kernel values.
    pub magnitude: f64,
    pub cycles_per_value: f64,
    pub memory_bytes: usize,
    pub arena: Arena,
    pub steps: u64,
    pub max_steps: u64,
    /// Roughly the processor cycles spent so far, and the number at which the solve halts.
    cycles: f64,
    pub max_cycles: f64,
    /// Set to end the solve early. Each level still updates its gradients on the way out.
    pub halted: Option<Stop>,
    pub control: &'a Control,
    /// The whole problem's gap when it was last known.
    gap: f64,
    /// The most variables that SMO is given. It is lowered whenever the kernel cache fills.
    pub max_smo_size: usize,
}

impl<'a> Solver<'a> {
    pub fn new(matrix: Matrix<'a>, variables: &[Variable], settings: &'a Settings) -> Result<Self, Error> {
        let magnitude = matrix.magnitude(variables);
        let largest_bound = variables.iter().map(|v| v.upper - v.lower).fold(0.0, f64::max);
        if !(magnitude * magnitude * largest_bound).is_finite() {
            return Err(KernelError::Overflow.into());
        }
        // A merged row's bound is large, but its coefficient seldom is.
        let typical_bound = variables.iter().map(|v| v.upper - v.lower).sum::<f64>() / variables.len() as f64;
        let precision = match matrix {
            Matrix::Kernel(kernel, rows) if !variables.iter().any(|v| kernel.needs_f64(rows.row(v.row))) => {
                Precision::needed(kernel, magnitude, typical_bound, settings.tolerance)
            }
            _ => Precision::Double,
        };
        Ok(Self {
            matrix,
            precision,
            magnitude,
            cycles_per_value: matrix.cycles_per_value(variables),
            // The rest is for the vectors that kernel products and SMO copy.
            memory_bytes: (settings.memory_bytes - (settings.memory_bytes / 4).min(8 << 20)).max(256 << 10),
            arena: Arena::default(),
            steps: 0,
            max_steps: settings.max_steps.unwrap_or(50_000_000 + 100 * variables.len() as u64),
            cycles: 0.0,
            max_cycles: f64::INFINITY,
            halted: None,
            control: &settings.control,
            gap: f64::INFINITY,
            max_smo_size: usize::MAX,
        })
    }

    /// The gap to aim for. In `f32` it leaves room for rounding, so that the check in `f64` seldom needs another round.
    pub fn target(&self, tolerance: f64) -> f64 {
        if self.precision == Precision::Single { 0.8 * tolerance } else { tolerance }
    }

    /// Counts `cycles` of work, and halts the solve once there have been too many.
    pub fn spend(&mut self, cycles: f64) {
        self.cycles += cycles;
        if self.cycles > self.max_cycles {
            self.halted.get_or_insert(Stop::StepLimit);
        }
    }

    /// Reports progress, and fails if the job has been cancelled.
    pub fn poll(&self) -> Result<(), Error> {
        self.control.report(Progress { stage: "solve", done: self.steps, total: None, gap: Some(self.gap) });
        Ok(self.control.check()?)
    }

    /// Computes from scratch the gradients of the variables that are `wanted`, and returns the largest change.
    pub fn recompute(
        &self,
        variables: &mut [Variable],
        precision: Precision,
        wanted: impl Fn(&Variable) -> bool,
    ) -> Result<f64, Error> {
        let sources: Vec<_> = variables.iter().filter(|v| v.alpha != 0.0).map(|v| (v.row, v.alpha)).collect();
        let targets: Vec<_> = variables.iter().filter(|v| wanted(v)).map(|v| v.row).collect();
        let sums = self.matrix.product(precision, &targets, &sources, self.control)?;
        let mut largest = 0.0_f64;
        for (v, sum) in variables.iter_mut().filter(|v| wanted(v)).zip(sums) {
            largest = largest.max((v.linear - sum - v.gradient).abs());
            v.gradient = v.linear - sum;
        }
        Ok(largest)
    }

    /// Solves `set`, with all other variables fixed, until its gap is within `tolerance`.
    pub fn decompose(&mut self, set: &mut [Variable], tolerance: f64, depth: usize) -> Result<(), Error> {
        let (mut share, mut gaps) = (FIRST_SHARE, [f64::INFINITY; 2]);
        let (mut selector, mut last_target) = (Selector::default(), 0.0);
        loop {
            let kkt = Kkt::of(set);
            let gap = kkt.gap();
            if depth == 0 {
                self.gap = gap.max(0.0);
            }
            self.poll()?;
            if gap <= tolerance || self.halted.is_some() {
                return Ok(());
            }
            // Two rounds that do not halve the gap show that the working sets are too small.
            if gap > 0.5 * gaps[0] {
                share = (share * 2.0).min(0.5);
            }
            gaps = [gaps[1], gap];
            let Some(size) = self.subproblem_size(set, &kkt, share)? else {
                let finished = match self.precision {
                    Precision::Single => smo::solve::<f32>(self, set, tolerance)?,
                    Precision::Double => smo::solve::<f64>(self, set, tolerance)?,
                };
                if !finished {
                    self.max_smo_size = set.len() * 3 / 4;
                }
                continue;
            };
            let selected = selector.select(set, &kkt, size);
            let mut subproblem: Vec<Variable> = selected.iter().map(|at| set[*at]).collect();
            let (steps, reduction) = (self.steps, GAP_REDUCTION[if size < kkt.free() { 2 } else { depth.min(1) }]);
            // If the last working set left no bad violator outside, this one probably holds all that matter.
            let ample = size >= kkt.free() + kkt.free() / 4;
            let to_the_end =
                ample && gap <= 3.0 * last_target || gap / reduction <= NEAR_THE_END[usize::from(ample)] * tolerance;
            let target = if to_the_end { 0.9 * tolerance } else { gap / reduction };
            last_target = target;
            self.decompose(&mut subproblem, target, depth + 1)?;
            if self.steps == steps {
                self.halted.get_or_insert(Stop::Precision);
            }
            self.merge(set, &selected, &subproblem)?;
            // Only the linear kernel has a limit on cycles, and its products cost about this much.
            self.spend(set.len() as f64 * (100.0 + 20.0 * self.cycles_per_value));
        }
    }

    /// Copies the solved `subproblem` back into `set`, and updates the other gradients with the coefficients that
    /// changed.
    fn merge(&self, set: &mut [Variable], selected: &[usize], subproblem: &[Variable]) -> Result<(), Error> {
        let mut outside = vec![true; set.len()];
        let mut changes = Vec::new();
        for (&at, solved) in selected.iter().zip(subproblem) {
            if solved.alpha != set[at].alpha {
                changes.push((solved.row, solved.alpha - set[at].alpha));
            }
            (set[at], outside[at]) = (*solved, false);
        }
        let targets: Vec<_> = set.iter().zip(&outside).filter(|(_, outside)| **outside).map(|(v, _)| v.row).collect();
        let sums = self.matrix.product(self.precision, &targets, &changes, self.control)?;
        for ((v, _), sum) in set.iter_mut().zip(outside).filter(|(_, outside)| *outside).zip(sums) {
            v.gradient -= sum;
        }
        Ok(())
    }
}
