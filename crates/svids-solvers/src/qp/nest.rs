//! Nested working sets: a large set is solved through smaller ones, so that all rows are visited only a few times.

use svids_core::{Control, Progress};
use svids_kernels::Precision;

use super::cache::Arena;
use super::select::Selector;
use super::{Matrix, Standing, Variable, leaf};
use crate::{Error, KernelError, Settings, Stop};

/// The share of a set that its working sets start with. It doubles, up to a half, while they make little progress.
const FIRST_SHARE: f64 = 1.0 / 6.0;

/// The factors by which a working set's gap must fall below its parent's, at the top level, below it, and where it
/// holds only some of the free variables.
const SHRINK: [f64; 3] = [12.0, 4.0, 3.0];

/// An aim within this many tolerances is so near the end that going all the way saves a round: for a working set that
/// has little room beside the free variables, and for one that has plenty.
const NEAR_THE_END: [f64; 2] = [4.0, 25.0];

/// The state that the levels of one solve share.
pub(super) struct Run<'a> {
    pub matrix: Matrix<'a>,
    pub precision: Precision,
    /// The size that kernel values reach.
    pub magnitude: f64,
    pub cycles_per_value: f64,
    pub memory_bytes: usize,
    pub arena: Arena,
    pub steps: u64,
    pub max_steps: u64,
    /// Set to end the solve early. Each level still updates its gradients on the way out.
    pub halted: Option<Stop>,
    pub control: &'a Control,
    /// The whole problem's gap when it was last known.
    gap: f64,
    /// The most variables that a leaf may have, lowered whenever one fills its cache.
    pub largest_leaf: usize,
}

impl<'a> Run<'a> {
    pub fn new(matrix: Matrix<'a>, variables: &[Variable], settings: &'a Settings) -> Result<Self, Error> {
        let magnitude = matrix.magnitude(variables);
        let largest_bound = variables.iter().map(|v| v.upper - v.lower).fold(0.0, f64::max);
        if !(magnitude * magnitude * largest_bound).is_finite() {
            return Err(KernelError::Overflow.into());
        }
        // A merged row's bound is large, but its coefficient seldom is.
        let typical_bound = variables.iter().map(|v| v.upper - v.lower).sum::<f64>() / variables.len() as f64;
        let precision = match matrix {
            Matrix::Kernel(kernel, _) => Precision::needed(kernel, magnitude, typical_bound, settings.tolerance),
            Matrix::Gram(_) => Precision::Double,
        };
        Ok(Self {
            matrix,
            precision,
            magnitude,
            cycles_per_value: matrix.cycles_per_value(variables),
            // The rest is for the vectors that products and leaves lay out.
            memory_bytes: (settings.memory_bytes - (settings.memory_bytes / 4).min(8 << 20)).max(256 << 10),
            arena: Arena::default(),
            steps: 0,
            max_steps: settings.max_steps.unwrap_or(50_000_000 + 100 * variables.len() as u64),
            halted: None,
            control: &settings.control,
            gap: f64::INFINITY,
            largest_leaf: usize::MAX,
        })
    }

    /// Reports progress, and fails if the job has been cancelled.
    pub fn check_in(&self) -> Result<(), Error> {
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

    /// Solves `set`, with all other variables held, until its gap is within `tolerance`.
    pub fn descend(&mut self, set: &mut [Variable], tolerance: f64, depth: usize) -> Result<(), Error> {
        let (mut share, mut gaps) = (FIRST_SHARE, [f64::INFINITY; 2]);
        let (mut selector, mut last_aim) = (Selector::default(), 0.0);
        loop {
            let standing = Standing::of(set);
            let gap = standing.gap();
            if depth == 0 {
                self.gap = gap.max(0.0);
            }
            self.check_in()?;
            if gap <= tolerance || self.halted.is_some() {
                return Ok(());
            }
            // Two rounds that do not halve the gap show that the working sets are too small.
            if gap > 0.5 * gaps[0] {
                share = (share * 2.0).min(0.5);
            }
            gaps = [gaps[1], gap];
            let Some(size) = self.child_size(set, &standing, share)? else {
                let finished = match self.precision {
                    Precision::Single => leaf::solve::<f32>(self, set, tolerance)?,
                    Precision::Double => leaf::solve::<f64>(self, set, tolerance)?,
                };
                if !finished {
                    self.largest_leaf = set.len() * 3 / 4;
                }
                continue;
            };
            let picks = selector.select(set, &standing, size);
            let mut child: Vec<Variable> = picks.iter().map(|at| set[*at]).collect();
            let (steps, shrink) = (self.steps, SHRINK[if size < standing.free() { 2 } else { depth.min(1) }]);
            // If the last working set left no much worse violator outside, this one is likely to hold all that matter.
            let roomy = size >= standing.free() + standing.free() / 4;
            let to_the_end =
                roomy && gap <= 3.0 * last_aim || gap / shrink <= NEAR_THE_END[usize::from(roomy)] * tolerance;
            let aim = if to_the_end { 0.9 * tolerance } else { gap / shrink };
            last_aim = aim;
            self.descend(&mut child, aim, depth + 1)?;
            if self.steps == steps {
                self.halted.get_or_insert(Stop::Precision);
            }
            self.absorb(set, &picks, &child)?;
        }
    }

    /// Takes the solved `child` back into `set`, and updates the other gradients with the coefficients that changed.
    fn absorb(&self, set: &mut [Variable], picks: &[usize], child: &[Variable]) -> Result<(), Error> {
        let mut outside = vec![true; set.len()];
        let mut changes = Vec::new();
        for (&at, solved) in picks.iter().zip(child) {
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
