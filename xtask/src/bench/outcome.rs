//! The measurements of one case, and what follows from them.

use serde::{Deserialize, Serialize};

use super::Measurement;

/// The figure that holds a model's dual objective, recomputed in `f64`. Lower is better.
pub const OBJECTIVE: &str = "objective";
/// The requirement that our objective is the best that any contender reached.
pub const SAME_OPTIMUM: &str = "same optimum";
/// A peer whose objective falls short of the best by more than this share has not done the job.
const UNSOLVED: f64 = 0.01;

/// What one run of a case gave.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub(super) about: String,
    pub(super) target: Option<f64>,
    /// The processor and the peers' versions, as a record's cases may come from different runs.
    pub(super) machine: String,
    /// Ours first, then the peers.
    pub(super) entries: Vec<Entry>,
    pub(super) checks: Vec<Check>,
}

/// A contender's measurement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The contender.
    pub name: String,
    /// Its result.
    pub measurement: Measurement,
}

/// Whether a requirement was met, if its figures were measured.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Check {
    pub what: String,
    pub met: Option<bool>,
}

impl Outcome {
    /// Our measurement.
    pub fn ours(&self) -> &Measurement {
        &self.entries[0].measurement
    }

    /// The other contenders.
    pub fn peers(&self) -> &[Entry] {
        self.entries.get(1..).unwrap_or_default()
    }

    /// The measurement of the contender `name`.
    pub fn of(&self, name: &str) -> Option<&Measurement> {
        self.entries.iter().find(|entry| entry.name == name).map(|entry| &entry.measurement)
    }

    /// The fastest peer that did the job. One that was stopped counts with the time that it had taken by then.
    pub fn fastest_peer(&self) -> Option<&Entry> {
        let solved = |entry: &&Entry| self.shortfall(&entry.measurement).is_none_or(|share| share <= UNSOLVED);
        self.peers().iter().filter(solved).min_by(|a, b| a.measurement.seconds.total_cmp(&b.measurement.seconds))
    }

    /// The fastest peer's time over ours.
    pub fn ratio(&self) -> Option<f64> {
        let peer = self.fastest_peer().filter(|_| !self.ours().stopped)?;
        Some(peer.measurement.seconds / self.ours().seconds)
    }

    /// The share by which `measurement` misses the best objective of any contender; `None` if no other has one.
    pub fn shortfall(&self, measurement: &Measurement) -> Option<f64> {
        let all: Vec<f64> = self.entries.iter().filter_map(|entry| entry.measurement.figure(OBJECTIVE)).collect();
        let best = all.iter().copied().reduce(f64::min).filter(|_| all.len() > 1)?;
        Some((measurement.figure(OBJECTIVE)? - best) / best.abs().max(f64::MIN_POSITIVE))
    }

    /// The requirements that were missed, the time ratio among them.
    pub(super) fn misses(&self) -> Vec<&str> {
        let slow = self.ours().stopped || self.ratio().zip(self.target).is_some_and(|(ratio, target)| ratio < target);
        let failed = self.checks.iter().filter(|check| check.met == Some(false)).map(|check| check.what.as_str());
        slow.then_some("the ratio").into_iter().chain(failed).collect()
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// An outcome with a target of 10 from each contender's name, seconds and objective.
    pub fn outcome(results: &[(&str, f64, f64)]) -> Outcome {
        let entry = |&(name, seconds, objective): &(&str, f64, f64)| Entry {
            name: name.into(),
            measurement: Measurement { seconds, ..Measurement::default() }.with(OBJECTIVE, objective),
        };
        Outcome { target: Some(10.0), entries: results.iter().map(entry).collect(), ..Outcome::default() }
    }

    #[test]
    fn the_ratio_is_to_the_fastest_peer_that_reached_the_optimum() {
        let outcome =
            outcome(&[("svids", 0.5, -100.0), ("hasty", 1.0, -20.0), ("slow", 9.0, -100.0), ("fast", 4.0, -99.9)]);
        assert_eq!(outcome.fastest_peer().unwrap().name, "fast");
        assert_eq!((outcome.ratio(), outcome.misses()), (Some(8.0), vec!["the ratio"]));
    }

    #[test]
    fn a_run_without_peers_has_no_ratio_and_no_shortfall() {
        let outcome = outcome(&[("svids", 0.5, -100.0)]);
        assert_eq!((outcome.ratio(), outcome.shortfall(outcome.ours())), (None, None));
    }
}
