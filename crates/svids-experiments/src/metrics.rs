//! How each metric is named and shown.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Result;
use crate::error::invalid;

/// What a metric counts in.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Measured as a fraction and shown in per cent.
    Rate,
    /// A count that depends on a fit.
    Count,
    /// A count that no arithmetic can change, such as the rows of a file.
    Size,
    Number,
    Seconds,
    Megabytes,
}

/// One measured quantity.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Metric {
    pub label: String,
    pub unit: Unit,
}

impl Metric {
    /// The label with its unit.
    pub fn heading(&self) -> String {
        let unit = match self.unit {
            Unit::Rate => " (%)",
            Unit::Seconds => " (s)",
            Unit::Megabytes => " (MB)",
            Unit::Count | Unit::Size | Unit::Number => "",
        };
        format!("{}{unit}", self.label)
    }

    /// What a measurement is multiplied by to be shown.
    pub fn scale(&self) -> f64 {
        if self.unit == Unit::Rate { 100.0 } else { 1.0 }
    }

    /// The places shown after the point.
    pub fn decimals(&self) -> usize {
        match self.unit {
            Unit::Count | Unit::Size | Unit::Megabytes => 0,
            Unit::Rate => 2,
            Unit::Number | Unit::Seconds => 3,
        }
    }

    /// Whether it differs from run to run.
    pub fn is_volatile(&self) -> bool {
        matches!(self.unit, Unit::Seconds | Unit::Megabytes)
    }

    /// A shown value and its decimals, coarse enough to survive another processor's rounding.
    pub fn coarse(&self, value: f64) -> (f64, usize) {
        match self.unit {
            Unit::Rate => (value, 1),
            Unit::Count => {
                let step = 10_f64.powf((value.abs().log10().floor() - 1.0).max(0.0));
                ((value / step).round() * step, 0)
            }
            _ => (value, self.decimals().min(2)),
        }
    }
}

/// The built-in metrics and those that an experiment declares.
pub struct Metrics(BTreeMap<String, Metric>);

impl Metrics {
    /// `declared` over the built-in ones.
    pub fn with(declared: BTreeMap<String, Metric>) -> Self {
        let built_in = BUILT_IN.map(|(name, label, unit)| (name.to_owned(), Metric { label: label.to_owned(), unit }));
        Self(built_in.into_iter().chain(declared).collect())
    }

    /// The metric called `name`.
    pub fn get(&self, name: &str) -> Result<&Metric> {
        self.0.get(name).ok_or_else(|| {
            let known: Vec<&str> = self.0.keys().map(String::as_str).collect();
            invalid!("unknown metric `{name}`; declare it as [metric.{name}] or use one of {}", known.join(", "))
        })
    }
}

const BUILT_IN: [(&str, &str, Unit); 33] = [
    ("accuracy", "Accuracy", Unit::Rate),
    ("detection_rate", "Detected", Unit::Rate),
    ("miss_rate", "Missed", Unit::Rate),
    ("false_alarm_rate", "False alarms", Unit::Rate),
    ("normal_accuracy", "Specificity", Unit::Rate),
    ("precision", "Precision", Unit::Rate),
    ("f_score", "F-score", Unit::Rate),
    ("normal_precision", "Precision, normal positive", Unit::Rate),
    ("normal_f_score", "F-score, normal positive", Unit::Rate),
    ("g_mean", "G-mean", Unit::Rate),
    ("comprehensive_rate", "Comprehensive detection rate", Unit::Rate),
    ("auc", "AUC", Unit::Number),
    ("average_precision", "Average precision", Unit::Number),
    ("at_one_percent", "Detected at 1% false alarms", Unit::Rate),
    ("at_five_percent", "Detected at 5% false alarms", Unit::Rate),
    ("unseen_at_one_percent", "Unseen attacks detected at 1% false alarms", Unit::Rate),
    ("unseen_at_five_percent", "Unseen attacks detected at 5% false alarms", Unit::Rate),
    ("incidents_detected", "Incidents detected", Unit::Rate),
    ("known_detection", "Known attacks detected", Unit::Rate),
    ("unseen_detection", "Unseen attacks detected", Unit::Rate),
    ("search_score", "Cross-validated score", Unit::Rate),
    ("caught", "True positives", Unit::Count),
    ("missed", "False negatives", Unit::Count),
    ("false_alarms", "False positives", Unit::Count),
    ("quiet", "True negatives", Unit::Count),
    ("support_vectors", "Support vectors", Unit::Count),
    ("rows_kept", "Rows kept", Unit::Count),
    ("labels_used", "Labels used", Unit::Count),
    ("rows", "Rows", Unit::Size),
    ("log2_c", "log2 C", Unit::Number),
    ("log2_gamma", "log2 gamma", Unit::Number),
    ("seconds", "Training time", Unit::Seconds),
    ("peak_mb", "Peak memory", Unit::Megabytes),
];
