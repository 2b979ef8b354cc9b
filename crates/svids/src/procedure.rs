//! The one place where a model is fitted, and the one where it is updated.

use svids_core::Control;
use svids_features::Series;

use crate::single::{self, Fitted};
use crate::training::training_set;
use crate::{Counts, Dataset, Error, Method, Model, Result, Spec, auto};

/// Fits the spec's method on all of `data`, from which the calibration set has already been taken.
pub(crate) fn fit(spec: &Spec, data: &Dataset, series: Option<&Series>, control: &Control) -> Result<Fitted> {
    match &spec.method {
        Method::Auto {} => auto::fit(spec, data, series, control),
        method => single::fit(spec, method, data, control),
    }
}

/// Lets `model` learn `data`. The default detector is fitted afresh on its retained sample. In any other model the features
/// stay as they are, and each machine goes on from its support vectors.
pub(crate) fn update(model: &mut Model, spec: &Spec, data: &Dataset, control: &Control) -> Result<()> {
    if let Some(ensemble) = &model.ensemble {
        let refitted = auto::refit(spec, ensemble.retained.clone(), ensemble.is_series(), data, control)?.model;
        *model = Model { vocabulary: model.vocabulary.take(), ..refitted };
        return Ok(());
    }
    let (batch, settings) = (training_set(&model.features, data, spec)?, spec.settings(control));
    model.base_models.iter_mut().try_for_each(|base| base.update(&batch, &settings, spec.seed))?;
    auto::extend(model, data, &batch, spec, &settings)
}

/// Checks that the data has the classes that the method needs.
pub(crate) fn check_classes(method: &Method, counts: Counts, sources: &[String]) -> Result<()> {
    let cause = match counts {
        _ if counts.normal + counts.attack == 0 => "no sample has a label: all are empty or `unknown`".to_owned(),
        _ if counts.normal == 0 => "there are no normal samples to learn from".to_owned(),
        _ if counts.attack == 0 && method.nu().is_none() && !matches!(method, Method::Auto {}) => format!(
            "there are no attacks, and {} needs both classes; add some, or use the method auto or svdd",
            method.name()
        ),
        _ if counts.unlabelled == 0 && matches!(method, Method::DcTsvm(_)) => return Err(Error::NoUnlabelled),
        _ => return Ok(()),
    };
    Err(Error::invalid_data(if sources.is_empty() { cause } else { format!("{}: {cause}", sources.join(", ")) }))
}
