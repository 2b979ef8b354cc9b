mod fit;
mod params;
mod rules;

use serde::{Deserialize, Serialize};
use svids_core::{Estimator, Label, TrainingSet, Update};
use svids_solvers::{KernelModel, Svc};

use crate::retrain::{begin_round, check_labelled, retrain, support_vectors};
use crate::{Error, Round, Watcher};
pub use fit::IncrementalFit;
pub use params::{IncrementalParams, Rule};
use rules::Pool;

/// The rounds that cover a batch when `k` is not given.
const ROUNDS: usize = 32;

/// An SVM that trains on all of its first set, and on chosen rows of each later batch.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incremental {
    /// The SVM that is retrained. Rounds are reported to its control as the stage `"round"`.
    pub svc: Svc,
    /// How a batch is taken in.
    #[serde(default)]
    pub params: IncrementalParams,
    /// Seeds [`Rule::Random`].
    #[serde(default)]
    pub seed: u64,
}

impl Incremental {
    /// SISVM around `svc`.
    pub fn new(svc: Svc) -> Self {
        Self { svc, params: IncrementalParams::default(), seed: 0 }
    }

    /// Makes a fit from a model that `self.svc` trained. Its support vectors stand for all that it was trained on.
    pub fn resume(&self, model: &KernelModel) -> Result<IncrementalFit, Error> {
        let (vectors, coefficients) = (model.combination().vectors(), model.combination().coefficients());
        if model.combination().kernel() != self.svc.kernel {
            return Err(svids_kernels::Error::DifferentKernels.into());
        }
        // A vector that stands for several duplicates of a row may have several times the bound of one.
        let bound = |c: f64| self.svc.c * self.svc.class_weights.get(Label::from_score(c).index()).unwrap_or(&1.0);
        let weights = coefficients.iter().map(|c| (c.abs() / bound(*c) - 1e-9).ceil().max(1.0));
        let set = TrainingSet::new(vectors.clone(), coefficients.iter().map(|c| *c > 0.0))?;
        let set = set.weights(weights).start(coefficients);
        check_labelled(&set)?;
        Ok(IncrementalFit { model: model.clone(), set, history: Vec::new() })
    }

    /// As [`Update::update`], showing each round to `watcher`.
    pub fn update_watching(
        &self,
        earlier: IncrementalFit,
        batch: &TrainingSet<'_>,
        watcher: Watcher<'_>,
    ) -> Result<IncrementalFit, Error> {
        Error::check_count("k", self.params.k)?;
        earlier.set.check()?;
        batch.check()?;
        batch.rows.check_finite()?;
        let mut pool = Pool::new(batch, &self.svc, self.params.rule, self.seed);
        let total = pool.len();
        let k = self.params.k.unwrap_or(total.div_ceil(ROUNDS).max(2));
        let mut budget = self.params.budget.unwrap_or(usize::MAX);
        let mut fit = IncrementalFit { history: Vec::new(), ..earlier };
        watcher(&Round { support_vectors: support_vectors(&fit.model), ..Round::default() }, &fit.model);

        // Every round takes at least one row out of the pool for good, so the loop ends.
        while budget > 0 {
            begin_round(&self.svc, total - pool.len(), Some(total))?;
            let Some(mut chosen) = pool.examine(&fit, k)? else { break };
            chosen.truncate(budget);
            budget -= chosen.len();
            if !chosen.is_empty() {
                for &row in &chosen {
                    fit.set.push(batch.rows.row(row), batch.labels[row], batch.weight(row))?;
                }
                fit.model = retrain(&self.svc, &mut fit.set)?.model;
                pool.model_changed();
            }
            let added = chosen.into_iter().map(|row| (row, batch.labels[row])).collect();
            let round = Round { added, reset: Vec::new(), support_vectors: support_vectors(&fit.model) };
            watcher(&round, &fit.model);
            fit.history.push(round);
        }
        Ok(fit)
    }
}

impl Estimator for Incremental {
    type Fitted = IncrementalFit;
    type Error = Error;

    fn fit_set(&self, set: &TrainingSet<'_>) -> Result<IncrementalFit, Error> {
        check_labelled(set)?;
        let mut set = set.view().unlabelled(set.rows.select(&[])).into_owned();
        Ok(IncrementalFit { model: retrain(&self.svc, &mut set)?.model, set, history: Vec::new() })
    }
}

impl Update for Incremental {
    fn update(&self, earlier: IncrementalFit, batch: &TrainingSet<'_>) -> Result<IncrementalFit, Error> {
        self.update_watching(earlier, batch, &mut |_, _| ())
    }
}
