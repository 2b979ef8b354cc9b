//! Scores a detector on types of attack that it has not learnt, and the families that its alerts name.

use serde::Deserialize;
use svids::{Dataset, Family, Label, Spec};
use svids_datasets::kdd;
use svids_eval::{ClassConfusion, KDD_CUP_COSTS, Roc, alerts_by_type, incidents};

use super::detector;
use crate::Result;
use crate::data::{DataSource, Split};
use crate::detection::scores_and_alerts;
use crate::error::invalid;
use crate::trial::{Context, Outcome, Trial};

/// The false alarms of the KDD Cup's winner.
const WINNERS_FALSE_ALARMS: f64 = 0.0055;
/// The rate of a type with fewer rows is too uncertain to count as much as another's.
const FEWEST_OF_A_TYPE: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unseen {
    data: DataSource,
    #[serde(default)]
    split: Split,
    #[serde(default)]
    spec: Spec,
    /// Types of attack, or KDD's families of them, to take out of the training part.
    #[serde(default)]
    withhold: Vec<String>,
}

impl Unseen {
    fn is_withheld(&self, kind: &str) -> bool {
        self.withhold.iter().any(|name| name == kind || kdd::family(kind).is_some_and(|family| family.name() == name))
    }
}

impl Trial for Unseen {
    fn data(&self) -> Option<&DataSource> {
        Some(&self.data)
    }

    fn run(&self, context: &Context, out: &mut Outcome) -> Result<()> {
        let parts = self.split.draw(context.dataset()?, context.seed)?;
        let kept: Vec<usize> =
            (0..parts.train.len()).filter(|row| !self.is_withheld(parts.train.types.get(*row))).collect();
        let (mut train, test) = (parts.train.select(&kept), parts.test);
        if !parts.pool.is_empty() {
            train.append(&parts.pool.without_labels())?;
        }
        let detector = detector::train(&self.spec, &train, context, out)?;
        let (truth, (scores, alerts)) = (test.known_labels()?, scores_and_alerts(&detector, &test.samples)?);
        out.top().detection_by_alerts(&train, &test, &scores, &alerts)?;
        out.top().by_type(&test, &alerts);
        out.top().roc(&test, &scores)?;
        out.put("at_winners_rate", Roc::new(&truth, &scores)?.detection_at(WINNERS_FALSE_ALARMS));
        if detector.is_series() {
            out.put("incidents_detected", incidents(&truth, &alerts)?.rate());
        }

        let summary = detector.summary();
        let is_known = |row: &usize| summary.attack_types.contains_key(test.types.get(*row));
        let alerts: Vec<bool> = alerts.iter().map(|alert| alert.is_attack()).collect();
        let (known, unseen): (Vec<usize>, Vec<usize>) =
            test.rows_with(Some(Label::Attack)).into_iter().partition(is_known);
        for (metric, rows) in [("known_types", &known), ("unseen_types", &unseen)] {
            let tallies = alerts_by_type(rows.iter().map(|row| (test.types.get(*row), Label::from(alerts[*row]))));
            out.put(
                metric,
                mean(tallies.values().filter(|tally| tally.rows >= FEWEST_OF_A_TYPE).map(|tally| tally.rate())),
            );
        }
        let Some(families) = detector.families(&test.samples)? else { return Ok(()) };
        let share = |rows: &[usize], holds: &dyn Fn(usize, Family<'_>) -> bool| {
            mean(rows.iter().filter(|row| alerts[**row]).map(|row| f64::from(holds(*row, families[*row]))))
        };
        out.put("named_rightly", share(&known, &|row, family| family.resembles && family.name == test.types.get(row)));
        out.put("known_called_unknown", share(&known, &|_, family| !family.resembles));
        out.put("unseen_called_unknown", share(&unseen, &|_, family| !family.resembles));
        if test.types.names().iter().all(|name| kdd::family(name).is_some()) {
            out.put("five_class_cost", five_class_cost(&test, &alerts, &families)?);
        }
        Ok(())
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    svids_eval::Summary::of(&values.collect::<Vec<_>>()).map_or(f64::NAN, |summary| summary.mean)
}

/// The Cup allows no "unknown", so an alert answers with its likeliest family even if it resembles none.
fn five_class_cost(test: &Dataset, alerts: &[bool], families: &[Family<'_>]) -> Result<f64> {
    let class =
        |name: &str| kdd::family(name).map(|family| family as usize).ok_or_else(|| invalid!("{name} is not KDD's"));
    let truth = (0..test.len()).map(|row| class(test.types.get(row))).collect::<Result<Vec<_>>>()?;
    let answers = alerts.iter().zip(families).map(|(alert, family)| class(if *alert { family.name } else { "normal" }));
    Ok(ClassConfusion::new(&truth, &answers.collect::<Result<Vec<_>>>()?)?.mean_cost(&KDD_CUP_COSTS)?)
}
