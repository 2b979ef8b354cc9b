//! The fuzzy SVMs.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde::Deserialize;
use svids_fuzzy::{FuzzyParams, FuzzySvc, TrainingSet};

use crate::batch::{Solved, solution, solved};
use crate::job::{Job, from_json};
use crate::matrix::{Array, Matrix, NewArray, labels, optional};
use crate::threads;

#[derive(Deserialize)]
struct Method {
    c: f64,
    class_weights: [f64; 2],
    params: FuzzyParams,
}

/// The memberships, and the fit.
#[pyfunction]
pub fn fit_fuzzy<'py>(
    py: Python<'py>,
    job: &str,
    rows: Matrix<'py>,
    positive: Array<'py, bool>,
    weights: Option<Array<'py, f64>>,
) -> PyResult<(NewArray<'py, f64>, Solved<'py>)> {
    let (job, rows, labels, weights) =
        (from_json::<Job<Method>>(job)?, rows.view()?, labels(&positive), optional(&weights)?);
    let (memberships, fit) = threads::run(py, |control| {
        let (kernel, Method { c, class_weights, params }) = (job.own_kernel()?, &job.method);
        let machine =
            FuzzySvc::new(kernel).params(*params).c(*c).class_weights(*class_weights).settings(job.settings(control));
        let set = TrainingSet::new(rows.rows_for(kernel)?, &labels)?;
        let prepared = machine.prepare(TrainingSet { weights: weights.map(<[f64]>::to_vec), ..set })?;
        let mut fit = prepared.fit(*c, None)?;
        // Python builds its model from these.
        fit.coefficients = prepared.model_coefficients(&fit);
        Ok((prepared.memberships().to_vec(), fit))
    })?;
    Ok((memberships.into_pyarray(py), solved(py, solution(fit))))
}
