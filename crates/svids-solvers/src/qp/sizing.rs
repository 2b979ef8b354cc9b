//! How large a working set should be.

use svids_kernels::{LANES, Precision};

use super::solver::Solver;
use super::{Kkt, Variable};
use crate::Error;

/// The most variables that SMO is given when kernel values are cheap. Their gradient then stays in the L1 cache.
const SMALL_SMO_SIZE: usize = 1024;

/// With more free variables than this, the rows that SMO caches do not fit the processor's caches.
const MANY_FREE: usize = 3000;

/// With more free variables than this, a cheap RBF value is computed again sooner than it is read from memory, and
/// small working sets beat one that holds them all.
const MAX_CACHED_FREE: usize = 1500;

/// The least sum of a free variable's kernel values with the others at which working sets of neighbours pay.
const MANY_NEIGHBOURS: f64 = 200.0;

/// Roughly the processor cycles that an SMO step takes among `size` variables.
pub(super) fn cycles_per_step(size: usize) -> f64 {
    (300 + if size > MANY_FREE { 3 * size } else { size }) as f64
}

impl Solver<'_> {
    /// Whether a kernel value costs much more than copying it.
    pub(super) fn is_expensive(&self) -> bool {
        self.cycles_per_value > 8.0
    }

    /// The size of a working set of at least `share` of `set`, or `None` if `set` should be solved by SMO.
    pub(super) fn subproblem_size(&self, set: &[Variable], kkt: &Kkt, share: f64) -> Result<Option<usize>, Error> {
        let (len, free, biases) = (set.len(), kkt.free(), kkt.biases());
        let values = self.memory_bytes / if self.precision == Precision::Single { 4 } else { 8 };
        // A kernel matrix of this size fits the budget, padding included. A larger one fits if few rows are needed.
        let safe = values.isqrt() / LANES * LANES - LANES;
        let mut fitting = (values / (free + free / 4).max(1)).min(self.max_smo_size).max(safe);
        // The more a kernel value costs, the more it pays to compute it only once, in one large SMO subproblem.
        let preferred = (SMALL_SMO_SIZE as f64 * (self.cycles_per_value / 4.0).clamp(1.0, 32.0)) as usize;
        if self.matrix.is_radial() && preferred < 2 * SMALL_SMO_SIZE && free > MAX_CACHED_FREE {
            fitting = fitting.min(SMALL_SMO_SIZE);
        }
        let is_entering = |v: &&Variable| !v.is_free() & (v.in_up() == (v.gradient > biases[v.group()]));
        let entering = if 3 * free > preferred { set.iter().filter(is_entering).count() } else { 0 };
        let wanted = preferred.max(free + entering.clamp(free * 2 / 5, 2 * free));
        // Working sets of half the set or more would compute most of the same values round after round.
        let slack = if self.is_expensive() { wanted } else { wanted / 4 };
        if len <= (wanted + slack).min(fitting) {
            return Ok(None);
        }
        let by_share = (len as f64 * share) as usize;
        let size = if wanted <= fitting || free + free / 8 <= fitting && by_share <= fitting {
            wanted.min(fitting).max(by_share)
        } else if len > free * 5 / 2 {
            // The free variables are too many for SMO. They go into one subproblem, which is decomposed further.
            by_share.max(free * 3 / 2).max(fitting)
        } else {
            fitting
        };
        Ok(Some(size.min(len * 3 / 4)))
    }

    /// Whether the kernel is RBF and a free variable overlaps with many others, judged by a sample.
    pub(super) fn is_coupled_by_distance(&self, set: &[Variable]) -> Result<bool, Error> {
        if !self.matrix.is_radial() {
            return Ok(false);
        }
        let free: Vec<usize> = set.iter().filter(|v| v.is_free()).map(|v| v.row).collect();
        let step = free.len() / 128 + 2;
        let sample: Vec<_> = free.iter().step_by(step).map(|row| (*row, 1.0)).collect();
        let others: Vec<_> = free.iter().copied().skip(step / 2).step_by(step).collect();
        let sum: f64 = self.matrix.product(self.precision, &others, &sample, self.control)?.iter().sum();
        Ok(1.0 + sum * free.len() as f64 / (sample.len() * others.len()) as f64 >= MANY_NEIGHBOURS)
    }
}
