//! The interface between the engine and the code that measures.

use std::fmt::Display;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use svids_core::Control;
use svids_report::Plot;

use crate::Result;
use crate::data::{Corpus, DataSource, Loader};
use crate::error::invalid;
use crate::keys::Keys;

/// One point of a study, parsed from its settings. It runs once for each seed.
pub trait Trial: Send + Sync {
    /// The data that it needs.
    fn data(&self) -> Option<&DataSource>;

    /// Whether even its rates and counts may differ from run to run, which keeps them out of snapshots.
    fn is_volatile(&self) -> bool {
        false
    }

    /// Measures, and records the results in `out`.
    fn run(&self, context: &Context, out: &mut Outcome) -> Result<()>;
}

/// What a trial may use.
pub struct Context<'a> {
    /// The source of every random choice.
    pub seed: u64,
    /// Whether the bundled data replaces the real.
    pub bundled: bool,
    /// Whether this trial has the process to itself.
    pub alone: bool,
    /// Sends progress to the study's bar.
    pub control: Control,
    /// The data sets, and where their files lie.
    pub loader: &'a Loader,
    pub(crate) data: Option<&'a DataSource>,
}

impl Context<'_> {
    /// The trial's data, read once for all trials.
    pub fn dataset(&self) -> Result<Arc<Corpus>> {
        self.loader.load(self.data.ok_or_else(|| invalid!("this trial names no data"))?, self.bundled)
    }
}

/// A metric's value under the keys that a trial added.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observation {
    pub details: Keys,
    pub metric: String,
    pub value: f64,
}

/// What a trial found.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub(crate) observations: Vec<Observation>,
    pub(crate) notes: Vec<String>,
    #[serde(skip)]
    pub(crate) plots: Vec<Plot>,
}

impl Outcome {
    /// Records a value: a rate as a fraction. One that is not finite counts as not measured.
    pub fn put(&mut self, metric: &str, value: f64) {
        self.top().put(metric, value);
    }

    /// A recorder for values under a further key.
    pub fn at(&mut self, key: &str, value: impl Display) -> Recorder<'_> {
        Recorder { observations: &mut self.observations, details: vec![(key.to_owned(), value.to_string())] }
    }

    /// The recorder for values under no further key.
    pub fn top(&mut self) -> Recorder<'_> {
        Recorder { observations: &mut self.observations, details: Keys::new() }
    }

    /// Adds a remark to every view of this trial's results.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Adds a finished plot, which a `[[plot]]` of type `drawn` shows.
    pub fn draw(&mut self, plot: Plot) {
        self.plots.push(plot);
    }
}

/// Adds values to an [`Outcome`], under some keys.
pub struct Recorder<'a> {
    observations: &'a mut Vec<Observation>,
    details: Keys,
}

impl Recorder<'_> {
    /// As [`Outcome::put`].
    pub fn put(&mut self, metric: &str, value: f64) {
        if value.is_finite() {
            self.observations.push(Observation { details: self.details.clone(), metric: metric.to_owned(), value });
        }
    }

    /// As [`Outcome::at`].
    pub fn at(&mut self, key: &str, value: impl Display) -> Recorder<'_> {
        let details = self.details.iter().cloned().chain([(key.to_owned(), value.to_string())]).collect();
        Recorder { observations: self.observations, details }
    }
}
