//! Measures a detector on labelled data.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use svids_core::{Control, Label};
use svids_eval::{Confusion, Roc, alerts_by_type};
use svids_features::Symbols;

use crate::data::Reading;
use crate::{ColumnSpec, Dataset, Detector, Error, History, Inputs, Result};

/// The main rates on some labelled samples, as fractions. One that needs an absent class is `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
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
    /// The share called rightly.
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
    fn of(labels: &[Option<Label>], scores: &[f64], threshold: f64) -> Result<Self> {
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
}

impl Rates {
    pub(super) fn of(labels: &[Option<Label>], scores: &[f64], threshold: f64) -> Result<Self> {
        let Evaluation { confusion, false_alarm_rate, detection_rate, auc, .. } =
            Evaluation::of(labels, scores, threshold)?;
        let (normal, attack) = (confusion.quiet + confusion.false_alarms, confusion.caught + confusion.missed);
        Ok(Self { normal, attack, false_alarm_rate, detection_rate, auc })
    }
}

impl Detector {
    /// Scores every record or whole trace of `data` and compares with its labels.
    pub fn evaluate(&self, data: &Dataset) -> Result<Evaluation> {
        data.check()?;
        self.evaluation(&data.labels, &data.types, &self.scores(&data.samples)?)
    }

    /// As [`Detector::evaluate`], holding only a part of the inputs at a time.
    pub fn evaluate_from(&self, inputs: &Inputs, columns: &ColumnSpec, control: &Control) -> Result<Evaluation> {
        let (mut labels, mut types, mut scores) = (Vec::new(), Symbols::default(), Vec::new());
        let mut history = History::default();
        self.reading(columns).in_parts(inputs, control, &mut |part| {
            scores.extend(self.model().scores(&*self.0.in_context(&part.samples, &mut history)?)?);
            labels.extend(part.labels);
            types.append(&part.types);
            Ok(())
        })?;
        self.evaluation(&labels, &types, &scores)
    }

    /// A pass over more input like the training data.
    pub(super) fn reading<'a>(&self, columns: &'a ColumnSpec) -> Reading<'a> {
        Reading::bound_to(&self.0.schema, columns).knowing(self.0.record.attack_types.keys())
    }

    fn evaluation(&self, labels: &[Option<Label>], types: &Symbols, scores: &[f64]) -> Result<Evaluation> {
        let mut evaluation = Evaluation::of(labels, scores, self.threshold())?;
        if evaluation.records == 0 {
            return Err(Error::unfit("the input holds no labelled samples to measure on"));
        }
        let attacks = (0..labels.len()).filter(|row| labels[*row] == Some(Label::Attack));
        for (name, tally) in
            alerts_by_type(attacks.map(|row| (types.get(row), Label::from(scores[row] > self.threshold()))))
        {
            let seen_in_training = self.0.record.attack_types.keys().any(|known| known.eq_ignore_ascii_case(name));
            let rate =
                TypeRate { records: tally.rows, alerts: tally.alerts, detection_rate: tally.rate(), seen_in_training };
            evaluation.attack_types.insert(name.to_owned(), rate);
        }
        Ok(evaluation)
    }
}
