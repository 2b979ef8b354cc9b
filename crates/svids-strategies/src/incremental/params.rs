//! The parameters of incremental learning.

use serde::{Deserialize, Serialize};

/// How the rows of a new batch are chosen for training.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// SISVM: examine the `k` rows most similar to either class's support vectors, and add those whose label is not
    /// that of the more similar class. Every row is examined once.
    #[default]
    Sisvm,
    /// SISVM's order, but add the examined rows that violate the margin.
    SisvmMargin,
    /// PISVM, reconstructed from its abstract: of the rows that violate the margin, add those of each class that are
    /// least probable for it, judged by their distances to the class centres.
    Pisvm,
    /// Add the `k` rows that violate the KKT conditions most, until none does.
    Kkt,
    /// Add `k` rows at random.
    Random,
}

/// How [`Incremental`](crate::Incremental) takes in a batch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IncrementalParams {
    /// Which rows are added.
    pub rule: Rule,
    /// The rows examined in a round. The paper's is 2; unless given, a 32nd of the batch, and at least 2.
    pub k: Option<usize>,
    /// Stop once this many rows of the batch have been added.
    pub budget: Option<usize>,
}
