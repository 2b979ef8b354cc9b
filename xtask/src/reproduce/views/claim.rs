//! Judges a paper's claims on the measurements.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use svids_eval::{Interval, Summary};
use svids_report::{Cell, Table, Tone};

use super::selection::{CONFIDENCE, Selection};
use super::{Sources, View, caption};
use crate::reproduce::keys::Filter;
use crate::reproduce::metrics::Metric;
use crate::reproduce::results::distinct;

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

/// From worst to best, so that a claim's verdict is the least of its comparisons'.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Fails,
    Inconclusive,
    Holds,
}

impl Verdict {
    /// A verdict, or the lack of one, for a table.
    pub fn cell(verdict: Option<Self>) -> Cell {
        let (tone, word) = match verdict {
            Some(Self::Holds) => (Tone::Good, "holds"),
            Some(Self::Fails) => (Tone::Bad, "fails"),
            Some(Self::Inconclusive) => (Tone::Unsure, "inconclusive"),
            None => (Tone::Plain, "no verdict"),
        };
        Cell::Badge(tone, word.to_owned())
    }
}

/// A claim beside what was measured.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Judgement {
    pub claim: String,
    pub paper: Option<String>,
    pub measured: String,
    /// `None` without the real data.
    pub verdict: Option<Verdict>,
    /// Whether it rests on timings or recorded figures.
    pub volatile: bool,
    comparisons: Vec<(Verdict, String)>,
    notes: Vec<String>,
}

/// One side of a comparison.
struct Side {
    name: String,
    by_seed: BTreeMap<Option<u64>, f64>,
}

impl Side {
    fn mean(&self) -> f64 {
        Summary::of(&self.by_seed.values().copied().collect::<Vec<_>>()).map_or(f64::NAN, |summary| summary.mean)
    }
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
    /// The claim with `why` in place of a measurement.
    pub fn unjudged(&self, view: &View, why: &str) -> Judgement {
        let (claim, paper, measured) = (view.title.clone(), self.paper.clone(), why.to_owned());
        Judgement { claim, paper, measured, verdict: None, volatile: false, comparisons: Vec::new(), notes: Vec::new() }
    }

    pub fn judge(&self, view: &View, sources: Sources) -> Result<Judgement> {
        let Sources { results, metrics } = sources;
        let each: Vec<&String> = self.each.iter().collect();
        let own_scope = view.scope.narrowed(&self.of);
        let own = own_scope.select(results, &each)?;
        ensure!(own_scope.wanted("metric").len() == 1, "a claim is about one metric");
        let metric = metrics.get(own.metric())?;
        let named = |filter: &Filter, selection: &Selection| {
            let (keys, values): (Vec<_>, Vec<_>) = filter.iter().map(|(k, v)| (k.clone(), v.0.join(", "))).unzip();
            let name = caption(&keys, &values.iter().map(String::as_str).collect::<Vec<_>>(), metrics);
            anyhow::Ok(Side { name, by_seed: selection.by_seed(metric.scale())? })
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
                    rivals.push(Side { name: String::new(), by_seed: [(None, *figure)].into() });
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
                let (verdict, text) = self.compare(&ours, &rival, metric)?;
                comparisons.push((verdict, if case.is_empty() { text } else { format!("{case}. {text}") }));
            }
        }

        if results.all_bundled || view.bundled_notice(results).is_some() {
            return Ok(self.unjudged(view, "Needs the real data."));
        }
        let deciding = comparisons.iter().min_by_key(|comparison| comparison.0).cloned();
        let (verdict, mut measured) = deciding.unwrap_or((Verdict::Inconclusive, "Not measured.".to_owned()));
        if comparisons.len() > 1 {
            let count = |verdict| comparisons.iter().filter(|comparison| comparison.0 == verdict).count();
            let (all, hold, fail) = (comparisons.len(), count(Verdict::Holds), count(Verdict::Fails));
            measured = format!("Of {all} comparisons, {hold} hold and {fail} fail. {measured}");
        }
        let mut origins = results.origins.iter().filter(|origin| view.scope.covers(origin));
        let volatile = metric.is_volatile() || origins.any(|origin| origin.volatile);
        Ok(Judgement { verdict: Some(verdict), volatile, comparisons, notes, ..self.unjudged(view, &measured) })
    }

    /// The best of the other values of the keys in `of`.
    fn strongest(&self, view: &View, sources: Sources, each: &[&str], metric: &Metric) -> Result<Option<Side>> {
        let keys: Vec<String> = self.of.keys().cloned().collect();
        let all = view.scope.select(sources.results, &keys.iter().chain(&self.each).collect::<Vec<_>>())?;
        let mut sides = Vec::new();
        for (values, group) in all.at(&self.each, each).by(&keys) {
            if !self.of.values().zip(&values).all(|(own, value)| own.0.iter().any(|own| own == value)) {
                sides.push(Side {
                    name: caption(&keys, &values, sources.metrics),
                    by_seed: group.by_seed(metric.scale())?,
                });
            }
        }
        let sign = if matches!(self.is, Relation::Lower | Relation::AtMost) { 1.0 } else { -1.0 };
        Ok(sides.into_iter().min_by(|a, b| (sign * a.mean()).total_cmp(&(sign * b.mean()))))
    }

    fn compare(&self, ours: &Side, rival: &Side, metric: &Metric) -> Result<(Verdict, String)> {
        // A lone figure stands against every seed of the other side.
        let at = |side: &Side, seed: &Option<u64>| {
            if side.by_seed.len() == 1 { side.by_seed.values().next() } else { side.by_seed.get(seed) }.copied()
        };
        let seeds = if ours.by_seed.len() > 1 { &ours.by_seed } else { &rival.by_seed }.keys();
        let (first, second): (Vec<f64>, Vec<f64>) =
            seeds.filter_map(|seed| at(ours, seed).zip(at(rival, seed))).unzip();
        if first.is_empty() {
            return Ok((Verdict::Inconclusive, format!("{} was not measured.", rival.name)));
        }
        let difference = Interval::paired(&first, &second, CONFIDENCE)?;
        let means = [Summary::of(&first)?.mean, Summary::of(&second)?.mean];
        let (scale, decimals, unit) = match self.relative {
            true => (100.0 / means[1].abs(), 2, "%"),
            false => (1.0, metric.decimals(), ""),
        };
        let signed = |value: f64| {
            format!("{}{}{unit}", if value > 0.0 { "+" } else { "" }, Cell::number(value * scale, decimals))
        };
        let (low, high, interval) = match first.len() {
            1 => (difference.estimate, difference.estimate, String::new()),
            _ => {
                let Interval { low, high, .. } = difference;
                (low, high, format!(", 95% interval {} to {}", signed(low), signed(high)))
            }
        };
        let [ours, rival] = [(ours, means[0]), (rival, means[1])].map(|(side, mean)| {
            let figure = Cell::number(mean, metric.decimals());
            if side.name.is_empty() { figure.to_string() } else { format!("{figure} ({})", side.name) }
        });
        let text = format!("{}: {ours} against {rival}; {}{interval}.", metric.heading(), signed(difference.estimate));
        Ok((self.is.verdict(low * scale, high * scale, self.by), text))
    }
}

/// Each claim beside its measurement and verdict.
pub fn claims_table(judgements: &[Judgement]) -> Table {
    let mut table = Table::new("Claims", ["Claim", "Paper", "Measured", "Verdict"]);
    for judgement in judgements {
        let paper = judgement.paper.clone().map_or(Cell::Missing, Cell::Text);
        table.push([
            judgement.claim.clone().into(),
            paper,
            judgement.measured.clone().into(),
            Verdict::cell(judgement.verdict),
        ]);
    }
    distinct(judgements.iter().flat_map(|judgement| &judgement.notes)).into_iter().fold(table, Table::note)
}

/// The comparisons behind the claims that rest on several.
pub fn evidence_table(judgements: &[Judgement]) -> Option<Table> {
    let compound: Vec<_> = judgements.iter().filter(|judgement| judgement.comparisons.len() > 1).collect();
    let mut table = Table::new("The comparisons behind the claims", ["Claim", "Measured", "Verdict"]);
    for judgement in &compound {
        for (index, (verdict, text)) in judgement.comparisons.iter().enumerate() {
            let claim = if index == 0 { judgement.claim.as_str() } else { "" };
            table.push([claim.into(), text.as_str().into(), Verdict::cell(Some(*verdict))]);
        }
    }
    (!compound.is_empty()).then_some(table)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reproduce::metrics::Unit;

    fn compare(claim: &str, ours: &[f64], rival: &[f64]) -> (Verdict, String) {
        let claim: Claim = toml::from_str(&format!("than = 0\n{claim}")).unwrap();
        let side = |values: &[f64]| Side {
            name: String::new(),
            by_seed: (1..).map(Some).zip(values.iter().copied()).collect(),
        };
        claim.compare(&side(ours), &side(rival), &Metric { label: "Rate".into(), unit: Unit::Rate }).unwrap()
    }

    #[test]
    fn the_interval_of_the_paired_differences_decides() {
        // The differences 1, 2, 3 and 6 have mean 3 and standard error 1.080; Student's t for three degrees is 3.182.
        let (ours, rival) = ([11.0, 52.0, 93.0, 36.0], [10.0, 50.0, 90.0, 30.0]);
        let (verdict, text) = compare("is = 'higher'", &ours, &rival);
        assert_eq!(verdict, Verdict::Inconclusive);
        assert_eq!(text, "Rate (%): 48.00 against 45.00; +3.00, 95% interval -0.44 to +6.44.");
        let verdicts = [
            ("is = 'at-least'\nby = 0.5", Verdict::Holds),
            ("is = 'lower'\nby = 0.5", Verdict::Fails),
            ("is = 'higher'\nby = 7", Verdict::Fails),
            ("is = 'at-most'\nby = 7", Verdict::Holds),
            ("is = 'within'\nby = 7", Verdict::Holds),
            ("is = 'within'\nby = 5", Verdict::Inconclusive),
        ];
        for (claim, verdict) in verdicts {
            assert_eq!(compare(claim, &ours, &rival).0, verdict, "{claim}");
        }
        assert_eq!(compare("is = 'higher'", &ours, &[]).0, Verdict::Inconclusive);
    }
}
