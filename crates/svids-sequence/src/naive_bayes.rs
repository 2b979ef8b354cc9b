use serde::{Deserialize, Serialize};

use crate::counts::{Counts, History};
use crate::error::require_positive;
use crate::profile::Model;
use crate::{Error, Profile};

/// Maxion and Townsend's detector: the mean log ratio of a symbol's frequency among the other owners to its frequency
/// for this one. With no other owner, the alternative is the uniform distribution.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NaiveBayes {
    /// The pseudocount added to every count; 0.01 by default.
    pub pseudocount: f64,
}

impl Default for NaiveBayes {
    fn default() -> Self {
        Self { pseudocount: 0.01 }
    }
}

impl NaiveBayes {
    pub(crate) fn fit(self, histories: &[History<'_>]) -> Result<Vec<Profile>, Error> {
        require_positive(self.pseudocount, "pseudocount")?;
        let pooled = Counts::pooled(histories);
        let profile = |history: &History<'_>| {
            let (own, mut others) = (Counts::of(history), pooled.clone());
            own.iter().for_each(|(symbol, count)| others.add(symbol, -count));
            Profile::new(Frequencies { own, others, alphabet: pooled.alphabet(), pseudocount: self.pseudocount })
        };
        Ok(histories.iter().map(profile).collect())
    }
}

#[derive(Debug)]
struct Frequencies {
    own: Counts,
    others: Counts,
    alphabet: f64,
    pseudocount: f64,
}

impl Model for Frequencies {
    fn score(&self, trace: &[u32]) -> f64 {
        let frequency =
            |counts: &Counts, symbol| counts.smoothed(symbol, 1.0 / self.alphabet, self.pseudocount * self.alphabet);
        Counts::of(&[trace]).mean(|symbol| (frequency(&self.others, symbol) / frequency(&self.own, symbol)).ln())
    }

    fn learn(&mut self, trace: &[u32]) {
        self.own.extend(trace.iter().copied());
    }
}
