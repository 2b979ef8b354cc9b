use serde::{Deserialize, Serialize};
use svids_eval::Threshold;

use crate::Result;

/// With enough held-out samples, the true false-alarm rate is at most this many times the aim, with 95% confidence.
const TOLERATED_EXCESS: f64 = 1.5;
/// Keeps a common sample that lies exactly on the threshold from alerting where another processor rounds otherwise.
const MARGIN: f64 = 1e-6;

/// A threshold, and what is known about its false alarms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Scores above this are alerts.
    pub threshold: f64,
    /// The false-alarm rate aimed at; absent where the threshold is simply zero.
    pub far: Option<f64>,
    /// The false-alarm rate to expect at most on fresh normal samples. It is above `far` when too few were held out,
    /// and absent when none were.
    pub vouched_far: Option<f64>,
    /// The distinct normal samples that were held out.
    pub held_out: usize,
}

impl Calibration {
    /// The lowest threshold that meets `far` both on distinct normal samples that the model has not learnt, and on
    /// `typical` ones (score and weight), in which a common sample counts as often as it occurs.
    pub(super) fn for_rate(far: f64, held_out: &[f64], mut typical: Vec<(f64, f64)>) -> Result<Self> {
        let fresh = match held_out {
            [] => None,
            scores => Some(Threshold::for_rate_within(scores, far, TOLERATED_EXCESS * far)?),
        };
        typical.sort_by(|a, b| b.0.total_cmp(&a.0));
        let budget = far * typical.iter().map(|(_, weight)| weight).sum::<f64>();
        let mut allowed = budget;
        let first_quiet = typical.iter().find(|(_, weight)| {
            allowed -= weight;
            allowed < 0.0
        });
        // Scores of learnt samples are too low to go by alone, so with nothing held out the model's own boundary stands.
        let lowest = fresh.map_or(0.0, |fresh| fresh.value);
        let threshold = first_quiet.map_or(lowest, |(score, _)| score.max(lowest));
        // No margin otherwise: far from all support vectors, scores differ by less.
        let tied: f64 = typical.iter().filter(|(score, _)| *score == threshold).map(|(_, weight)| weight).sum();
        let margin = if tied >= (budget / 4.0).max(2.0) { MARGIN * threshold.abs().max(1.0) } else { 0.0 };
        Ok(Self {
            threshold: threshold + margin,
            far: Some(far),
            vouched_far: fresh.map(|fresh| fresh.expected_rate),
            held_out: held_out.len(),
        })
    }

    /// What to tell the user if too few `samples` were held out for the rate asked for.
    pub(super) fn shortfall(&self, samples: &str) -> Option<String> {
        let far = self.far?;
        let needed = format!("{}% needs {} held out", (far * 100.0) as f32, Threshold::samples_needed(far));
        match self.vouched_far {
            None => Some(format!(
                "too few distinct normal {samples} to hold any out: it cannot vouch for any false-alarm rate; {needed}"
            )),
            Some(rate) if rate > far => Some(format!(
                "only {} distinct normal {samples} were held out: it can vouch for a false-alarm rate of {:.2}%; {needed}",
                self.held_out,
                rate * 100.0
            )),
            Some(_) => None,
        }
    }
}
