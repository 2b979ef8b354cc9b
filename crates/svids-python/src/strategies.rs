//! SISVM and DC-TSVM.

use anyhow::Result;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde::Deserialize;
use svids_core::{Control, Estimator, Label, TrainingSet, Update};
use svids_strategies::{DcTsvm, DcTsvmParams, Incremental, IncrementalParams, Round, Svc};

use crate::job::{Job, from_json};
use crate::matrix::{Array, Matrix, NewArray, labels};
use crate::model::{Parts, parts};
use crate::threads;

#[derive(Deserialize)]
struct Method<P> {
    c: f64,
    seed: u64,
    params: P,
}

impl<P> Job<Method<P>> {
    fn svc(&self, control: &Control) -> Result<Svc> {
        // A strategy does not return the solver's report, so a solve that stops early must be an error.
        let settings = svids_solvers::Settings { accept_unconverged: false, ..self.settings(control) };
        Ok(Svc::new(self.own_kernel()?).c(self.method.c).settings(settings))
    }
}

/// For each round, the rows added, the rows reset and the number of support vectors.
type History = Vec<(Vec<usize>, Vec<usize>, usize)>;

fn history(rounds: Vec<Round>) -> History {
    rounds
        .into_iter()
        .map(|round| (round.added.iter().map(|(row, _)| *row).collect(), round.reset, round.support_vectors))
        .collect()
}

/// The coefficients of the kept rows and then of those added from the batch, the bias, and the rounds.
#[pyfunction]
pub fn learn_batch<'py>(
    py: Python<'py>,
    job: &str,
    kept: (Matrix<'py>, Array<'py, bool>, Array<'py, f64>),
    rows: Matrix<'py>,
    positive: Array<'py, bool>,
) -> PyResult<(NewArray<'py, f64>, f64, History)> {
    let job: Job<Method<IncrementalParams>> = from_json(job)?;
    let (old_rows, old_labels, start) = (kept.0.view()?, labels(&kept.1), kept.2.as_slice()?);
    let (rows, labels) = (rows.view()?, labels(&positive));
    let fit = threads::run(py, |control| {
        let learner = Incremental { svc: job.svc(control)?, params: job.method.params, seed: job.method.seed };
        let earlier = learner.fit_set(&TrainingSet::new(old_rows.rows()?, &old_labels)?.start(start))?;
        Ok(learner.update(earlier, &TrainingSet::new(rows.rows()?, &labels)?)?)
    })?;
    Ok((fit.set.start.unwrap_or_default().into_pyarray(py), fit.model.bias(), history(fit.history)))
}

/// The committee's summed model, its guess for each unlabelled row, and the rounds.
#[pyfunction]
pub fn transduce<'py>(
    py: Python<'py>,
    job: &str,
    rows: Matrix<'py>,
    positive: Array<'py, bool>,
    unlabelled: Matrix<'py>,
) -> PyResult<(Parts<'py>, Vec<Option<bool>>, History)> {
    let job: Job<Method<DcTsvmParams>> = from_json(job)?;
    let (rows, labels, unlabelled) = (rows.view()?, labels(&positive), unlabelled.view()?);
    let result = threads::run(py, |control| {
        let committee = DcTsvm { svc: job.svc(control)?, params: job.method.params, seed: job.method.seed };
        Ok(committee.fit_set(&TrainingSet::new(rows.rows()?, &labels)?.unlabelled(unlabelled.rows()?))?)
    })?;
    let guesses = result.guesses.iter().map(|guess| guess.map(Label::is_attack)).collect();
    Ok((parts(py, &result.model)?, guesses, history(result.history)))
}
