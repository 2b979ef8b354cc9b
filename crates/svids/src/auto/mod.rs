//! The default method: a sphere around the normal samples, plus an SVM if there are attacks to learn from.
//!
//! The SVM catches what is like a known attack, and the sphere what is unlike normal behaviour.
//! `docs/default-detector.md` describes it, with what else was tried.

mod families;
mod features;
mod sample;
mod tune;

pub(crate) use families::Families;
pub use families::{Family, UNKNOWN_FAMILY};
use sample::Pools;
use svids_core::{Control, Label};
use svids_kernels::Kernel;
use svids_solvers::Settings;
use tune::{Choice, Choices};

use crate::model::{Lesson, Recipe};
use crate::procedure::{Fitted, fit_one};
use crate::search::natural_gamma;
use crate::{Dataset, KernelSpec, Member, Method, Model, OneClassSpec, Output, Result, Spec};

/// The most rows that the sphere learns from. Its support vectors, and so the cost of scoring, grow with them.
const NORMAL_SAMPLE: usize = 10_000;
const NU: f64 = 0.02;
/// Gamma times the normal samples' variance, for the sphere around them and for those around the families of attack.
const GAMMA_MULTIPLIER: f64 = 2.0;
const FAMILY_GAMMA_MULTIPLIER: f64 = 4.0;
/// The most normal rows and attacks that the SVM learns from.
const SVM_SAMPLE: (usize, usize) = (70_000, 30_000);
/// With more names than this, labels are more likely notes than types.
const MOST_TYPES: usize = 64;

fn sphere_recipe(kernel: Kernel, nu: f64) -> Recipe {
    Recipe { method: Method::Svdd(OneClassSpec { nu }), kernel, c: 1.0, class_weights: [1.0; 2] }
}

fn svm_recipe(spec: &Spec, c: f64, gamma: f64) -> Recipe {
    Recipe { method: Method::Svm {}, kernel: spec.kernel.with_gamma(gamma), c, class_weights: spec.class_weights }
}

fn gamma_multiplier(spec: &Spec) -> f64 {
    spec.auto.gamma_multiplier.unwrap_or(GAMMA_MULTIPLIER)
}

/// Fits the default method on all of `data`.
pub(crate) fn fit(spec: &Spec, data: &Dataset, control: &Control) -> Result<Fitted> {
    let supervised = spec.auto.supervised && data.counts().attack > 0;
    if !supervised && (spec.gamma.is_some() || !matches!(spec.kernel, KernelSpec::Rbf {})) {
        // With no SVM, a kernel that the user chose can only be meant for the sphere.
        return fit_one(spec, &Method::Svdd(OneClassSpec::default()), data, control);
    }
    let (features, pools) = (features::fit(data, spec)?, Pools::new(data, spec.seed));
    let (settings, plain) = (spec.settings(control), Spec { oversample: false, ..spec.clone() });
    let lesson = |rows: &[usize], spec: &Spec| Lesson::new(&features, &data.select(rows), spec);

    let normal = lesson(&pools.draw(NORMAL_SAMPLE, 0).0, &plain)?;
    let natural = natural_gamma(&normal.rows);
    let sphere = sphere_recipe(Kernel::Rbf { gamma: gamma_multiplier(spec) * natural }, NU);
    let mut families =
        spec.auto.families.then(|| Families::new(Kernel::Rbf { gamma: FAMILY_GAMMA_MULTIPLIER * natural }));
    let (mut members, mut search, mut notes) = (Vec::new(), None, Vec::new());
    let mut sphere_weight = 1.0;
    if supervised {
        let (choices, attacks) = (Choices::new(spec, natural), spec.search.sample / 3);
        let (rows, types) = pools.draw(spec.search.sample - attacks, attacks);
        let chosen = match choices.is_choice() {
            true => choices.search(&lesson(&rows, &plain)?, types, &sphere, control)?,
            false => Some(choices.middle()),
        };
        let chosen = chosen.unwrap_or_else(|| {
            notes.push(
                "there were too few samples of a class to search for C and gamma, so they are middle values".into(),
            );
            choices.middle()
        });
        let all = lesson(&pools.draw(SVM_SAMPLE.0, SVM_SAMPLE.1).0, spec)?;
        members.push(Member::fit(chosen.svm, &all, &settings, spec.seed)?);
        (sphere_weight, search) = (chosen.novelty_weight, chosen.search);
    }
    if sphere_weight > 0.0 {
        let fitted = Member::fit(sphere, &normal, &settings, spec.seed)?;
        members.push(Member { weight: sphere_weight, output: Output::Novelty, ..fitted });
    }
    if let Some(families) = &mut families {
        families.learn(&features, data, &pools, &spec.settings(&control.silent()))?;
    }
    let model = Model { features, members, families };
    Ok(Fitted { model, search, notes })
}

/// What an update adds to a default model after its members have learnt `lesson`, which is `data` under its features:
/// the families, and an SVM when the first attacks arrive.
pub(crate) fn extend(
    model: &mut Model,
    data: &Dataset,
    lesson: &Lesson,
    spec: &Spec,
    settings: &Settings,
) -> Result<()> {
    let Model { features, members, families } = model;
    if !lesson.labels.contains(&Label::Attack) {
        return Ok(());
    }
    if let Some(families) = families {
        families.learn(features, data, &Pools::new(data, spec.seed), settings)?;
    }
    if let [sphere] = &members[..]
        && let (true, Output::Novelty, Kernel::Rbf { gamma }) =
            (spec.auto.supervised, sphere.output, sphere.recipe().kernel)
    {
        // Under so narrow a kernel, the sphere's support vectors are spread over all the earlier normal samples.
        let mut all = lesson.clone();
        all.rows.append(sphere.expansion.combination().vectors())?;
        all.labels.resize(all.rows.len(), Label::Normal);
        let Choice { svm, .. } = Choices::new(spec, gamma / gamma_multiplier(spec)).middle();
        members.push(Member::fit(svm, &all, settings, spec.seed)?);
    }
    Ok(())
}
