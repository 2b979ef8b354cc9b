//! Label noise and outliers, for measuring how robust a learner is.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::SliceRandom;
use serde::Deserialize;
use svids_core::{Label, Rng, seeded};

use crate::Error;

/// How much noise to put into a training set, as shares of its rows.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Noise {
    /// The share of labels to flip.
    pub flip: f64,
    /// The share of outliers to add, with random labels.
    pub outliers: f64,
}

/// The random choices of one [`Noise`] for one training set.
#[derive(Debug, Clone)]
pub struct NoiseDraw {
    /// The rows whose labels to flip. Under one seed, a larger share includes the rows of a smaller one.
    pub flipped: Vec<usize>,
    /// The label of each outlier.
    pub outlier_labels: Vec<Label>,
    rows: usize,
    rng: Rng,
}

impl Noise {
    /// Draws the noise for a training set of `rows` rows.
    pub fn draw(self, rows: usize, seed: u64) -> Result<NoiseDraw, Error> {
        let count = |name, value: f64| match (0.0..=1.0).contains(&value) {
            true => Ok((value * rows as f64).round() as usize),
            false => Err(Error::Parameter { name, value, range: "from 0 to 1" }),
        };
        let (flips, outliers) = (count("flip", self.flip)?, count("outliers", self.outliers)?);
        let (mut rng, mut flipped) = (seeded(seed), Vec::new());
        if flips > 0 {
            flipped.extend(0..rows);
            flipped.shuffle(&mut rng);
            flipped.truncate(flips);
        }
        let outlier_labels = (0..outliers).map(|_| Label::from(rng.random_bool(0.5))).collect();
        Ok(NoiseDraw { flipped, outlier_labels, rows, rng })
    }
}

impl NoiseDraw {
    /// For each outlier, the row that gives it the value of one column. Calling this once for each column keeps the
    /// columns' distributions and breaks the dependence between them.
    pub fn source_rows(&mut self) -> Vec<usize> {
        (0..self.outlier_labels.len()).map(|_| self.below(self.rows)).collect()
    }

    /// For each outlier, uniformly random symbols of `traces`, as many as a random one of `traces` has.
    pub fn random_traces(&mut self, traces: &[Vec<u32>]) -> Vec<Vec<u32>> {
        let mut seen = HashSet::new();
        let alphabet: Vec<u32> = traces.iter().flatten().copied().filter(|symbol| seen.insert(*symbol)).collect();
        let outliers = 0..self.outlier_labels.len();
        let trace = |_| {
            let length = traces.get(self.below(traces.len().max(1))).map_or(0, Vec::len);
            (0..length).map(|_| alphabet[self.below(alphabet.len())]).collect()
        };
        outliers.map(trace).collect()
    }

    /// Drawn as a `u64`, so that it is the same on every platform.
    fn below(&mut self, end: usize) -> usize {
        self.rng.random_range(0..end as u64) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_exact_and_nested_and_outliers_keep_to_the_alphabet() {
        let draw = |flip, outliers| Noise { flip, outliers }.draw(200, 3);
        let (few, mut many) = (draw(0.1, 0.0).unwrap(), draw(0.3, 0.05).unwrap());
        assert_eq!((few.flipped.len(), many.flipped.len(), many.outlier_labels.len()), (20, 60, 10));
        assert!(many.flipped.starts_with(&few.flipped) && draw(1.5, 0.0).is_err());
        let traces = many.random_traces(&[vec![4, 9], vec![9, 9, 7]]);
        assert_eq!(traces.len(), 10);
        assert!(
            traces
                .iter()
                .all(|trace| matches!(trace.len(), 2 | 3) && trace.iter().all(|call| [4, 7, 9].contains(call)))
        );
    }
}
