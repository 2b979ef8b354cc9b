//! The traits that every learner implements.

use std::error::Error;

use ndarray::Array1;

use crate::{DataError, Label, Rows, ToLabel, TrainingSet};

/// The hyperparameters of a learner.
pub trait Estimator {
    /// The trained model, with whatever the learner knows about its training.
    type Fitted: DecisionFunction;
    /// Why a fit can fail.
    type Error: Error + From<DataError> + Send + Sync + 'static;

    /// Trains on `set`. A row of weight `k` counts as `k` duplicates, and a row of weight 0 as no row.
    fn fit_set(&self, set: &TrainingSet<'_>) -> Result<Self::Fitted, Self::Error>;

    /// Trains on `rows` and their `labels`, each with weight 1.
    fn fit<'r>(
        &self,
        rows: impl Into<Rows<'r>>,
        labels: impl IntoIterator<Item: ToLabel>,
    ) -> Result<Self::Fitted, Self::Error> {
        self.fit_set(&TrainingSet::new(rows, labels)?)
    }
}

/// A learner that can go on from an earlier fit, without the rows that it was trained on.
pub trait Update: Estimator {
    /// Learns `batch` on top of `earlier`, which these hyperparameters trained. The batch may hold one class only.
    fn update(&self, earlier: Self::Fitted, batch: &TrainingSet<'_>) -> Result<Self::Fitted, Self::Error>;
}

/// A trained model.
pub trait DecisionFunction {
    /// Why rows can be refused.
    type Error: Error + Send + Sync + 'static;

    /// The decision value of each row. A value above zero means attack, or outlier.
    fn decision_function<'r>(&self, rows: impl Into<Rows<'r>>) -> Result<Array1<f64>, Self::Error>;

    /// The label of each row.
    fn predict<'r>(&self, rows: impl Into<Rows<'r>>) -> Result<Vec<Label>, Self::Error> {
        Ok(self.decision_function(rows)?.into_iter().map(Label::from_score).collect())
    }

    /// The label of each row, as an array of [`Label`], of `bool`, of -1 and 1 (signed) or of 0 and 1 (unsigned).
    fn predict_as<'r, T: From<Label>>(&self, rows: impl Into<Rows<'r>>) -> Result<Array1<T>, Self::Error> {
        Ok(self.decision_function(rows)?.mapv(|value| Label::from_score(value).into()))
    }
}
