//! Judges a paper's claims on the measurements.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use svids_eval::{Interval, Summary};

use super::frame::{Frame, Sources, caption};
use super::judgement::{Comparison, Judgement, Verdict, WORST_FIRST};
use super::selection::{CONFIDENCE, Selection};
use crate::Result;
use crate::error::ensure;
use crate::keys::Filter;
use crate::metrics::Metric;
use crate::trial::Observation;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    paper: Option<String>,
    #[serde(default)]
    of: Filter,
    is: Relation,
    than: Rivals,
    #[serde(default)]
    by: f64,
    #[serde(default)]
    relative: bool,
    #[serde(default)]
    each: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Relation {
    Higher,
    Lower,
    AtLeast,
    AtMost,
    Within,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, a table of keys or a list of such tables")]
enum Rivals {
    Figure(f64),
    One(Filter),
    Several(Vec<Filter>),
    All(Others),
}

/// Every other value of the keys in `of`; only the strongest is compared.
#[derive(Deserialize)]
enum Others {
    #[serde(rename = "best")]
    Best,
}

/// One side of a comparison.
struct Side {
    name: String,
    by_seed: BTreeMap<Option<u64>, f64>,
    /// Whether its trials drew nothing from their seeds, so that they are one run however often repeated.
    ignores_seed: bool,
}

impl Side {
    fn of(name: String, selection: &Selection, metric: &Metric, sources: Sources) -> Result<Self> {
        let by_seed = selection.by_seed(metric.scale())?;
        let is_level = by_seed.values().all(|value| Some(value) == by_seed.values().next());
        let ignores_seed = by_seed.len() < 2 || (is_level && ignores_seed(selection, sources));
        Ok(Self { name, by_seed, ignores_seed })
    }

    fn mean(&self) -> f64 {
        Summary::of(&self.by_seed.values().copied().collect::<Vec<_>>()).map_or(f64::NAN, |summary| summary.mean)
    }
}

/// Whether the trials behind `selection` measured the same under every seed, timings aside. One metric cannot tell: a
/// rate may be 100% on every draw of the data.
fn ignores_seed(selection: &Selection, sources: Sources) -> bool {
    let points: BTreeSet<_> = selection.measurements.iter().map(|found| &found.origin.keys).collect();
    let mut first = BTreeMap::new();
    sources.results.measurements.iter().filter(|found| points.contains(&found.origin.keys)).all(|found| {
        let Observation { details, metric, value } = &found.observation;
        sources.metrics.get(metric).is_ok_and(Metric::is_volatile)
            || *first.entry((&found.origin.keys, details, metric)).or_insert(value) == value
    })
}

impl Relation {
    /// Holds if every difference from `low` to `high` agrees with the claim, and fails if none does.
    fn verdict(self, low: f64, high: f64, by: f64) -> Verdict {
        let (all, none) = match self {
            Self::Higher => (low > by, high <= by),
            Self::Lower => (high < -by, low >= -by),
            Self::AtLeast => (low >= -by, high < -by),
            Self::AtMost => (high <= by, low > by),
            Self::Within => (low >= -by && high <= by, high < -by || low > by),
        };
        match (all, none) {
            (true, _) => Verdict::Holds,
            (_, true) => Verdict::Fails,
            _ => Verdict::Inconclusive,
        }
    }
}

impl Claim {
    /// The claim without a measurement, for want of what is `needed`.
    pub fn unjudged(&self, view: &Frame, needed: &str) -> Judgement {
        let (claim, paper, needs) = (view.title.clone(), self.paper.clone(), Some(needed.to_owned()));
        Judgement { claim, paper, needs, verdict: None, volatile: false, comparisons: Vec::new() }
    }

    /// The judgement, and the notes on what it rests on.
    pub fn judge(&self, view: &Frame, sources: Sources) -> Result<(Judgement, Vec<String>)> {
        let Sources { results, metrics } = sources;
        let each: Vec<&String> = self.each.iter().collect();
        let own_scope = view.scope.narrowed(&self.of);
        let own = own_scope.select(results, &each)?;
        ensure!(own_scope.wanted("metric").len() == 1, "a claim is about one metric");
        let metric = metrics.get(own.metric())?;
        let named = |filter: &Filter, selection: &Selection| {
            let (keys, values): (Vec<_>, Vec<_>) = filter.iter().map(|(k, v)| (k.clone(), v.0.join(", "))).unzip();
            let name = caption(&keys, &values.iter().map(String::as_str).collect::<Vec<_>>(), metrics);
            Side::of(name, selection, metric, sources)
        };

        let mut comparisons = Vec::new();
        let mut notes = view.note.iter().cloned().collect::<Vec<_>>();
        let mut note =
            |selection: &Selection| notes.extend(selection.measurements.iter().flat_map(|m| m.origin.notes.clone()));
        note(&own);
        for (values, group) in own.by(&self.each) {
            let mut rivals = Vec::new();
            let filters = match &self.than {
                Rivals::One(filter) => std::slice::from_ref(filter),
                Rivals::Several(filters) => filters,
                Rivals::Figure(figure) => {
                    rivals.push(Side { name: String::new(), by_seed: [(None, *figure)].into(), ignores_seed: true });
                    &[]
                }
                Rivals::All(Others::Best) => {
                    rivals.extend(self.strongest(view, sources, &values, metric)?);
                    &[]
                }
            };
            for filter in filters {
                let scope = own_scope.narrowed(filter);
                let rival = scope.select(results, &each)?.at(&self.each, &values);
                note(&rival);
                rivals.push(named(filter, &rival)?);
            }
            let (ours, case) = (named(&self.of, &group)?, caption(&self.each, &values, metrics));
            for rival in rivals {
                let measure = if case.is_empty() { metric.heading() } else { format!("{}, {case}", metric.heading()) };
                comparisons.push(Comparison { measure, ..self.compare(&ours, &rival, metric)? });
            }
        }

        let unjudged = self.unjudged(view, "the real data");
        if results.all_bundled || view.bundled_notice(results).is_some() {
            return Ok((unjudged, Vec::new()));
        }
        let worst = WORST_FIRST.into_iter().find(|verdict| comparisons.iter().any(|own| own.verdict == *verdict));
        let mut origins = results.origins.iter().filter(|origin| view.scope.covers(origin));
        let volatile = metric.is_volatile() || origins.any(|origin| origin.volatile);
        Ok((Judgement { verdict: worst.flatten(), needs: None, volatile, comparisons, ..unjudged }, notes))
    }

    /// The best of the other values of the keys in `of`.
    fn strongest(&self, view: &Frame, sources: Sources, each: &[&str], metric: &Metric) -> Result<Option<Side>> {
        let keys: Vec<String> = self.of.keys().cloned().collect();
        let all = view.scope.select(sources.results, &keys.iter().chain(&self.each).collect::<Vec<_>>())?;
        let mut sides = Vec::new();
        for (values, group) in all.at(&self.each, each).by(&keys) {
            if !self.of.values().zip(&values).all(|(own, value)| own.0.iter().any(|own| own == value)) {
                sides.push(Side::of(caption(&keys, &values, sources.metrics), &group, metric, sources)?);
            }
        }
        let sign = if matches!(self.is, Relation::Lower | Relation::AtMost) { 1.0 } else { -1.0 };
        Ok(sides.into_iter().min_by(|a, b| (sign * a.mean()).total_cmp(&(sign * b.mean()))))
    }

    fn compare(&self, ours: &Side, rival: &Side, metric: &Metric) -> Result<Comparison> {
        let (relative, decimals) = (self.relative, metric.decimals());
        let mut comparison = Comparison { rival: rival.name.clone(), relative, decimals, ..Comparison::default() };
        if ours.by_seed.is_empty() || rival.by_seed.is_empty() {
            return Ok(comparison);
        }
        // A bound or a published figure has no seed, so it is paired with every seed of the other side.
        let at = |side: &Side, seed: &Option<u64>| side.by_seed.get(seed).or(side.by_seed.get(&None)).copied();
        let seeds = if ours.by_seed.contains_key(&None) { &rival.by_seed } else { &ours.by_seed }.keys();
        let (first, second): (Vec<f64>, Vec<f64>) =
            seeds.filter_map(|seed| at(ours, seed).zip(at(rival, seed))).unzip();
        if first.len() < 2 || (ours.ignores_seed && rival.ignores_seed) {
            return Ok(Comparison { means: Some([ours.mean(), rival.mean()]), ..comparison });
        }
        let means = [Summary::of(&first)?.mean, Summary::of(&second)?.mean];
        ensure!(!relative || means[1] != 0.0, "a relative claim needs a rival whose mean is not zero");
        let scale = if relative { 100.0 / means[1].abs() } else { 1.0 };
        let Interval { low, high, .. } = Interval::paired(&first, &second, CONFIDENCE)?;
        comparison.verdict = Some(self.is.verdict(low * scale, high * scale, self.by));
        Ok(Comparison { means: Some(means), interval: Some([low * scale, high * scale]), ..comparison })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::Unit;

    fn compare(claim: &str, ours: &[f64], rival: &[f64]) -> Comparison {
        let claim: Claim = toml::from_str(&format!("than = 0\n{claim}")).unwrap();
        let side = |values: &[f64]| Side {
            name: String::new(),
            by_seed: (1..).map(Some).zip(values.iter().copied()).collect(),
            ignores_seed: false,
        };
        claim.compare(&side(ours), &side(rival), &Metric { label: "Rate".into(), unit: Unit::Rate }).unwrap()
    }

    #[test]
    fn the_interval_of_the_paired_differences_decides() {
        // The differences 1, 2, 3 and 6 have mean 3 and standard error 1.080; Student's t for three degrees is 3.182.
        let (ours, rival) = ([11.0, 52.0, 93.0, 36.0], [10.0, 50.0, 90.0, 30.0]);
        let Comparison { means, interval, verdict, .. } = compare("is = 'higher'", &ours, &rival);
        assert_eq!((means, verdict), (Some([48.0, 45.0]), Some(Verdict::Inconclusive)));
        assert_eq!(interval.unwrap().map(|end| (end * 100.0).round()), [-44.0, 644.0]);
        let verdicts = [
            ("is = 'at-least'\nby = 0.5", Verdict::Holds),
            ("is = 'lower'\nby = 0.5", Verdict::Fails),
            ("is = 'higher'\nby = 7", Verdict::Fails),
            ("is = 'at-most'\nby = 7", Verdict::Holds),
            ("is = 'within'\nby = 7", Verdict::Holds),
            ("is = 'within'\nby = 5", Verdict::Inconclusive),
        ];
        for (claim, verdict) in verdicts {
            assert_eq!(compare(claim, &ours, &rival).verdict, Some(verdict), "{claim}");
        }
    }

    #[test]
    fn one_seed_on_either_side_gives_figures_but_no_verdict() {
        for (ours, rival) in [(&[90.0][..], &[10.0][..]), (&[89.0, 91.0], &[10.0]), (&[90.0], &[9.0, 11.0])] {
            let Comparison { means, interval, verdict, .. } = compare("is = 'higher'", ours, rival);
            assert_eq!((means, interval, verdict), (Some([90.0, 10.0]), None, None));
        }
        assert_eq!(compare("is = 'higher'", &[1.0, 2.0], &[]).means, None);
    }
}
