use serde::{Deserialize, Serialize};
use svids_core::Label;

use crate::{Confusion, Error, Roc};

/// A validation score, which a search maximises.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// The share of samples classified correctly.
    Accuracy,
    /// The mean of the two classes' recalls.
    BalancedAccuracy,
    /// Their geometric mean.
    GMean,
    /// Their product.
    ComprehensiveRate,
    /// The area under the ROC curve.
    Auc,
    /// That area over a logarithmic axis of false alarms from 0.1% to 100%, which favours detection at low rates.
    LogAuc,
}

impl Metric {
    /// Measures `scores` against `truth`. The metrics that need a threshold take zero.
    pub fn measure(self, truth: &[Label], scores: &[f64]) -> Result<f64, Error> {
        let confusion = || Confusion::from_scores(truth, scores, 0.0);
        Ok(match self {
            Self::Accuracy => confusion()?.accuracy(),
            Self::BalancedAccuracy => confusion()?.balanced_accuracy(),
            Self::GMean => confusion()?.g_mean(),
            Self::ComprehensiveRate => confusion()?.comprehensive_detection_rate(),
            Self::Auc => Roc::new(truth, scores)?.auc(),
            Self::LogAuc => {
                // The mean detection rate at ten false-alarm rates in each of three decades.
                let (roc, rate) =
                    (Roc::new(truth, scores)?, |step: u32| 10_f64.powf((f64::from(step) + 0.5) / 10.0 - 3.0));
                (0..30).map(|step| roc.detection_at(rate(step))).sum::<f64>() / 30.0
            }
        })
    }
}
