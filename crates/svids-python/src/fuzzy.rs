//! The fuzzy SVMs.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde::Deserialize;
use svids_fuzzy::{Estimator, FuzzyParams, FuzzySvc, TrainingSet};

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
    let fuzzy = threads::run(py, |control| {
        let (kernel, Method { c, class_weights, params }) = (job.own_kernel()?, &job.method);
        let machine =
            FuzzySvc::new(kernel).params(*params).c(*c).class_weights(*class_weights).settings(job.settings(control));
        let set = TrainingSet::new(rows.rows_for(kernel)?, &labels)?;
        Ok(machine.fit_set(&TrainingSet { weights: weights.map(<[f64]>::to_vec), ..set })?)
    })?;
    Ok((fuzzy.memberships.into_pyarray(py), solved(py, solution(fuzzy.fit))))
}
