use std::fmt::Debug;

use rayon::prelude::*;
use svids_core::distinct_traces;

/// What each method keeps for one owner. It is never given an empty trace.
pub(crate) trait Model: Debug + Send + Sync {
    fn score(&self, trace: &[u32]) -> f64;
    fn learn(&mut self, trace: &[u32]);
}

/// What one user or program normally does, as one [`Method`](crate::Method) sees it.
#[derive(Debug)]
pub struct Profile(Box<dyn Model>);

impl Profile {
    pub(crate) fn new(model: impl Model + 'static) -> Self {
        Self(Box::new(model))
    }

    /// A blank `model` after it has learnt each trace of `history`.
    pub(crate) fn taught(mut model: impl Model + 'static, history: &[&[u32]]) -> Self {
        history.iter().for_each(|trace| model.learn(trace));
        Self::new(model)
    }

    /// How suspicious `trace` is, for each of its symbols, so that traces of any length compare. Empty traces score 0.
    pub fn score(&self, trace: &[u32]) -> f64 {
        if trace.is_empty() { 0.0 } else { self.0.score(trace) }
    }

    /// The score of each trace. Copies are scored once, and distinct traces in parallel.
    pub fn scores(&self, traces: &[impl AsRef<[u32]>]) -> Vec<f64> {
        let (distinct, position_of) = distinct_traces(traces);
        let scores: Vec<f64> = distinct.par_iter().map(|trace| self.score(trace)).collect();
        position_of.into_iter().map(|position| scores[position]).collect()
    }

    /// Adds a trace to the owner's history. What the profile knows of other owners stays as it was fitted.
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
