//! Trains a detector on one part of the data and scores another.

use serde::Deserialize;
use svids::Spec;
use svids_eval::Noise;

use super::detector;
use crate::Result;
use crate::data::{DataSource, Split, with_noise};
use crate::detection::scores_and_alerts;
use crate::trial::{Context, Outcome, Trial};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Holdout {
    data: DataSource,
    #[serde(default)]
    split: Split,
    #[serde(default)]
    noise: Noise,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    roc: bool,
    #[serde(default)]
    by_type: bool,
}

impl Trial for Holdout {
    fn data(&self) -> Option<&DataSource> {
        Some(&self.data)
    }

    fn run(&self, context: &Context, out: &mut Outcome) -> Result<()> {
        let parts = self.split.draw(context.dataset()?, context.seed)?;
        let mut train = with_noise(parts.train, self.noise, context.seed)?;
        for (set, data) in [("train", &train), ("pool", &parts.pool), ("test", &parts.test)] {
            if !data.is_empty() {
                out.composition(set, &train, data);
            }
        }
        if self.spec.oversample {
            let balanced = svids_features::oversample(&train.labels, context.seed);
            let attacks =
                balanced.iter().filter(|row| train.labels[**row].is_some_and(|label| label.is_attack())).count();
            for (class, rows) in [("normal", balanced.len() - attacks), ("attack", attacks), ("all", balanced.len())] {
                out.at("set", "oversampled").at("class", class).put("rows", rows as f64);
            }
        }
        if !parts.pool.is_empty() {
            train.append(&parts.pool.clone().without_labels())?;
        }

        let detector = detector::train(&self.spec, &train, context, out)?;
        let (scores, alerts) = scores_and_alerts(&detector, &parts.test.samples)?;
        out.top().detection_by_alerts(&train, &parts.test, &scores, &alerts)?;
        if self.roc {
            out.top().roc(&parts.test, &scores)?;
        }
        if self.by_type {
            out.top().by_type(&parts.test, &alerts);
        }
        if !parts.pool.is_empty() {
            let (scores, alerts) = scores_and_alerts(&detector, &parts.pool.samples)?;
            out.at("part", "pool").detection_by_alerts(&train, &parts.pool, &scores, &alerts)?;
        }
        Ok(())
    }
}
