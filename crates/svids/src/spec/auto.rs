use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Grid, Result};

/// The parts of the default method. Each can be switched off, to see what it is worth.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AutoSpec {
    /// Whether an SVM learns from the attacks, if there are any.
    pub supervised: bool,
    /// Whether boosted trees join the SVM on a table.
    pub trees: bool,
    /// The weight of the model of normal samples beside the SVM: a number, or a list to search, in which the first of
    /// equals wins. Zero leaves that model out.
    pub novelty_weight: Grid,
    /// That model's gamma, as a multiple of one over the variance of the normal samples. If absent, 2.
    #[serde(rename = "narrowness")]
    pub gamma_multiplier: Option<f64>,
    /// Whether numbers are scaled by what is normal for the record's own category, such as its service.
    pub by_category: bool,
    /// Whether a time series of normal records is judged by its whitened forecast errors and levels. If not, each record
    /// is judged with its recent means, as a record of any other table is.
    pub whiten: bool,
    /// Whether the search also tests on whole types of attack that it has held out.
    pub hold_out_types: bool,
    /// Whether alerts name a family of attack.
    pub families: bool,
}

impl Default for AutoSpec {
    fn default() -> Self {
        Self {
            supervised: true,
            trees: true,
            novelty_weight: Grid::One(0.5),
            gamma_multiplier: None,
            by_category: true,
            whiten: true,
            hold_out_types: true,
            families: true,
        }
    }
}

impl AutoSpec {
    pub(crate) fn gamma_multiplier(&self) -> f64 {
        self.gamma_multiplier.unwrap_or(2.0)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let weights = self.novelty_weight.values();
        let sound = !weights.is_empty() && weights.iter().all(|weight| (0.0..=1e6).contains(weight));
        require(sound, "`auto.novelty_weight` must be one or more numbers from 0 to 1e6")?;
        let sound = self.gamma_multiplier.is_none_or(|factor| (1e-6..=1e6).contains(&factor));
        require(sound, "`auto.narrowness` must be from 1e-6 to 1e6")
    }
}
