//! Epsilon-SVR and nu-SVR.

use anyhow::Context;
use pyo3::prelude::*;
use serde::Deserialize;
use svids_solvers::{Kernel, NuSvr, RegressionFit, Solution, Svr};

use crate::batch::{Solved, solved};
use crate::job::{Job, from_json};
use crate::matrix::{Array, Matrix, optional};
use crate::threads;

/// Epsilon-SVR has `epsilon`, and nu-SVR has `nu`.
#[derive(Deserialize)]
struct Method {
    c: f64,
    epsilon: Option<f64>,
    nu: Option<f64>,
}

#[pyfunction]
pub fn fit_regression<'py>(
    py: Python<'py>,
    job: &str,
    rows: Matrix<'py>,
    targets: Array<'py, f64>,
    weights: Option<Array<'py, f64>>,
) -> PyResult<Solved<'py>> {
    let (job, rows) = (from_json::<Job<Method>>(job)?, rows.view()?);
    let (targets, weights) = (targets.as_slice()?, optional(&weights)?);
    let solution = threads::run(py, |control| {
        let (kernel, Method { c, epsilon, nu }) = (job.kernel.unwrap_or(Kernel::Linear), &job.method);
        let by_nu = |nu: f64| NuSvr::new(kernel).c(*c).nu(nu).settings(job.settings(control));
        let by_epsilon = epsilon.map(|epsilon| Svr::new(kernel).c(*c).epsilon(epsilon).settings(job.settings(control)));
        let by_epsilon = by_epsilon.context("a regression needs epsilon or nu");
        let solution =
            |RegressionFit { model, coefficients, report, .. }| Solution { coefficients, bias: model.bias(), report };
        Ok(match (*nu, job.kernel) {
            (Some(nu), Some(_)) => solution(by_nu(nu).fit_weighted(rows.rows()?, targets, weights)?),
            (Some(nu), None) => by_nu(nu).fit_gram(rows.gram()?, targets, weights)?.0,
            (None, Some(_)) => solution(by_epsilon?.fit_weighted(rows.rows()?, targets, weights)?),
            (None, None) => by_epsilon?.fit_gram(rows.gram()?, targets, weights)?.0,
        })
    })?;
    Ok(solved(py, solution))
}
