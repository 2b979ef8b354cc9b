//! Tables, plots and claims: declarative views on the measurements.

mod claim;
mod frame;
mod judgement;
mod plot;
mod published;
mod selection;
mod table;

use svids_report::{Plot, Table};

pub use self::frame::{BUNDLED, Sources, bundled_notice};
use self::frame::{Frame, known_metrics, known_studies};
pub use self::judgement::{Comparison, Judgement, Verdict, claims_table, evidence_table};
pub use self::published::Published;
use self::selection::{Aggregate, Scope};
use crate::Result;
use crate::document::Node;
use crate::error::Within;
use crate::keys::Filter;
use crate::metrics::Metrics;
use crate::results::Results;

/// One `[[table]]`, `[[plot]]` or `[[claim]]`.
pub struct View {
    /// `path:line`.
    place: String,
    frame: Frame,
    layout: Layout,
}

enum Layout {
    Table(table::Layout),
    Plot(plot::Layout),
    Claim(claim::Claim),
}

/// A finished view. Its notes are kept apart, so that a page can show each of them once.
pub struct Shown {
    /// The name of its files; empty for a claim.
    pub name: String,
    pub content: Content,
    pub notes: Vec<String>,
}

pub enum Content {
    /// A table, and its rounded copy without timings if anything is left of it.
    Table(Table, Option<Table>),
    Plot(Plot),
    Claim(Judgement),
}

impl View {
    /// Parses an item of the list `kind`.
    pub fn parse(kind: &str, mut node: Node, studies: &[&str], metrics: &Metrics) -> Result<Self> {
        let place = node.place();
        let (metric_key, title_key) = if kind == "claim" { ("metric", "text") } else { ("metrics", "title") };
        let mut filter: Filter = node.take_as("where")?.unwrap_or_default();
        let [study, metric, title] = ["study", metric_key, title_key].map(|key| node.take(key));
        let (over, note) = (node.take_as("over")?.unwrap_or_default(), node.take_as("note")?);
        let aggregate: Aggregate = node.take_as("aggregate")?.unwrap_or_default();
        let name = if kind == "claim" { None } else { node.take("name") };
        // Unknown keys are checked first, so that a misspelt key is reported on its own line and not as a missing one.
        let layout = match kind {
            "table" => Layout::Table(node.parse()?),
            "plot" => Layout::Plot(node.parse()?),
            _ => Layout::Claim(node.parse()?),
        };
        let missing = |key| node.error(format!("the {kind} has no `{key}`"));

        filter.insert("study".into(), known_studies(&study.ok_or_else(|| missing("study"))?, studies)?);
        if !matches!(&layout, Layout::Plot(plot) if plot.is_drawn()) {
            filter.insert("metric".into(), known_metrics(&metric.ok_or_else(|| missing(metric_key))?, metrics)?);
        }
        let title = title.ok_or_else(|| missing(title_key))?.parse()?;
        let name = match name {
            Some(name) => file_name(&name)?,
            None if kind == "claim" => String::new(),
            None => return Err(missing("name")),
        };
        Ok(Self { place, frame: Frame { name, title, note, scope: Scope { filter, over, aggregate } }, layout })
    }

    /// The name of its files; empty for a claim.
    pub fn name(&self) -> &str {
        &self.frame.name
    }

    pub fn is_plot(&self) -> bool {
        matches!(self.layout, Layout::Plot(_))
    }

    /// Whether any of its studies ran on bundled data.
    pub fn is_bundled(&self, results: &Results) -> bool {
        self.frame.bundled_notice(results).is_some()
    }

    /// The view's tables, plots or judgement.
    pub fn show(&self, sources: Sources) -> Result<Vec<Shown>> {
        let (frame, results) = (&self.frame, sources.results);
        let skipped: Vec<_> = frame.studies().iter().filter(|study| !results.studies.contains_key(*study)).collect();
        let one = |content, notes| vec![Shown { name: frame.name.clone(), content, notes }];
        let shown = match &self.layout {
            Layout::Claim(claim) if !skipped.is_empty() => {
                let needed = if results.dropped.contains(skipped[0]) { "the real data" } else { "the full run" };
                Ok(one(Content::Claim(claim.unjudged(frame, needed)), Vec::new()))
            }
            _ if skipped.len() == frame.studies().len() => Ok(Vec::new()),
            Layout::Table(layout) => {
                layout.show(frame, sources).map(|(table, stable, notes)| one(Content::Table(table, stable), notes))
            }
            Layout::Plot(layout) => layout.show(frame, sources).map(|(plots, notes)| {
                let shown = |(name, plot)| Shown { name, content: Content::Plot(plot), notes: notes.clone() };
                plots.into_iter().map(shown).collect()
            }),
            Layout::Claim(claim) => {
                claim.judge(frame, sources).map(|(judgement, notes)| one(Content::Claim(judgement), notes))
            }
        };
        shown.within(&self.place)
    }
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
