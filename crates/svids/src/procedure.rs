//! From training data to a model, for each method.

use svids_core::Control;

use crate::model::Lesson;
use crate::search::{Candidates, prepare};
use crate::{Dataset, Error, Member, Method, Model, Result, SearchReport, Spec, auto};

/// A model, and how it was arrived at.
pub(crate) struct Fitted {
    pub(crate) model: Model,
    pub(crate) search: Option<SearchReport>,
    /// What the user should know.
    pub(crate) notes: Vec<String>,
}

/// Fits the spec's method on all of `data`. Samples for calibration have been taken out before; the threshold is set on
/// them afterwards.
pub(crate) fn fit(spec: &Spec, data: &Dataset, control: &Control) -> Result<Fitted> {
    match &spec.method {
        Method::Auto {} => auto::fit(spec, data, control),
        method => fit_one(spec, method, data, control),
    }
}

/// Lets each base model go on from where it was. Every update refits here.
pub(crate) fn update(model: &mut Model, spec: &Spec, data: &Dataset, control: &Control) -> Result<()> {
    let (lesson, settings) = (Lesson::new(&model.features, data, spec)?, spec.settings(control));
    model.members.iter_mut().try_for_each(|member| member.learn(&lesson, &settings, spec.seed))?;
    auto::extend(model, data, &lesson, spec, &settings)
}

/// One member of `method` on the spec's features, with the spec's search.
pub(crate) fn fit_one(spec: &Spec, method: &Method, data: &Dataset, control: &Control) -> Result<Fitted> {
    let (features, lesson) = prepare(spec, method, data)?;
    let candidates = Candidates::new(spec, method, &lesson);
    let search = if candidates.is_choice() { candidates.search(&lesson, control)? } else { None };
    let mut notes = Vec::new();
    if candidates.is_choice() && search.is_none() && method.nu().is_none() {
        notes.push("there were too few samples of a class to search for C and gamma, so they are middle values".into());
    }
    let recipe = candidates.recipe(search.as_ref().map(|search| search.best));
    let member = Member::fit(recipe, &lesson, &spec.settings(control), spec.seed)?;
    Ok(Fitted { model: Model { features, members: vec![member], families: None }, search, notes })
}

/// Checks that the data has what the method needs.
pub(crate) fn check_classes(method: &Method, counts: crate::Counts, sources: &[String]) -> Result<()> {
    let name = method.name();
    let cause = match counts {
        _ if counts.normal + counts.attack == 0 => "no sample has a label: all are empty or `unknown`".to_owned(),
        _ if counts.normal == 0 => "there are no normal samples to learn from".to_owned(),
        _ if counts.attack == 0 && method.nu().is_none() && !matches!(method, Method::Auto {}) => {
            format!("there are no attacks, and {name} needs both classes; add some, or use the method auto or svdd")
        }
        _ if counts.unlabelled == 0 && matches!(method, Method::DcTsvm(_)) => return Err(Error::NoUnlabelled),
        _ => return Ok(()),
    };
    Err(if sources.is_empty() { Error::unfit(cause) } else { Error::unfit(cause).in_source(sources.join(", ")) })
}
