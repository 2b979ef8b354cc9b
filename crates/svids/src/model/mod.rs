//! What scores a sample: fitted features, and a weighted sum of kernel models on them.

mod base;
mod families;
mod features;
mod hyperparameters;
mod output;

pub use base::BaseModel;
pub(crate) use base::WarmStart;
pub(crate) use families::{Families, MOST_TYPES};
pub use families::{Family, UNKNOWN_FAMILY};
pub use features::Features;
pub(crate) use hyperparameters::Hyperparameters;
pub use output::Output;
use svids_core::Rows;

use crate::{Result, Samples};

/// Fitted features, and the base models whose weighted outputs add up to the score.
#[derive(Debug, Clone)]
pub struct Model {
    /// The transform from samples to feature rows.
    pub features: Features,
    /// The base models.
    pub base_models: Vec<BaseModel>,
    /// What tells the families of attack apart, if anything does.
    pub(crate) families: Option<Families>,
}

impl Model {
    /// The score of each feature row. Every score of a detector comes from here.
    pub(crate) fn scores_of_rows(&self, rows: &Rows<'_>) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; rows.len()];
        for base in self.base_models.iter().filter(|_| !rows.is_empty()) {
            let outputs = base.output.of(&base.kernel_model, rows)?;
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += base.weight * output);
        }
        Ok(sums)
    }

    pub(crate) fn scores(&self, samples: &Samples) -> Result<Vec<f64>> {
        if samples.is_empty() { Ok(Vec::new()) } else { self.scores_of_rows(&self.features.transform(samples)?) }
    }

    /// The family of each row that `alerts` marks. Empty if the model tells no families apart.
    pub(crate) fn name_alerts(
        &self,
        rows: &Rows<'_>,
        alerts: impl Iterator<Item = bool>,
    ) -> Result<Vec<Option<String>>> {
        let Some(families) = self.families.as_ref().filter(|families| families.is_choice()) else {
            return Ok(Vec::new());
        };
        let alerts: Vec<usize> = alerts.enumerate().filter(|(_, alert)| *alert).map(|(row, _)| row).collect();
        let mut names = vec![None; rows.len()];
        for (row, family) in alerts.iter().zip(families.likeliest(&rows.select(&alerts))?) {
            names[*row] = Some(if family.resembles { family.name } else { UNKNOWN_FAMILY }.to_owned());
        }
        Ok(names)
    }
}
