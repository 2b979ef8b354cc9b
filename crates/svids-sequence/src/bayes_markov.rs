use std::sync::Arc;

use libm::lgamma;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::counts::{Counts, History};
use crate::error::require_positive;
use crate::profile::Model;
use crate::{Error, Profile};

/// DuMouchel's detector: the log Bayes factor per symbol of independent draws from an unknown distribution
/// against the owner's first-order Markov chain.
///
/// The priors are a stand-in for the original's: the unknown distribution is Dirichlet around the frequencies of all
/// owners pooled, each row of the chain is shrunk towards the owner's frequencies, and old counts are not forgotten.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BayesMarkov {
    /// The sum of the Dirichlet's parameters. By default, the power of 2 that maximises the marginal likelihood on the
    /// training traces.
    pub concentration: Option<f64>,
    /// The pseudocounts in each row of the chain. By default, the power of 2 with which the first four fifths of
    /// the owner's history best predict the rest.
    pub shrinkage: Option<f64>,
}

impl BayesMarkov {
    pub(crate) fn fit(self, histories: &[History<'_>]) -> Result<Vec<Profile>, Error> {
        self.concentration.map_or(Ok(()), |value| require_positive(value, "concentration"))?;
        self.shrinkage.map_or(Ok(()), |value| require_positive(value, "shrinkage"))?;
        let pooled = Arc::new(Counts::pooled(histories));
        let concentration = self.concentration.unwrap_or_else(|| {
            let traces: Vec<Counts> = histories.concat().par_iter().map(|trace| Counts::of(&[trace])).collect();
            most_likely(|value| traces.iter().map(|trace| log_evidence(trace, &pooled, value)).sum())
        });
        let profile = |history: &History<'_>| {
            let blank = |shrinkage| Chain { pooled: Arc::clone(&pooled), concentration, shrinkage, ..Chain::default() };
            let shrinkage = self.shrinkage.unwrap_or_else(|| held_out_shrinkage(blank(1.0), history));
            Profile::from_history(blank(shrinkage), history)
        };
        Ok(histories.par_iter().map(profile).collect())
    }
}

/// The power of 2 from 1/4 to 4,096 with the highest `log_likelihood`.
fn most_likely(log_likelihood: impl Fn(f64) -> f64) -> f64 {
    let candidates = (-2..=12).map(|exponent| 2f64.powi(exponent)).map(|value| (value, log_likelihood(value)));
    candidates.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(1.0, |(value, _)| value)
}

fn held_out_shrinkage(mut chain: Chain, history: &[&[u32]]) -> f64 {
    let mut to_learn = history.iter().map(|trace| trace.len()).sum::<usize>() * 4 / 5;
    let mut held_out = Counts::default();
    for trace in history {
        let (early, late) = trace.split_at(to_learn.min(trace.len()));
        to_learn -= early.len();
        chain.learn(early);
        held_out.extend(steps(late));
    }
    most_likely(|shrinkage| chain.log_likelihood(&held_out, shrinkage))
}

/// The log probability of a trace with these `counts`, drawn independently from a distribution that is itself drawn
/// from the Dirichlet prior.
fn log_evidence(counts: &Counts, pooled: &Counts, concentration: f64) -> f64 {
    let rising = |from: f64, count: f64| lgamma(from + count) - lgamma(from);
    let symbols: f64 = counts.iter().map(|(symbol, count)| rising(concentration * pooled.laplace(symbol), count)).sum();
    symbols - rising(concentration, counts.total())
}

fn steps(trace: &[u32]) -> impl Iterator<Item = (u32, u32)> {
    trace.windows(2).map(|pair| (pair[0], pair[1]))
}

#[derive(Debug, Default)]
struct Chain {
    symbols: Counts,
    departures: Counts,
    steps: Counts<(u32, u32)>,
    pooled: Arc<Counts>,
    concentration: f64,
    shrinkage: f64,
}

impl Chain {
    fn frequency(&self, symbol: u32) -> f64 {
        self.symbols.smoothed(symbol, self.pooled.laplace(symbol), self.concentration)
    }

    fn log_likelihood(&self, steps: &Counts<(u32, u32)>, shrinkage: f64) -> f64 {
        let probability = |(from, to)| {
            (self.steps.get((from, to)) + shrinkage * self.frequency(to)) / (self.departures.get(from) + shrinkage)
        };
        steps.iter().map(|(step, count)| count * probability(step).ln()).sum()
    }
}

impl Model for Chain {
    fn score(&self, trace: &[u32]) -> f64 {
        let own = self.frequency(trace[0]).ln() + self.log_likelihood(&steps(trace).collect(), self.shrinkage);
        (log_evidence(&Counts::of(&[trace]), &self.pooled, self.concentration) - own) / trace.len() as f64
    }

    fn learn(&mut self, trace: &[u32]) {
        self.symbols.extend(trace.iter().copied());
        self.departures.extend(steps(trace).map(|(from, _)| from));
        self.steps.extend(steps(trace));
    }
}
