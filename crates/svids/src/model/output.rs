use svids_core::Rows;
use svids_solvers::KernelModel;

use crate::Result;

/// Keeps a novelty finite. With single-precision kernel values, which stop at `2^-80`, it levels off near 50 already.
const GREATEST_NOVELTY: f64 = 75.0;

/// What a base model contributes to the score.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// Its decision function.
    DecisionFunction,
    /// For a one-class RBF model, `asinh(ln(r / m))`: `m` is its kernel sum at the sample, and `r` that on its boundary.
    /// The decision function is flat far from the training data, where this goes on rising.
    Novelty,
}

impl Output {
    /// The output of `model` for each row.
    pub(crate) fn of(self, model: &KernelModel, rows: &Rows<'_>) -> Result<Vec<f64>> {
        Ok(match self {
            Self::DecisionFunction => model.decision_values(rows)?,
            // On the scale of an SVM's margin, the oddest normal samples do not outrank every known attack.
            Self::Novelty => novelties(model, rows)?.into_iter().map(f64::asinh).collect(),
        })
    }
}

/// How far each row lies outside a one-class RBF model: zero on its boundary, and far from it about gamma times the squared
/// distance to the nearest support vector.
pub(crate) fn novelties(one_class: &KernelModel, rows: &Rows<'_>) -> Result<Vec<f64>> {
    let on_boundary = (one_class.bias() + f64::from(one_class.is_sphere())).max(f64::MIN_POSITIVE);
    // The coefficients are negative.
    let novelty = |sum: f64| (on_boundary.ln() - (-sum).max(f64::MIN_POSITIVE).ln()).min(GREATEST_NOVELTY);
    Ok(one_class.combination().project(rows)?.into_iter().map(novelty).collect())
}
