use std::collections::BTreeMap;

use serde::Serialize;
use svids_core::{DataError, Label};

use crate::{Confusion, Error, Roc};

/// The main rates on some labelled samples, as fractions. One that needs an absent class is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Rates {
    /// The number of normal samples.
    pub normal: usize,
    /// The number of attacks.
    pub attack: usize,
    /// The share of normal samples that alert.
    pub false_alarm_rate: Option<f64>,
    /// The share of attacks that alert.
    pub detection_rate: Option<f64>,
    /// The area under the ROC curve.
    pub auc: Option<f64>,
}

/// How one type of attack fared.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct TypeRate {
    /// Its records or traces.
    pub records: usize,
    /// Those that alert.
    pub alerts: usize,
    /// Their share.
    pub detection_rate: f64,
    /// Whether the training data had this type.
    pub seen_in_training: bool,
}

/// How a detector fared on labelled data. Rates are fractions; one that needs an absent class is `None`.
#[derive(Debug, Clone, Serialize)]
pub struct Evaluation {
    /// The labelled records or traces.
    pub records: usize,
    /// Those with no label, which count in no rate.
    pub unlabelled: usize,
    /// The detector's threshold.
    pub threshold: f64,
    /// The share classified correctly.
    pub accuracy: Option<f64>,
    /// The share of attacks that alert.
    pub detection_rate: Option<f64>,
    /// The share of normal samples that alert.
    pub false_alarm_rate: Option<f64>,
    /// The share of alerts that are attacks.
    pub precision: Option<f64>,
    /// The area under the ROC curve.
    pub auc: Option<f64>,
    /// The four counts.
    pub confusion: Confusion,
    /// The rate for each type of attack.
    pub attack_types: BTreeMap<String, TypeRate>,
    /// The score of each labelled sample.
    #[serde(skip)]
    pub scores: Vec<f64>,
    /// Its label.
    #[serde(skip)]
    pub labels: Vec<Label>,
    /// The ROC curve.
    #[serde(skip)]
    pub roc: Option<Roc>,
}

fn defined(rate: f64) -> Option<f64> {
    Some(rate).filter(|rate| !rate.is_nan())
}

impl Evaluation {
    /// Measures the scores of the samples that have a label. `attack_types` is left empty.
    pub fn of(labels: &[Option<Label>], scores: &[f64], threshold: f64) -> Result<Self, Error> {
        DataError::check_length("scores", labels.len(), scores.len())?;
        let all = labels.len();
        let (labels, scores): (Vec<Label>, Vec<f64>) =
            labels.iter().zip(scores).filter_map(|(label, score)| Some(((*label)?, *score))).unzip();
        let confusion = Confusion::from_scores(&labels, &scores, threshold)?;
        let roc = Roc::new(&labels, &scores).ok();
        Ok(Self {
            records: labels.len(),
            unlabelled: all - labels.len(),
            threshold,
            accuracy: defined(confusion.accuracy()),
            detection_rate: defined(confusion.detection_rate()),
            false_alarm_rate: defined(confusion.false_alarm_rate()),
            precision: defined(confusion.precision(Label::Attack)),
            auc: roc.as_ref().map(Roc::auc),
            confusion,
            attack_types: BTreeMap::new(),
            scores,
            labels,
            roc,
        })
    }

    /// Its main rates.
    pub fn rates(&self) -> Rates {
        let Self { confusion, false_alarm_rate, detection_rate, auc, .. } = *self;
        let normal = confusion.true_negatives + confusion.false_positives;
        Rates { normal, attack: self.records - normal, false_alarm_rate, detection_rate, auc }
    }
}

impl Rates {
    /// Measures the scores of the samples that have a label.
    pub fn of(labels: &[Option<Label>], scores: &[f64], threshold: f64) -> Result<Self, Error> {
        Ok(Evaluation::of(labels, scores, threshold)?.rates())
    }
}
