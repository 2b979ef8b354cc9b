//! A paper's own figures, recorded as measurements.

use std::sync::Arc;

use serde::Deserialize;

use super::frame::{known_metrics, known_studies};
use crate::Result;
use crate::document::Node;
use crate::keys::{Filter, Keys, spell};
use crate::metrics::Metrics;
use crate::results::{Origin, Results};
use crate::trial::Outcome;

/// The rows of a `[[published]]` table.
pub struct Published {
    source: String,
    rows: Vec<(Arc<Keys>, Figures)>,
}

/// Values by metric.
type Figures = Vec<(String, f64)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Layout {
    source: Option<String>,
    #[serde(default, rename = "where")]
    filter: Filter,
    #[serde(default)]
    keys: Vec<String>,
}

impl Published {
    /// Parses one item of the list.
    pub fn parse(mut node: Node, studies: &[&str], metrics: &Metrics) -> Result<Self> {
        let taken = ["study", "metrics", "rows"].map(|key| node.take(key));
        let layout: Layout = node.parse()?;
        let [Some(study), Some(names), Some(rows)] = taken else {
            return Err(node.error("published figures need `study`, `metrics` and `rows`"));
        };
        let names = known_metrics(&names, metrics)?.0;
        let mut shared = vec![("study".to_owned(), known_studies(&study, studies)?.0.remove(0))];
        shared.extend(layout.filter.into_iter().map(|(key, values)| (key, values.0.join(", "))));
        let row = |row: &Node| {
            let cells = row.items()?;
            if cells.len() != layout.keys.len() + names.len() {
                return Err(row.error("expected one value for each key and then one for each metric"));
            }
            let mut keys = shared.clone();
            for (key, cell) in layout.keys.iter().zip(&cells) {
                keys.push((key.clone(), spell(&cell.parse()?).unwrap_or_default()));
            }
            let figure =
                |(name, cell): (&String, &Node)| Ok((name.clone(), cell.parse::<f64>()? / metrics.get(name)?.scale()));
            Ok((Arc::new(keys), names.iter().zip(&cells[layout.keys.len()..]).map(figure).collect::<Result<_>>()?))
        };
        let rows = rows.items()?.iter().map(row).collect::<Result<_>>()?;
        Ok(Self { source: layout.source.unwrap_or_else(|| "paper".to_owned()), rows })
    }

    /// Records the figures under the key `source`.
    pub fn add_to(&self, results: &mut Results) {
        for (keys, figures) in &self.rows {
            let mut outcome = Outcome::default();
            figures.iter().for_each(|(metric, value)| outcome.at("source", &self.source).put(metric, *value));
            results.add(Origin { keys: Arc::clone(keys), seed: None, notes: Vec::new(), volatile: false }, outcome);
        }
    }
}
