use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::counts::History;
use crate::error::require;
use crate::{
    BayesMarkov, Closeness, Compression, Error, HybridMarkov, Ipam, NaiveBayes, Profile, SequenceMatch, Stide,
    Uniqueness,
};

/// A detector and its parameters. In TOML: `{ type = "stide", length = 6 }`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Method {
    /// The owner's symbol frequencies against everyone else's.
    NaiveBayes(NaiveBayes),
    /// Symbols that few owners use.
    Uniqueness(Uniqueness),
    /// A high-order Markov chain against the most likely other owner's.
    HybridMarkov(HybridMarkov),
    /// A first-order chain against independent draws.
    BayesMarkov(BayesMarkov),
    /// Failures to predict the next symbol.
    Ipam(Ipam),
    /// Similarity to the nearest known window.
    SequenceMatch(SequenceMatch),
    /// The cost of compressing a trace after the history.
    Compression(Compression),
    /// How often nearby symbols have been used together.
    Closeness(Closeness),
    /// Windows never seen before.
    Stide(Stide),
}

impl Method {
    /// Every method, with its default parameters.
    pub fn all() -> [Self; 9] {
        [
            Self::NaiveBayes(NaiveBayes::default()),
            Self::Uniqueness(Uniqueness::default()),
            Self::HybridMarkov(HybridMarkov::default()),
            Self::BayesMarkov(BayesMarkov::default()),
            Self::Ipam(Ipam::default()),
            Self::SequenceMatch(SequenceMatch::default()),
            Self::Compression(Compression::default()),
            Self::Closeness(Closeness::default()),
            Self::Stide(Stide::default()),
        ]
    }

    /// The name for a table. It marks the method whose formula had to be reconstructed.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NaiveBayes(_) => "Naive Bayes",
            Self::Uniqueness(_) => "Uniqueness",
            Self::HybridMarkov(_) => "Hybrid Markov",
            Self::BayesMarkov(_) => "Bayes one-step Markov",
            Self::Ipam(_) => "IPAM",
            Self::SequenceMatch(_) => "Sequence Matching",
            Self::Compression(_) => "Compression",
            Self::Closeness(_) => "Closeness (reconstructed)",
            Self::Stide(_) => "stide",
        }
    }

    /// The profile of one owner, from normal traces alone, oldest first.
    pub fn fit(&self, traces: &[impl AsRef<[u32]>]) -> Result<Profile, Error> {
        self.fit_histories(&[history(traces)])?.pop().ok_or(Error::NoHistory)
    }

    /// A profile for each history. Naive Bayes, Uniqueness and the two Markov methods judge an owner against the rest.
    ///
    /// For one program with known attacks, pass its normal traces and the attacks as two histories, and keep the first
    /// profile.
    pub fn fit_each<T: AsRef<[u32]>>(&self, histories: &[impl AsRef<[T]>]) -> Result<Vec<Profile>, Error> {
        self.fit_histories(&histories.iter().map(|traces| history(traces.as_ref())).collect::<Vec<_>>())
    }

    /// For each history, the score of each trace under a profile fitted without it. Set thresholds on these.
    ///
    /// A history is cut into `folds` runs of consecutive traces. Empty traces are left out.
    pub fn held_out_scores<T: AsRef<[u32]>>(
        &self,
        histories: &[impl AsRef<[T]>],
        folds: usize,
    ) -> Result<Vec<Vec<f64>>, Error> {
        require(folds >= 2, "folds", "at least 2")?;
        let histories: Vec<History<'_>> = histories.iter().map(|traces| history(traces.as_ref())).collect();
        if let Some(owner) = histories.iter().position(|history| history.len() < 2) {
            return Err(Error::TooFewTraces { owner, traces: histories[owner].len() });
        }
        let folds = folds.min(histories.iter().map(Vec::len).max().ok_or(Error::NoHistory)?);
        let mut scores = vec![Vec::new(); histories.len()];
        for fold in 0..folds {
            let mut kept = histories.clone();
            let hold_out = |history: &mut Vec<_>| {
                let traces = history.len();
                history.drain(fold * traces / folds..(fold + 1) * traces / folds).collect()
            };
            let held: Vec<History<'_>> = kept.iter_mut().map(hold_out).collect();
            (&mut scores, self.fit_histories(&kept)?, held)
                .into_par_iter()
                .for_each(|(scores, profile, held)| scores.extend(profile.scores(&held)));
        }
        Ok(scores)
    }

    fn fit_histories(&self, histories: &[History<'_>]) -> Result<Vec<Profile>, Error> {
        if histories.is_empty() {
            return Err(Error::NoHistory);
        }
        if let Some(owner) = histories.iter().position(Vec::is_empty) {
            return Err(Error::EmptyHistory { owner });
        }
        let each = histories.par_iter();
        match self {
            Self::NaiveBayes(method) => method.fit(histories),
            Self::Uniqueness(method) => Ok(method.fit(histories)),
            Self::HybridMarkov(method) => method.fit(histories),
            Self::BayesMarkov(method) => method.fit(histories),
            Self::Ipam(method) => each.map(|history| method.fit(history)).collect(),
            Self::SequenceMatch(method) => each.map(|history| method.fit(history)).collect(),
            Self::Compression(method) => each.map(|history| Ok(method.fit(history))).collect(),
            Self::Closeness(method) => each.map(|history| method.fit(history)).collect(),
            Self::Stide(method) => each.map(|history| method.fit(history)).collect(),
        }
    }
}

fn history(traces: &[impl AsRef<[u32]>]) -> History<'_> {
    traces.iter().map(AsRef::as_ref).filter(|trace| !trace.is_empty()).collect()
}
