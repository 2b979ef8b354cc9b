//! What every training loop does with its SVM.

use svids_core::{Cancelled, Estimator, Label, Progress, TrainingSet};
use svids_solvers::{Fit, KernelModel, Svc};

use crate::Error;

/// Fits `svc` without reporting the solver's progress, and leaves the solution in `set` as the next warm start.
pub(crate) fn retrain(svc: &Svc, set: &mut TrainingSet<'_>) -> Result<Fit, Error> {
    let mut svc = svc.clone();
    svc.settings.control = svc.settings.control.silent();
    let fit = svc.fit_set(set)?;
    set.start = Some(fit.coefficients.clone());
    Ok(fit)
}

/// Reports a round under the stage `"round"`, and checks for cancellation.
pub(crate) fn begin_round(svc: &Svc, done: usize, total: Option<usize>) -> Result<(), Cancelled> {
    let total = total.map(|total| total as u64);
    svc.settings.control.report(Progress { stage: "round", done: done as u64, total, gap: None });
    svc.settings.control.check()
}

/// Checks that `set` is well formed and holds both classes.
pub(crate) fn check_labelled(set: &TrainingSet<'_>) -> Result<(), Error> {
    set.check()?;
    set.rows.check_finite()?;
    let missing = Label::BOTH.into_iter().find(|label| set.class(*label).is_empty());
    missing.map_or(Ok(()), |label| Err(Error::MissingClass(label)))
}

pub(crate) fn support_vectors(model: &KernelModel) -> usize {
    model.combination().vectors().len()
}

pub(crate) fn pick<T: Copy>(values: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|index| values[*index]).collect()
}
