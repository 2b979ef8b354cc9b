//! Choosing which row to learn from next.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use svids_core::{Label, Rng, Row, RowBuf, seeded};

use super::OnlineSvm;
use crate::Error;

/// Candidates examined by gradient and active selection.
const CANDIDATES: usize = 50;

/// Auto-active selection stops at this many candidates within the margin, or at twice [`CANDIDATES`] in all.
const IN_MARGIN: usize = 5;

/// The rule that picks the next row from a few random candidates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Selection {
    /// Any row.
    #[default]
    Random,
    /// The worst classified of 50. It reads the candidates' labels, and suffers from wrong ones.
    Gradient,
    /// The nearest to the boundary of 50. It reads only the chosen row's label.
    Active,
    /// The nearest to the boundary, examining candidates until 5 lie within the margin, and at most 100.
    AutoActive,
}

impl Selection {
    /// Draws candidates to the end of `pool`, which must not be empty, and takes out the best. Also returns, for the
    /// others in their order there, whether each lies within the margin.
    pub(super) fn take<C>(
        self,
        learner: &OnlineSvm,
        pool: &mut Vec<C>,
        rng: &mut Rng,
        view: &dyn for<'c> Fn(&'c C) -> (Row<'c>, Label),
    ) -> (C, Vec<bool>) {
        // With no boundary yet, no row is nearer to it than another.
        let (most, at_a_time) = match if learner.support_vectors() == 0 { Self::Random } else { self } {
            Self::Random => return (pool.swap_remove(rng.random_range(0..pool.len())), Vec::new()),
            Self::Gradient | Self::Active => (CANDIDATES, CANDIDATES),
            Self::AutoActive => (2 * CANDIDATES, IN_MARGIN),
        };
        let margin = 1.0 + learner.gap() / 2.0;
        // The last of the pool comes first.
        let mut criteria: Vec<f64> = Vec::new();
        while criteria.len() < most.min(pool.len()) {
            let within = criteria.iter().filter(|criterion| **criterion < margin).count();
            if within >= at_a_time {
                break;
            }
            let end = pool.len() - criteria.len();
            let start = end - (at_a_time - within).min(most - criteria.len()).min(end);
            (start..end).rev().for_each(|last| pool.swap(rng.random_range(0..=last), last));
            let (rows, labels): (Vec<_>, Vec<_>) = pool[start..end].iter().rev().map(view).unzip();
            let criterion =
                |(score, label): (f64, Label)| if self == Self::Gradient { label.sign() * score } else { score.abs() };
            criteria.extend(learner.decision_values(&rows).into_iter().zip(labels).map(criterion));
        }
        let best = (0..criteria.len()).min_by(|a, b| criteria[*a].total_cmp(&criteria[*b])).unwrap_or(0);
        criteria.remove(best);
        (pool.remove(pool.len() - 1 - best), criteria.iter().rev().map(|criterion| *criterion < margin).collect())
    }
}

/// Selection on a stream, from a bounded buffer.
///
/// Once the buffer is full, each new row makes the rule pick one to learn from. The other candidates that it examined
/// are let go if they lie beyond the margin. With [`Selection::Random`] every row is learned, in a shuffled order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Selector {
    selection: Selection,
    capacity: usize,
    buffer: Vec<(u64, RowBuf, Label)>,
    rng: Rng,
}

impl Selector {
    /// A selector that holds at most `buffer_rows` rows.
    pub fn new(selection: Selection, buffer_rows: usize, seed: u64) -> Self {
        Self { selection, capacity: buffer_rows, buffer: Vec::new(), rng: seeded(seed) }
    }

    /// Adds a row to the buffer, and lets `learner` learn from one if that fills it.
    pub fn offer(&mut self, learner: &mut OnlineSvm, id: u64, row: Row<'_>, label: Label) -> Result<(), Error> {
        learner.check_row(row)?;
        self.buffer.push((id, row.into(), label));
        if self.buffer.len() >= self.capacity { self.learn_one(learner) } else { Ok(()) }
    }

    /// Goes on selecting until the buffer is empty, at the end of the stream.
    pub fn drain(&mut self, learner: &mut OnlineSvm) -> Result<(), Error> {
        while !self.buffer.is_empty() {
            self.learn_one(learner)?;
        }
        Ok(())
    }

    /// The rows in the buffer.
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    fn learn_one(&mut self, learner: &mut OnlineSvm) -> Result<(), Error> {
        let ((id, row, label), within) =
            self.selection.take(learner, &mut self.buffer, &mut self.rng, &|(_, row, label)| (row.as_row(), *label));
        let examined = self.buffer.split_off(self.buffer.len() - within.len());
        self.buffer.extend(examined.into_iter().zip(within).filter_map(|(row, within)| within.then_some(row)));
        learner.learn(id, row.as_row(), label)
    }
}
