//! The trained detector: schema, features, model and threshold in one value.

mod calibration;
mod drift;
mod evaluate;
mod explain;
mod live;
mod records;
mod reserve;
mod scorer;
mod summary;
mod train;
mod update;
mod windows;

use std::borrow::Cow;

pub use calibration::Calibration;
pub use drift::{Drift, DriftNotice};
pub use evaluate::{Evaluation, Rates, TypeRate};
pub use live::{LIVE_PROCESSES, Live, WindowVerdict};
pub use records::{Reason, Scored, Verdict};
use scorer::Scorer;
use serde::{Deserialize, Serialize};
use summary::Record;
pub use summary::{MemberSummary, Summary};
use svids_datasets::Shape;
pub use update::UpdateReport;

use crate::series::Series;
use crate::{Dataset, Family, Form, History, Model, Result, Samples, Schema, Spec};

/// Everything needed to score input like that which it was trained on, and to learn more.
#[derive(Debug, Clone)]
pub struct Detector(pub(crate) Parts);

/// The content of a model file. Every name here is part of its format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Parts {
    spec: Spec,
    schema: Schema,
    series: Option<Series>,
    /// Scores records and whole traces.
    main: Scorer,
    /// Scores the windows of running processes.
    live: Option<Scorer>,
    record: Record,
}

impl Parts {
    pub(crate) fn is_whole(&self) -> bool {
        self.spec.check().is_ok() && self.live.iter().chain([&self.main]).all(Scorer::is_whole)
    }

    /// Writes into the spec what version 1 of the model file took for granted.
    pub(crate) fn spell_out_version_1(&mut self) {
        let Spec { auto, baseline, .. } = &mut self.spec;
        auto.narrowness.get_or_insert(if self.schema.form == Form::Traces { 8.0 } else { 4.0 });
        (auto.by_category, auto.whiten, *baseline) = (false, false, 0);
    }

    /// Does now what would otherwise delay the first alert.
    pub(crate) fn prepare_to_explain(&self) -> Result<()> {
        self.live.as_ref().unwrap_or(&self.main).explainer().map(drop)
    }

    fn in_context<'a>(&self, samples: &'a Samples, history: &mut History) -> Result<Cow<'a, Samples>> {
        self.series.as_ref().map_or(Ok(Cow::Borrowed(samples)), |series| series.expand(samples, history))
    }
}

/// `data` with the columns that `series` adds, if there is one.
fn expanded<'a>(series: Option<&Series>, data: &'a Dataset, history: &mut History) -> Result<Cow<'a, Dataset>> {
    let Some(series) = series else { return Ok(Cow::Borrowed(data)) };
    let samples = series.expand(&data.samples, history)?.into_owned();
    Ok(Cow::Owned(data.with_samples(samples, &(0..data.len()).collect::<Vec<_>>())))
}

impl Detector {
    /// A score for each record or whole trace; a higher one is more suspicious.
    pub fn scores(&self, samples: &Samples) -> Result<Vec<f64>> {
        self.0.main.model.scores(&*self.0.in_context(samples, &mut History::default())?)
    }

    /// The likeliest family of each sample, were it an attack; `None` unless `auto` learnt from two or more.
    pub fn families(&self, samples: &Samples) -> Result<Option<Vec<Family<'_>>>> {
        let model = self.model();
        let Some(families) = model.families.as_ref().filter(|families| families.is_choice()) else { return Ok(None) };
        families
            .likeliest(&model.features[0].transform(&*self.0.in_context(samples, &mut History::default())?)?)
            .map(Some)
    }

    /// Scores above this are alerts.
    pub fn threshold(&self) -> f64 {
        self.0.main.calibration.threshold
    }

    /// The spec that it was trained by.
    pub fn spec(&self) -> &Spec {
        &self.0.spec
    }

    /// The input that it expects.
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// Whether it scores records or traces.
    pub fn shape(&self) -> Shape {
        self.0.schema.form.shape()
    }

    /// The kernel models that score records and whole traces.
    pub fn model(&self) -> &Model {
        &self.0.main.model
    }

    /// Whether a record's score depends on the records before it.
    pub fn is_series(&self) -> bool {
        self.0.series.is_some()
    }
}
