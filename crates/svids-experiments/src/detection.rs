//! Records the usual measures of a detector under their metrics' names.

use std::collections::BTreeSet;

use svids::{Batch, Column, Dataset, Detector, History, Samples};
use svids_core::Label;
use svids_eval::{Confusion, Roc, Tally, alerts_by_type};

use crate::Result;
use crate::error::ensure;
use crate::trial::{Outcome, Recorder};

/// Whether each row of `data` is of a type that `train` holds.
fn known(train: &Dataset, data: &Dataset) -> Vec<bool> {
    let held = train.types.names().iter().zip(train.types.counts()).filter(|(_, count)| *count > 0);
    let held: BTreeSet<&String> = held.map(|(name, _)| name).collect();
    let is_held: Vec<bool> = data.types.names().iter().map(|name| held.contains(name)).collect();
    data.types.codes().iter().map(|code| is_held[*code as usize]).collect()
}

/// The alerts of a fixed threshold.
pub fn above(scores: &[f64], threshold: f64) -> Vec<Label> {
    scores.iter().map(|score| Label::from(*score > threshold)).collect()
}

/// A detector's score and alert for each sample. A series is scored in order, as one input.
pub fn scores_and_alerts(detector: &Detector, samples: &Samples) -> Result<(Vec<f64>, Vec<Label>)> {
    let (Samples::Table(table), true) = (samples, detector.is_series()) else {
        let scores = detector.scores(samples)?;
        let alerts = above(&scores, detector.threshold());
        return Ok((scores, alerts));
    };
    // The threshold of a series may follow its scores, so the alerts are taken from the detector.
    let cell = |column: &Column, row: usize| match column {
        Column::Numbers(values) => values[row].to_string(),
        Column::Symbols(words) => words.get(row).to_owned(),
    };
    let rows = (0..table.len()).map(|row| table.columns().iter().map(move |(_, column)| cell(column, row)));
    let batch = Batch::from_cells("the series", table.columns().iter().map(|(name, _)| name), rows)?;
    let verdicts = detector.score_batch(&batch, &mut History::default())?.verdicts;
    ensure!(verdicts.len() == table.len(), "some rows of the series could not be scored");
    Ok(verdicts.iter().map(|verdict| (verdict.score, Label::from(verdict.alert))).unzip())
}

impl Outcome {
    /// As [`Recorder::detection`].
    pub fn detection(&mut self, train: &Dataset, test: &Dataset, scores: &[f64], threshold: f64) -> Result<()> {
        self.top().detection(train, test, scores, threshold)
    }

    /// Records `rows` under the keys `set` and `class`. Unseen attacks are of types that `train` lacks.
    pub fn composition(&mut self, set: &str, train: &Dataset, data: &Dataset) {
        let counts = data.counts();
        let is_unseen = |(label, known): &(&Option<Label>, bool)| **label == Some(Label::Attack) && !known;
        let unseen = data.labels.iter().zip(known(train, data)).filter(is_unseen).count() as u64;
        let classes = [
            ("normal", counts.normal),
            ("attack", counts.attack),
            ("known attack", counts.attack - unseen),
            ("unseen attack", unseen),
            ("all", data.len() as u64),
        ];
        classes.into_iter().for_each(|(class, rows)| self.at("set", set).at("class", class).put("rows", rows as f64));
    }
}

impl Recorder<'_> {
    /// Records every metric of `scores` on `test`, where an alert is a score above `threshold`.
    pub fn detection(&mut self, train: &Dataset, test: &Dataset, scores: &[f64], threshold: f64) -> Result<()> {
        self.detection_by_alerts(train, test, scores, &above(scores, threshold))
    }

    /// As [`Recorder::detection`], for a detector whose `alerts` follow no fixed threshold.
    pub fn detection_by_alerts(
        &mut self,
        train: &Dataset,
        test: &Dataset,
        scores: &[f64],
        alerts: &[Label],
    ) -> Result<()> {
        let (truth, known) = (test.known_labels()?, known(train, test));
        let confusion = Confusion::from_labels(&truth, alerts)?;
        let rate = |alerts: &[Label], is_known: bool| {
            let attacks = (0..truth.len()).filter(|row| truth[*row].is_attack());
            let tallies = alerts_by_type(attacks.map(|row| (known[row], alerts[row])));
            tallies.get(&is_known).copied().map_or(f64::NAN, Tally::rate)
        };
        if Label::BOTH.iter().all(|label| truth.contains(label)) {
            let roc = Roc::new(&truth, scores)?;
            self.put("auc", roc.auc());
            self.put("average_precision", roc.average_precision());
            for (name, far) in [("at_one_percent", 0.01), ("at_five_percent", 0.05)] {
                let point = roc.at_false_alarm_rate(far);
                self.put(name, point.detection_rate);
                self.put(&format!("unseen_{name}"), rate(&above(scores, point.threshold), false));
            }
        }
        let figures = [
            ("accuracy", confusion.accuracy()),
            ("detection_rate", confusion.detection_rate()),
            ("miss_rate", confusion.miss_rate()),
            ("false_alarm_rate", confusion.false_alarm_rate()),
            ("normal_accuracy", confusion.recall(Label::Normal)),
            ("precision", confusion.precision(Label::Attack)),
            ("f_score", confusion.f_score(Label::Attack)),
            ("normal_precision", confusion.precision(Label::Normal)),
            ("normal_f_score", confusion.f_score(Label::Normal)),
            ("g_mean", confusion.g_mean()),
            ("comprehensive_rate", confusion.comprehensive_detection_rate()),
            ("known_detection", rate(alerts, true)),
            ("unseen_detection", rate(alerts, false)),
            ("caught", confusion.true_positives as f64),
            ("missed", confusion.false_negatives as f64),
            ("false_alarms", confusion.false_positives as f64),
            ("quiet", confusion.true_negatives as f64),
        ];
        figures.into_iter().for_each(|(metric, value)| self.put(metric, value));
        Ok(())
    }

    /// Records `detection_rate` under the key `far`, at the same false-alarm rates for every trial so that curves average.
    pub fn roc(&mut self, test: &Dataset, scores: &[f64]) -> Result<()> {
        const STEPS: [u32; 12] = [10, 12, 15, 20, 25, 30, 40, 50, 55, 60, 70, 85];
        let roc = Roc::new(&test.known_labels()?, scores)?;
        let rates = [1e5, 1e4, 1e3, 1e2].into_iter().flat_map(|scale| STEPS.map(|step| f64::from(step) / scale));
        rates.chain([1.0]).for_each(|far| self.at("far", far).put("detection_rate", roc.detection_at(far)));
        Ok(())
    }

    /// Records `detection_rate` under the key `attack_type`.
    pub fn by_type(&mut self, test: &Dataset, alerts: &[Label]) {
        let attacks = test.rows_with(Some(Label::Attack)).into_iter();
        for (kind, tally) in alerts_by_type(attacks.map(|row| (test.types.get(row), alerts[row]))) {
            self.at("attack_type", kind).put("detection_rate", tally.rate());
        }
    }
}
