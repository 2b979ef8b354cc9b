//! Pivot tables.

use serde::Deserialize;
use svids_report::{Cell, Table};

use super::frame::{Frame, Sources, caption, heading};
use super::selection::{CONFIDENCE, Selection};
use crate::Result;
use crate::metrics::Metrics;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    #[serde(default)]
    rows: Vec<String>,
    columns: Option<Vec<String>>,
    #[serde(default)]
    spread: Spread,
    /// Keeps only this many rows, those with the highest first figure.
    top: Option<usize>,
    /// Places after the point, for every figure.
    decimals: Option<u8>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Spread {
    #[default]
    Sd,
    Ci,
    None,
}

impl Layout {
    /// The table, its rounded copy for snapshots, and its notes.
    pub fn show(&self, view: &Frame, sources: Sources) -> Result<(Table, Option<Table>, Vec<String>)> {
        let by_metric = (!self.rows.iter().any(|key| key == "metric")).then(|| "metric".to_owned());
        let columns = self.columns.clone().unwrap_or_else(|| Vec::from_iter(by_metric));
        let selection = view.scope.select(sources.results, &self.rows.iter().chain(&columns).collect::<Vec<_>>())?;

        let seeds = selection.seeds();
        let spread = (seeds > 1).then(|| match self.spread {
            Spread::Sd => format!(" (mean ± standard deviation, {seeds} seeds)"),
            Spread::Ci => format!(" (mean ± 95% interval, {seeds} seeds)"),
            Spread::None => format!(" (mean of {seeds} seeds)"),
        });
        let table = self.pivot(view, &selection, &columns, sources.metrics, false)?;
        let title = format!("{}{}{}", table.title(), spread.unwrap_or_default(), view.mark(sources.results));
        let (table, notes) = (table.titled(title), view.notes(&selection, sources));

        let mut stable = selection;
        stable.measurements.retain(|found| {
            !found.origin.volatile && sources.metrics.get(&found.observation.metric).is_ok_and(|m| !m.is_volatile())
        });
        // Near-ties may rank otherwise on another processor.
        let pinned = self.top.is_none() && !stable.measurements.is_empty();
        let stable = pinned.then(|| self.pivot(view, &stable, &columns, sources.metrics, true)).transpose()?;
        Ok((table, stable, notes))
    }

    fn pivot(&self, view: &Frame, all: &Selection, keys: &[String], metrics: &Metrics, coarse: bool) -> Result<Table> {
        let columns: Vec<Vec<&str>> = all.by(keys).into_iter().map(|(values, _)| values).collect();
        let mut rows = Vec::new();
        for (values, row) in all.by(&self.rows) {
            let label = |(key, value): (&String, &&str)| match metrics.get(value) {
                Ok(metric) if key == "metric" => Cell::Text(metric.heading()),
                _ => Cell::from(*value),
            };
            let mut cells: Vec<Cell> = self.rows.iter().zip(&values).map(label).collect();
            let filled = row.by(keys);
            for column in &columns {
                let group = filled.iter().find(|(values, _)| values == column);
                cells.push(group.map_or(Ok(Cell::Missing), |(_, group)| self.cell(group, metrics, coarse))?);
            }
            rows.push(cells);
        }
        if let Some(top) = self.top {
            let figure = |cells: &Vec<Cell>| match cells[self.rows.len()] {
                Cell::Number { value, .. } => value,
                _ => f64::NEG_INFINITY,
            };
            rows.sort_by(|a, b| figure(b).total_cmp(&figure(a)));
            rows.truncate(top);
        }

        // A metric that neither rows nor columns name goes into the title.
        let lone = metrics.get(all.metric())?.heading();
        let named = keys.is_empty() || self.rows.iter().chain(keys).any(|key| key == "metric");
        let title = if named { view.title.clone() } else { format!("{}: {lone}", view.title) };
        let unnamed = if self.rows.iter().any(|key| key == "metric") { "Value" } else { &lone };
        let header =
            |values: &Vec<&str>| if keys.is_empty() { unnamed.to_owned() } else { caption(keys, values, metrics) };
        let headers = self.rows.iter().map(|key| heading(key)).chain(columns.iter().map(header));
        Ok(rows.into_iter().fold(Table::new(title, headers), Table::row))
    }

    fn cell(&self, group: &Selection, metrics: &Metrics, coarse: bool) -> Result<Cell> {
        let metric = metrics.get(group.metric())?;
        let Some(summary) = group.summary(metric.scale())? else { return Ok(Cell::Missing) };
        if coarse {
            let (value, decimals) = metric.coarse(summary.mean);
            return Ok(Cell::number(value, decimals));
        }
        let cell = Cell::number(summary.mean, self.decimals.map_or(metric.decimals(), usize::from));
        Ok(match self.spread {
            _ if summary.deviation == 0.0 && metric.decimals() == 0 => cell,
            Spread::Sd => cell.plus_minus(summary.deviation),
            Spread::Ci => cell.plus_minus(summary.interval(CONFIDENCE)?.high - summary.mean),
            Spread::None => cell,
        })
    }
}
