//! What every kind of view has: a name, a title, a scope and notes.

use super::selection::{Scope, Selection};
use crate::Result;
use crate::document::Node;
use crate::keys::Values;
use crate::metrics::{Metrics, Unit};
use crate::results::{Conditions, Results, distinct};

/// How the note on bundled data starts.
pub const BUNDLED: &str = "Bundled data";

pub struct Frame {
    /// The name of the view's files; empty for a claim.
    pub name: String,
    pub title: String,
    pub note: Option<String>,
    pub scope: Scope,
}

/// What views are made from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub results: &'a Results,
    pub metrics: &'a Metrics,
}

impl Frame {
    /// The studies that it shows.
    pub fn studies(&self) -> &[String] {
        self.scope.wanted("study")
    }

    /// What a title ends with if the view shows bundled data, since a table or plot may be passed on alone.
    pub fn mark(&self, results: &Results) -> &'static str {
        if self.bundled_notice(results).is_some() { " [bundled data]" } else { "" }
    }

    /// Says which data replaced which, if any did.
    pub fn bundled_notice(&self, results: &Results) -> Option<String> {
        bundled_notice(self.studies().iter().filter_map(|study| results.studies.get(study)))
    }

    /// The remarks under a view of `selection`.
    pub fn notes(&self, selection: &Selection, sources: Sources) -> Vec<String> {
        let results = sources.results;
        let origins = results.origins.iter().filter(|origin| self.scope.covers(origin));
        let timed_in_parallel = selection.measurements.iter().any(|found| {
            let is_time =
                sources.metrics.get(&found.observation.metric).is_ok_and(|metric| metric.unit == Unit::Seconds);
            let study = found.get("study").and_then(|study| results.studies.get(study));
            is_time && found.origin.seed.is_some() && study.is_some_and(|study| study.parallel)
        });
        let parallel = timed_in_parallel.then(|| "Times are on one thread, beside other trials.".to_owned());
        let own = self.note.iter().chain(origins.flat_map(|origin| &origin.notes)).cloned();
        let empty = selection.measurements.is_empty() && !self.scope.wanted("metric").is_empty();
        distinct(
            empty
                .then(|| "Nothing was measured for this.".to_owned())
                .into_iter()
                .chain(own)
                .chain(parallel)
                .chain(self.bundled_notice(results)),
        )
    }
}

/// Says which data replaced which in these studies, if any did.
pub fn bundled_notice<'a>(studies: impl Iterator<Item = &'a Conditions> + Clone) -> Option<String> {
    let missing = distinct(studies.clone().flat_map(|study| study.missing.iter().map(String::as_str)));
    let substitutes = distinct(studies.flat_map(|study| study.substitutes.iter().copied())).join(" and ");
    let fetch = missing.join(" ");
    (!missing.is_empty()).then(|| format!("{BUNDLED} ({substitutes}). For the real data: cargo xtask fetch {fetch}"))
}

pub fn known_studies(node: &Node, studies: &[&str]) -> Result<Values> {
    let names: Values = node.parse()?;
    match names.0.iter().find(|name| !studies.contains(&name.as_str())) {
        Some(name) => Err(node.error(format!("unknown study `{name}`, expected one of {}", studies.join(", ")))),
        None if names.0.is_empty() => Err(node.error("name at least one study")),
        None => Ok(names),
    }
}

pub fn known_metrics(node: &Node, metrics: &Metrics) -> Result<Values> {
    let names: Values = node.parse()?;
    names.0.iter().try_for_each(|name| metrics.get(name).map(drop)).map_err(|error| node.error(error))?;
    if names.0.is_empty() { Err(node.error("name at least one metric")) } else { Ok(names) }
}

/// A key's name as a header.
pub fn heading(key: &str) -> String {
    let mut letters = key.chars().map(|c| if c == '_' { ' ' } else { c });
    // One letter is a symbol, whose case matters.
    let first = letters.next().map(|c| if key.len() > 1 || c == 'c' { c.to_ascii_uppercase() } else { c });
    first.into_iter().chain(letters).collect()
}

/// The values of `keys` as one name. A bare number is given its key, and a metric its label.
pub fn caption(keys: &[String], values: &[&str], metrics: &Metrics) -> String {
    let part = |(key, value): (&String, &&str)| match metrics.get(value) {
        Ok(metric) if key == "metric" => metric.heading(),
        _ if value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok() => format!("{key} = {value}"),
        _ => (*value).to_owned(),
    };
    keys.iter().zip(values).filter(|(_, value)| !value.is_empty()).map(part).collect::<Vec<_>>().join(", ")
}
