//! One-against-one training and prediction, and the chunking that Dask drives.

use anyhow::{Result, bail};
use ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, ToPyArray};
use pyo3::prelude::*;
use serde::Deserialize;
use svids_core::Control;
use svids_solvers::{Error, Inputs, Kernel, MulticlassFit, NuSvc, OneAgainstOne, Pairwise, Sigmoid, Svc};

use crate::error::invalid;
use crate::job::{Job, Report, from_json};
use crate::matrix::{Array, Matrix, NewArray, optional};
use crate::model::{CHUNK, in_chunks};
use crate::threads::{self, Cancellation};

/// C-SVC has `c`, and nu-SVC has `nu`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Method {
    c: Option<f64>,
    nu: Option<f64>,
    #[serde(default)]
    class_weights: Vec<f64>,
    classes: usize,
    probability_seed: Option<u64>,
}

impl Job<Method> {
    fn svc(&self, c: f64, control: &Control) -> Svc {
        let svc = Svc::new(self.kernel.unwrap_or(Kernel::Linear)).c(c).settings(self.settings(control));
        svc.class_weights(&self.method.class_weights[..])
    }

    fn estimator(&self, control: &Control) -> Result<OneAgainstOne> {
        let kernel = self.kernel.unwrap_or(Kernel::Linear);
        let estimator = match self.method {
            Method { c: Some(c), .. } => OneAgainstOne::from(self.svc(c, control)),
            Method { nu: Some(nu), .. } => NuSvc::new(kernel).nu(nu).settings(self.settings(control)).into(),
            _ => bail!("a classifier needs C or nu"),
        };
        let estimator = estimator.classes(self.method.classes);
        Ok(self.method.probability_seed.into_iter().fold(estimator, OneAgainstOne::probability))
    }
}

/// The support vectors of each class, their coefficients, and each pair's bias and its sigmoid's slope and offset.
type PairwiseParts<A> = (Vec<usize>, A, A, A, A);

/// The training row of each support vector, the decision functions, the model, and the report.
type Fitted<'py> = (NewArray<'py, usize>, PairwiseParts<NewArray<'py, f64>>, Multiclass, Report);

fn fitted(py: Python<'_>, fit: MulticlassFit) -> Fitted<'_> {
    let pairwise = fit.model.pairwise();
    let (slopes, offsets): (Vec<_>, Vec<_>) = pairwise.sigmoids().into_iter().flatten().map(|s| (s.a, s.b)).unzip();
    let [coefficients, biases, slopes, offsets] =
        [pairwise.coefficients(), pairwise.biases(), &slopes, &offsets].map(|values| values.to_pyarray(py));
    let parts = (pairwise.counts().to_vec(), coefficients, biases, slopes, offsets);
    (fit.support.into_pyarray(py), parts, Multiclass(fit.model), Report(fit.reports))
}

fn from_parts((counts, coefficients, biases, slopes, offsets): PairwiseParts<Array<'_, f64>>) -> PyResult<Pairwise> {
    let [coefficients, biases, slopes, offsets] =
        [coefficients, biases, slopes, offsets].map(|a| a.as_array().to_vec());
    let sigmoids =
        (!slopes.is_empty()).then(|| slopes.into_iter().zip(offsets).map(|(a, b)| Sigmoid { a, b }).collect());
    Pairwise::new(counts, coefficients, biases, sigmoids).map_err(invalid)
}

#[pyfunction]
pub fn fit_multiclass<'py>(
    py: Python<'py>,
    job: &str,
    rows: Matrix<'py>,
    classes: Array<'py, usize>,
    weights: Option<Array<'py, f64>>,
) -> PyResult<Fitted<'py>> {
    let (job, rows) = (from_json::<Job<Method>>(job)?, rows.view()?);
    let (classes, weights) = (classes.as_slice()?, optional(&weights)?);
    let fit = threads::run(py, |control| {
        let inputs = if job.kernel.is_some() { Inputs::Rows(rows.rows()?) } else { Inputs::Precomputed(rows.gram()?) };
        Ok(job.estimator(control)?.fit(inputs, classes, weights)?)
    })?;
    Ok(fitted(py, fit))
}

/// Fits C-SVC at each of `costs` in turn, and hands each fit to `receive`.
#[pyfunction]
pub fn fit_path<'py>(
    job: &str,
    rows: Matrix<'py>,
    classes: Array<'py, usize>,
    costs: Vec<f64>,
    cancellation: &Cancellation,
    receive: &Bound<'py, PyAny>,
) -> PyResult<()> {
    let (py, job, rows, classes) = (receive.py(), from_json::<Job<Method>>(job)?, rows.view()?, classes.as_slice()?);
    let (control, svc) = (&cancellation.0, job.svc(1.0, &cancellation.0));
    let mut path = threads::run(py, |_| Ok(svc.path_multiclass(rows.rows()?, classes)?))?;
    for c in costs {
        receive.call1((fitted(py, threads::run_under(py, control, || Ok(path.fit(c)?))?),))?;
    }
    Ok(())
}

/// A one-against-one model whose decision values have the solver's signs.
#[pyclass(frozen, module = "svids._native")]
pub struct Multiclass(svids_solvers::Multiclass);

type Table<'py> = PyResult<Bound<'py, PyArray2<f64>>>;

#[pymethods]
impl Multiclass {
    #[staticmethod]
    fn of_rows(
        py: Python<'_>,
        kernel: &str,
        vectors: Matrix<'_>,
        pairwise: PairwiseParts<Array<'_, f64>>,
    ) -> PyResult<Self> {
        let (kernel, vectors, pairwise) = (from_json(kernel)?, vectors.view()?, from_parts(pairwise)?);
        threads::run(py, |_| {
            Ok(Self(svids_solvers::Multiclass::new(kernel, vectors.rows_for(kernel)?.into_owned(), pairwise)?))
        })
    }

    #[staticmethod]
    fn precomputed(support: Vec<usize>, pairwise: PairwiseParts<Array<'_, f64>>) -> PyResult<Self> {
        Ok(Self(svids_solvers::Multiclass::precomputed(support, from_parts(pairwise)?).map_err(invalid)?))
    }

    fn decision_function<'py>(&self, py: Python<'py>, rows: Matrix<'py>) -> Table<'py> {
        self.table(py, &rows, self.0.pairwise().biases().len(), |inputs| self.0.decision_function(inputs))
    }

    fn class_scores<'py>(&self, py: Python<'py>, rows: Matrix<'py>) -> Table<'py> {
        self.table(py, &rows, self.0.pairwise().classes(), |inputs| self.0.class_scores(inputs))
    }

    fn probabilities<'py>(&self, py: Python<'py>, rows: Matrix<'py>) -> Table<'py> {
        self.table(py, &rows, self.0.pairwise().classes(), |inputs| self.0.probabilities(inputs))
    }

    fn predict<'py>(&self, py: Python<'py>, rows: Matrix<'py>) -> PyResult<NewArray<'py, usize>> {
        Ok(self.apply(py, &rows, |inputs| self.0.predict(inputs))?.into_pyarray(py))
    }

    /// The pair, the vector and the value of each non-zero coefficient.
    fn terms(&self) -> (Vec<usize>, Vec<usize>, Vec<f64>) {
        let machines = self.0.pairwise().machines().enumerate();
        machines.flat_map(|(pair, (_, terms))| terms.into_iter().map(move |(vector, c)| (pair, vector, c))).collect()
    }
}

impl Multiclass {
    fn apply<T: Send>(
        &self,
        py: Python<'_>,
        rows: &Matrix<'_>,
        work: impl Fn(Inputs<'_>) -> Result<Vec<T>, Error> + Sync,
    ) -> PyResult<Vec<T>> {
        let rows = rows.view()?;
        let Some((kernel, _)) = self.0.vectors() else {
            return threads::run(py, |_| Ok(work(Inputs::Precomputed(rows.gram()?))?));
        };
        let chunk = CHUNK / (1 + self.0.pairwise().biases().len() / 4096);
        in_chunks(py, kernel, rows, chunk, |rows| Ok(work(rows.into())?))
    }

    fn table<'py>(
        &self,
        py: Python<'py>,
        rows: &Matrix<'_>,
        width: usize,
        work: impl Fn(Inputs<'_>) -> Result<Array2<f64>, Error> + Sync,
    ) -> Table<'py> {
        let values = self.apply(py, rows, |inputs| Ok(work(inputs)?.into_raw_vec_and_offset().0))?;
        let shape = [values.len() / width.max(1), width];
        values.into_pyarray(py).reshape(shape)
    }
}

/// Rows, their classes and their weights.
type Labelled<'py> = (Matrix<'py>, Array<'py, usize>, Array<'py, f64>);

#[pyclass(module = "svids._native")]
pub struct Chunking(svids_solvers::Chunking);

#[pymethods]
impl Chunking {
    #[new]
    fn new(job: &str) -> PyResult<Self> {
        let job: Job<Method> = from_json(job)?;
        let c = job.method.c.ok_or_else(|| invalid("chunking needs C"))?;
        Ok(Self(svids_solvers::Chunking::new(job.svc(c, &Control::default()), job.method.classes)))
    }

    fn solve<'py>(
        &mut self,
        py: Python<'py>,
        held: Labelled<'py>,
        ids: Array<'py, usize>,
    ) -> PyResult<(Fitted<'py>, NewArray<'py, usize>)> {
        let (rows, classes, weights, ids) = (held.0.view()?, held.1.as_slice()?, held.2.as_slice()?, ids.as_slice()?);
        let (fit, kept) =
            threads::run(py, |control| Ok(self.0.solve(&rows.rows()?, classes, weights, ids, control)?))?;
        Ok((fitted(py, fit), kept.into_pyarray(py)))
    }

    #[staticmethod]
    fn initial_rows<'py>(py: Python<'py>, partition: Labelled<'py>, limit: usize) -> PyResult<NewArray<'py, usize>> {
        let rows = svids_solvers::Chunking::initial_rows(partition.1.as_slice()?, partition.2.as_slice()?, limit);
        Ok(rows.map_err(invalid)?.into_pyarray(py))
    }

    #[staticmethod]
    fn violators<'py>(
        py: Python<'py>,
        model: &Multiclass,
        partition: Labelled<'py>,
        tolerance: f64,
        limit: usize,
    ) -> PyResult<NewArray<'py, usize>> {
        let (rows, classes, weights) = (partition.0.view()?, partition.1.as_slice()?, partition.2.as_slice()?);
        let worst = threads::run(py, |_| {
            Ok(svids_solvers::Chunking::violators(&model.0, &rows.rows()?, classes, weights, tolerance, limit)?)
        });
        Ok(worst?.into_pyarray(py))
    }
}
