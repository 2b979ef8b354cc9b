//! The command's detectors.

mod sources;
mod verdicts;

use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde::Serialize;
use svids::{CallTraces, ColumnSpec, Control, HarmlessBehaviour, Inputs, Samples, Spec};
use svids_datasets::{Remedy, Symbols};

use self::sources::{Reading, Source, explained, inputs};
pub use self::verdicts::History;
use self::verdicts::{Columns, Detection};
use crate::error::invalid;
use crate::job::from_json;
use crate::matrix::NewArray;
use crate::threads;

#[pyclass(frozen, module = "svids._native")]
pub struct Detector(svids::Detector);

/// The labelled, the normal, the attack and the unlabelled data.
type Data<'py> = [Vec<Source<'py>>; 4];

/// A result, with the notes on input that was passed over.
type Noted<T> = PyResult<(T, Vec<String>)>;

fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(invalid)
}

/// Runs `work` on `data` as the command's inputs.
fn with_inputs<T: Send>(
    py: Python<'_>,
    data: &Data<'_>,
    reading: &Reading,
    work: impl FnOnce(&Inputs, &Control) -> svids::Result<T> + Send,
) -> Noted<T> {
    let lists = data.iter().map(|list| list.iter().map(Source::view).collect()).collect::<PyResult<Vec<_>>>()?;
    threads::run(py, |control| {
        let inputs = inputs(&lists, reading.options()?)?;
        let result = work(&inputs, control).map_err(explained)?;
        Ok((result, inputs.reading.skipped.notes()))
    })
}

#[pymethods]
impl Detector {
    #[staticmethod]
    fn from_bytes(py: Python<'_>, model: &[u8]) -> PyResult<Self> {
        threads::run(py, |_| Ok(Self(svids::Detector::from_bytes(model)?)))
    }

    #[staticmethod]
    fn check_spec(spec: &str) -> PyResult<()> {
        from_json::<Spec>(spec)?.check().map_err(invalid)
    }

    /// With `may_be_normal`, labelled data that turns out to have no labels counts as normal.
    #[staticmethod]
    fn train(py: Python<'_>, spec: &str, data: Data<'_>, reading: Reading, may_be_normal: bool) -> Noted<Self> {
        let spec: Spec = from_json(spec)?;
        let lacks_labels =
            |error: &svids_datasets::Error| matches!(error.remedy(), Some(Remedy::Label | Remedy::GivenClass));
        with_inputs(py, &data, &reading, |inputs, control| {
            let trained = match svids::Detector::train_from(&spec, inputs, control) {
                Err(svids::Error::Input(error)) if may_be_normal && lacks_labels(&error) => {
                    let normal = [&inputs.labelled[..], &inputs.normal].concat();
                    let as_normal = Inputs { labelled: Vec::new(), normal, ..inputs.clone() };
                    svids::Detector::train_from(&spec, &as_normal, control).map_err(|second| match second {
                        // Some of the data has labels, so the fault is that the rest has none.
                        svids::Error::Input(second) if matches!(second.remedy(), Some(Remedy::Class)) => error.into(),
                        second => second,
                    })
                }
                trained => trained,
            };
            trained.map(Self)
        })
    }

    /// The new detector, and the report as JSON. `harmless` has the hosts and the counts of false alarms.
    fn updated(
        &self,
        py: Python<'_>,
        columns: &str,
        data: Data<'_>,
        reading: Reading,
        harmless: Vec<(String, String, BTreeMap<String, f32>)>,
        are_alerts: bool,
    ) -> Noted<(Self, String)> {
        let columns: ColumnSpec = from_json(columns)?;
        let ((mut detector, report), notes) = with_inputs(py, &data, &reading, |inputs, control| {
            self.0.updated_by(inputs, &columns, are_alerts, control)
        })?;
        for (source, destination, counts) in harmless {
            detector.allow_behaviour(&HarmlessBehaviour { source, destination, counts: Vec::from_iter(counts) });
        }
        Ok(((Self(detector), to_json(&report)?), notes))
    }

    fn evaluate(&self, py: Python<'_>, columns: &str, data: Data<'_>, reading: Reading) -> Noted<String> {
        let columns: ColumnSpec = from_json(columns)?;
        let (evaluation, notes) =
            with_inputs(py, &data, &reading, |inputs, control| self.0.evaluate_from(inputs, &columns, control))?;
        Ok((to_json(&evaluation)?, notes))
    }

    /// Goes on from `history`, if there is one, and leaves in it what follows `data`.
    fn detect<'py>(
        &self,
        py: Python<'py>,
        data: Vec<Source<'py>>,
        reading: Reading,
        mut history: Option<PyRefMut<'py, History>>,
        explains: bool,
    ) -> Noted<Columns<'py>> {
        let sources = data.iter().map(Source::view).collect::<PyResult<Vec<_>>>()?;
        let history = history.as_deref_mut();
        let (table, notes) = threads::run(py, |control| {
            let detection = Detection { detector: &self.0, rarity: self.0.rarity()?, explains, control };
            detection.run(&sources, reading.options()?, history.unwrap_or(&mut History::default()))
        })?;
        Ok((table.into_columns(py), notes))
    }

    fn score_traces<'py>(&self, py: Python<'py>, traces: Vec<Vec<String>>) -> PyResult<NewArray<'py, f64>> {
        let scores = threads::run(py, |_| {
            let mut symbols = Symbols::default();
            let calls = traces.iter().map(|trace| trace.iter().map(|call| symbols.intern(call)).collect()).collect();
            let names = symbols.names().map(String::from).collect();
            Ok(self.0.scores(&Samples::Traces(CallTraces { names, calls }))?)
        })?;
        Ok(scores.into_pyarray(py))
    }

    fn with_far(&self, py: Python<'_>, far: f64) -> PyResult<Self> {
        threads::run(py, |_| Ok(Self(self.0.clone().with_far(far)?)))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        threads::run(py, |_| self.0.save(path).map_err(explained))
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

    fn is_sequential(&self) -> bool {
        self.0.is_sequential()
    }

    fn spec(&self) -> PyResult<String> {
        to_json(self.0.spec())
    }

    fn summary(&self) -> PyResult<String> {
        to_json(&self.0.summary())
    }
}
