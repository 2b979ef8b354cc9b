//! The default detector beside other learners, by the protocols of the experiment `unseen` with its first seed.
//!
//! Every contender reports scores alone, and one judge compares them at equal false alarms. The time covers training and
//! scoring.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use svids::{Control, Dataset, Detector, EncoderSpec, FeatureSpec, Features, Label, Samples, Spec};
use svids_eval::{Roc, Summary, incidents};
use svids_experiments::data::{DataSource, Kind, Loader, Parts, Split, Store};
use svids_experiments::scores_and_alerts;
use svids_features::Scale;
use svids_sequence::{Method, Stide};

use crate::bench::{Bench, Case, Contender, Measurement, dataset, timed};

const AUC: &str = "AUC";
const PRECISION: &str = "average precision";
const AT_ONE: &str = "detected at 1%";
const AT_FIVE: &str = "detected at 5%";
/// The figures in the suite's table.
pub const SHOWN: &[&str] = &[AUC, PRECISION, AT_ONE, AT_FIVE];

const SEED: u64 = 1;
const NEIGHBOURS: &str = "5 nearest neighbours";
const NORMAL_ONLY: &[&str] = &["isolation forest", NEIGHBOURS, "one-class SVM"];
const TREES: &[&str] = &["gradient boosting", "random forest"];

/// Some data sets, and how each is split.
#[derive(Clone, Copy)]
struct Protocol {
    name: &'static str,
    /// Sets, or collections of them.
    sets: &'static [&'static str],
    /// The `split` of an experiment's study.
    split: &'static str,
}

pub fn cases() -> Vec<Case> {
    let protocol = |name, sets, split| Protocol { name, sets, split };
    let halves = "at_most = 50_000\ntrain = { share = 0.5, attack = 0 }";
    let plaid = "calls = [8, 4495]\ntrain = { normal = 8000, attack = 0 }\ntest.normal = 4000";
    let traces = |protocol: Protocol, about| {
        let stide = Contender::rust("stide", move |bench| protocol.measure(bench, |_, parts| stide(parts)));
        protocol.case(about, &[NORMAL_ONLY]).peer(stide.run_to_the_end())
    };
    vec![
        protocol("adbench", &["adbench"], halves).case("ADBench's 21 tables, normal only", &[NORMAL_ONLY]),
        protocol("nsl-kdd", &["nsl-kdd"], "").case("KDDTest+, labelled", &[TREES, NORMAL_ONLY]),
        protocol("kdd99", &["kdd99"], "").case("KDD 99, labelled", &[TREES, &["isolation forest"]]),
        protocol("series", &["smd", "asd"], "").case("14 servers' series", &[&["Mahalanobis distance"], NORMAL_ONLY]),
        traces(protocol("adfa-ld", &["adfa-ld"], ""), "ADFA-LD, normal only"),
        traces(protocol("plaid", &["plaid"], plaid), "PLAID, normal only"),
    ]
}

impl Protocol {
    fn case(self, about: &str, peers: &[&[&'static str]]) -> Case {
        let case = Case::new(format!("unseen-{}", self.name), about)
            .prepare(move |bench| self.encoded(bench).map(drop))
            .ours(Contender::rust("svids", move |bench| self.measure(bench, default_detector)))
            .judge(move |bench, measurement| self.judge(bench, measurement))
            .require("the highest AUC", |outcome| {
                let best = outcome.peers().iter().filter_map(|peer| peer.measurement.figure(AUC)).reduce(f64::max)?;
                Some(outcome.ours().figure(AUC)? > best)
            });
        let peer = |name: &'static str| {
            let arguments = move |bench: &Bench| Ok(vec![name.into(), self.encoded(bench)?.into()]);
            Contender::python(name, "detection.py", arguments).run_to_the_end()
        };
        peers.concat().into_iter().map(peer).fold(case, Case::peer)
    }

    fn parts(self, bench: &Bench) -> Result<Vec<(Kind, Parts)>> {
        let (store, split) = (Store::new(Some(bench.data("")?))?, toml::from_str::<Split>(self.split)?);
        let mut parts = Vec::new();
        for collection in self.sets {
            for name in store.members(collection)? {
                let kind = store.manifest(&name)?.kind;
                let corpus = Loader::new(store.clone(), PathBuf::new()).load(&DataSource::Named(name), false)?;
                parts.push((kind, split.draw(corpus, SEED)?));
            }
        }
        Ok(parts)
    }

    /// The folder of the peers' features, with a numbered folder for each set.
    fn encoded(self, bench: &Bench) -> Result<PathBuf> {
        bench.file(&format!("unseen-{}", self.name), |folder| {
            for (index, (kind, Parts { train, test, .. })) in self.parts(bench)?.into_iter().enumerate() {
                // Plain numbers are standardised, as is usual for the peers. Logs and traces get the features of our SVM.
                let standard = EncoderSpec { scale: Scale::Standard, ..EncoderSpec::default() };
                let records = matches!(kind, Kind::Arrays | Kind::Series).then_some(standard);
                let features = Features::fit(&train.samples, &FeatureSpec { records, ..FeatureSpec::default() })?;
                let folder = folder.join(index.to_string());
                for (name, data) in [("train", &train), ("test", &test)] {
                    let classes = data.known_labels()?.into_iter().map(Label::index).collect();
                    dataset::Dataset { rows: features.transform(&data.samples)?, classes }.write(&folder.join(name))?;
                }
                let truth = (test.known_labels()?, unseen_attacks(&train, &test), kind == Kind::Series);
                fs::write(folder.join("truth.json"), serde_json::to_vec(&truth)?)?;
            }
            Ok(())
        })
    }

    /// The evidence is each set's test scores.
    fn measure(self, bench: &Bench, scores: fn(Kind, &Parts) -> Result<Vec<f64>>) -> Result<Measurement> {
        let sets = self.parts(bench)?;
        let (measurement, scores) =
            timed(|| sets.iter().map(|(kind, parts)| scores(*kind, parts)).collect::<Result<Vec<_>>>())?;
        Ok(Measurement { evidence: Some(scores.into()), ..measurement })
    }

    /// Each figure is the mean over the sets.
    fn judge(self, bench: &Bench, mut measurement: Measurement) -> Result<Measurement> {
        let sets: Vec<Vec<f64>> = serde_json::from_value(measurement.evidence.take().context("no scores")?)?;
        let mut figures = std::collections::BTreeMap::<&str, Vec<f64>>::new();
        for (index, scores) in sets.iter().enumerate() {
            let file = fs::read(self.encoded(bench)?.join(index.to_string()).join("truth.json"))?;
            let (truth, unseen, is_series): (Vec<Label>, Vec<usize>, bool) = serde_json::from_slice(&file)?;
            let mut put = |name, value| figures.entry(name).or_default().push(value);
            let roc = Roc::new(&truth, scores)?;
            put(AUC, roc.auc());
            put(PRECISION, roc.average_precision());
            for (name, far) in [("detected at 0.55%", 0.0055), (AT_ONE, 0.01), (AT_FIVE, 0.05)] {
                put(name, roc.detection_at(far));
            }
            let threshold = roc.at_false_alarm_rate(0.01).threshold;
            let alerts: Vec<Label> = scores.iter().map(|score| Label::from(*score > threshold)).collect();
            if is_series {
                put("incidents detected at 1%", incidents(&truth, &alerts)?.rate());
            } else if !unseen.is_empty() {
                let detected = unseen.iter().filter(|row| alerts[**row].is_attack()).count();
                put("unseen detected at 1%", detected as f64 / unseen.len() as f64);
            }
        }
        figures.into_iter().try_fold(measurement, |all, (name, values)| Ok(all.with(name, Summary::of(&values)?.mean)))
    }
}

/// The test rows that are attacks of a type that a labelled training part lacks.
fn unseen_attacks(train: &Dataset, test: &Dataset) -> Vec<usize> {
    let known: BTreeSet<&str> = train.rows_with(Some(Label::Attack)).iter().map(|row| train.types.get(*row)).collect();
    let mut rows = test.rows_with(Some(Label::Attack));
    rows.retain(|row| !known.is_empty() && !known.contains(test.types.get(*row)));
    rows
}

fn default_detector(kind: Kind, parts: &Parts) -> Result<Vec<f64>> {
    let mut spec = Spec { series: kind == Kind::Series, seed: SEED, ..Spec::default() };
    spec.live.enabled = false;
    let detector = Detector::train(&spec, &parts.train, &Control::default())?;
    Ok(scores_and_alerts(&detector, &parts.test.samples)?.0)
}

fn stide(parts: &Parts) -> Result<Vec<f64>> {
    let (Samples::Traces(train), Samples::Traces(test)) = (&parts.train.samples, &parts.test.samples) else {
        bail!("stide needs traces");
    };
    Ok(Method::Stide(Stide::default()).fit(&train.calls)?.scores(&test.calls))
}
