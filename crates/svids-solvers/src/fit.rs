//! What a batch fit returns.

use serde::{Deserialize, Serialize};
use svids_core::{DataError, Label, Rows, TrainingSet};
use svids_kernels::{Combination, Kernel};

use crate::distinct::Point;
use crate::{Error, KernelModel, Report};

/// A trained model, with what the solver knows about each training row.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fit {
    /// The model. It holds identical support vectors once.
    pub model: KernelModel,
    /// Each row's dual coefficient, within that row's own bound: positive for attack, negative for normal. After an
    /// update, the rows are the earlier model's support vectors and then the batch.
    pub coefficients: Vec<f64>,
    /// The decision value of each row that carries weight.
    pub decision_values: Vec<f64>,
    /// How the solve ended.
    pub report: Report,
    /// For each of the model's vectors, the total weight of its duplicates.
    pub vector_weights: Vec<f64>,
    /// How far a one-class model's bias was lowered, so that the rows on its boundary are inliers; otherwise 0.
    pub boundary_shift: f64,
    /// The weight of all the rows learned so far.
    pub total_weight: f64,
}

crate::impl_decision_function!(Fit, model);

impl Fit {
    /// The support vectors, with their weights and as a warm start, followed by `batch`.
    pub(crate) fn followed_by(&self, batch: &TrainingSet<'_>) -> Result<TrainingSet<'static>, DataError> {
        let (vectors, coefficients) = (self.model.combination().vectors(), self.model.combination().coefficients());
        let labels = coefficients.iter().map(|coefficient| Label::from_score(*coefficient));
        // A sphere's model holds twice its coefficients.
        let start = coefficients.iter().map(|value| if self.model.is_sphere() { value / 2.0 } else { *value });
        let mut set = TrainingSet::new(vectors.clone(), labels)?.weights(&self.vector_weights).start(start);
        set.check()?;
        set.append(batch)?;
        Ok(set)
    }

    /// The weight of the rows that are not support vectors. An update leaves them out, but they still count in `nu`.
    pub(crate) fn dropped_weight(&self) -> f64 {
        (self.total_weight - self.vector_weights.iter().sum::<f64>()).max(0.0)
    }
}

/// The solution for a precomputed kernel: a row's decision value is `Σ_j coefficients[j] K(row, j) + bias`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Solution {
    /// Each row's dual coefficient: positive for attack, negative for normal.
    pub coefficients: Vec<f64>,
    /// The offset of the decision values.
    pub bias: f64,
    /// How the solve ended.
    pub report: Report,
}

/// The combination of the points whose coefficient is not zero, and their weights.
pub(crate) fn support(
    kernel: Kernel,
    rows: &Rows<'_>,
    points: &[Point],
    coefficients: &[f64],
) -> Result<(Combination, Vec<f64>), Error> {
    let kept = points.iter().zip(coefficients).filter(|(_, coefficient)| **coefficient != 0.0);
    let (indices, coefficients, weights): (Vec<_>, Vec<_>, Vec<_>) =
        kept.map(|(point, coefficient)| (point.row, *coefficient, point.weight)).collect();
    Ok((Combination::new(kernel, kernel.narrow(rows.view()).select(&indices), coefficients)?, weights))
}
