use std::collections::BTreeMap;

use svids_core::DataError;

use crate::{Error, share};

/// The cost of each answer in the KDD Cup 1999, as `[truth][predicted]`, in the order normal, probe, dos, u2r, r2l.
pub const KDD_CUP_COSTS: [[f64; 5]; 5] = [
    [0.0, 1.0, 2.0, 2.0, 2.0],
    [1.0, 0.0, 2.0, 2.0, 2.0],
    [2.0, 1.0, 0.0, 2.0, 2.0],
    [3.0, 2.0, 2.0, 0.0, 2.0],
    [4.0, 2.0, 2.0, 2.0, 0.0],
];

/// The confusion matrix of any number of classes, which are numbered from 0.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ClassConfusion {
    counts: BTreeMap<(usize, usize), usize>,
    total: usize,
}

impl ClassConfusion {
    /// Counts `predicted` against `truth`.
    pub fn new(truth: &[usize], predicted: &[usize]) -> Result<Self, Error> {
        DataError::check_length("predictions", truth.len(), predicted.len())?;
        let mut counts = BTreeMap::new();
        truth
            .iter()
            .zip(predicted)
            .for_each(|(truth, predicted)| *counts.entry((*truth, *predicted)).or_default() += 1);
        Ok(Self { counts, total: truth.len() })
    }

    /// The rows of class `truth` that were called `predicted`.
    pub fn count(&self, truth: usize, predicted: usize) -> usize {
        self.counts.get(&(truth, predicted)).copied().unwrap_or(0)
    }

    fn sum(&self, wanted: impl Fn(usize, usize) -> bool) -> usize {
        self.counts.iter().filter(|((truth, predicted), _)| wanted(*truth, *predicted)).map(|(_, count)| count).sum()
    }

    /// The share of rows called rightly.
    pub fn accuracy(&self) -> f64 {
        share(self.sum(|truth, predicted| truth == predicted), self.total)
    }

    /// Of the rows of `class`, the share called so.
    pub fn recall(&self, class: usize) -> f64 {
        share(self.count(class, class), self.sum(|truth, _| truth == class))
    }

    /// Of the rows called `class`, the share that are.
    pub fn precision(&self, class: usize) -> f64 {
        share(self.count(class, class), self.sum(|_, predicted| predicted == class))
    }

    /// The mean of `costs[truth][predicted]` over the rows.
    pub fn mean_cost(&self, costs: &[impl AsRef<[f64]>]) -> Result<f64, Error> {
        let mut sum = 0.0;
        for (&(truth, predicted), &count) in &self.counts {
            let needed = truth.max(predicted).saturating_add(1);
            let cost = costs.get(truth).and_then(|row| row.as_ref().get(predicted));
            sum +=
                count as f64 * cost.ok_or(Error::TooFew { what: "classes with costs", needed, found: costs.len() })?;
        }
        Ok(sum / self.total as f64)
    }
}
