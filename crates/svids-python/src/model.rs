//! Fitted models, made from an estimator's attributes.

use anyhow::{Result, bail};
use numpy::{IntoPyArray, PyArray2, PyArrayMethods, ToPyArray};
use pyo3::prelude::*;
use svids_core::{Control, Rows};
use svids_solvers::{Combination, Kernel, KernelModel, Multiclass};

use crate::job::from_json;
use crate::matrix::{Array, Matrix, NewArray, View, labels};
use crate::{invalid, threads};

/// Rows that are scored between two looks at Ctrl-C.
const CHUNK: usize = 1 << 15;

/// A model whose scores have the solver's signs.
#[pyclass(frozen, module = "svids._native")]
pub struct Model {
    machines: Machines,
}

enum Machines {
    One(KernelModel),
    Pairs(Multiclass),
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn expansion(
        py: Python<'_>,
        kernel: &str,
        vectors: Matrix<'_>,
        coefficients: Array<'_, f64>,
        bias: f64,
    ) -> PyResult<Self> {
        Self::new(py, kernel, &vectors, &coefficients, &|kernel, vectors, coefficients| {
            Ok(Machines::One(KernelModel::new(Combination::new(kernel, vectors, coefficients)?, bias)))
        })
    }

    #[staticmethod]
    fn sphere(
        py: Python<'_>,
        kernel: &str,
        vectors: Matrix<'_>,
        centre: Array<'_, f64>,
        squared_radius: f64,
    ) -> PyResult<Self> {
        Self::new(py, kernel, &vectors, &centre, &|kernel, vectors, centre| {
            Ok(Machines::One(KernelModel::sphere(&Combination::new(kernel, vectors, centre)?, squared_radius)?))
        })
    }

    #[staticmethod]
    fn pairs(
        py: Python<'_>,
        kernel: &str,
        vectors: Matrix<'_>,
        counts: Vec<usize>,
        coefficients: Array<'_, f64>,
        biases: Vec<f64>,
    ) -> PyResult<Self> {
        Self::new(py, kernel, &vectors, &coefficients, &|kernel, vectors, coefficients| {
            Ok(Machines::Pairs(Multiclass::new(kernel, vectors, counts.clone(), coefficients, biases.clone())?))
        })
    }

    /// A column for each machine.
    fn scores<'py>(&self, py: Python<'py>, rows: Matrix<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let rows = rows.view()?;
        let (scores, columns) = match &self.machines {
            // Waking another thread would take longer than this.
            Machines::One(model) if rows.len() == 1 => {
                (vec![rows.rows().and_then(|rows| Ok(model.decision_value(rows.row(0))?)).map_err(invalid)?], 1)
            }
            Machines::One(model) => (self.in_chunks(py, rows, |rows| Ok(model.decision_values(rows)?))?, 1),
            Machines::Pairs(model) => {
                let scores = self.in_chunks(py, rows, |rows| Ok(model.scores(rows)?.into_raw_vec_and_offset().0))?;
                (scores, model.biases().len())
            }
        };
        scores.into_pyarray(py).reshape([rows.len(), columns])
    }

    /// The class with the most votes.
    fn vote<'py>(&self, py: Python<'py>, rows: Matrix<'py>) -> PyResult<NewArray<'py, usize>> {
        let Machines::Pairs(model) = &self.machines else { return Err(invalid("one machine has no votes")) };
        Ok(self.in_chunks(py, rows.view()?, |rows| Ok(model.predict(rows)?))?.into_pyarray(py))
    }

    fn violators(
        &self,
        py: Python<'_>,
        rows: Matrix<'_>,
        positive: Array<'_, bool>,
        candidate: Array<'_, bool>,
        tolerance: f64,
        limit: usize,
    ) -> PyResult<Vec<usize>> {
        let labels: Vec<_> =
            labels(&positive).into_iter().zip(candidate.as_array()).map(|(label, is)| is.then_some(label)).collect();
        let rows = rows.view()?;
        threads::run(py, |_| {
            let Machines::One(model) = &self.machines else { bail!("violators are found pair by pair") };
            Ok(model.violators(rows.rows()?, &labels, tolerance, limit)?)
        })
    }
}

type Maker<'a> = dyn Fn(Kernel, Rows<'static>, Vec<f64>) -> Result<Machines> + Sync + 'a;

impl Model {
    fn new(
        py: Python<'_>,
        kernel: &str,
        vectors: &Matrix<'_>,
        coefficients: &Array<'_, f64>,
        make: &Maker<'_>,
    ) -> PyResult<Self> {
        let (kernel, vectors, coefficients) = (from_json(kernel)?, vectors.view()?, coefficients.as_array().to_vec());
        threads::run(py, |_| {
            Ok(Self { machines: make(kernel, vectors.training_rows(kernel)?.into_owned(), coefficients)? })
        })
    }

    fn in_chunks<T: Send>(
        &self,
        py: Python<'_>,
        rows: View<'_>,
        work: impl Fn(&Rows<'_>) -> Result<Vec<T>> + Sync,
    ) -> PyResult<Vec<T>> {
        threads::run(py, |control: &Control| {
            let rows = rows.rows()?;
            if rows.len() <= CHUNK {
                return work(&rows);
            }
            // Checked as a whole, so that an error gives the caller's row number.
            rows.check_finite()?;
            let mut results = Vec::new();
            for first in (0..rows.len()).step_by(CHUNK) {
                control.check()?;
                results.extend(work(&rows.select(&(first..rows.len().min(first + CHUNK)).collect::<Vec<_>>()))?);
            }
            Ok(results)
        })
    }
}

/// A model that Python has no training rows for: sparse vectors, their coefficients and the bias.
pub type Parts<'py> = (NewArray<'py, f64>, NewArray<'py, u32>, NewArray<'py, usize>, NewArray<'py, f64>, f64);

pub fn parts<'py>(py: Python<'py>, model: &KernelModel) -> PyResult<Parts<'py>> {
    let mut vectors = Rows::new_sparse(0);
    vectors.append(model.combination().vectors()).map_err(invalid)?;
    let (offsets, columns) = vectors.pattern().unwrap_or_default();
    let coefficients = model.combination().coefficients();
    Ok((
        vectors.values_f64().to_pyarray(py),
        columns.to_pyarray(py),
        offsets.to_pyarray(py),
        coefficients.to_pyarray(py),
        model.bias(),
    ))
}
