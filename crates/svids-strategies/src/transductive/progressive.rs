use serde::{Deserialize, Serialize};
use svids_core::Label;

use super::committee::{self, Rules, Vote};
use super::{Task, Transduction, Transductive};
use crate::round::least;
use crate::{Costs, DensityCosts, Error, Watcher};

/// PTSVM (Chen, Wang and Dong 2003): each round labels, on either side of the boundary, the row inside the margin that
/// lies nearest to its edge.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ptsvm {
    /// The rows labelled on each side in a round.
    pub pairs: usize,
    /// The cost of a guessed label, as a share of a true one's.
    pub guess_weight: f64,
    /// How often a row may lose its guess and still get another.
    pub max_resets: usize,
    /// Stop after this many rounds, settled or not.
    pub max_rounds: Option<usize>,
}

impl Default for Ptsvm {
    fn default() -> Self {
        Self { pairs: 1, guess_weight: 1.0, max_resets: 2, max_rounds: None }
    }
}

impl Transductive for Ptsvm {
    fn run(&self, task: &Task<'_>, watcher: Option<Watcher<'_>>) -> Result<Transduction, Error> {
        let Self { pairs, guess_weight, max_resets, max_rounds } = *self;
        Error::unless(pairs > 0, "pairs", "at least 1")?;
        let pairwise = |candidates: &mut Vec<Vote>| {
            let side = |label| {
                let votes = candidates.iter().enumerate().filter(move |(_, vote)| vote.label == label);
                least(votes.map(|(place, vote)| (place, -vote.sum.abs())), pairs)
            };
            *candidates = Label::BOTH.into_iter().flat_map(side).map(|place| candidates[place]).collect();
        };
        let (density, max_rounds) = (DensityCosts::default(), max_rounds.unwrap_or(usize::MAX));
        let rules = Rules { members: 1, costs: Costs::Plain, density, guess_weight, max_resets, max_rounds };
        committee::run(task, &rules, &pairwise, watcher)
    }
}
