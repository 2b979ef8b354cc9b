//! A model with its threshold, and the samples that the threshold is set from.

use std::sync::OnceLock;

use svids_core::{Control, Label};
use svids_eval::Ageing;

use super::calibration_set::CalibrationSet;
use super::explain::Explainer;
use super::windows::{lowest_threshold, median};
use crate::procedure;
use crate::single::Fitted;
use crate::{Calibration, Dataset, LiveSpec, Model, Rates, Result, Rule, Samples, SearchReport, Spec};

/// Held-out normal samples for each expected false alarm, within `HELD_NORMAL`.
const HELD_PER_ALARM: f64 = 50.0;
const HELD_NORMAL: (usize, usize) = (5000, 100_000);
/// A life is many windows, so fewer are held_out.
const LIVES_PER_SAMPLE: usize = 5;
/// A class with fewer held-out samples is validated, in an update, on its weighted sample.
const FEW: usize = 20;

#[derive(Debug, Clone)]
pub(crate) struct Scorer {
    pub(crate) model: Model,
    pub(crate) calibration: Calibration,
    /// Present if the model scores windows. The calibration set then holds lives, each scored as its highest window.
    pub(crate) windows: Option<LiveSpec>,
    pub(crate) ageing: Ageing,
    pub(crate) calibration_set: CalibrationSet,
    /// The rates on the held-out samples.
    pub(crate) validation: Rates,
    /// The shares of alerts and of unseen values in data like the training data.
    pub(crate) usual_shares: [f64; 2],
    pub(crate) search: Option<SearchReport>,
    pub(crate) explainer: OnceLock<Explainer>,
}

fn most_held(spec: &Spec, windows: Option<LiveSpec>) -> usize {
    let samples = ((HELD_PER_ALARM / spec.far) as usize).clamp(HELD_NORMAL.0, HELD_NORMAL.1);
    if windows.is_some() { samples / LIVES_PER_SAMPLE } else { samples }
}

impl Scorer {
    /// Fits a model of whole samples, which is yet to be calibrated. Returns it with notes for the user.
    pub(super) fn fit(spec: &Spec, data: &Dataset, control: &Control) -> Result<(Self, Vec<String>)> {
        let mut calibration_set = CalibrationSet::empty_like(data);
        let Fitted { model, search, notes } =
            procedure::fit(spec, &*calibration_set.admit(data, spec, most_held(spec, None))?, control)?;
        Ok((Self::new(model, search, calibration_set, None), notes))
    }

    /// Fits a model of the windows of traces, which is yet to be calibrated.
    pub(super) fn fit_windows(spec: &Spec, data: &Dataset, control: &Control) -> Result<Self> {
        let (lives, windows) = (spec.live.lives(data), Some(spec.live));
        let mut calibration_set = CalibrationSet::empty_like(&lives);
        let training =
            spec.live.training_windows(&*calibration_set.admit(&lives, spec, most_held(spec, windows))?, spec);
        // If every window of the attacks is ordinary, there is only normal behaviour to learn.
        let of_normal = Spec { method: Default::default(), ..spec.clone() };
        let spec = if training.counts().attack == 0 && spec.method.nu().is_none() { &of_normal } else { spec };
        let Fitted { model, search, .. } = procedure::fit(spec, &training, control)?;
        Ok(Self::new(model, search, calibration_set, windows))
    }

    fn new(
        model: Model,
        search: Option<SearchReport>,
        calibration_set: CalibrationSet,
        windows: Option<LiveSpec>,
    ) -> Self {
        Self {
            model,
            calibration: Calibration::default(),
            windows,
            ageing: Ageing::default(),
            calibration_set,
            validation: Rates::default(),
            usual_shares: [0.0; 2],
            search,
            explainer: OnceLock::new(),
        }
    }

    /// Learns from more data. The threshold is then out of date until [`Scorer::calibrate`].
    pub(super) fn learn(&mut self, data: &Dataset, spec: &Spec, control: &Control) -> Result<()> {
        let most = most_held(spec, self.windows);
        match self.windows {
            None => procedure::update(&mut self.model, spec, &*self.calibration_set.admit(data, spec, most)?, control),
            Some(windows) => {
                let training =
                    windows.training_windows(&*self.calibration_set.admit(&windows.lives(data), spec, most)?, spec);
                procedure::update(&mut self.model, spec, &training, control)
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

    /// Sets the threshold and the figures that depend on it. Every threshold is set here.
    pub(super) fn calibrate(&mut self, spec: &Spec) -> Result<()> {
        let held_normal = self.calibration_set.held_out.rows_with(Some(Label::Normal));
        self.explainer = OnceLock::new();

        let CalibrationSet { held_out, sample, .. } = &self.calibration_set;
        let (held_scores, sample_scores) = (self.scores(&held_out.samples)?, self.scores(&sample.data.samples)?);
        let sample_normal = sample.data.rows_with(Some(Label::Normal));
        let fresh: Vec<f64> = held_normal.iter().map(|row| held_scores[*row]).collect();
        if spec.threshold == Rule::Far {
            let weighted = sample_normal.iter().map(|row| (sample_scores[*row], sample.weights[*row])).collect();
            self.calibration = Calibration::for_rate(spec.far, &fresh, weighted)?;
        }
        if let Some(windows) = self.windows {
            let of_class =
                |label| sample.data.rows_with(Some(label)).iter().map(|row| sample_scores[*row]).collect::<Vec<_>>();
            let anomalous = self.model.scores(&windows.unknown_window())?[0];
            let anomalous = median(&of_class(Label::Attack)).map_or(anomalous, |attack| attack.max(anomalous));
            let normal = if fresh.len() < FEW { [of_class(Label::Normal), fresh].concat() } else { fresh };
            let calls: usize = sample_normal.iter().map(|row| sample.data.samples.size(*row)).sum();
            let life = calls as f64 / sample_normal.len().max(1) as f64;
            self.calibration.threshold = self.calibration.threshold.max(lowest_threshold(&normal, anomalous));
            self.ageing = Ageing::fit(&normal, life, self.calibration.threshold, anomalous);
        }

        let threshold = self.calibration.threshold;
        self.validation = Rates::of(&held_out.labels, &held_scores, threshold)?;
        let alerting = sample_scores.iter().zip(&sample.weights).filter(|(score, _)| **score > threshold);
        let alerts = alerting.map(|(_, weight)| weight).sum::<f64>() / sample.weights.iter().sum::<f64>().max(1.0);
        let unseen = self.model.features.has_unseen(&held_out.samples)?.into_iter().filter(|unseen| *unseen).count();
        let guaranteed = self.calibration.guaranteed_far.unwrap_or(0.0);
        self.usual_shares = [alerts.max(guaranteed), unseen as f64 / held_out.len().max(1) as f64];
        Ok(())
    }

    pub(super) fn rates(&self, data: &Dataset) -> Result<Rates> {
        Ok(Rates::of(&data.labels, &self.scores(&data.samples)?, self.calibration.threshold)?)
    }

    /// The samples on which an update is compared with this model.
    pub(super) fn validation_set(&self) -> Result<Dataset> {
        let CalibrationSet { held_out, sample, .. } = &self.calibration_set;
        let mut validation_set = held_out.clone();
        for label in Label::BOTH.map(Some) {
            if held_out.rows_with(label).len() < FEW {
                validation_set.append(&sample.data.select(&sample.data.rows_with(label)))?;
            }
        }
        Ok(validation_set)
    }

    /// Fitted at first use, since most training runs never explain an alert.
    pub(super) fn explainer(&self) -> Result<&Explainer> {
        if let Some(explainer) = self.explainer.get() {
            return Ok(explainer);
        }
        // Not within `get_or_init`: a thread that waits inside rayon may take up another batch, and would wait on itself.
        let sample = &self.calibration_set.sample.data;
        let (units, origins) = self.units(&sample.samples);
        let fitted = Explainer::fit(&self.model, &sample.with_samples(units, &origins))?;
        Ok(self.explainer.get_or_init(|| fitted))
    }
}
