use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::counts::{Counts, Map, windows};
use crate::error::require;
use crate::profile::Model;
use crate::{Error, Profile};

/// Lane and Brodley's detector: one minus the mean similarity of each window to the most similar one in training.
///
/// Two windows are compared position by position, and the n-th match in a row adds n. The sum is divided by that of a
/// perfect match.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SequenceMatch {
    /// Symbols in a window; 10 by default, and 16 at most. A shorter trace is one window.
    pub length: usize,
}

impl Default for SequenceMatch {
    fn default() -> Self {
        Self { length: 10 }
    }
}

impl SequenceMatch {
    pub(crate) fn fit(self, history: &[&[u32]]) -> Result<Profile, Error> {
        require((1..=16).contains(&self.length), "length", "from 1 to 16")?;
        // A run of n matches adds 1 + ... + n: one for each stretch of consecutive positions within it.
        let similarity = |matches: u32| {
            let stretches = std::iter::successors(Some(matches), |ends| Some(ends & (ends >> 1)));
            stretches.take(self.length).map(u32::count_ones).sum::<u32>() as u8
        };
        let similarity = (0..1 << self.length).map(similarity).collect();
        let library =
            WindowIndex { length: self.length, known: HashSet::default(), holders: Map::default(), similarity };
        Ok(Profile::from_history(library, history))
    }
}

#[derive(Debug)]
struct WindowIndex {
    length: usize,
    known: HashSet<Box<[u32]>>,
    /// The known windows that hold a symbol at a position, so that a comparison visits only the matches.
    holders: Map<(usize, u32), Vec<u32>>,
    /// The similarity of two windows, by the bit set of the positions at which they match.
    similarity: Vec<u8>,
}

impl WindowIndex {
    /// `matches` is scratch space, with an entry for each known window.
    fn best_similarity(&self, window: &[u32], matches: &mut [u16]) -> f64 {
        if self.known.contains(window) {
            return 1.0;
        }
        matches.fill(0);
        let mut best = 0;
        for (position, symbol) in window.iter().enumerate() {
            for holder in self.holders.get(&(position, *symbol)).map_or(&[][..], Vec::as_slice) {
                let matched = &mut matches[*holder as usize];
                *matched |= 1 << position;
                best = best.max(self.similarity[usize::from(*matched)]);
            }
        }
        f64::from(best) / f64::from(self.similarity[(1 << window.len()) - 1])
    }
}

impl Model for WindowIndex {
    fn score(&self, trace: &[u32]) -> f64 {
        let distinct: Counts<&[u32]> = windows(trace, self.length).collect();
        let mut matches = vec![0; self.known.len()];
        let sum: f64 = distinct.iter().map(|(window, count)| count * self.best_similarity(window, &mut matches)).sum();
        1.0 - sum / distinct.total()
    }

    fn learn(&mut self, trace: &[u32]) {
        for window in windows(trace, self.length) {
            if !self.known.contains(window) {
                for (position, symbol) in window.iter().enumerate() {
                    self.holders.entry((position, *symbol)).or_default().push(self.known.len() as u32);
                }
                self.known.insert(window.into());
            }
        }
    }
}
