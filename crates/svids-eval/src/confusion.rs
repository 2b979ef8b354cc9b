use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use svids_core::{DataError, Label};

use crate::{Error, share};

/// The two-class confusion matrix. Attack is the positive class.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confusion {
    /// Attacks classified as attacks.
    #[serde(rename = "caught")]
    pub true_positives: usize,
    /// Attacks classified as normal.
    #[serde(rename = "missed")]
    pub false_negatives: usize,
    /// Normal rows classified as attacks.
    #[serde(rename = "false_alarms")]
    pub false_positives: usize,
    /// Normal rows classified as normal.
    #[serde(rename = "quiet")]
    pub true_negatives: usize,
}

impl Confusion {
    /// Counts `predicted` against `truth`.
    pub fn from_labels(truth: &[Label], predicted: &[Label]) -> Result<Self, Error> {
        DataError::check_length("predictions", truth.len(), predicted.len())?;
        Ok(truth.iter().copied().zip(predicted.iter().copied()).collect())
    }

    /// Counts a row as an alert when its score is above `threshold`.
    pub fn from_scores(truth: &[Label], scores: &[f64], threshold: f64) -> Result<Self, Error> {
        DataError::check_length("scores", truth.len(), scores.len())?;
        Error::check_numbers(scores)?;
        if threshold.is_nan() {
            return Err(Error::Parameter { name: "the threshold", value: threshold, range: "a number" });
        }
        Ok(truth.iter().zip(scores).map(|(truth, score)| (*truth, Label::from(*score > threshold))).collect())
    }

    /// Counts one more row.
    pub fn record(&mut self, truth: Label, predicted: Label) {
        *self.cell(truth, predicted) += 1;
    }

    /// The rows of class `truth` that were classified as `predicted`.
    pub fn count(mut self, truth: Label, predicted: Label) -> usize {
        *self.cell(truth, predicted)
    }

    fn cell(&mut self, truth: Label, predicted: Label) -> &mut usize {
        match (truth, predicted) {
            (Label::Attack, Label::Attack) => &mut self.true_positives,
            (Label::Attack, Label::Normal) => &mut self.false_negatives,
            (Label::Normal, Label::Attack) => &mut self.false_positives,
            (Label::Normal, Label::Normal) => &mut self.true_negatives,
        }
    }

    /// All rows.
    pub fn total(self) -> usize {
        self.true_positives + self.false_negatives + self.false_positives + self.true_negatives
    }

    /// The share of rows classified correctly.
    pub fn accuracy(self) -> f64 {
        share(self.true_positives + self.true_negatives, self.total())
    }

    /// Of the rows classified as `positive`, the share that are.
    pub fn precision(self, positive: Label) -> f64 {
        let hits = self.count(positive, positive);
        share(hits, hits + self.count(positive.opposite(), positive))
    }

    /// Of the rows that are `positive`, the share classified so.
    pub fn recall(self, positive: Label) -> f64 {
        let hits = self.count(positive, positive);
        share(hits, hits + self.count(positive, positive.opposite()))
    }

    /// The harmonic mean of precision and recall; 0 when there are errors but no `positive` row is found.
    pub fn f_score(self, positive: Label) -> f64 {
        let hits = 2 * self.count(positive, positive);
        share(hits, hits + self.false_negatives + self.false_positives)
    }

    /// The geometric mean of the two classes' recalls.
    pub fn g_mean(self) -> f64 {
        (self.recall(Label::Attack) * self.recall(Label::Normal)).sqrt()
    }

    /// The arithmetic mean of the two classes' recalls.
    pub fn balanced_accuracy(self) -> f64 {
        (self.recall(Label::Attack) + self.recall(Label::Normal)) / 2.0
    }

    /// The share of attacks that raise an alert.
    pub fn detection_rate(self) -> f64 {
        self.recall(Label::Attack)
    }

    /// The share of attacks that raise none.
    pub fn miss_rate(self) -> f64 {
        share(self.false_negatives, self.true_positives + self.false_negatives)
    }

    /// The share of normal rows that raise an alert.
    pub fn false_alarm_rate(self) -> f64 {
        share(self.false_positives, self.false_positives + self.true_negatives)
    }

    /// The detection rate times one minus the false-alarm rate.
    pub fn comprehensive_detection_rate(self) -> f64 {
        self.detection_rate() * self.recall(Label::Normal)
    }
}

impl FromIterator<(Label, Label)> for Confusion {
    /// Counts `(truth, predicted)` pairs.
    fn from_iter<I: IntoIterator<Item = (Label, Label)>>(pairs: I) -> Self {
        let mut confusion = Self::default();
        pairs.into_iter().for_each(|(truth, predicted)| confusion.record(truth, predicted));
        confusion
    }
}

impl AddAssign for Confusion {
    fn add_assign(&mut self, other: Self) {
        self.true_positives += other.true_positives;
        self.false_negatives += other.false_negatives;
        self.false_positives += other.false_positives;
        self.true_negatives += other.true_negatives;
    }
}

/// The alerts among some rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Rows that raised an alert.
    pub alerts: usize,
    /// All rows.
    pub rows: usize,
}

impl Tally {
    /// The share of the rows that raised an alert.
    pub fn rate(self) -> f64 {
        share(self.alerts, self.rows)
    }
}

/// Counts the alerts for each type, from `(type, predicted)` pairs.
pub fn alerts_by_type<T: Ord>(pairs: impl IntoIterator<Item = (T, Label)>) -> BTreeMap<T, Tally> {
    let mut tallies = BTreeMap::<T, Tally>::new();
    for (kind, predicted) in pairs {
        let tally = tallies.entry(kind).or_default();
        tally.rows += 1;
        tally.alerts += usize::from(predicted.is_attack());
    }
    tallies
}
