//! The trained detector: schema, features, model and threshold in one value.

mod calibration_set;
mod corrections;
mod due;
mod evaluate;
mod evidence;
mod explain;
mod live;
mod provenance;
mod rarity;
mod reason;
mod records;
mod report;
mod scorer;
mod succession;
mod summary;
mod traffic;
mod train;
mod update;
mod usual;
mod windows;

use std::borrow::Cow;

pub(crate) use calibration_set::{CalibrationSet, WeightedSample};
pub use due::DueWindows;
pub use evidence::Evidence;
pub use live::{LIVE_PROCESSES, Live, LiveState, WindowVerdict};
pub use provenance::Outlier;
pub(crate) use provenance::Provenance;
pub use rarity::Rarity;
pub use reason::Reason;
pub use records::{Prepared, Scored, Verdict};
pub use report::UpdateReport;
pub(crate) use scorer::Scorer;
use serde::{Deserialize, Serialize};
pub use summary::{BaseModelSummary, Summary};
use svids_datasets::{Flow, Shape};
use svids_eval::{Drift, RecentScores};
use svids_features::Series;
use svids_flows::behaviour::Tracker;
use svids_novelty::SeriesState;
pub use traffic::HarmlessBehaviour;
use traffic::Observed;
pub(crate) use traffic::Traffic;
pub use usual::Usual;

use crate::{Dataset, Family, Model, Result, Samples, Schema, Spec};

/// Everything needed to score input like that which it was trained on, and to learn more.
#[derive(Debug, Clone)]
pub struct Detector {
    pub(crate) spec: Spec,
    pub(crate) schema: Schema,
    pub(crate) series: Option<Series>,
    /// Present if flows are judged by the behaviour of their hosts too.
    pub(crate) traffic: Option<Traffic>,
    /// Scores records and whole traces.
    pub(crate) main: Scorer,
    /// Scores the windows of running processes.
    pub(crate) live: Option<Scorer>,
    pub(crate) provenance: Provenance,
}

/// What a [sequential](Detector::is_sequential) detector remembers in order to score the next records. Start with the
/// default: once for each input of a time series, and once for all the flows of a network.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct History {
    features: svids_features::History,
    novelty: SeriesState,
    scores: RecentScores,
    hosts: Tracker,
}

/// `samples`, which follow `history`, with the columns that `series` or the `observed` behaviour adds, if either does.
fn in_context<'a>(
    series: Option<&Series>,
    (traffic, observed): (Option<&Traffic>, &[Option<Observed>]),
    samples: &'a Samples,
    history: &mut History,
) -> Result<Cow<'a, Samples>> {
    let Samples::Table(table) = samples else { return Ok(Cow::Borrowed(samples)) };
    Ok(Cow::Owned(Samples::Table(match (series, traffic) {
        (Some(series), _) => series.transform(table, &mut history.features)?,
        (_, Some(traffic)) if traffic.as_features => traffic.with_columns(table, observed)?,
        _ => return Ok(Cow::Borrowed(samples)),
    })))
}

/// `data` with the samples that [`in_context`] gave for its own.
fn expanded<'a>(data: &'a Dataset, samples: Cow<'_, Samples>) -> Cow<'a, Dataset> {
    match samples {
        Cow::Borrowed(_) => Cow::Borrowed(data),
        Cow::Owned(samples) => Cow::Owned(data.with_samples(samples, &Vec::from_iter(0..data.len()))),
    }
}

impl Detector {
    /// A score for each record or whole trace; a higher one is more suspicious. Samples have no hosts, so flows are
    /// judged as if their behaviour were usual: [`Detector::judge`] and [`Detector::score_batch`] see that too.
    pub fn scores(&self, samples: &Samples) -> Result<Vec<f64>> {
        let mut scores = self.main.model.scores(&*self.in_context(samples, &[], &mut History::default())?)?;
        self.add_behaviour(&mut scores, &mut []);
        Ok(scores)
    }

    /// The likeliest family of each sample, were it an attack; `None` unless `auto` learnt from two or more.
    pub fn families(&self, samples: &Samples) -> Result<Option<Vec<Family<'_>>>> {
        let model = self.model();
        let Some(families) = model.families.as_ref().filter(|families| families.is_choice()) else { return Ok(None) };
        families
            .likeliest(&model.features.transform(&*self.in_context(samples, &[], &mut History::default())?)?)
            .map(Some)
    }

    /// Scores above this are alerts. In a time series it is the least threshold: each [`Verdict`] has its own.
    pub fn threshold(&self) -> f64 {
        self.main.calibration.threshold
    }

    /// The spec that it was trained by.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The input that it expects.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether it scores records or traces.
    pub fn shape(&self) -> Shape {
        self.schema.form.shape()
    }

    /// The kernel models that score records and whole traces.
    pub fn model(&self) -> &Model {
        &self.main.model
    }

    /// Whether its records form a time series.
    pub fn is_series(&self) -> bool {
        self.series.is_some()
    }

    /// Whether a flow is also judged by what its hosts have been doing.
    pub fn scores_behaviour(&self) -> bool {
        self.traffic.is_some()
    }

    /// Whether a record's score depends on the records before it.
    pub fn is_sequential(&self) -> bool {
        self.is_series() || self.scores_behaviour()
    }

    /// Starts to watch a stream of verdicts for drift.
    pub fn drift(&self) -> Drift {
        Drift::new(self.stream_scorer().usual_shares)
    }

    /// Does now what would otherwise delay the first alert.
    pub(crate) fn prepare_to_explain(&self) -> Result<()> {
        self.stream_scorer().explainer().map(drop)
    }

    /// The scorer of live input: that of windows if there is one.
    fn stream_scorer(&self) -> &Scorer {
        self.live.as_ref().unwrap_or(&self.main)
    }

    /// `samples` with the columns that a time series or the behaviour of their hosts adds.
    fn in_context<'a>(
        &self,
        samples: &'a Samples,
        observed: &[Option<Observed>],
        history: &mut History,
    ) -> Result<Cow<'a, Samples>> {
        in_context(self.series.as_ref(), (self.traffic.as_ref(), observed), samples, history)
    }

    /// The behaviour of each of `flows`, which follow `history`. It is empty unless the detector scores that.
    fn observe(&self, flows: &[Option<Flow>], history: &mut History) -> Vec<Option<Observed>> {
        self.traffic.as_ref().map(|traffic| traffic.observe(flows, &mut history.hosts)).unwrap_or_default()
    }

    /// The behaviour that is scored beside the model, and not by it.
    fn behaviour_beside(&self) -> Option<&Traffic> {
        self.traffic.as_ref().filter(|traffic| !traffic.as_features)
    }

    /// Turns the model's `scores` into final ones.
    fn add_behaviour(&self, scores: &mut [f64], observed: &mut [Option<Observed>]) {
        if self.behaviour_beside().is_none() {
            return;
        }
        // A model of too few distinct records to calibrate can only say whether a record is like one of them.
        if !self.model().has_tail() {
            scores.iter_mut().for_each(|score| *score = if *score > 0.0 { self.threshold() + *score } else { 0.0 });
        }
        for (score, observed) in scores.iter_mut().zip(observed) {
            *score = observed.as_mut().map_or(*score, |observed| observed.score(*score));
        }
    }
}
