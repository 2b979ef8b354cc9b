//! LASVM.

use pyo3::prelude::*;
use serde::Deserialize;
use svids_core::{Control, DataError};
use svids_solvers::{OnlineSvm, Schedule};

use crate::error::invalid;
use crate::job::{Job, from_json};
use crate::matrix::{Array, Matrix, labels};
use crate::model::{Parts, parts};
use crate::threads;

#[derive(Deserialize)]
struct Costs {
    c: f64,
    class_weights: [f64; 2],
}

/// The learner's state between calls.
#[pyclass(module = "svids._native")]
pub struct Lasvm(OnlineSvm);

#[pymethods]
impl Lasvm {
    /// Resumes from what `__getnewargs__` saved.
    #[new]
    fn resume(state: &str) -> PyResult<Self> {
        Ok(Self(serde_json::from_str(state).map_err(invalid)?))
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        Ok((serde_json::to_string(&self.0).map_err(invalid)?,))
    }

    #[staticmethod]
    fn start(job: &str, width: usize) -> PyResult<Self> {
        let job: Job<Costs> = from_json(job)?;
        let (kernel, settings) = (job.own_kernel().map_err(invalid)?, job.settings(&Control::default()));
        let Costs { c, class_weights } = job.method;
        let params = svids_solvers::Lasvm::new(kernel).c(c).class_weights(class_weights).settings(settings);
        Ok(Self(OnlineSvm::new(&params, width).map_err(invalid)?))
    }

    /// Goes through a whole training set, and tells whether that reached the batch optimum.
    fn train(&mut self, py: Python<'_>, rows: Matrix<'_>, positive: Array<'_, bool>, schedule: &str) -> PyResult<bool> {
        let (rows, labels, schedule): (_, _, Schedule) = (rows.view()?, labels(&positive), from_json(schedule)?);
        threads::run(py, |control| Ok(self.0.train(rows.rows()?, &labels, &schedule, control)?.converged()))
    }

    /// Learns from rows that it has not seen, in their order.
    fn learn(&mut self, py: Python<'_>, rows: Matrix<'_>, positive: Array<'_, bool>, first_id: u64) -> PyResult<()> {
        let (rows, labels) = (rows.view()?, labels(&positive));
        threads::run(py, |control| {
            let rows = rows.rows()?;
            DataError::check_length("labels", rows.len(), labels.len())?;
            rows.check_finite()?;
            for ((row, label), id) in rows.iter().zip(labels).zip(first_id..) {
                control.check()?;
                self.0.learn(id, row, label)?;
            }
            Ok(())
        })
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<()> {
        threads::run(py, |control| Ok(self.0.finish(control).map(drop)?))
    }

    fn model<'py>(&self, py: Python<'py>) -> PyResult<Parts<'py>> {
        parts(py, &threads::run(py, |_| Ok(self.0.model()?))?)
    }
}
