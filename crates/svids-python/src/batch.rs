//! The batch solver's formulations.

use anyhow::{Context, Result, bail};
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use serde::Deserialize;
use svids_core::{Control, Label};
use svids_solvers::{Classifier, Fit, Kernel, Machine, MulticlassFit, NuSvc, OneClass, Solution, Svc, Svdd};

use crate::job::{Job, Report, from_json};
use crate::matrix::{Array, Matrix, NewArray, View, labels, optional};
use crate::{invalid, threads};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Method {
    C(f64),
    Nu(f64),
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

/// Everything that a formulation is given.
struct Inputs<'a> {
    job: Job<Method>,
    rows: View<'a>,
    weights: Option<&'a [f64]>,
    start: Option<&'a [f64]>,
}

impl<'a> Inputs<'a> {
    fn machine<F: Default>(&self, control: &Control) -> Machine<'a, F> {
        let machine = Machine::new(self.job.kernel.unwrap_or(Kernel::Linear)).settings(self.job.settings(control));
        let machine = self.weights.into_iter().fold(machine, Machine::weights);
        self.start.into_iter().fold(machine, Machine::start)
    }

    fn separate<const NU: bool>(
        &self,
        machine: Machine<'_, Classifier<NU>>,
        labels: Option<&[Label]>,
    ) -> Result<Solution> {
        let labels = labels.context("a classifier needs labels")?;
        Ok(match self.job.kernel {
            Some(kernel) => solution(machine.fit(self.rows.training_rows(kernel)?, labels)?),
            None => machine.fit_gram(self.rows.gram()?, labels)?,
        })
    }

    fn solve(&self, labels: Option<&[Label]>, control: &Control) -> Result<Solution> {
        let rows = || self.rows.training_rows(self.job.own_kernel()?);
        Ok(match self.job.method {
            Method::C(c) => self.separate(Svc::c(self.machine(control), c), labels)?,
            Method::Nu(nu) => self.separate(NuSvc::nu(self.machine(control), nu), labels)?,
            Method::OneClass(nu) if self.job.kernel.is_none() => {
                OneClass::nu(self.machine(control), nu).fit_gram(self.rows.gram()?)?
            }
            Method::OneClass(nu) => solution(OneClass::nu(self.machine(control), nu).fit(rows()?)?),
            Method::Svdd(nu) => solution(Svdd::nu(self.machine(control), nu).fit(rows()?)?),
        })
    }

    fn solve_pairs(&self, classes: &[usize], control: &Control) -> Result<MulticlassFit> {
        let rows = self.rows.training_rows(self.job.own_kernel()?)?;
        Ok(match self.job.method {
            Method::C(c) => Svc::c(self.machine(control), c).fit_multiclass(rows, classes)?,
            Method::Nu(nu) => NuSvc::nu(self.machine(control), nu).fit_multiclass(rows, classes)?,
            _ => bail!("this method takes no classes"),
        })
    }
}

#[pyfunction]
#[pyo3(signature = (job, rows, positive, weights, start = None))]
pub fn fit<'py>(
    py: Python<'py>,
    job: &str,
    rows: Matrix<'py>,
    positive: Option<Array<'py, bool>>,
    weights: Option<Array<'py, f64>>,
    start: Option<Array<'py, f64>>,
) -> PyResult<Solved<'py>> {
    let inputs =
        Inputs { job: from_json(job)?, rows: rows.view()?, weights: optional(&weights)?, start: optional(&start)? };
    let labels = positive.as_ref().map(labels);
    Ok(solved(py, threads::run(py, |control| inputs.solve(labels.as_deref(), control))?))
}

/// The support, a row of coefficients for each vector, and each pair's bias and report.
type Pairs<'py> = (Vec<usize>, Bound<'py, PyArray2<f64>>, Vec<f64>, Vec<Report>);

#[pyfunction]
pub fn fit_multiclass<'py>(
    py: Python<'py>,
    job: &str,
    rows: Matrix<'py>,
    classes: Array<'py, usize>,
    weights: Option<Array<'py, f64>>,
) -> PyResult<Pairs<'py>> {
    let inputs = Inputs { job: from_json(job)?, rows: rows.view()?, weights: optional(&weights)?, start: None };
    let classes = classes.as_slice()?;
    let MulticlassFit { model, support, reports, .. } =
        threads::run(py, |control| inputs.solve_pairs(classes, control))?;
    let shape = (support.len(), model.counts().len() - 1);
    let coefficients = Array2::from_shape_vec(shape, model.coefficients().to_vec()).map_err(invalid)?;
    Ok((support, coefficients.into_pyarray(py), model.biases().to_vec(), reports.into_iter().map(Into::into).collect()))
}

#[pyfunction]
pub fn check_weights(weights: Array<'_, f64>, rows: usize) -> PyResult<()> {
    svids_core::check_weights(weights.as_slice()?, rows).map_err(invalid)
}
