//! What the methods for the linear kernel share.

use rayon::prelude::*;
use svids_core::{Control, Progress, Row, Rows};
use svids_kernels::linear::{add_scaled, dot};

use crate::qp::repair::repair;
use crate::qp::variable::Variable;
use crate::{Error, Settings};

/// The fewest stored values that are worth a second thread.
const MIN_PARALLEL_VALUES: usize = 1 << 16;

pub(super) struct Problem<'a> {
    rows: &'a Rows<'a>,
    control: &'a Control,
    max_steps: u64,
    pub width: usize,
    pub tolerance: f64,
    /// The sum that each group's coefficients must keep.
    sums: [f64; 2],
}

impl<'a> Problem<'a> {
    pub fn new(rows: &'a Rows<'a>, variables: &[Variable], settings: &'a Settings, max_steps: u64) -> Self {
        Self {
            rows,
            control: &settings.control,
            max_steps,
            width: rows.width(),
            tolerance: settings.tolerance,
            sums: group_sums(variables),
        }
    }

    #[inline]
    pub fn row(&self, variable: &Variable) -> Row<'a> {
        self.rows.row(variable.row)
    }

    /// `w = Σ a_i x_i`.
    pub fn weights(&self, variables: &[Variable]) -> Vec<f64> {
        let mut weights = vec![0.0; self.width];
        variables.iter().filter(|v| v.alpha != 0.0).for_each(|v| add_scaled(&mut weights, v.alpha, self.row(v)));
        weights
    }

    /// `w·x_i` plus the bias of its group, for each variable. `primal` holds `w` and then the two biases.
    pub fn project(&self, variables: &[Variable], primal: &[f64]) -> Vec<f64> {
        let (weights, biases) = primal.split_at(self.width);
        let min_len = 1 + MIN_PARALLEL_VALUES / (1 + self.rows.values().len() / self.rows.len());
        variables.par_iter().with_min_len(min_len).map(|v| dot(self.row(v), weights) + biases[v.group()]).collect()
    }

    /// The dual objective, `p'a - w'w/2`.
    pub fn dual(&self, variables: &[Variable]) -> f64 {
        let squared_norm: f64 = self.weights(variables).iter().map(|w| w * w).sum();
        variables.iter().map(|v| v.linear * v.alpha).sum::<f64>() - 0.5 * squared_norm
    }

    /// Reports progress and fails if the job has been cancelled. Returns whether another step is allowed.
    pub fn poll(&self, steps: u64) -> Result<bool, Error> {
        self.control.report(Progress { stage: "solve", done: steps, total: None, gap: None });
        self.check()?;
        Ok(steps < self.max_steps)
    }

    /// Fails if the job has been cancelled.
    pub fn check(&self) -> Result<(), Error> {
        Ok(self.control.check()?)
    }

    /// Restores each group's sum. The first group's variables come first.
    pub fn repair(&self, variables: &mut [Variable]) {
        let (first, second) = variables.split_at_mut(variables.partition_point(|v| !v.second));
        repair(first, self.sums[0]);
        repair(second, self.sums[1]);
    }
}

fn group_sums(variables: &[Variable]) -> [f64; 2] {
    let mut sums = [0.0; 2];
    variables.iter().for_each(|v| sums[v.group()] += v.alpha);
    sums
}
