use serde::Serialize;

use crate::{Error, Threshold};

/// With enough held-out samples, the true false-alarm rate is at most this many times the target, with 95% confidence.
const TOLERATED_EXCESS: f64 = 1.5;
/// Keeps a common sample that lies exactly on the threshold from alerting on a processor that rounds differently.
const MARGIN: f64 = 1e-6;

/// A threshold, and what is known about its false alarms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Calibration {
    /// Scores above this are alerts.
    pub threshold: f64,
    /// The target false-alarm rate. It is absent where the threshold is simply zero.
    pub far: Option<f64>,
    /// An upper bound on the expected false-alarm rate of new normal samples. It is above `far` when too few samples
    /// were held out, and absent when none were.
    #[serde(rename = "vouched_far")]
    pub guaranteed_far: Option<f64>,
    /// The number of distinct normal samples that were held out.
    pub held_out: usize,
}

impl Calibration {
    /// The lowest threshold that meets `far` on two sets of normal scores: those of distinct samples that the model was
    /// not trained on, and `weighted` pairs of score and weight, in which a sample counts as often as it occurs.
    pub fn for_rate(far: f64, held_out: &[f64], mut weighted: Vec<(f64, f64)>) -> Result<Self, Error> {
        let fresh = match held_out {
            [] => None,
            scores => Some(Threshold::for_rate_within(scores, far, TOLERATED_EXCESS * far)?),
        };
        weighted.sort_by(|a, b| b.0.total_cmp(&a.0));
        let budget = far * weighted.iter().map(|(_, weight)| weight).sum::<f64>();
        let mut allowed = budget;
        let quantile = weighted.iter().find(|(_, weight)| {
            allowed -= weight;
            allowed < 0.0
        });
        // Training samples score too low to set a threshold alone, so with none held out it is at least zero.
        let lowest = fresh.map_or(0.0, |fresh| fresh.value);
        let threshold = quantile.map_or(lowest, |(score, _)| score.max(lowest));
        // Only a tie gets the margin, because scores far from all support vectors differ by less than it.
        let tied: f64 = weighted.iter().filter(|(score, _)| *score == threshold).map(|(_, weight)| weight).sum();
        let margin = if tied >= (budget / 4.0).max(2.0) { MARGIN * threshold.abs().max(1.0) } else { 0.0 };
        Ok(Self {
            threshold: threshold + margin,
            far: Some(far),
            guaranteed_far: fresh.map(|fresh| fresh.expected_rate),
            held_out: held_out.len(),
        })
    }

    /// A note for the user if too few samples were held out for the target. `samples` is the word for them.
    pub fn shortfall(&self, samples: &str) -> Option<String> {
        let far = self.far?;
        let needed = format!("{}% needs {} held out", (far * 100.0) as f32, Threshold::samples_needed(far));
        match self.guaranteed_far {
            None => Some(format!(
                "too few distinct normal {samples} to hold any out, so no false-alarm rate is guaranteed; {needed}"
            )),
            Some(rate) if rate > far => Some(format!(
                "only {} distinct normal {samples} were held out, so the guaranteed false-alarm rate is {:.2}%; {needed}",
                self.held_out,
                rate * 100.0
            )),
            Some(_) => None,
        }
    }
}
