mod rules;

use serde::{Deserialize, Serialize};
use svids_core::{DataError, Label, Rows};
use svids_solvers::Expansion;

use crate::learner::{TrainingSet, support_vectors};
use crate::{Error, Round, Svm, Watcher};
use rules::Pool;

/// The rounds that cover a batch when `k` is not given.
const ROUNDS: usize = 32;

/// How the rows of a new batch are chosen for training.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// SISVM: examine the `k` rows most similar to either class's support vectors, and add those whose label is not
    /// that of the more similar class. Every row is examined once.
    #[default]
    Sisvm,
    /// SISVM's order, but add the examined rows that lie inside the margin or beyond it.
    SisvmMargin,
    /// PISVM, reconstructed from its abstract: of the rows that violate the margin, add those of each class that are
    /// least probable for it, judged by their distances to the class centres.
    Pisvm,
    /// Add the `k` rows that violate the KKT conditions most, until none does.
    Kkt,
    /// Add `k` rows at random.
    Random,
}

/// How [`Incremental::learn`] takes in a batch.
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

/// An SVM that takes further labelled batches, and keeps the rows that it chose from them.
#[derive(Debug, Clone)]
pub struct Incremental {
    svm: Svm,
    set: TrainingSet,
    model: Expansion,
}

impl Incremental {
    /// Trains the first SVM on all of `rows`.
    pub fn fit<'a>(svm: &Svm, rows: impl Into<Rows<'a>>, labels: &[Label]) -> Result<Self, Error> {
        Self::from_set(svm, TrainingSet::new(rows.into(), labels)?)
    }

    /// Goes on from a saved model, whose support vectors stand for all that it was trained on. `svm` must be the one
    /// that trained it.
    pub fn resume(svm: &Svm, model: &Expansion) -> Result<Self, Error> {
        let vectors = model.combination();
        Error::unless(vectors.kernel() == svm.kernel, "the kernel", "that of the saved model")?;
        let labels: Vec<Label> = vectors.coefficients().iter().map(|c| Label::from_score(*c)).collect();
        let mut set = TrainingSet::new(vectors.vectors().view(), &labels)?;
        set.coefficients = vectors.coefficients().to_vec();
        // A vector that stands for several copies of a row may have several times the bound of one.
        let copies = |(c, label): (&f64, &Label)| (c.abs() / (svm.c * svm.class_weights[label.index()]) - 1e-9).ceil();
        set.weights = set.coefficients.iter().zip(&labels).map(|vector| copies(vector).max(1.0)).collect();
        Ok(Self { svm: svm.clone(), set, model: model.clone() })
    }

    /// Goes on from kept training rows, with their weights and the coefficients of an earlier fit.
    pub fn resume_from<'a>(
        svm: &Svm,
        rows: impl Into<Rows<'a>>,
        labels: &[Label],
        weights: &[f64],
        coefficients: &[f64],
    ) -> Result<Self, Error> {
        let set = TrainingSet::new(rows.into(), labels)?;
        Self::from_set(svm, TrainingSet { weights: weights.to_vec(), coefficients: coefficients.to_vec(), ..set })
    }

    fn from_set(svm: &Svm, mut set: TrainingSet) -> Result<Self, Error> {
        let model = set.fit(svm, svm.class_weights)?.model;
        Ok(Self { svm: svm.clone(), set, model })
    }

    /// Takes in a batch, which may hold one class only. `seed` matters to [`Rule::Random`] alone.
    pub fn learn<'a>(
        &mut self,
        rows: impl Into<Rows<'a>>,
        labels: &[Label],
        params: &IncrementalParams,
        seed: u64,
    ) -> Result<Vec<Round>, Error> {
        self.learn_watching(&rows.into(), labels, params, seed, &mut |_, _| ())
    }

    /// As [`Incremental::learn`], showing each round to `watcher`.
    pub fn learn_watching(
        &mut self,
        rows: &Rows<'_>,
        labels: &[Label],
        params: &IncrementalParams,
        seed: u64,
        watcher: Watcher<'_>,
    ) -> Result<Vec<Round>, Error> {
        Error::unless(params.k != Some(0), "k", "at least 1")?;
        DataError::check_length("labels", rows.len(), labels.len())?;
        rows.check_finite()?;
        let k = params.k.unwrap_or(rows.len().div_ceil(ROUNDS).max(2));
        let mut budget = params.budget.unwrap_or(usize::MAX);
        let mut pool = Pool::new(rows, labels, params.rule, seed);
        // Working on a copy leaves the learner whole if a round fails.
        let (mut next, mut history) = (self.clone(), Vec::new());
        watcher(&next.round(Vec::new()), &next.model);

        // Every round takes at least one row out of the pool for good, so the loop ends.
        while budget > 0 {
            self.svm.begin_round(rows.len() - pool.len(), Some(rows.len()))?;
            let Some(mut chosen) = pool.examine(&next, k)? else { break };
            chosen.truncate(budget);
            budget -= chosen.len();
            if !chosen.is_empty() {
                chosen.iter().try_for_each(|row| next.set.push(rows.row(*row), labels[*row], 1.0))?;
                next.model = next.set.fit(&self.svm, self.svm.class_weights)?.model;
                pool.model_changed();
            }
            let round = next.round(chosen.into_iter().map(|row| (row, labels[row])).collect());
            watcher(&round, &next.model);
            history.push(round);
        }
        *self = next;
        Ok(history)
    }

    fn round(&self, added: Vec<(usize, Label)>) -> Round {
        Round { added, reset: Vec::new(), support_vectors: support_vectors(&self.model) }
    }

    /// The current model.
    pub fn model(&self) -> &Expansion {
        &self.model
    }

    /// The training rows: the first set, then those added, in the order of the histories.
    pub fn rows(&self) -> &Rows<'static> {
        &self.set.rows
    }

    /// The label of each of [`Incremental::rows`].
    pub fn labels(&self) -> &[Label] {
        &self.set.labels
    }

    /// The weight of each of [`Incremental::rows`].
    pub fn weights(&self) -> &[f64] {
        &self.set.weights
    }

    /// The signed coefficient of each of [`Incremental::rows`].
    pub fn coefficients(&self) -> &[f64] {
        &self.set.coefficients
    }
}
