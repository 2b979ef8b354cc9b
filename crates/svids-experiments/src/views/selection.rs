//! Picks the measurements that a view asks for, and groups them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use svids_eval::Summary;

use crate::Result;
use crate::error::{ensure, invalid};
use crate::keys::{Filter, Values, value_of};
use crate::results::{Measurement, Origin, Results, distinct};

/// The confidence of every interval.
pub const CONFIDENCE: f64 = 0.95;

/// What a view looks at.
#[derive(Debug, Clone)]
pub struct Scope {
    /// Always holds `study` and `metric`.
    pub filter: Filter,
    /// Keys whose values are combined into one for each seed.
    pub over: Vec<String>,
    pub aggregate: Aggregate,
}

/// How the values of a view's `over` keys are combined.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aggregate {
    #[default]
    Mean,
    Min,
    Max,
}

/// Some measurements, in the order of the run.
#[derive(Clone)]
pub struct Selection<'a> {
    pub measurements: Vec<&'a Measurement>,
    scope: &'a Scope,
}

impl Scope {
    /// The values wanted for `key`.
    pub fn wanted(&self, key: &str) -> &[String] {
        self.filter.get(key).map_or(&[], |values| &values.0)
    }

    /// This scope with the keys of `filter` replaced.
    pub fn narrowed(&self, filter: &Filter) -> Self {
        Self { filter: self.filter.clone().into_iter().chain(filter.clone()).collect(), ..self.clone() }
    }

    /// Whether a trial lies in the scope. An axis that it lacks rules nothing out.
    pub fn covers(&self, origin: &Origin) -> bool {
        origin.keys.iter().all(|(key, value)| self.filter.get(key).is_none_or(|values| values.0.contains(value)))
    }

    /// The measurements for a view whose layout uses the keys `laid_out`.
    pub fn select<'a>(&'a self, results: &'a Results, laid_out: &[&String]) -> Result<Selection<'a>> {
        let named = self.filter.keys().chain(&self.over).chain(laid_out.iter().copied());
        let named: BTreeSet<&str> = named.map(String::as_str).collect();
        let wants = |key: &str, value: &str| self.filter.get(key).is_none_or(|v| v.0.iter().any(|v| v == value));
        let mut measurements: Vec<&Measurement> = results.measurements.iter().collect();
        measurements.retain(|found| wants("study", found.get("study").unwrap_or_default()));
        if self.wanted("study").iter().all(|study| results.studies.contains_key(study)) {
            self.check_spelling(results, &measurements, &named)?;
        }

        measurements.retain(|m| self.filter.keys().all(|key| m.get(key).is_none_or(|value| wants(key, value))));
        let hidden_by = |m: &'a Measurement| m.observation.details.iter().find(|key| !named.contains(key.0.as_str()));
        let first_hidden = measurements.iter().find_map(|m| Some((&m.observation.metric, &hidden_by(m)?.0)));
        measurements.retain(|m| hidden_by(m).is_none());
        if let Some((metric, key)) = first_hidden.filter(|(_, key)| measurements.is_empty() && *key != "source") {
            return Err(invalid!(
                "`{metric}` was measured under the key `{key}`; give that a value in `where`, or lay it out"
            ));
        }
        // Where a metric was measured both round by round and at the end, naming `round` asks for the former.
        let detailed =
            measurements.iter().flat_map(|m| m.observation.details.iter().map(|key| (&m.observation.metric, &key.0)));
        let detailed: BTreeSet<_> = detailed.collect();
        measurements
            .retain(|m| detailed.iter().all(|(metric, key)| **metric != m.observation.metric || m.get(key).is_some()));
        Ok(Selection { measurements, scope: self })
    }

    fn check_spelling(&self, results: &Results, measurements: &[&Measurement], named: &BTreeSet<&str>) -> Result<()> {
        let in_studies =
            |origin: &Origin| self.wanted("study").iter().any(|s| value_of(&origin.keys, "study") == Some(s));
        let origins: Vec<&Origin> = results.origins.iter().map(|origin| &**origin).filter(|o| in_studies(o)).collect();
        let axes = origins.iter().flat_map(|origin| origin.keys.iter().map(|key| key.0.as_str()));
        let details =
            distinct(measurements.iter().flat_map(|m| m.observation.details.iter().map(|key| key.0.as_str())));
        let known = distinct(axes.chain(details.iter().copied()).chain(["metric", "source", "part"]));
        if let Some(key) = named.iter().find(|key| !known.contains(key)) {
            return Err(invalid!("unknown key `{key}`, expected one of {}", known.join(", ")));
        }
        for (key, Values(wanted)) in self.filter.iter().filter(|(key, _)| !details.contains(&key.as_str())) {
            let values = distinct(origins.iter().filter_map(|origin| value_of(&origin.keys, key)));
            if let Some(value) = wanted.iter().find(|value| !values.is_empty() && !values.contains(&value.as_str())) {
                return Err(invalid!("`{key}` has no value `{value}`, expected one of {}", values.join("; ")));
            }
        }
        Ok(())
    }
}

impl<'a> Selection<'a> {
    /// Splits by the values of `keys`, a missing one being empty. Values come in the order of the view's `where`, else
    /// in that of the run.
    pub fn by(&self, keys: &[String]) -> Vec<(Vec<&'a str>, Self)> {
        let value = |found: &'a Measurement, key: &str| found.get(key).unwrap_or_default();
        let order = |key: &String| {
            let wanted = self.scope.wanted(key).iter().map(String::as_str);
            distinct(wanted.chain(self.measurements.iter().map(|found| value(found, key))))
        };
        let orders: Vec<Vec<&str>> = keys.iter().map(order).collect();
        let mut groups = BTreeMap::new();
        for found in &self.measurements {
            let values: Vec<&str> = keys.iter().map(|key| value(found, key)).collect();
            let ranks = values.iter().zip(&orders).map(|(value, order)| order.iter().position(|other| other == value));
            let empty = Self { measurements: Vec::new(), scope: self.scope };
            groups.entry(ranks.collect::<Vec<_>>()).or_insert((values, empty)).1.measurements.push(found);
        }
        groups.into_values().collect()
    }

    /// Those whose `keys` have these `values`, or that lack the key.
    pub fn at(&self, keys: &[String], values: &[&str]) -> Self {
        let fits = |m: &&Measurement| keys.iter().zip(values).all(|(key, v)| m.get(key).is_none_or(|own| own == *v));
        Self { measurements: self.measurements.iter().copied().filter(fits).collect(), scope: self.scope }
    }

    /// The value under each seed, times `scale`. Refuses to average over a key that the view did not list in `over`.
    pub fn by_seed(&self, scale: f64) -> Result<BTreeMap<Option<u64>, f64>> {
        let mut values = BTreeMap::<_, Vec<f64>>::new();
        for found in &self.measurements {
            let first = self.measurements[0];
            for key in found.key_names().chain(first.key_names()).chain(["metric"]) {
                ensure!(
                    found.get(key) == first.get(key) || self.scope.over.iter().any(|over| over == key),
                    "this would average over `{key}`; give it a value in `where`, lay it out, or list it in `over`"
                );
            }
            values.entry(found.origin.seed).or_default().push(found.observation.value * scale);
        }
        let combine = |summary: Summary| match self.scope.aggregate {
            Aggregate::Mean => summary.mean,
            Aggregate::Min => summary.min,
            Aggregate::Max => summary.max,
        };
        values.into_iter().map(|(seed, values)| Ok((seed, combine(Summary::of(&values)?)))).collect()
    }

    /// The mean and spread over the seeds, times `scale`; `None` if nothing was measured.
    pub fn summary(&self, scale: f64) -> Result<Option<Summary>> {
        Ok(Summary::of(&self.by_seed(scale)?.into_values().collect::<Vec<_>>()).ok())
    }

    /// The name of the first measurement's metric.
    pub fn metric(&self) -> &'a str {
        self.measurements.first().map_or(&self.scope.wanted("metric")[0], |found| &found.observation.metric)
    }

    /// How many seeds took part.
    pub fn seeds(&self) -> usize {
        distinct(self.measurements.iter().filter_map(|found| found.origin.seed)).len()
    }
}
