//! Learns from newly labelled data, without the old.

use std::path::{Path, PathBuf};

use svids_core::Control;

use super::calibration_set::WeightedSample;
use crate::{
    ColumnSpec, Counts, Dataset, Detector, Error, Evaluation, HarmlessBehaviour, History, Inputs, Method, Rates,
    Result, UpdateReport,
};

/// The changes on earlier samples that count as a large worsening.
const DETECTION_FALL: f64 = 0.1;
const FALSE_ALARM_RISE: f64 = 0.05;
const AUC_FALL: f64 = 0.05;
/// Detection is compared at these multiples of the target false-alarm rate, and must fall at both.
const COMPARED_AT: [f64; 2] = [1.0, 5.0];
/// The latest new rows of a series or of traffic on which the two models are reported.
const SERIES_SAMPLE: usize = 3000;

/// An update under way.
struct Update<'a> {
    old: &'a Detector,
    new: Detector,
    counts: Counts,
    history: History,
    sample: WeightedSample,
    /// Whether the normal samples are known to be false alarms.
    are_alerts: bool,
}

impl<'a> Update<'a> {
    fn new(old: &'a Detector) -> Self {
        let sample = WeightedSample::empty_like(&old.main.calibration_set.held_out);
        Self {
            old,
            new: old.clone(),
            counts: Counts::default(),
            history: History::default(),
            sample,
            are_alerts: false,
        }
    }

    fn take(&mut self, data: &Dataset, control: &Control) -> Result<()> {
        data.check()?;
        let data = self.new.absorb(data, self.are_alerts, &mut self.history, control)?;
        self.counts += data.counts();
        if self.old.model().is_sequential() || self.old.scores_behaviour() {
            // Only an unbroken stretch of a series or of traffic can be scored.
            let latest = data.select(&Vec::from_iter(data.len().saturating_sub(SERIES_SAMPLE)..data.len()));
            self.sample = WeightedSample { weights: vec![1.0; latest.len()], data: latest };
        } else {
            self.sample.admit(&data)?;
        }
        Ok(())
    }

    fn finish(self) -> Result<(Detector, UpdateReport)> {
        let Self { old, counts, sample, history, are_alerts, .. } = self;
        if counts.normal + counts.attack == 0 && !matches!(old.spec().method, Method::DcTsvm(_)) {
            return Err(Error::invalid_data("the input holds no labelled samples to learn from"));
        }
        let mut new = self.new.calibrated()?;
        new.provenance.updates += 1;
        if counts.attack == 0 && !are_alerts {
            new.series.iter_mut().for_each(|series| series.continue_from(&history.features));
        }
        let validation_set = old.main.validation_set()?;
        let (before, after) = (old.main.evaluate(&validation_set)?, new.main.evaluate(&validation_set)?);
        let on_new_data = |detector: &Detector| match detector.scores_behaviour() {
            true => {
                let scores = detector.judge(&sample.data, &mut History::default())?.into_iter().map(|(score, _)| score);
                Ok(Rates::of(&sample.data.labels, &scores.collect::<Vec<_>>(), detector.threshold())?)
            }
            false => detector.main.evaluate(&sample.data).map(|evaluation| evaluation.rates()),
        };
        let report = UpdateReport {
            counts,
            before: before.rates(),
            after: after.rates(),
            new_before: on_new_data(old)?,
            new_after: on_new_data(&new)?,
            threshold_before: old.threshold(),
            threshold_after: new.threshold(),
            worsening: worsening(&before, &after, old.spec.far),
            notes: new.notes_on(counts),
        };
        Ok((new, report))
    }
}

fn worsening(before: &Evaluation, after: &Evaluation, far: f64) -> Option<String> {
    let detection = |rate: f64| [before, after].map(|of| Some(of.roc.as_ref()?.detection_at(rate)));
    let [low, high] = COMPARED_AT.map(|multiple| detection((multiple * far).clamp(0.01, 0.5)));
    let fall = |[before, after]: [Option<f64>; 2]| before.zip(after).map(|(before, after)| before - after);
    let [detected_before, detected_after] = if fall(low) < fall(high) { low } else { high };
    let changes = [
        ("detection rate at equal false alarms", detected_before, detected_after, -DETECTION_FALL),
        ("false-alarm rate", before.false_alarm_rate, after.false_alarm_rate, FALSE_ALARM_RISE),
        ("AUC", before.auc, after.auc, -AUC_FALL),
    ];
    changes.into_iter().find_map(|(name, before, after, too_much)| {
        let (before, after) = (before? * 100.0, after? * 100.0);
        ((after - before) / too_much > 100.0)
            .then(|| format!("on earlier data the {name} goes from {before:.1}% to {after:.1}%"))
    })
}

impl Detector {
    /// This detector after learning `data` too, with its threshold set again. The report says whether it is much worse.
    pub fn updated(&self, data: &Dataset, control: &Control) -> Result<(Self, UpdateReport)> {
        let mut update = Update::new(self);
        update.take(data, control)?;
        update.finish()
    }

    /// Stops counts of behaviour that raised a false alarm from raising another for the same hosts, up to twice as high.
    pub fn allow_behaviour(&mut self, harmless: &HarmlessBehaviour) {
        let hosts = [&harmless.source, &harmless.destination].map(|host| host.as_str().into());
        let counts = harmless.counts.iter().map(|(name, count)| (name.as_str(), *count));
        self.traffic.iter_mut().for_each(|traffic| traffic.allow(hosts, counts.clone()));
    }

    /// As [`Detector::updated`], from files. LASVM holds only a part of them at a time.
    pub fn updated_from(
        &self,
        inputs: &Inputs,
        columns: &ColumnSpec,
        control: &Control,
    ) -> Result<(Self, UpdateReport)> {
        self.updated_by(inputs, columns, false, control)
    }

    /// As [`Detector::updated_from`]. With `are_alerts`, every normal record was an alert, and is no sample of what is usual.
    pub fn updated_by(
        &self,
        inputs: &Inputs,
        columns: &ColumnSpec,
        are_alerts: bool,
        control: &Control,
    ) -> Result<(Self, UpdateReport)> {
        self.updated_from_copies(inputs, columns, are_alerts, &[], control)
    }

    /// As [`Detector::updated_by`], where `shown_as` has the names to remember in place of those of temporary files.
    pub(crate) fn updated_from_copies(
        &self,
        inputs: &Inputs,
        columns: &ColumnSpec,
        are_alerts: bool,
        shown_as: &[(PathBuf, String)],
        control: &Control,
    ) -> Result<(Self, UpdateReport)> {
        let (mut update, reading) = (Update { are_alerts, ..Update::new(self) }, self.reading(columns));
        let mut take = |mut data: Dataset| {
            for (copy, name) in shown_as {
                data.sources
                    .iter_mut()
                    .filter(|source| Path::new(source) == copy)
                    .for_each(|source| source.clone_from(name));
            }
            update.take(&data, control)
        };
        if matches!(self.spec().method, Method::Lasvm(_)) {
            reading.in_parts(inputs, control, &mut take)?;
        } else {
            take(reading.read_all(inputs, control)?)?;
        }
        update.finish()
    }
}
