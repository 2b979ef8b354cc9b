//! A model with its threshold, and the samples that the threshold is set from.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use svids_core::{Control, Label};

use super::explain::Explainer;
use super::reserve::Reserve;
use super::windows::{Ageing, median};
use crate::procedure::{self, Fitted};
use crate::{Calibration, Dataset, LiveSpec, Model, Rates, Result, Rule, Samples, SearchReport, Spec};

/// Held-out normal samples for each expected false alarm, within `HELD_NORMAL`.
const HELD_PER_ALARM: f64 = 50.0;
const HELD_NORMAL: (usize, usize) = (5000, 100_000);
/// A life is many windows, so fewer are held.
const LIVES_PER_SAMPLE: usize = 5;
/// A class with fewer held-out samples is watched, in an update, through its typical ones.
const FEW: usize = 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Scorer {
    pub(super) model: Model,
    pub(super) calibration: Calibration,
    /// Present if the model scores windows. The reserve then holds lives, each scored as its highest window.
    windows: Option<LiveSpec>,
    pub(super) ageing: Ageing,
    pub(super) reserve: Reserve,
    /// The rates on the held-out samples.
    pub(super) validation: Rates,
    /// The shares of alerts and of unseen values in data like the training data.
    pub(super) usual_shares: [f64; 2],
    pub(super) search: Option<SearchReport>,
    #[serde(skip)]
    explainer: OnceLock<Explainer>,
}

fn most_held(spec: &Spec, windows: Option<LiveSpec>) -> usize {
    let samples = ((HELD_PER_ALARM / spec.far) as usize).clamp(HELD_NORMAL.0, HELD_NORMAL.1);
    if windows.is_some() { samples / LIVES_PER_SAMPLE } else { samples }
}

impl Scorer {
    /// Fits a model of whole samples, which is yet to be calibrated. Returns it with notes for the user.
    pub(super) fn fit(spec: &Spec, data: &Dataset, control: &Control) -> Result<(Self, Vec<String>)> {
        let mut reserve = Reserve::empty_like(data);
        let Fitted { model, search, notes } =
            procedure::fit(spec, &*reserve.admit(data, spec, most_held(spec, None))?, control)?;
        Ok((Self::new(model, search, reserve, None), notes))
    }

    /// Fits a model of the windows of traces, which is yet to be calibrated.
    pub(super) fn fit_windows(spec: &Spec, data: &Dataset, control: &Control) -> Result<Self> {
        let (lives, windows) = (spec.live.lives(data), Some(spec.live));
        let mut reserve = Reserve::empty_like(&lives);
        let lesson = spec.live.lesson(&*reserve.admit(&lives, spec, most_held(spec, windows))?, spec);
        // If every window of the attacks is ordinary, there is only normal behaviour to learn.
        let of_normal = Spec { method: Default::default(), ..spec.clone() };
        let spec = if lesson.counts().attack == 0 && spec.method.nu().is_none() { &of_normal } else { spec };
        let Fitted { model, search, .. } = procedure::fit(spec, &lesson, control)?;
        Ok(Self::new(model, search, reserve, windows))
    }

    fn new(model: Model, search: Option<SearchReport>, reserve: Reserve, windows: Option<LiveSpec>) -> Self {
        Self {
            model,
            calibration: Calibration::default(),
            windows,
            ageing: Ageing::default(),
            reserve,
            validation: Rates::default(),
            usual_shares: [0.0; 2],
            search,
            explainer: OnceLock::new(),
        }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.model.is_whole() && self.reserve.is_whole() && self.windows.is_none_or(|windows| windows.stride > 0)
    }

    /// Learns from more data. The threshold is then out of date until [`Scorer::calibrate`].
    pub(super) fn learn(&mut self, data: &Dataset, spec: &Spec, control: &Control) -> Result<()> {
        let most = most_held(spec, self.windows);
        match self.windows {
            None => self.model.learn(&*self.reserve.admit(data, spec, most)?, spec, control),
            Some(windows) => {
                let lesson = windows.lesson(&*self.reserve.admit(&windows.lives(data), spec, most)?, spec);
                self.model.learn(&lesson, spec, control)
            }
        }
    }

    /// What the model scores for `samples`, and the sample that each is from.
    fn units(&self, samples: &Samples) -> (Samples, Vec<usize>) {
        self.windows.map_or_else(|| (samples.clone(), (0..samples.len()).collect()), |windows| windows.cut(samples))
    }

    fn scores(&self, samples: &Samples) -> Result<Vec<f64>> {
        let (units, origins) = self.units(samples);
        let mut highest = vec![f64::NEG_INFINITY; samples.len()];
        self.model
            .scores(&units)?
            .into_iter()
            .zip(origins)
            .for_each(|(score, row)| highest[row] = highest[row].max(score));
        Ok(highest)
    }

    /// Sets the threshold and the figures that depend on it.
    pub(super) fn calibrate(&mut self, spec: &Spec) -> Result<()> {
        let held_normal = self.reserve.held.rows_with(Some(Label::Normal));
        self.explainer = OnceLock::new();

        let Reserve { held, typical, .. } = &self.reserve;
        let (held_scores, typical_scores) = (self.scores(&held.samples)?, self.scores(&typical.data.samples)?);
        let typical_normal = typical.data.rows_with(Some(Label::Normal));
        let fresh: Vec<f64> = held_normal.iter().map(|row| held_scores[*row]).collect();
        if spec.threshold == Rule::Far {
            let weighted = typical_normal.iter().map(|row| (typical_scores[*row], typical.weights[*row])).collect();
            self.calibration = Calibration::for_rate(spec.far, &fresh, weighted)?;
        }
        if let Some(windows) = self.windows {
            let of_class =
                |label| typical.data.rows_with(Some(label)).iter().map(|row| typical_scores[*row]).collect::<Vec<_>>();
            let strange = self.model.scores(&windows.strange_window())?[0];
            let strange = median(&of_class(Label::Attack)).map_or(strange, |attack| attack.max(strange));
            let normal = if fresh.len() < FEW { [of_class(Label::Normal), fresh].concat() } else { fresh };
            let calls: usize = typical_normal.iter().map(|row| typical.data.samples.size(*row)).sum();
            let life = calls as f64 / typical_normal.len().max(1) as f64;
            self.calibration.threshold = self.calibration.threshold.max(Ageing::floor(&normal, strange));
            self.ageing = Ageing::fit(&normal, life, self.calibration.threshold, strange);
        }

        let threshold = self.calibration.threshold;
        self.validation = Rates::of(&held.labels, &held_scores, threshold)?;
        let alerting = typical_scores.iter().zip(&typical.weights).filter(|(score, _)| **score > threshold);
        let alerts = alerting.map(|(_, weight)| weight).sum::<f64>() / typical.weights.iter().sum::<f64>().max(1.0);
        let unseen = self.model.features[0].has_unseen(&held.samples)?.into_iter().filter(|unseen| *unseen).count();
        let promised = self.calibration.vouched_far.unwrap_or(0.0);
        self.usual_shares = [alerts.max(promised), unseen as f64 / held.len().max(1) as f64];
        Ok(())
    }

    pub(super) fn rates(&self, data: &Dataset) -> Result<Rates> {
        Rates::of(&data.labels, &self.scores(&data.samples)?, self.calibration.threshold)
    }

    /// Samples on which to watch what an update does to what the model knew.
    pub(super) fn witnesses(&self) -> Result<Dataset> {
        let Reserve { held, typical, .. } = &self.reserve;
        let mut witnesses = held.clone();
        for label in Label::BOTH.map(Some) {
            if held.rows_with(label).len() < FEW {
                witnesses.append(&typical.data.select(&typical.data.rows_with(label)))?;
            }
        }
        Ok(witnesses)
    }

    /// Fitted at first use, since most training runs never explain an alert.
    pub(super) fn explainer(&self) -> Result<&Explainer> {
        if let Some(explainer) = self.explainer.get() {
            return Ok(explainer);
        }
        // Not within `get_or_init`: a thread that waits inside rayon may take up another batch, and would wait on itself.
        let typical = &self.reserve.typical.data;
        let (units, origins) = self.units(&typical.samples);
        let fitted = Explainer::fit(&self.model, &typical.with_samples(units, &origins))?;
        Ok(self.explainer.get_or_init(|| fitted))
    }
}
