//! Files the usual measures of a detector under their metrics' names.

use std::collections::BTreeSet;

use anyhow::Result;
use svids::Dataset;
use svids_core::Label;
use svids_eval::{Confusion, Roc, Tally, alerts_by_type};

use super::trial::{Outcome, Slot};

/// Whether each row of `data` is of a type that `train` holds.
fn known(train: &Dataset, data: &Dataset) -> Vec<bool> {
    let held = train.types.names().iter().zip(train.types.counts()).filter(|(_, count)| *count > 0);
    let held: BTreeSet<&String> = held.map(|(name, _)| name).collect();
    let is_held: Vec<bool> = data.types.names().iter().map(|name| held.contains(name)).collect();
    data.types.codes().iter().map(|code| is_held[*code as usize]).collect()
}

impl Outcome {
    /// As [`Slot::detection`].
    pub fn detection(&mut self, train: &Dataset, test: &Dataset, scores: &[f64], threshold: f64) -> Result<()> {
        self.top().detection(train, test, scores, threshold)
    }

    /// Files `rows` under the keys `set` and `class`. Unseen attacks are of types that `train` lacks.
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

impl Slot<'_> {
    /// Files every metric of `scores` on `test`, where an alert is a score above `threshold`.
    pub fn detection(&mut self, train: &Dataset, test: &Dataset, scores: &[f64], threshold: f64) -> Result<()> {
        let truth = test.known_labels()?;
        let confusion = Confusion::from_scores(&truth, scores, threshold)?;
        let attacks = known(train, test).into_iter().zip(scores).zip(&truth).filter(|(_, label)| label.is_attack());
        let tallies = alerts_by_type(attacks.map(|((known, score), _)| (known, Label::from(*score > threshold))));
        let rate = |known: bool| tallies.get(&known).copied().map_or(f64::NAN, Tally::rate);
        let both_classes = Label::BOTH.iter().all(|label| truth.contains(label));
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
            ("auc", if both_classes { Roc::new(&truth, scores)?.auc() } else { f64::NAN }),
            ("known_detection", rate(true)),
            ("unseen_detection", rate(false)),
            ("caught", confusion.true_positives as f64),
            ("missed", confusion.false_negatives as f64),
            ("false_alarms", confusion.false_positives as f64),
            ("quiet", confusion.true_negatives as f64),
        ];
        figures.into_iter().for_each(|(metric, value)| self.put(metric, value));
        Ok(())
    }

    /// Files `detection_rate` under the key `far`, at the same false-alarm rates for every trial so that curves average.
    pub fn roc(&mut self, test: &Dataset, scores: &[f64]) -> Result<()> {
        const STEPS: [u32; 12] = [10, 12, 15, 20, 25, 30, 40, 50, 55, 60, 70, 85];
        let roc = Roc::new(&test.known_labels()?, scores)?;
        let rates = [1e5, 1e4, 1e3, 1e2].into_iter().flat_map(|scale| STEPS.map(|step| f64::from(step) / scale));
        rates.chain([1.0]).for_each(|far| self.at("far", far).put("detection_rate", roc.detection_at(far)));
        Ok(())
    }

    /// Files `detection_rate` under the key `attack_type`.
    pub fn by_type(&mut self, test: &Dataset, scores: &[f64], threshold: f64) {
        let attacks = test.rows_with(Some(Label::Attack)).into_iter();
        for (kind, tally) in
            alerts_by_type(attacks.map(|row| (test.types.get(row), Label::from(scores[row] > threshold))))
        {
            self.at("attack_type", kind).put("detection_rate", tally.rate());
        }
    }
}
