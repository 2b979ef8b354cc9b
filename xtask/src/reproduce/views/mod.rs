//! Tables, plots and claims: declarative views on the measurements.

mod claim;
mod plot;
mod published;
mod selection;
mod table;

use anyhow::{Context, Result};
use svids_report::{Plot, Table};

pub use self::claim::{Judgement, Verdict, claims_table, evidence_table};
pub use self::published::Published;
use self::selection::{Scope, Selection};
use super::document::Node;
use super::keys::{Filter, Values};
use super::metrics::{Metrics, Unit};
use super::results::{Results, distinct};

/// One `[[table]]`, `[[plot]]` or `[[claim]]`.
pub struct View {
    /// `path:line`.
    pub place: String,
    /// The name of its files; empty for a claim.
    pub name: String,
    title: String,
    note: Option<String>,
    scope: Scope,
    layout: Layout,
}

enum Layout {
    Table(table::Layout),
    Plot(plot::Layout),
    Claim(claim::Claim),
}

/// A finished view.
pub enum Shown {
    /// A table, and its coarse copy without timings if anything is left of it.
    Table {
        name: String,
        table: Table,
        stable: Option<Table>,
    },
    Plot {
        name: String,
        plot: Plot,
    },
    Claim(Judgement),
}

/// What views are made from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub results: &'a Results,
    pub metrics: &'a Metrics,
}

impl View {
    /// Parses an item of the list `kind`.
    pub fn parse(kind: &str, mut node: Node, studies: &[&str], metrics: &Metrics) -> Result<Self> {
        let place = node.place();
        let mut filter: Filter = node.take_as("where")?.unwrap_or_default();
        let study = node.take("study");
        let metric = node.take(if kind == "claim" { "metric" } else { "metrics" });
        let (over, note) = (node.take_as("over")?.unwrap_or_default(), node.take_as("note")?);
        let (name, title) =
            if kind == "claim" { (None, node.take("text")) } else { (node.take("name"), node.take("title")) };
        // A misspelt key is reported here, on its own line, before the key that it stands for is missed.
        let layout = match kind {
            "table" => Layout::Table(node.parse()?),
            "plot" => Layout::Plot(node.parse()?),
            _ => Layout::Claim(node.parse()?),
        };
        let missing = |key| node.error(format!("the {kind} has no `{key}`"));

        filter.insert("study".into(), known_studies(&study.ok_or_else(|| missing("study"))?, studies)?);
        if !matches!(&layout, Layout::Plot(plot) if plot.is_drawn()) {
            let metric = metric.ok_or_else(|| missing(if kind == "claim" { "metric" } else { "metrics" }))?;
            filter.insert("metric".into(), known_metrics(&metric, metrics)?);
        }
        let title = title.ok_or_else(|| missing(if kind == "claim" { "text" } else { "title" }))?.parse()?;
        let name = match name {
            Some(name) => file_name(&name)?,
            None if kind == "claim" => String::new(),
            None => return Err(missing("name")),
        };
        Ok(Self { place, name, title, note, scope: Scope { filter, over }, layout })
    }

    /// The studies that it shows.
    pub fn studies(&self) -> &[String] {
        self.scope.wanted("study")
    }

    /// The view's tables, plots or judgement.
    pub fn show(&self, sources: Sources) -> Result<Vec<Shown>> {
        let skipped: Vec<_> =
            self.studies().iter().filter(|study| !sources.results.studies.contains_key(*study)).collect();
        let shown = match &self.layout {
            Layout::Claim(claim) if !skipped.is_empty() => {
                let why =
                    if sources.results.dropped.contains(skipped[0]) { "Needs the real data." } else { "Needs --full." };
                Ok(vec![Shown::Claim(claim.unjudged(self, why))])
            }
            _ if skipped.len() == self.studies().len() => Ok(Vec::new()),
            Layout::Table(layout) => layout.show(self, sources).map(|table| vec![table]),
            Layout::Plot(layout) => layout.show(self, sources),
            Layout::Claim(claim) => claim.judge(self, sources).map(|judgement| vec![Shown::Claim(judgement)]),
        };
        shown.with_context(|| self.place.clone())
    }

    /// Says which data stood in for which, if any did.
    pub fn bundled_notice(&self, results: &Results) -> Option<String> {
        bundled_notice(self.studies().iter().filter_map(|study| results.studies.get(study)))
    }

    /// The remarks under a view of `selection`.
    fn notes(&self, selection: &Selection, sources: Sources) -> Vec<String> {
        let results = sources.results;
        let origins = results.origins.iter().filter(|origin| self.scope.covers(origin));
        let timed_in_a_crowd = selection.measurements.iter().any(|found| {
            let is_time = sources.metrics.get(&found.reading.metric).is_ok_and(|metric| metric.unit == Unit::Seconds);
            let study = found.get("study").and_then(|study| results.studies.get(study));
            is_time && found.origin.seed.is_some() && study.is_some_and(|study| study.crowded)
        });
        let crowd = timed_in_a_crowd.then(|| "Times are on one thread, beside other trials.".to_owned());
        let own = self.note.iter().chain(origins.flat_map(|origin| &origin.notes)).cloned();
        let empty = selection.measurements.is_empty() && !self.scope.wanted("metric").is_empty();
        distinct(
            empty
                .then(|| "Nothing was measured for this.".to_owned())
                .into_iter()
                .chain(own)
                .chain(crowd)
                .chain(self.bundled_notice(results)),
        )
    }
}

/// Says which data stood in for which in these studies, if any did.
pub fn bundled_notice<'a>(studies: impl Iterator<Item = &'a super::results::Conditions> + Clone) -> Option<String> {
    let missing = distinct(studies.clone().flat_map(|study| study.missing.iter().map(String::as_str)));
    let stand_ins = distinct(studies.flat_map(|study| study.stand_ins.iter().copied())).join(" and ");
    let fetch = missing.join(" ");
    (!missing.is_empty()).then(|| format!("Bundled data ({stand_ins}). For the real data: cargo xtask fetch {fetch}"))
}

fn known_studies(node: &Node, studies: &[&str]) -> Result<Values> {
    let names: Values = node.parse()?;
    match names.0.iter().find(|name| !studies.contains(&name.as_str())) {
        Some(name) => Err(node.error(format!("unknown study `{name}`, expected one of {}", studies.join(", ")))),
        None if names.0.is_empty() => Err(node.error("name at least one study")),
        None => Ok(names),
    }
}

fn known_metrics(node: &Node, metrics: &Metrics) -> Result<Values> {
    let names: Values = node.parse()?;
    names.0.iter().try_for_each(|name| metrics.get(name).map(drop)).map_err(|error| node.error(error))?;
    if names.0.is_empty() { Err(node.error("name at least one metric")) } else { Ok(names) }
}

fn file_name(node: &Node) -> Result<String> {
    let name: String = node.parse()?;
    let plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_');
    if !plain || ["", "claims", "evidence", "measurements", "readme", "snapshot"].contains(&name.as_str()) {
        return Err(
            node.error(format!("`{name}` cannot name a file here; use other lower-case letters, digits and dashes"))
        );
    }
    Ok(name)
}

/// A key's name as a header.
fn heading(key: &str) -> String {
    let mut letters = key.chars().map(|c| if c == '_' { ' ' } else { c });
    // One letter is a symbol, whose case matters.
    let first = letters.next().map(|c| if key.len() > 1 || c == 'c' { c.to_ascii_uppercase() } else { c });
    first.into_iter().chain(letters).collect()
}

/// The values of `keys` as one name. A bare number is given its key, and a metric its label.
fn caption(keys: &[String], values: &[&str], metrics: &Metrics) -> String {
    let part = |(key, value): (&String, &&str)| match metrics.get(value) {
        Ok(metric) if key == "metric" => metric.heading(),
        _ if value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok() => format!("{key} = {value}"),
        _ => (*value).to_owned(),
    };
    keys.iter().zip(values).filter(|(_, value)| !value.is_empty()).map(part).collect::<Vec<_>>().join(", ")
}
