//! How large a working set should be.

use svids_kernels::{Kernel, LANES, Precision};

use super::nest::Run;
use super::{Matrix, Standing, Variable};
use crate::Error;

/// The size up to which a set is a leaf when kernel values are cheap: its gradient then stays in the L1 cache.
const SMALL_LEAF: usize = 1024;

/// With more free variables than this, the rows that a leaf keeps lie outside the processor's caches.
const MANY_FREE: usize = 3000;

/// Where each free variable overlaps with fewer others than this, a step seldom needs a row a second time.
const FEW_NEIGHBOURS: f64 = 8.0;

impl Run<'_> {
    /// Whether a kernel value costs much more than copying it.
    pub(super) fn is_dear(&self) -> bool {
        self.cycles_per_value > 8.0
    }

    /// The size of a working set of at least `share` of `set`, or `None` if that should be solved as a leaf.
    pub(super) fn child_size(&self, set: &[Variable], standing: &Standing, share: f64) -> Result<Option<usize>, Error> {
        let (len, free, biases) = (set.len(), standing.free(), standing.biases());
        let values = self.memory_bytes / if self.precision == Precision::Single { 4 } else { 8 };
        // Any leaf of this size fits the budget, padding included; a larger one fits if few of its rows are needed.
        let safe = values.isqrt() / LANES * LANES - LANES;
        let mut fitting = (values / (free + free / 4).max(1)).min(self.largest_leaf).max(safe);
        // The dearer a kernel value, the more it pays to compute it only once, in one large leaf.
        let comfortable = (SMALL_LEAF as f64 * (self.cycles_per_value / 4.0).clamp(1.0, 32.0)) as usize;
        if comfortable < 2 * SMALL_LEAF && free > MANY_FREE && self.neighbours(set)? < FEW_NEIGHBOURS {
            fitting = fitting.min(comfortable);
        }
        let wants_in = |v: &&Variable| !v.is_free() & (v.can_rise() == (v.gradient > biases[v.group()]));
        let newcomers = if 3 * free > comfortable { set.iter().filter(wants_in).count() } else { 0 };
        let wanted = comfortable.max(free + newcomers.clamp(free * 2 / 5, 2 * free));
        // Working sets of half the set or more would compute most of the same values round after round.
        let spare = if self.is_dear() { wanted } else { wanted / 4 };
        if len <= (wanted + spare).min(fitting) {
            return Ok(None);
        }
        let by_share = (len as f64 * share) as usize;
        let size = if wanted <= fitting || free + free / 8 <= fitting && by_share <= fitting {
            wanted.min(fitting).max(by_share)
        } else if len > free * 5 / 2 {
            // No leaf holds the free variables. They go into one set, which leaves then work through in turn.
            by_share.max(free * 3 / 2).max(fitting)
        } else {
            fitting
        };
        Ok(Some(size.min(len * 3 / 4)))
    }

    /// The mean sum of a free variable's RBF kernel values with all free ones, from a sample.
    fn neighbours(&self, set: &[Variable]) -> Result<f64, Error> {
        if !matches!(self.matrix, Matrix::Kernel(Kernel::Rbf { .. }, _)) {
            return Ok(f64::INFINITY);
        }
        let free: Vec<usize> = set.iter().filter(|v| v.is_free()).map(|v| v.row).collect();
        let step = free.len() / 256 + 2;
        let sample: Vec<_> = free.iter().step_by(step).map(|row| (*row, 1.0)).collect();
        let others: Vec<_> = free.iter().copied().skip(step / 2).step_by(step).collect();
        let sum: f64 = self.matrix.product(self.precision, &others, &sample, self.control)?.iter().sum();
        Ok(1.0 + sum * free.len() as f64 / (sample.len() * others.len()) as f64)
    }
}
