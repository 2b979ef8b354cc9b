//! The command's detectors.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use rayon::prelude::*;
use svids::{Batch, CallTraces, History, Samples};
use svids_datasets::Symbols;

use crate::error::invalid;
use crate::matrix::{Array, NewArray};
use crate::threads;

/// Rows of a DataFrame that are turned into one batch of records.
const BATCH: usize = 4096;

#[pyclass(frozen, module = "svids._native")]
pub struct Detector(svids::Detector);

#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(Array<'py, f64>),
    Words(Vec<String>),
}

/// A [`Column`] that other threads can read.
enum Cells<'a> {
    Numbers(&'a [f64]),
    Words(&'a [String]),
}

impl Cells<'_> {
    /// The cell as a log would spell it, so that a DataFrame and a file are read by the same rules.
    fn text(&self, row: usize) -> Cow<'_, str> {
        match self {
            Self::Numbers(numbers) => {
                numbers.get(row).filter(|n| !n.is_nan()).map_or("".into(), |n| n.to_string().into())
            }
            Self::Words(words) => words.get(row).map_or("", String::as_str).into(),
        }
    }
}

#[pymethods]
impl Detector {
    #[staticmethod]
    fn from_bytes(py: Python<'_>, model: &[u8]) -> PyResult<Self> {
        threads::run(py, |_| Ok(Self(svids::Detector::from_bytes(model)?)))
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        self.0.to_bytes().map_err(invalid)
    }

    fn threshold(&self) -> f64 {
        self.0.threshold()
    }

    fn is_series(&self) -> bool {
        self.0.is_series()
    }

    fn summary(&self) -> PyResult<String> {
        serde_json::to_string(&self.0.summary()).map_err(invalid)
    }

    fn score_columns<'py>(
        &self,
        py: Python<'py>,
        names: Vec<String>,
        columns: Vec<Column<'py>>,
        rows: usize,
    ) -> PyResult<NewArray<'py, f64>> {
        let columns = columns.iter().map(|column| match column {
            Column::Numbers(numbers) => Ok(Cells::Numbers(numbers.as_slice()?)),
            Column::Words(words) => Ok(Cells::Words(words)),
        });
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        let scores = threads::run(py, |control| {
            let score = |first: usize, history: &mut History| {
                control.check()?;
                let cells =
                    (first..rows.min(first + BATCH)).map(|row| columns.iter().map(move |cells| cells.text(row)));
                self.score(&Batch::from_cells("the DataFrame", &names, cells)?, first, history)
            };
            let batches: Vec<Result<Vec<f64>>> = if self.0.is_series() {
                let mut history = History::default();
                (0..rows).step_by(BATCH).map(|first| score(first, &mut history)).collect()
            } else {
                (0..rows).into_par_iter().step_by(BATCH).map(|first| score(first, &mut History::default())).collect()
            };
            Ok(batches.into_iter().collect::<Result<Vec<_>>>()?.concat())
        })?;
        Ok(scores.into_pyarray(py))
    }

    fn score_traces<'py>(&self, py: Python<'py>, traces: Vec<Vec<String>>) -> PyResult<NewArray<'py, f64>> {
        let scores = threads::run(py, |_| {
            let mut symbols = Symbols::default();
            let calls = traces.iter().map(|trace| trace.iter().map(|call| symbols.intern(call)).collect()).collect();
            Ok(self
                .0
                .scores(&Samples::Traces(CallTraces { names: symbols.names().map(String::from).collect(), calls }))?)
        })?;
        Ok(scores.into_pyarray(py))
    }
}

impl Detector {
    /// The scores of a batch that starts at row `first`; a row that has none is an error.
    fn score(&self, batch: &Batch, first: usize, history: &mut History) -> Result<Vec<f64>> {
        let scored = self.0.score_batch(batch, history)?;
        if let Some(error) = scored.errors.first() {
            bail!("row {} of the DataFrame: {}", first as u64 + error.line.unwrap_or(1) - 1, error.cause);
        }
        ensure!(scored.verdicts.len() == batch.len(), "the detector left rows without a score");
        Ok(scored.verdicts.iter().map(|verdict| verdict.score).collect())
    }
}
