//! What scores a sample: fitted features, and a weighted sum of kernel models on them.

mod features;
mod lesson;
mod member;
mod output;
mod recipe;
mod support;

pub use features::Features;
pub(crate) use lesson::Lesson;
pub use member::Member;
pub(crate) use member::Memory;
pub use output::Output;
pub(crate) use output::novelties;
pub(crate) use recipe::Recipe;
pub(crate) use support::Support;
use svids_core::Rows;

use crate::auto::Families;
use crate::{Result, Samples};

/// Fitted features, and the base models whose weighted outputs add up to the score.
#[derive(Debug, Clone)]
pub struct Model {
    /// The transform from samples to feature rows.
    pub features: Features,
    /// The base models.
    pub members: Vec<Member>,
    /// What tells the families of attack apart, if anything does.
    pub(crate) families: Option<Families>,
}

impl Model {
    /// The score of each feature row. Every score of a detector comes from here.
    pub(crate) fn scores_of_rows(&self, rows: &Rows<'_>) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; rows.len()];
        for member in self.members.iter().filter(|_| !rows.is_empty()) {
            let outputs = member.output.of(&member.expansion, rows)?;
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += member.weight * output);
        }
        Ok(sums)
    }

    pub(crate) fn scores(&self, samples: &Samples) -> Result<Vec<f64>> {
        if samples.is_empty() { Ok(Vec::new()) } else { self.scores_of_rows(&self.features.transform(samples)?) }
    }
}
