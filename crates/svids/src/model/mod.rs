//! What scores a sample: fitted features, and a weighted sum of models on them.

mod base;
mod behaviour;
mod ensemble;
mod families;
mod features;
mod hyperparameters;
mod output;
mod retained;
mod trees;
mod vocabulary;

use std::f64::consts::LN_10;

pub use base::BaseModel;
pub(crate) use base::WarmStart;
pub(crate) use behaviour::{BehaviourModel, Counts, KnownSurprisals, NOTABLE, sampled};
pub(crate) use ensemble::{Ensemble, Novelty, RECENT_ROWS, Sphere};
pub(crate) use families::{Families, MOST_TYPES};
pub use families::{Family, UNKNOWN_FAMILY};
pub use features::Features;
pub(crate) use hyperparameters::Hyperparameters;
pub use output::Output;
pub(crate) use retained::{LANDMARKS, MAX_CORRECTIONS, Retained};
use svids_core::Rows;
use svids_novelty::SeriesState;
pub(crate) use trees::Trees;
pub(crate) use vocabulary::{Unseen, Values, Vocabulary};

use crate::{Result, Samples};

/// Where scores are not surprisals, a new value raises one by as much as its own surprisal exceeds this, which is that of
/// one sample in 400.
const NOTABLE_SURPRISAL: f64 = 6.0;

/// Fitted features, and the models whose outputs make up the score.
#[derive(Debug, Clone)]
pub struct Model {
    /// The transform from samples to feature rows.
    pub features: Features,
    /// The support vector machines. The default detector has none until it is given attacks.
    pub base_models: Vec<BaseModel>,
    /// What tells the families of attack apart, if anything does.
    pub(crate) families: Option<Families>,
    /// The rest of the default detector. Other methods have none, nor do models of file versions 1 and 2.
    pub(crate) ensemble: Option<Ensemble>,
    /// Present for the default detector and the one-class methods.
    pub(crate) vocabulary: Option<Vocabulary>,
}

/// A model's answers for some samples.
pub(crate) struct Assessment {
    /// The samples under the model's features.
    pub(crate) rows: Rows<'static>,
    pub(crate) scores: Vec<f64>,
    /// The scores of the default detector's model of normal samples alone.
    pub(crate) novelties: Vec<f64>,
    /// Empty without a vocabulary.
    pub(crate) unseen: Vec<Unseen>,
}

/// A fitted tail says little beyond this surprisal, which is that of one sample in 160,000.
const TRUSTED_SURPRISAL: f64 = 12.0;

/// Lets a surprisal grow only logarithmically where it is guesswork, so that it cannot outweigh values never seen.
fn damped(surprisal: f64) -> f64 {
    surprisal.min(TRUSTED_SURPRISAL) + (surprisal - TRUSTED_SURPRISAL).max(0.0).ln_1p()
}

impl Model {
    /// A model of support vector machines alone.
    pub(crate) fn of_machines(features: Features, base_models: Vec<BaseModel>) -> Self {
        Self { features, base_models, families: None, ensemble: None, vocabulary: None }
    }

    /// Whether a sample's score depends on the samples before it.
    pub(crate) fn is_sequential(&self) -> bool {
        self.ensemble.as_ref().is_some_and(Ensemble::is_series)
    }

    /// Whether its scores are surprisals, to which other evidence can be added.
    pub(crate) fn has_tail(&self) -> bool {
        self.ensemble.as_ref().is_some_and(|ensemble| ensemble.tail.is_some())
    }

    /// The weighted sum of the support vector machines' outputs for each feature row.
    pub(crate) fn machine_scores(&self, rows: &Rows<'_>) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; rows.len()];
        for base in self.base_models.iter().filter(|_| !rows.is_empty()) {
            let outputs = base.output.of(&base.kernel_model, rows)?;
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += base.weight * output);
        }
        Ok(sums)
    }

    /// The sum of all members' outputs, before any calibration. `state` is that of the series that `samples` continue.
    pub(crate) fn assess_raw(&self, samples: &Samples, state: &mut SeriesState) -> Result<Assessment> {
        let rows = self.features.transform(samples)?;
        let (mut scores, mut novelties) = (self.machine_scores(&rows)?, Vec::new());
        if let Some(ensemble) = self.ensemble.as_ref().filter(|_| !rows.is_empty()) {
            novelties = ensemble.add_outputs(&mut scores, !self.base_models.is_empty(), (samples, &rows), state)?;
        }
        Ok(Assessment { rows, scores, novelties, unseen: Vec::new() })
    }

    /// Turns raw scores into final ones. `held_out` says that the samples are held-out ones, which the vocabulary has seen.
    ///
    /// With a tail, each view of a sample gives the chance of so odd a normal sample, and the score is `-log10` of their
    /// product, as in Fisher's method. So a wild score in one view cannot hide the evidence of another.
    pub(crate) fn finish(&self, raw: Assessment, samples: &Samples, held_out: bool) -> Result<Assessment> {
        let Assessment { rows, mut scores, novelties, .. } = raw;
        let tail = self.ensemble.as_ref().and_then(|ensemble| ensemble.tail.as_ref());
        let unseen = self.vocabulary.as_ref().map(|known| known.unseen(samples, held_out && tail.is_some()));
        let unseen = unseen.transpose()?.unwrap_or_default();
        let sphere = self.ensemble.as_ref().and_then(|ensemble| ensemble.sphere.as_ref());
        let span_tail = self.ensemble.as_ref().and_then(|ensemble| ensemble.span_tail.as_ref());
        let outside = sphere.map(|sphere| sphere.surprisals(&rows)).transpose()?.unwrap_or_default();
        for (row, score) in scores.iter_mut().enumerate() {
            let new_values = unseen.get(row).map_or(0.0, |unseen| unseen.surprisal);
            *score = match tail {
                Some(tail) => {
                    // The span keeps a tenth of the false alarms to itself, so that no labels can blind it.
                    let alone =
                        span_tail.zip(novelties.get(row)).map_or(0.0, |(tail, novelty)| tail.surprisal(*novelty));
                    let main = damped(tail.surprisal(*score).max(alone - LN_10));
                    (main + outside.get(row).map_or(0.0, |surprisal| damped(*surprisal)) + new_values) / LN_10
                }
                None => *score + (new_values - NOTABLE_SURPRISAL).max(0.0),
            };
        }
        self.ensemble.iter().try_for_each(|ensemble| ensemble.correct(&mut scores, &rows))?;
        Ok(Assessment { rows, scores, novelties, unseen })
    }

    /// Scores samples that continue the series of `state`. Every score of a detector comes from here.
    pub(crate) fn assess(&self, samples: &Samples, state: &mut SeriesState) -> Result<Assessment> {
        self.finish(self.assess_raw(samples, state)?, samples, false)
    }

    pub(crate) fn scores(&self, samples: &Samples) -> Result<Vec<f64>> {
        if samples.is_empty() { Ok(Vec::new()) } else { Ok(self.assess(samples, &mut SeriesState::default())?.scores) }
    }

    /// For each assessed sample, whether it holds a value that training did not.
    pub(crate) fn has_unseen(&self, samples: &Samples, assessment: &Assessment) -> Result<Vec<bool>> {
        match self.vocabulary {
            Some(_) => Ok(assessment.unseen.iter().map(|unseen| unseen.column.is_some()).collect()),
            None => self.features.has_unseen(samples),
        }
    }

    /// The family of each row that `alerts` marks. Empty if the model tells no families apart.
    pub(crate) fn name_alerts(
        &self,
        rows: &Rows<'_>,
        alerts: impl Iterator<Item = bool>,
    ) -> Result<Vec<Option<String>>> {
        let Some(families) = self.families.as_ref().filter(|families| families.is_choice()) else {
            return Ok(Vec::new());
        };
        let alerts: Vec<usize> = alerts.enumerate().filter(|(_, alert)| *alert).map(|(row, _)| row).collect();
        let mut names = vec![None; rows.len()];
        for (row, family) in alerts.iter().zip(families.likeliest(&rows.select(&alerts))?) {
            names[*row] = Some(if family.resembles { family.name } else { UNKNOWN_FAMILY }.to_owned());
        }
        Ok(names)
    }
}
