//! The default method: a sphere around the normal samples, plus an SVM if there are attacks to learn from.
//!
//! The SVM detects what is like a known attack, and the sphere what is unlike normal behaviour.

mod features;
mod sample;
mod tune;

use sample::{NORMAL_SAMPLE, Pools};
use svids_core::{Control, Label, TrainingSet};
use svids_kernels::Kernel;
use svids_solvers::Settings;

use crate::model::{Families, Hyperparameters};
use crate::search::TOO_FEW_SAMPLES;
use crate::single::{self, Fitted};
use crate::training::{scale_gamma, training_set};
use crate::{BaseModel, Dataset, KernelSpec, Method, Model, OneClassSpec, Output, Result, Spec};

const NU: f64 = 0.02;
/// Gamma times the normal samples' variance, for the sphere around them and for those around the families of attack.
const GAMMA_MULTIPLIER: f64 = 2.0;
const FAMILY_GAMMA_MULTIPLIER: f64 = 4.0;
/// The most normal rows and attacks that the SVM learns from.
const SVM_SAMPLE: (usize, usize) = (70_000, 30_000);

fn gamma_multiplier(spec: &Spec) -> f64 {
    spec.auto.gamma_multiplier.unwrap_or(GAMMA_MULTIPLIER)
}

/// Fits the default method on all of `data`.
pub(crate) fn fit(spec: &Spec, data: &Dataset, control: &Control) -> Result<Fitted> {
    let supervised = spec.auto.supervised && data.counts().attack > 0;
    if !supervised && (spec.gamma.is_some() || !matches!(spec.kernel, KernelSpec::Rbf {})) {
        // With no SVM, a kernel that the user chose can only be meant for the sphere.
        return single::fit(spec, &Method::Svdd(OneClassSpec::default()), data, control);
    }
    let (features, pools) = (features::fit(data, spec)?, Pools::new(data, spec.seed));
    let (settings, plain) = (spec.settings(control), Spec { oversample: false, ..spec.clone() });
    let set_of = |rows: &[usize], spec: &Spec| training_set(&features, &data.select(rows), spec);

    let normal = set_of(&pools.draw(NORMAL_SAMPLE, 0).0, &plain)?;
    let scale = scale_gamma(&normal.rows);
    let sphere = Hyperparameters::svdd(Kernel::Rbf { gamma: gamma_multiplier(spec) * scale }, NU);
    let (mut base_models, mut search, mut notes, mut sphere_weight) = (Vec::new(), None, Vec::new(), 1.0);
    if supervised {
        let (candidates, weights) = (tune::candidates(spec, scale), spec.auto.novelty_weight.values());
        let mut svm = tune::middle(&candidates);
        sphere_weight = weights[0];
        if candidates.is_choice() || weights.len() > 1 {
            let attacks = spec.search.sample / 3;
            let (rows, types) = pools.draw(spec.search.sample - attacks, attacks);
            match tune::search(&candidates, (&set_of(&rows, &plain)?, types), &sphere, spec, control)? {
                Some((report, weight)) => {
                    svm = candidates.at(0, report.best.c, report.best.gamma);
                    (search, sphere_weight) = (Some(report), weight);
                }
                None => notes.push(TOO_FEW_SAMPLES.into()),
            }
        }
        let all = set_of(&pools.draw(SVM_SAMPLE.0, SVM_SAMPLE.1).0, spec)?;
        base_models.push(BaseModel::fit(svm, &all, &settings, spec.seed)?);
    }
    if sphere_weight > 0.0 {
        let fitted = BaseModel::fit(sphere, &normal, &settings, spec.seed)?;
        base_models.push(BaseModel { weight: sphere_weight, output: Output::Novelty, ..fitted });
    }
    let mut families =
        spec.auto.families.then(|| Families::new(Kernel::Rbf { gamma: FAMILY_GAMMA_MULTIPLIER * scale }));
    if let Some(families) = &mut families {
        families.learn(&features, &data.samples, &pools.attacks, &spec.settings(&control.silent()))?;
    }
    Ok(Fitted { model: Model { features, base_models, families }, search, notes })
}

/// What an update adds to a default model after its base models have learnt `batch`, which is `data` under its
/// features: the families, and an SVM when the first attacks arrive. Other models stay as they are.
pub(crate) fn extend(
    Model { features, base_models, families }: &mut Model,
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
        let svm = tune::middle(&tune::candidates(spec, gamma / gamma_multiplier(spec)));
        base_models.push(BaseModel::fit(svm, &all, settings, spec.seed)?);
    }
    Ok(())
}
