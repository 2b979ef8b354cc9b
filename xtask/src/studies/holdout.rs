//! Trains a detector on one part of the data and scores another.

use std::fs;
use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;
use svids::{Detector, Spec};

use crate::reproduce::{Context, DataSource, Noise, Outcome, Split, Trial};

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
        let mut train = self.noise.apply(parts.train, context.seed)?;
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

        let spec = Spec { seed: context.seed, ..self.spec.clone() };
        let memory = context.alone.then(PeakMemory::start).flatten();
        let start = Instant::now();
        let detector = Detector::train(&spec, &train, &context.control)?;
        out.put("seconds", start.elapsed().as_secs_f64());
        out.put("peak_mb", memory.and_then(PeakMemory::added).unwrap_or(f64::NAN));
        describe(&detector, out);

        let (scores, threshold) = (detector.scores(&parts.test.samples)?, detector.threshold());
        out.detection(&train, &parts.test, &scores, threshold)?;
        if self.roc {
            out.top().roc(&parts.test, &scores)?;
        }
        if self.by_type {
            out.top().by_type(&parts.test, &scores, threshold);
        }
        if !parts.pool.is_empty() {
            out.at("part", "pool").detection(&train, &parts.pool, &detector.scores(&parts.pool.samples)?, threshold)?;
        }
        Ok(())
    }
}

/// Files the size of the model, what its search chose, and whatever else its method counted.
fn describe(detector: &Detector, out: &mut Outcome) {
    let summary = detector.summary();
    out.put("support_vectors", summary.members.iter().map(|member| member.support_vectors as f64).sum());
    if let Some(search) = &summary.search {
        out.put("log2_c", search.best.c.log2());
        out.put("log2_gamma", search.best.gamma.log2());
        out.put("search_score", search.best.score);
    }
    summary.members.iter().flat_map(|member| &member.figures).for_each(|(name, value)| out.put(name, *value));
}

/// How far the resident memory rises above its present size. Only Linux tells.
struct PeakMemory {
    before: f64,
}

impl PeakMemory {
    fn start() -> Option<Self> {
        // This resets the high-water mark; see proc_pid_clear_refs(5).
        fs::write("/proc/self/clear_refs", "5").ok()?;
        Some(Self { before: Self::high_water_mb()? })
    }

    fn added(self) -> Option<f64> {
        Some(Self::high_water_mb()? - self.before)
    }

    fn high_water_mb() -> Option<f64> {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        Some(status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
    }
}
