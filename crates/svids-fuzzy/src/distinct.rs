use svids_core::{Label, Rows};

use crate::Error;

/// A training set with each group of identical rows of one label merged into a row of their total weight.
#[derive(Debug)]
pub(crate) struct Distinct {
    pub rows: Rows<'static>,
    pub labels: Vec<Label>,
    /// Each merged row's total weight, which is above 0.
    pub weights: Vec<f64>,
    /// The first of the caller's rows in each merged row.
    pub first_rows: Vec<usize>,
    /// The merged row of each of the caller's; none for a row of weight 0.
    pub merged_row: Vec<Option<usize>>,
}

impl Distinct {
    /// Fails unless both classes have some weight.
    pub fn of(rows: &Rows<'_>, labels: &[Label], weights: &[f64]) -> Result<Self, Error> {
        let merged =
            svids_solvers::Distinct::new(Some(rows), rows.len(), &|row| labels[row].index(), Some(weights), None)?;
        let merged_row = (0..rows.len()).map(|row| merged.point_of(row).filter(|_| weights[row] > 0.0)).collect();
        let (first_rows, totals): (Vec<usize>, _) = merged.points.iter().map(|point| (point.row, point.weight)).unzip();
        let labels: Vec<Label> = first_rows.iter().map(|row| labels[*row]).collect();
        match Label::BOTH.into_iter().find(|label| !labels.contains(label)) {
            Some(missing) => Err(Error::OneClass { missing }),
            None => Ok(Self { rows: rows.select(&first_rows), labels, weights: totals, first_rows, merged_row }),
        }
    }

    /// Gives each merged row's value to the first of the caller's rows in it, and 0 to the others.
    pub fn on_first_rows(&self, values: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; self.merged_row.len()];
        self.first_rows.iter().zip(values).for_each(|(row, value)| all[*row] = *value);
        all
    }

    /// For each merged row, the sum of `values` over the caller's rows in it.
    pub fn gather(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.labels.len()];
        for (merged, value) in self.merged_row.iter().zip(values) {
            merged.iter().for_each(|merged| sums[*merged] += value);
        }
        sums
    }

    /// For each of the caller's rows, `value` of it and of its merged row, or 0 if it has none.
    pub fn spread(&self, value: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        self.merged_row
            .iter()
            .enumerate()
            .map(|(row, merged)| merged.map_or(0.0, |merged| value(row, merged)))
            .collect()
    }
}
