//! Learns from newly labelled data, without the old.

use svids_core::Control;

use super::calibration_set::WeightedSample;
use super::expanded;
use crate::{ColumnSpec, Counts, Dataset, Detector, Error, History, Inputs, Method, Rates, Result, UpdateReport};

/// The changes on earlier samples that count as a large worsening.
const DETECTION_FALL: f64 = 0.1;
const FALSE_ALARM_RISE: f64 = 0.05;
const AUC_FALL: f64 = 0.05;
/// While the AUC falls by less than this, the model ranks as well as before and only new normal samples have raised the
/// threshold, so detection may fall twice as far.
const AUC_HELD: f64 = 0.02;

/// An update under way.
struct Update<'a> {
    old: &'a Detector,
    new: Detector,
    counts: Counts,
    history: History,
    sample: WeightedSample,
}

impl<'a> Update<'a> {
    fn new(old: &'a Detector) -> Self {
        let sample = WeightedSample::empty_like(&old.main.calibration_set.held_out);
        Self { old, new: old.clone(), counts: Counts::default(), history: History::default(), sample }
    }

    fn take(&mut self, data: &Dataset, control: &Control) -> Result<()> {
        data.check()?;
        let data = expanded(self.old.series.as_ref(), data, &mut self.history)?;
        self.counts += data.counts();
        self.sample.admit(&data)?;
        self.new.absorb(&data, control)
    }

    fn finish(self) -> Result<(Detector, UpdateReport)> {
        let Self { old, counts, sample, history, .. } = self;
        if counts.normal + counts.attack == 0 && !matches!(old.spec().method, Method::DcTsvm(_)) {
            return Err(Error::invalid_data("the input holds no labelled samples to learn from"));
        }
        let mut new = self.new.calibrated()?;
        new.provenance.updates += 1;
        if counts.attack == 0 {
            new.series.iter_mut().for_each(|series| series.continue_from(&history));
        }
        let validation_set = old.main.validation_set()?;
        let (before, after) = (old.main.rates(&validation_set)?, new.main.rates(&validation_set)?);
        let report = UpdateReport {
            counts,
            before,
            after,
            new_before: old.main.rates(&sample.data)?,
            new_after: new.main.rates(&sample.data)?,
            threshold_before: old.threshold(),
            threshold_after: new.threshold(),
            worsening: worsening(&before, &after),
            notes: new.notes_on(counts),
        };
        Ok((new, report))
    }
}

fn worsening(before: &Rates, after: &Rates) -> Option<String> {
    let ranks_as_well = before.auc.zip(after.auc).is_some_and(|(before, after)| before - after < AUC_HELD);
    let detection_fall = if ranks_as_well { 2.0 * DETECTION_FALL } else { DETECTION_FALL };
    let changes = [
        ("detection rate", before.detection_rate, after.detection_rate, -detection_fall),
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
    /// This detector after learning `data` too. The features stay fixed, each base model goes on from its support vectors,
    /// and the threshold is set again. The report says whether the result is much worse.
    pub fn updated(&self, data: &Dataset, control: &Control) -> Result<(Self, UpdateReport)> {
        let mut update = Update::new(self);
        update.take(data, control)?;
        update.finish()
    }

    /// As [`Detector::updated`], from files. LASVM holds only a part of them at a time.
    pub fn updated_from(
        &self,
        inputs: &Inputs,
        columns: &ColumnSpec,
        control: &Control,
    ) -> Result<(Self, UpdateReport)> {
        let (mut update, reading) = (Update::new(self), self.reading(columns));
        if matches!(self.spec().method, Method::Lasvm(_)) {
            reading.in_parts(inputs, control, &mut |part| update.take(&part, control))?;
        } else {
            update.take(&reading.whole(inputs, control)?, control)?;
        }
        update.finish()
    }
}
