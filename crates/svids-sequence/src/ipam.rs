use serde::{Deserialize, Serialize};

use crate::counts::Map;
use crate::error::require;
use crate::profile::Model;
use crate::{Error, Profile};

/// A row is rescaled before its weights can overflow.
const MAX_SCALE: f64 = 1e100;

/// Davison and Hirsh's incremental probabilistic action modelling: the share of a trace's symbols that were not among
/// the top predictions from the symbol before. Recent steps weigh most, so the order of the history matters.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ipam {
    /// The decay factor of a row's weights at each step; 0.9 by default.
    pub alpha: f64,
    /// How many predictions count as a hit; 4 by default.
    pub guesses: usize,
}

impl Default for Ipam {
    fn default() -> Self {
        Self { alpha: 0.9, guesses: 4 }
    }
}

impl Ipam {
    pub(crate) fn fit(self, history: &[&[u32]]) -> Result<Profile, Error> {
        require((0.001..1.0).contains(&self.alpha), "alpha", "at least 0.001 and below 1")?;
        require(self.guesses >= 1, "guesses", "at least 1")?;
        let default = Successors { weights: Map::default(), scale: 1.0, best: Vec::new() };
        Ok(Profile::from_history(Table { method: self, rows: Map::default(), default }, history))
    }
}

/// One row of the table. Raising `scale` is equivalent to decaying every weight, so a step changes only one.
#[derive(Debug, Clone)]
struct Successors {
    weights: Map<u32, f64>,
    scale: f64,
    /// The symbols with the largest weights, in falling order.
    best: Vec<(u32, f64)>,
}

impl Successors {
    fn observe(&mut self, symbol: u32, method: Ipam) {
        if self.scale > MAX_SCALE {
            let best = self.best.iter_mut().map(|(_, weight)| weight);
            self.weights.values_mut().chain(best).for_each(|weight| *weight /= self.scale);
            self.scale = 1.0;
        }
        self.scale /= method.alpha;
        let weight = self.weights.entry(symbol).or_default();
        *weight += (1.0 - method.alpha) * self.scale;
        self.best.retain(|(other, _)| *other != symbol);
        let rank = self.best.partition_point(|(_, other)| *other > *weight);
        self.best.insert(rank, (symbol, *weight));
        self.best.truncate(method.guesses);
    }
}

#[derive(Debug)]
struct Table {
    method: Ipam,
    rows: Map<u32, Successors>,
    /// Predicts a trace's first symbol and whatever follows an unknown one. New rows start as copies of it.
    default: Successors,
}

impl Model for Table {
    fn score(&self, trace: &[u32]) -> f64 {
        let later = trace.iter().map(|previous| self.rows.get(previous).unwrap_or(&self.default));
        let rows = std::iter::once(&self.default).chain(later);
        let missed = trace.iter().zip(rows).filter(|(symbol, row)| row.best.iter().all(|(guess, _)| guess != *symbol));
        missed.count() as f64 / trace.len() as f64
    }

    fn learn(&mut self, trace: &[u32]) {
        self.default.observe(trace[0], self.method);
        for step in trace.windows(2) {
            self.rows.entry(step[0]).or_insert_with(|| self.default.clone()).observe(step[1], self.method);
            self.default.observe(step[1], self.method);
        }
    }
}
