//! Recursive decomposition (Osuna, Freund and Girosi, 1997; Joachims, 1999).
//!
//! Each round selects a working set, solves that subproblem with the other variables fixed, and updates their
//! gradients. A large subproblem is decomposed in turn, so that all rows are visited only a few times.

use rayon::prelude::*;
use svids_kernels::Precision;

use super::select::{Selector, positions};
use super::solver::Solver;
use super::variable::SHARE;
use super::{Kkt, Variable, smo};
use crate::{Error, Stop};

/// The share of a problem's variables in its first working set. It doubles, up to a half, while progress is slow.
const FIRST_SHARE: f64 = 1.0 / 6.0;

/// A subproblem is solved until its gap is its parent's divided by one of these: at the top level, at a lower level,
/// where it holds only some of the free variables, and where those are neighbours.
const GAP_REDUCTION: [f64; 4] = [12.0, 4.0, 3.0, 8.0];

/// A subproblem whose target gap is within this many tolerances is solved to the tolerance, which saves a round. The
/// first factor is for a working set with little room beside the free variables, and the second for one with plenty.
const NEAR_THE_END: [f64; 2] = [4.0, 25.0];

impl Solver<'_> {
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
            let by_neighbourhood = size < kkt.free() && self.is_coupled_by_distance(set)?;
            let selected = if by_neighbourhood {
                self.select_neighbourhood(set, &kkt, size)?
            } else {
                selector.select(set, &kkt, size)
            };
            let mut subproblem: Vec<Variable> = selected.iter().map(|at| set[*at]).collect();
            let kind = if size < kkt.free() { 2 + usize::from(by_neighbourhood) } else { depth.min(1) };
            let (steps, reduction) = (self.steps, GAP_REDUCTION[kind]);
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
        let mut changes = Vec::new();
        for (&at, solved) in selected.iter().zip(subproblem) {
            if solved.alpha != set[at].alpha {
                changes.push((solved.row, solved.alpha - set[at].alpha));
            }
            set[at] = *solved;
        }
        let outside = complement(selected, set.len());
        let targets: Vec<_> = outside.par_iter().with_min_len(SHARE / 2).map(|at| set[*at].row).collect();
        let sums = self.matrix.product(self.precision, &targets, &changes, self.control)?;
        set.par_chunks_mut(SHARE / 2).enumerate().for_each(|(part, set)| {
            let first = part * (SHARE / 2);
            let [from, to] = [first, first + set.len()].map(|limit| outside.partition_point(|at| *at < limit));
            outside[from..to].iter().zip(&sums[from..]).for_each(|(at, sum)| set[at - first].gradient -= sum);
        });
        Ok(())
    }
}

/// The positions below `len` that are not `selected`, in ascending order.
fn complement(selected: &[usize], len: usize) -> Vec<usize> {
    let mut is_outside = vec![true; len];
    selected.iter().for_each(|at| is_outside[*at] = false);
    positions(is_outside.into_iter())
}
