//! What incremental learning returns.

use serde::{Deserialize, Serialize};
use svids_core::TrainingSet;
use svids_solvers::KernelModel;

use crate::Round;

/// A trained [`Incremental`](crate::Incremental).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IncrementalFit {
    /// The model.
    pub model: KernelModel,
    /// The first set and then the rows added, in order, with their dual coefficients as its warm start.
    pub set: TrainingSet<'static>,
    /// The rounds of the last update.
    pub history: Vec<Round>,
}

svids_solvers::impl_decision_function!(IncrementalFit, model);
