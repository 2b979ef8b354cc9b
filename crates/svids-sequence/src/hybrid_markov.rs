use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::counts::{Counts, History};
use crate::error::require;
use crate::mixture_chain::MixtureChain;
use crate::profile::Model;
use crate::{Error, Profile};

/// The chain alone judges a trace with at most this share of rare symbols.
const CHAIN_UP_TO: f64 = 0.2;
/// The independence model alone judges a trace with more than this share; the two are blended in between.
const INDEPENDENCE_FROM: f64 = 0.3;
/// The most training traces that the slope between the two statistics is measured on.
const SLOPE_TRACES: usize = 32;

/// Ju and Vardi's detector: the log likelihood ratio per symbol of the most likely other owner to this one.
///
/// The likelihood comes from a high-order Markov chain over the owner's common symbols. For a trace with many rare
/// symbols it comes from an independence model. With no other owner, the alternative is the uniform distribution.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HybridMarkov {
    /// How many symbols the chain looks back; 10 by default, and 64 at most.
    pub order: usize,
    /// The share of the history that the chain's states cover, with 1,023 symbols at most; 0.99 by default.
    pub coverage: f64,
    /// Rounds of EM; 20 by default, and 10,000 at most.
    pub iterations: usize,
}

impl Default for HybridMarkov {
    fn default() -> Self {
        Self { order: 10, coverage: 0.99, iterations: 20 }
    }
}

impl HybridMarkov {
    pub(crate) fn fit(self, histories: &[History<'_>]) -> Result<Vec<Profile>, Error> {
        require((1..=64).contains(&self.order), "order", "from 1 to 64")?;
        require(self.coverage > 0.0 && self.coverage <= 1.0, "coverage", "above 0 and at most 1")?;
        require((1..=10_000).contains(&self.iterations), "iterations", "from 1 to 10,000")?;
        let pooled = Arc::new(Counts::pooled(histories));
        let fit_owner = |history: &History<'_>| {
            let symbols = Counts::of(history);
            let chain = MixtureChain::fit(history, &symbols, self.order, self.coverage, self.iterations);
            let common = symbols.iter().map(|(symbol, _)| symbol).filter(|symbol| !chain.is_other(*symbol)).collect();
            OwnerModel { chain, symbols, common, pooled: Arc::clone(&pooled) }
        };
        let everyone: Arc<Vec<OwnerModel>> = Arc::new(histories.par_iter().map(fit_owner).collect());
        let profile = |(owner, history): (usize, &History<'_>)| {
            let mut hybrid =
                Hybrid { own: everyone[owner].clone(), everyone: Arc::clone(&everyone), owner, slope: 1.0 };
            hybrid.fit_slope(history);
            Profile::new(hybrid)
        };
        Ok(histories.par_iter().enumerate().map(profile).collect())
    }
}

/// One owner's two models.
#[derive(Debug, Clone)]
struct OwnerModel {
    chain: MixtureChain,
    symbols: Counts,
    /// The symbols that are states of the chain.
    common: Vec<u32>,
    pooled: Arc<Counts>,
}

impl OwnerModel {
    /// The log likelihood of a trace under the chain and under independence.
    fn log_likelihoods(&self, trace: &[u32], counts: &Counts) -> [f64; 2] {
        let frequency = |symbol| self.symbols.smoothed(symbol, self.pooled.laplace(symbol), 1.0);
        // The state "other" covers different symbols for each owner. Dividing its probability among them makes the
        // chains comparable.
        let rare_mass = 1.0 - self.common.iter().map(|symbol| frequency(*symbol)).sum::<f64>();
        let (mut chained, mut independent) = (self.chain.log_likelihood(trace), 0.0);
        for (symbol, count) in counts.iter() {
            let frequency = frequency(symbol);
            independent += count * frequency.ln();
            if self.chain.is_other(symbol) {
                chained += count * (frequency / rare_mass.max(frequency)).ln();
            }
        }
        [chained, independent]
    }
}

#[derive(Debug)]
struct Hybrid {
    own: OwnerModel,
    everyone: Arc<Vec<OwnerModel>>,
    owner: usize,
    /// Puts the independence model's statistic on the chain's scale.
    slope: f64,
}

impl Hybrid {
    /// The log likelihood ratio per symbol, under the chain and under independence.
    fn statistics(&self, trace: &[u32], counts: &Counts) -> [f64; 2] {
        let other_owners = self.everyone.iter().enumerate().filter(|(other, _)| *other != self.owner);
        let best = other_owners
            .map(|(_, other)| other.log_likelihoods(trace, counts))
            .reduce(|a, b| [a[0].max(b[0]), a[1].max(b[1])])
            .unwrap_or([-counts.total() * self.own.pooled.alphabet().ln(); 2]);
        let own = self.own.log_likelihoods(trace, counts);
        [0, 1].map(|model| (best[model] - own[model]) / counts.total())
    }

    /// Fits the slope by least squares through the origin. One that is not positive would reverse the score, so it is
    /// discarded.
    fn fit_slope(&mut self, history: &[&[u32]]) {
        let (mut product, mut square) = (0.0, 0.0);
        for trace in history.iter().step_by(history.len().div_ceil(SLOPE_TRACES)) {
            let [chained, independent] = self.statistics(trace, &Counts::of(&[trace]));
            product += chained * independent;
            square += independent * independent;
        }
        if product > 0.0 && square > 0.0 {
            self.slope = product / square;
        }
    }
}

impl Model for Hybrid {
    fn score(&self, trace: &[u32]) -> f64 {
        let counts = Counts::of(&[trace]);
        let [chained, independent] = self.statistics(trace, &counts);
        let rare = counts.mean(|symbol| f64::from(self.own.chain.is_other(symbol)));
        let blend = ((rare - CHAIN_UP_TO) / (INDEPENDENCE_FROM - CHAIN_UP_TO)).clamp(0.0, 1.0);
        (1.0 - blend) * chained + blend * self.slope * independent
    }

    fn learn(&mut self, trace: &[u32]) {
        self.own.chain.learn(trace);
        self.own.symbols.extend(trace.iter().copied());
    }
}
