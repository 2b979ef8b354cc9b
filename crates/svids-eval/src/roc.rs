use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};
use svids_core::{DataError, Label};

use crate::{Error, share};

/// The rates when the scores above `threshold` raise alerts.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RocPoint {
    /// The highest score that raises no alert; minus infinity at the curve's end, where every row alerts.
    pub threshold: f64,
    /// The share of normal rows that raise an alert.
    pub false_alarm_rate: f64,
    /// The share of attacks that raise an alert.
    pub detection_rate: f64,
}

/// The receiver operating characteristic, from (0, 0) to (1, 1). Rows with equal scores enter together.
#[derive(Debug, Clone, PartialEq)]
pub struct Roc {
    points: Vec<RocPoint>,
    auc: f64,
    /// The normal rows for each attack.
    imbalance: f64,
}

impl Roc {
    /// The curve of `scores`, which needs rows of both classes.
    pub fn new(truth: &[Label], scores: &[f64]) -> Result<Self, Error> {
        DataError::check_length("scores", truth.len(), scores.len())?;
        Error::check_numbers(scores)?;
        let attacks = truth.iter().filter(|label| label.is_attack()).count();
        let totals = [truth.len() - attacks, attacks];
        if let Some(label) = Label::BOTH.into_iter().find(|label| totals[label.index()] == 0) {
            return Err(Error::MissingClass(label));
        }
        let mut ranked: Vec<(f64, Label)> = scores.iter().copied().zip(truth.iter().copied()).collect();
        ranked.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));

        let point = |threshold, alerts: [usize; 2]| RocPoint {
            threshold,
            false_alarm_rate: share(alerts[0], totals[0]),
            detection_rate: share(alerts[1], totals[1]),
        };
        let (mut points, mut alerts, mut twice_area) = (Vec::new(), [0, 0], 0_u128);
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            points.push(point(tied[0].0, alerts));
            let before = alerts;
            tied.iter().for_each(|(_, label)| alerts[label.index()] += 1);
            twice_area += (alerts[0] - before[0]) as u128 * (alerts[1] + before[1]) as u128;
        }
        points.push(point(f64::NEG_INFINITY, alerts));
        let auc = twice_area as f64 / (2.0 * totals[0] as f64 * totals[1] as f64);
        Ok(Self { points, auc, imbalance: share(totals[0], totals[1]) })
    }

    /// The area under the curve: the chance that an attack outscores a normal row, a tie counting half.
    pub fn auc(&self) -> f64 {
        self.auc
    }

    /// The precision at each threshold, weighted by the recall that it adds. Nothing is interpolated.
    pub fn average_precision(&self) -> f64 {
        let term = |pair: &[RocPoint]| {
            let RocPoint { detection_rate, false_alarm_rate, .. } = pair[1];
            let precision = detection_rate / (detection_rate + false_alarm_rate * self.imbalance);
            (detection_rate - pair[0].detection_rate) * precision
        };
        self.points.windows(2).map(term).sum()
    }

    /// One point for each distinct score, and the end.
    pub fn points(&self) -> &[RocPoint] {
        &self.points
    }

    /// The point that detects most with false alarms at most `rate`. A real threshold reaches it: nothing is
    /// interpolated.
    pub fn at_false_alarm_rate(&self, rate: f64) -> RocPoint {
        self.points[self.points.partition_point(|point| point.false_alarm_rate <= rate).saturating_sub(1)]
    }

    /// The detection rate of [`Roc::at_false_alarm_rate`].
    pub fn detection_at(&self, false_alarm_rate: f64) -> f64 {
        self.at_false_alarm_rate(false_alarm_rate).detection_rate
    }

    /// Points for a plot: those at which the curve passes one of `steps` even marks along its length, with the point
    /// before each, so that long straight stretches keep both ends.
    pub fn thinned(&self, steps: usize) -> Vec<RocPoint> {
        let mark = |point: &RocPoint| ((point.false_alarm_rate + point.detection_rate) / 2.0 * steps as f64) as usize;
        let mut kept = Vec::new();
        for stretch in self.points.chunk_by(|a, b| mark(a) == mark(b)) {
            kept.push(stretch[0]);
            kept.extend(stretch[1..].last());
        }
        kept
    }
}
