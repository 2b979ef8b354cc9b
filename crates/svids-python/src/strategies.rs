//! SISVM and DC-TSVM.

use anyhow::Result;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde::Deserialize;
use svids_core::{Control, Label};
use svids_features::Origin;
use svids_strategies::{DcTsvm, Incremental, IncrementalParams, Round, Svm, Transductive};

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
    fn svm(&self, control: &Control) -> Result<Svm> {
        // A strategy hands out no solver's report, so a solve that stops early must be an error.
        let settings = svids_solvers::Settings { accept_unconverged: false, ..self.settings(control) };
        Ok(Svm::new(self.own_kernel()?, self.method.c).settings(settings))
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
    let (learner, rounds) = threads::run(py, |control| {
        let (origin, weights) = (old_rows.origin(job.own_kernel()?)?, vec![1.0; old_labels.len()]);
        let mut learner =
            Incremental::resume_from(&job.svm(control)?, old_rows.rows(&origin)?, &old_labels, &weights, start)?;
        let rounds = learner.learn(rows.rows(&origin)?, &labels, &job.method.params, job.method.seed)?;
        Ok((learner, rounds))
    })?;
    Ok((learner.coefficients().to_vec().into_pyarray(py), learner.model().bias(), history(rounds)))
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
    let job: Job<Method<DcTsvm>> = from_json(job)?;
    let (rows, labels, unlabelled, origin) = (rows.view()?, labels(&positive), unlabelled.view()?, Origin::default());
    let result = threads::run(py, |control| {
        let Method { seed, params, .. } = &job.method;
        Ok(params.fit(&job.svm(control)?, rows.rows(&origin)?, &labels, unlabelled.rows(&origin)?, *seed)?)
    })?;
    let guesses = result.guesses.iter().map(|guess| guess.map(Label::is_attack)).collect();
    Ok((parts(py, &result.model)?, guesses, history(result.history)))
}
