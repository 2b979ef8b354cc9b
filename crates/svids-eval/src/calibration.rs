use serde::Serialize;

use crate::{Error, Tail, Threshold};

/// With enough held-out samples, the true false-alarm rate is at most this many times the target, with 95% confidence.
const TOLERATED_EXCESS: f64 = 1.5;
/// Keeps a common sample that lies exactly on the threshold from alerting on a processor that rounds differently.
const MARGIN: f64 = 1e-6;

/// A fitted tail is trusted down to a rate this many times below that of the highest held-out score.
const EXTRAPOLATION: f64 = 4.0;

/// A threshold, and what is known about its false alarms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Calibration {
    /// Scores above this are alerts.
    pub threshold: f64,
    /// The target false-alarm rate. It is absent where the threshold is simply zero.
    pub far: Option<f64>,
    /// The false-alarm rate that the threshold was set for, which new normal samples should meet. It is above `far` when too few samples
    /// were held out, and absent when none were.
    #[serde(rename = "vouched_far")]
    pub guaranteed_far: Option<f64>,
    /// The number of distinct normal samples that were held out.
    pub held_out: usize,
}

impl Calibration {
    /// The lowest threshold that meets `far` on two sets of normal scores: those of distinct samples that the model was
    /// not trained on, and `weighted` pairs of score and weight, in which a sample counts as often as it occurs.
    pub fn for_rate(far: f64, held_out: &[f64], weighted: Vec<(f64, f64)>) -> Result<Self, Error> {
        let fresh = (!held_out.is_empty()).then(|| Threshold::for_rate_within(held_out, far, TOLERATED_EXCESS * far));
        let fresh = fresh.transpose()?.map(|fresh| (fresh.value, fresh.expected_rate));
        Ok(Self::above(fresh, far, held_out.len(), weighted))
    }

    /// As [`Calibration::for_rate`], but through a [`Tail`] of the held-out scores, whose scale is at least `min_scale`.
    /// It suits scores that have no upper bound.
    pub fn by_tail(far: f64, held_out: &[f64], weighted: Vec<(f64, f64)>, min_scale: f64) -> Result<Self, Error> {
        Error::check_fraction("the false-alarm rate", far)?;
        let rate = far.max(1.0 / (EXTRAPOLATION * (held_out.len() + 1) as f64));
        let tail = (!held_out.is_empty()).then(|| Tail::fit(held_out, min_scale)).transpose()?;
        Ok(Self::above(tail.map(|tail| (tail.threshold(rate), rate)), far, held_out.len(), weighted))
    }

    /// `fresh` is the threshold that the held-out scores call for, with its rate.
    fn above(fresh: Option<(f64, f64)>, far: f64, held_out: usize, mut weighted: Vec<(f64, f64)>) -> Self {
        weighted.sort_by(|a, b| b.0.total_cmp(&a.0));
        let budget = far * weighted.iter().map(|(_, weight)| weight).sum::<f64>();
        let mut allowed = budget;
        let quantile = weighted.iter().find(|(_, weight)| {
            allowed -= weight;
            allowed < 0.0
        });
        // Training samples score too low to set a threshold alone, so with none held out it is at least zero.
        let lowest = fresh.map_or(0.0, |(threshold, _)| threshold);
        let threshold = quantile.map_or(lowest, |(score, _)| score.max(lowest));
        // Only a tie gets the margin, because scores far from all support vectors differ by less than it.
        let tied: f64 = weighted.iter().filter(|(score, _)| *score == threshold).map(|(_, weight)| weight).sum();
        let margin = if tied >= (budget / 4.0).max(2.0) { MARGIN * threshold.abs().max(1.0) } else { 0.0 };
        Self { threshold: threshold + margin, far: Some(far), guaranteed_far: fresh.map(|(_, rate)| rate), held_out }
    }

    /// A note for the user if too few samples were held out for the target. `samples` is the word for them.
    pub fn shortfall(&self, samples: &str) -> Option<String> {
        let far = self.far?;
        match self.guaranteed_far {
            None => Some(format!(
                "too few distinct normal {samples} to hold any out, so no false-alarm rate is guaranteed; give it more data"
            )),
            Some(rate) if rate > far => Some(format!(
                "only {} distinct normal {samples} were held out, so the threshold is set for a false-alarm rate of {:.3}%; give it more data",
                self.held_out,
                rate * 100.0
            )),
            Some(_) => None,
        }
    }
}
