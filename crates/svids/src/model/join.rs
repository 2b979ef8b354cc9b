use serde::{Deserialize, Serialize};
use svids_core::Rows;
use svids_solvers::KernelModel;

use crate::{Error, Member, Result};

/// Keeps a novelty finite. With single-precision kernel values, which stop at `2^-80`, it levels off near 50 already.
const GREATEST_NOVELTY: f64 = 75.0;

/// How the scores of a model's members become one score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Join {
    /// The weighted sum of the scores as they are.
    Sum {
        /// One for each member.
        weights: Vec<f64>,
    },
    /// The weighted sum, in which an RBF model of normal samples counts with `asinh(ln(r / m))`: `m` is its sum of
    /// kernel values at the sample, and `r` that on its boundary. Its own score is flat far from the training data,
    /// where this goes on rising.
    Novelty {
        /// One for each member.
        weights: Vec<f64>,
    },
}

impl Join {
    /// The weight of each member.
    pub fn weights(&self) -> &[f64] {
        let (Self::Sum { weights } | Self::Novelty { weights }) = self;
        weights
    }

    /// The number of members that it joins.
    pub(crate) fn len(&self) -> usize {
        self.weights().len()
    }

    /// One score for each sample, from the samples under each of the model's features.
    pub(crate) fn scores(&self, members: &[Member], views: &[Rows<'_>]) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; views.first().map_or(0, Rows::len)];
        for (member, weight) in members.iter().zip(self.weights()) {
            let rows = views.get(member.features).ok_or_else(|| Error::unfit("a member's features are missing"))?;
            let scores = match (self, member.recipe().method.nu()) {
                (Self::Novelty { .. }, Some(_)) => squashed(novelties(&member.expansion, rows)?),
                _ => member.expansion.decision_values(rows)?,
            };
            sums.iter_mut().zip(scores).for_each(|(sum, score)| *sum += weight * score);
        }
        Ok(sums)
    }
}

/// How far each row lies outside an RBF `enclosure`: zero on its boundary, and far from it about gamma times the squared
/// distance to the nearest support vector.
pub(crate) fn novelties(enclosure: &KernelModel, rows: &Rows<'_>) -> Result<Vec<f64>> {
    let on_boundary = (enclosure.bias() + f64::from(enclosure.is_sphere())).max(f64::MIN_POSITIVE);
    // The coefficients are negative.
    let novelty = |sum: f64| (on_boundary.ln() - (-sum).max(f64::MIN_POSITIVE).ln()).min(GREATEST_NOVELTY);
    Ok(enclosure.combination().project(rows)?.into_iter().map(novelty).collect())
}

/// Novelties on the scale of an SVM's margin, so that the oddest normal samples do not outrank every known attack.
pub(crate) fn squashed(novelties: Vec<f64>) -> Vec<f64> {
    novelties.into_iter().map(f64::asinh).collect()
}
