//! The batch solver's formulations.

use anyhow::Result;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde::Deserialize;
use svids_core::{Control, Estimator, Label, TrainingSet};
use svids_solvers::{Fit, Kernel, OneClass, Solution, Svc, Svdd};

use crate::job::{Job, Report, from_json};
use crate::matrix::{Array, Matrix, NewArray, View, labels, optional};
use crate::threads;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Method {
    C(f64),
    OneClass(f64),
    Svdd(f64),
}

/// A coefficient for each row, the bias and the report.
pub type Solved<'py> = (NewArray<'py, f64>, f64, Report);

pub fn solved(py: Python<'_>, solution: Solution) -> Solved<'_> {
    (solution.coefficients.into_pyarray(py), solution.bias, solution.report.into())
}

/// What Python keeps of a fit. A sphere's bias is minus its squared radius.
pub fn solution(fit: Fit) -> Solution {
    let bias = fit.model.as_sphere().map_or(fit.model.bias(), |(_, squared_radius)| -squared_radius);
    Solution { coefficients: fit.coefficients, bias, report: fit.report }
}

fn solve(job: &Job<Method>, rows: View<'_>, set: &TrainingSet<'_>, control: &Control) -> Result<Solution> {
    let settings = job.settings(control);
    Ok(match job.method {
        Method::C(c) => solution(Svc::new(job.own_kernel()?).c(c).settings(settings).fit_set(set)?),
        Method::Svdd(nu) => solution(Svdd::new(job.own_kernel()?).nu(nu).settings(settings).fit_set(set)?),
        Method::OneClass(nu) => {
            let svm = OneClass::new(job.kernel.unwrap_or(Kernel::Linear)).nu(nu).settings(settings);
            if job.kernel.is_some() { solution(svm.fit_set(set)?) } else { svm.fit_gram(rows.gram()?, set)? }
        }
    })
}

/// Without labels, the rows are all normal.
#[pyfunction]
pub fn fit<'py>(
    py: Python<'py>,
    job: &str,
    rows: Matrix<'py>,
    positive: Option<Array<'py, bool>>,
    weights: Option<Array<'py, f64>>,
) -> PyResult<Solved<'py>> {
    let (job, rows, weights) = (from_json::<Job<Method>>(job)?, rows.view()?, optional(&weights)?);
    let labels = positive.as_ref().map_or_else(|| vec![Label::Normal; rows.len], labels);
    let solution = threads::run(py, |control| {
        let set = match job.kernel {
            Some(_) => TrainingSet::new(rows.rows()?, labels)?,
            None => TrainingSet::precomputed(labels)?,
        };
        solve(&job, rows, &TrainingSet { weights: weights.map(<[f64]>::to_vec), ..set }, control)
    })?;
    Ok(solved(py, solution))
}
