use std::fmt::Debug;

use rayon::prelude::*;
use svids_core::distinct_traces;

/// One method's model of one owner. It is never given an empty trace.
pub(crate) trait Model: Debug + Send + Sync {
    fn score(&self, trace: &[u32]) -> f64;
    fn learn(&mut self, trace: &[u32]);
}

/// A [`Method`](crate::Method)'s model of the normal behaviour of one owner, which is a user or a program.
#[derive(Debug)]
pub struct Profile(Box<dyn Model>);

impl Profile {
    pub(crate) fn new(model: impl Model + 'static) -> Self {
        Self(Box::new(model))
    }

    /// Trains an empty `model` on each trace of `history`.
    pub(crate) fn from_history(mut model: impl Model + 'static, history: &[&[u32]]) -> Self {
        history.iter().for_each(|trace| model.learn(trace));
        Self::new(model)
    }

    /// The anomaly score per symbol, so that traces of any length can be compared. An empty trace scores 0.
    pub fn score(&self, trace: &[u32]) -> f64 {
        if trace.is_empty() { 0.0 } else { self.0.score(trace) }
    }

    /// The score of each trace. Duplicates are scored once, and distinct traces in parallel.
    pub fn scores(&self, traces: &[impl AsRef<[u32]>]) -> Vec<f64> {
        let (distinct, position_of) = distinct_traces(traces);
        let scores: Vec<f64> = distinct.par_iter().map(|trace| self.score(trace)).collect();
        position_of.into_iter().map(|position| scores[position]).collect()
    }

    /// Adds a trace to the owner's history. The statistics of other owners do not change.
    pub fn learn(&mut self, trace: &[u32]) {
        if !trace.is_empty() {
            self.0.learn(trace);
        }
    }

    /// Scores traces in order and learns each that scores at most `threshold`: the literature's "with updating".
    pub fn scores_updating(&mut self, traces: &[impl AsRef<[u32]>], threshold: f64) -> Vec<f64> {
        let score_then_learn = |trace: &[u32]| {
            let score = self.score(trace);
            if score <= threshold {
                self.learn(trace);
            }
            score
        };
        traces.iter().map(AsRef::as_ref).map(score_then_learn).collect()
    }
}
