use serde::{Deserialize, Serialize};

use crate::counts::Counts;
use crate::error::require;
use crate::profile::Model;
use crate::{Error, Profile};

/// A **reconstruction** of Wang and Wang's detector, of which only the abstract was available.
///
/// `M(j, k)` counts the times that `j` and `k` came within `reach` positions of each other, in either order. Their
/// closeness is `M(j, k) / sqrt(M(j, .) M(k, .))`, and a trace scores one minus the mean closeness of its own such
/// pairs. A trace of one symbol has no pair, and scores 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Closeness {
    /// How far apart a pair may be; 6 by default, and 1,000 at most.
    pub reach: usize,
}

impl Default for Closeness {
    fn default() -> Self {
        Self { reach: 6 }
    }
}

impl Closeness {
    pub(crate) fn fit(self, history: &[&[u32]]) -> Result<Profile, Error> {
        require((1..=1000).contains(&self.reach), "reach", "from 1 to 1,000")?;
        Ok(Profile::from_history(Matrix { reach: self.reach, ..Matrix::default() }, history))
    }
}

#[derive(Debug, Default)]
struct Matrix {
    reach: usize,
    cells: Counts<(u32, u32)>,
    row_sums: Counts,
}

impl Matrix {
    fn pairs(&self, trace: &[u32]) -> Counts<(u32, u32)> {
        let apart = |distance: usize| trace.iter().copied().zip(trace.iter().copied().skip(distance));
        (1..=self.reach).flat_map(apart).collect()
    }
}

impl Model for Matrix {
    fn score(&self, trace: &[u32]) -> f64 {
        let pairs = self.pairs(trace);
        let closeness = |(a, b)| self.cells.get((a, b)) / (self.row_sums.get(a) * self.row_sums.get(b)).sqrt().max(1.0);
        1.0 - pairs.iter().map(|(pair, count)| count * closeness(pair)).sum::<f64>() / pairs.total().max(1.0)
    }

    fn learn(&mut self, trace: &[u32]) {
        for ((a, b), count) in self.pairs(trace).iter() {
            for (row, column) in [(a, b), (b, a)] {
                self.cells.add((row, column), count);
                self.row_sums.add(row, count);
            }
        }
    }
}
