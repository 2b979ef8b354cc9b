//! Updates the default models of file versions 1 and 2, which have a sphere in place of the span and retain no sample.

use svids_core::{Label, TrainingSet};
use svids_kernels::Kernel;
use svids_solvers::Settings;

use super::sample::Pools;
use super::tune;
use crate::{BaseModel, Dataset, Model, Output, Result, Spec};

/// What an update adds to such a model after its machines have learnt `batch`, which is `data` under its features: the
/// families, and an SVM when the first attacks arrive. Other models stay as they are.
pub(crate) fn extend(
    Model { features, base_models, families, .. }: &mut Model,
    data: &Dataset,
    batch: &TrainingSet<'_>,
    spec: &Spec,
    settings: &Settings,
) -> Result<()> {
    if !batch.labels.contains(&Label::Attack) {
        return Ok(());
    }
    if let Some(families) = families {
        families.learn(features, &data.samples, &Pools::new(data, spec.seed).attacks, settings)?;
    }
    if let [sphere] = &base_models[..]
        && let (true, Output::Novelty, Kernel::Rbf { gamma }) =
            (spec.auto.supervised, sphere.output, sphere.hyperparameters.kernel)
    {
        // At so large a gamma, the sphere's support vectors are spread over all the earlier normal samples.
        let mut all = batch.view();
        all.append(&TrainingSet::normal(sphere.kernel_model.combination().vectors()))?;
        let svm = tune::middle(&tune::candidates(spec, gamma / spec.auto.gamma_multiplier()));
        base_models.push(BaseModel::fit(svm, &all, settings, spec.seed)?);
    }
    Ok(())
}
