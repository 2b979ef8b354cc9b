use serde::{Deserialize, Serialize};
use svids_core::{Label, Rows, TrainingSet};

use super::Lesson;
use crate::Result;

/// Training rows with the weights and coefficients that the solver needs to go on from them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Support {
    pub(crate) rows: Rows<'static>,
    pub(crate) labels: Vec<Label>,
    pub(crate) weights: Vec<f64>,
    pub(crate) coefficients: Vec<f64>,
}

impl Support {
    /// The rows whose coefficient is not zero. `weights` are all 1 if absent.
    pub(super) fn after_fit(rows: &Rows<'_>, labels: &[Label], weights: Option<&[f64]>, coefficients: &[f64]) -> Self {
        let (weights, unlabelled) = (weights.map(<[f64]>::to_vec), rows.select(&[]));
        let all = TrainingSet { rows: rows.view(), labels: labels.to_vec(), weights, start: None, unlabelled };
        let TrainingSet { rows, labels, weights, start, .. } = all.support_vectors(coefficients);
        Self { rows, labels, weights: weights.unwrap_or_default(), coefficients: start.unwrap_or_default() }
    }

    /// No rows yet, stored as `rows` are.
    pub(super) fn none_like(rows: &Rows<'_>) -> Self {
        Self { rows: rows.select(&[]), labels: Vec::new(), weights: Vec::new(), coefficients: Vec::new() }
    }

    /// These rows and then the lesson's, which start at coefficient zero. `weights` are all 1 if absent.
    pub(super) fn and(&self, lesson: &Lesson, weights: Option<Vec<f64>>) -> Result<Self> {
        let mut joined = self.clone();
        joined.rows.append(&lesson.rows)?;
        joined.labels.extend_from_slice(&lesson.labels);
        joined.weights.extend(weights.unwrap_or_else(|| vec![1.0; lesson.labels.len()]));
        joined.coefficients.resize(joined.labels.len(), 0.0);
        Ok(joined)
    }

    /// What is left of these rows after a fit on them.
    pub(super) fn refitted(&self, coefficients: &[f64]) -> Self {
        Self::after_fit(&self.rows, &self.labels, Some(&self.weights), coefficients)
    }
}
