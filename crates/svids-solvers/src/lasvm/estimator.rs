//! LASVM as an estimator.

use serde::{Deserialize, Serialize};
use svids_core::{Estimator, TrainingSet, Update};

use super::{OnlineSvm, Schedule};
use crate::{Error, Kernel, KernelModel, Report, Settings};

/// LASVM (Bordes, Ertekin, Weston and Bottou, 2005), an online solver for C-SVC.
///
/// It draws rows at random, so sample weights must be whole numbers, and it takes no warm start. To learn from a
/// stream one row at a time, use [`OnlineSvm`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lasvm {
    /// The kernel.
    pub kernel: Kernel,
    /// The cost of a margin error.
    pub c: f64,
    /// Factors on `c` for `[normal, attack]`.
    pub class_weights: [f64; 2],
    /// How the rows are visited.
    #[serde(default)]
    pub schedule: Schedule,
    /// The tolerance (tau), the size of the kernel cache and the control. The cache changes the speed, never what is
    /// learned from a row.
    #[serde(default)]
    pub settings: Settings,
}

/// A trained LASVM.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LasvmFit {
    /// The model.
    pub model: KernelModel,
    /// How the run ended. See [`OnlineSvm::train`].
    pub report: Report,
    /// The learner, which can go on.
    pub state: OnlineSvm,
    /// The first row id that has not been used.
    next_id: u64,
}

crate::impl_decision_function!(LasvmFit, model);

impl Lasvm {
    /// C = 1, equal class weights, the default settings, and one epoch in random order with the finishing step.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, c: 1.0, class_weights: [1.0; 2], schedule: Schedule::default(), settings: Settings::default() }
    }

    /// Sets C.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets the class weights.
    pub fn class_weights(self, class_weights: [f64; 2]) -> Self {
        Self { class_weights, ..self }
    }

    /// Sets the schedule.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// Sets the solver's settings.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    fn learn(&self, mut state: OnlineSvm, first_id: u64, set: &TrainingSet<'_>) -> Result<LasvmFit, Error> {
        let (set, schedule) = (set.repeated()?, Schedule { first_id, ..self.schedule });
        let report = state.train(&set.rows, &set.labels, &schedule, &self.settings.control)?;
        state.check_classes()?;
        Ok(LasvmFit { model: state.model()?, report, state, next_id: first_id.wrapping_add(set.len() as u64) })
    }
}

impl Estimator for Lasvm {
    type Fitted = LasvmFit;
    type Error = Error;

    fn fit_set(&self, set: &TrainingSet<'_>) -> Result<LasvmFit, Error> {
        self.learn(OnlineSvm::new(self, set.rows.width())?, self.schedule.first_id, set)
    }
}

impl Update for Lasvm {
    fn update(&self, earlier: LasvmFit, batch: &TrainingSet<'_>) -> Result<LasvmFit, Error> {
        self.learn(earlier.state, earlier.next_id, batch)
    }
}
