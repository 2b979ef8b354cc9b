//! The long table of measurements that all views read.

use std::collections::BTreeMap;
use std::sync::Arc;

use svids_report::{Cell, Plot, Table};

use crate::Result;
use crate::keys::{Keys, value_of};
use crate::trial::{Observation, Outcome};

/// What a trial's results have in common.
pub struct Origin {
    /// The study's name and the axes' values.
    pub keys: Arc<Keys>,
    /// `None` for a published figure.
    pub seed: Option<u64>,
    pub notes: Vec<String>,
    /// Whether it stays out of snapshots.
    pub volatile: bool,
}

/// One value.
pub struct Measurement {
    pub origin: Arc<Origin>,
    pub observation: Observation,
}

/// Keys that stand for a value where a measurement lacks them.
pub const DEFAULTS: [(&str, &str); 2] = [("source", "ours"), ("part", "test")];

impl Measurement {
    /// The value of any key.
    pub fn get(&self, key: &str) -> Option<&str> {
        if key == "metric" {
            return Some(&self.observation.metric);
        }
        let default = || DEFAULTS.iter().find(|default| default.0 == key).map(|default| default.1);
        value_of(&self.origin.keys, key).or_else(|| value_of(&self.observation.details, key)).or_else(default)
    }

    /// The names of its axes and of the keys that its trial added.
    pub fn key_names(&self) -> impl Iterator<Item = &str> {
        self.origin.keys.iter().chain(&self.observation.details).map(|key| key.0.as_str())
    }
}

/// How a study was run.
#[derive(Debug, Clone, Default)]
pub struct Conditions {
    /// The collections of data that bundled data replaced.
    pub missing: Vec<String>,
    /// What that bundled data is.
    pub substitutes: Vec<&'static str>,
    /// Whether its trials ran side by side.
    pub parallel: bool,
}

/// Everything that an experiment measured.
#[derive(Default)]
pub struct Results {
    pub measurements: Vec<Measurement>,
    pub plots: Vec<(Arc<Origin>, Plot)>,
    /// Every trial's, whether or not it measured anything.
    pub origins: Vec<Arc<Origin>>,
    /// By name; a skipped study is absent.
    pub studies: BTreeMap<String, Conditions>,
    /// The studies that were skipped for want of data.
    pub dropped: Vec<String>,
    /// Whether no study had real data.
    pub all_bundled: bool,
}

impl Results {
    /// Adds what one trial found.
    pub fn add(&mut self, mut origin: Origin, outcome: Outcome) {
        origin.notes.extend(outcome.notes);
        let origin = Arc::new(origin);
        let measurement = |observation| Measurement { origin: Arc::clone(&origin), observation };
        self.measurements.extend(outcome.observations.into_iter().map(measurement));
        self.plots.extend(outcome.plots.into_iter().map(|plot| (Arc::clone(&origin), plot)));
        self.origins.push(origin);
    }

    /// Every measurement, unrounded, with rates as fractions.
    pub fn to_csv(&self) -> Result<String> {
        let mut names = distinct(self.measurements.iter().flat_map(Measurement::key_names));
        names.push("metric");
        let mut table = Table::new("", names.iter().copied().chain(["seed", "value"]));
        for measurement in &self.measurements {
            let keys = names.iter().map(|name| measurement.get(name).unwrap_or_default().to_owned());
            let seed = measurement.origin.seed.map(|seed| seed.to_string()).unwrap_or_default();
            table.push(keys.chain([seed, measurement.observation.value.to_string()]).map(Cell::Text));
        }
        Ok(table.to_csv()?)
    }
}

/// Each item once, in order of first appearance.
pub fn distinct<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
