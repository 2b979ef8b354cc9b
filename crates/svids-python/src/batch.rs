//! The batch solver's formulations.

use anyhow::{Result, bail};
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use serde::Deserialize;
use svids_core::{Control, Estimator, Label, TrainingSet};
use svids_solvers::{Fit, Kernel, MulticlassFit, NuSvc, OneClass, Solution, Svc, Svdd};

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

impl Inputs<'_> {
    /// Without labels, the rows are all normal.
    fn training_set(&self, labels: Option<&[Label]>) -> Result<TrainingSet<'_>> {
        let labels = labels.map_or_else(|| vec![Label::Normal; self.rows.len()], <[Label]>::to_vec);
        let set = match self.job.kernel {
            Some(kernel) => TrainingSet::new(self.rows.training_rows(kernel)?, labels)?,
            None => TrainingSet::precomputed(labels)?,
        };
        Ok(TrainingSet { weights: self.weights.map(<[f64]>::to_vec), start: self.start.map(<[f64]>::to_vec), ..set })
    }

    fn solve(&self, labels: Option<&[Label]>, control: &Control) -> Result<Solution> {
        let (set, settings) = (self.training_set(labels)?, self.job.settings(control));
        let kernel = self.job.kernel.unwrap_or(Kernel::Linear);
        let gram = self.job.kernel.is_none().then(|| self.rows.gram()).transpose()?;
        Ok(match (self.job.method, gram) {
            (Method::C(c), Some(gram)) => Svc::new(kernel).c(c).settings(settings).fit_gram(gram, &set)?,
            (Method::C(c), None) => solution(Svc::new(kernel).c(c).settings(settings).fit_set(&set)?),
            (Method::Nu(nu), Some(gram)) => NuSvc::new(kernel).nu(nu).settings(settings).fit_gram(gram, &set)?,
            (Method::Nu(nu), None) => solution(NuSvc::new(kernel).nu(nu).settings(settings).fit_set(&set)?),
            (Method::OneClass(nu), Some(gram)) => {
                OneClass::new(kernel).nu(nu).settings(settings).fit_gram(gram, &set)?
            }
            (Method::OneClass(nu), None) => solution(OneClass::new(kernel).nu(nu).settings(settings).fit_set(&set)?),
            (Method::Svdd(nu), _) => {
                solution(Svdd::new(self.job.own_kernel()?).nu(nu).settings(settings).fit_set(&set)?)
            }
        })
    }

    fn solve_pairs(&self, classes: &[usize], control: &Control) -> Result<MulticlassFit> {
        let (kernel, settings) = (self.job.own_kernel()?, self.job.settings(control));
        let rows = self.rows.training_rows(kernel)?;
        Ok(match self.job.method {
            Method::C(c) => Svc::new(kernel).c(c).settings(settings).fit_multiclass(rows, classes, self.weights)?,
            Method::Nu(nu) => {
                NuSvc::new(kernel).nu(nu).settings(settings).fit_multiclass(rows, classes, self.weights)?
            }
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
