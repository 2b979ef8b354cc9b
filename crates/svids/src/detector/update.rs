//! Learns from newly labelled data, without the old.

use serde::Serialize;
use svids_core::Control;

use super::expanded;
use super::reserve::Typical;
use crate::{ColumnSpec, Counts, Dataset, Detector, Error, History, Inputs, Method, Rates, Result};

/// The changes on earlier samples that count as a large worsening.
const DETECTION_FALL: f64 = 0.1;
const FALSE_ALARM_RISE: f64 = 0.05;
const AUC_FALL: f64 = 0.05;
/// While the AUC falls by less than this, the model ranks as well as before and only new normal samples have raised the
/// threshold, so detection may fall twice as far.
const AUC_HELD: f64 = 0.02;

/// What an update did.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UpdateReport {
    /// The new samples.
    pub counts: Counts,
    /// The rates before the update, on samples kept from earlier data.
    pub before: Rates,
    /// The rates after it, on those same samples.
    pub after: Rates,
    /// The rates before the update, on up to 3,000 of the new samples.
    pub new_before: Rates,
    /// The rates after it on those, most of which it has now learnt.
    pub new_after: Rates,
    /// The old threshold.
    pub threshold_before: f64,
    /// The new threshold.
    pub threshold_after: f64,
    /// What has become much worse on the earlier samples, if anything.
    pub worsening: Option<String>,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// An update under way.
struct Update<'a> {
    old: &'a Detector,
    new: Detector,
    counts: Counts,
    history: History,
    typical: Typical,
}

impl<'a> Update<'a> {
    fn new(old: &'a Detector) -> Self {
        let typical = Typical::empty_like(&old.0.main.reserve.held);
        Self { old, new: old.clone(), counts: Counts::default(), history: History::default(), typical }
    }

    fn take(&mut self, data: &Dataset, control: &Control) -> Result<()> {
        data.check()?;
        let data = expanded(self.old.0.series.as_ref(), data, &mut self.history)?;
        self.counts += data.counts();
        self.typical.admit(&data)?;
        self.new.absorb(&data, control)
    }

    fn finish(self) -> Result<(Detector, UpdateReport)> {
        let Self { old, counts, typical, history, .. } = self;
        if counts.normal + counts.attack == 0 && !matches!(old.spec().method, Method::DcTsvm(_)) {
            return Err(Error::unfit("the input holds no labelled samples to learn from"));
        }
        let mut new = self.new.calibrated()?;
        new.0.record.updates += 1;
        if counts.attack == 0 {
            new.0.series.iter_mut().for_each(|series| series.go_on_from(&history));
        }
        let witnesses = old.0.main.witnesses()?;
        let (before, after) = (old.0.main.rates(&witnesses)?, new.0.main.rates(&witnesses)?);
        let report = UpdateReport {
            counts,
            before,
            after,
            new_before: old.0.main.rates(&typical.data)?,
            new_after: new.0.main.rates(&typical.data)?,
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
    /// This detector after learning `data` too. The features stay fixed, each member goes on from its support vectors,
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
