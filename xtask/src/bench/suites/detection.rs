//! The default detector beside scikit-learn's learners, on the splits of the experiment `unseen`.
//!
//! The peers get the features of `svids train --method svm`: scaled logarithms and one-hot categories, or log counts of
//! k-grams. The time is that of training; the figures are what matters.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use svids::{Control, Dataset, Detector, FeatureSpec, Features, Label, Spec};
use svids_eval::{Confusion, Roc};

use crate::bench::{Bench, Case, Contender, Measurement, Outcome, dataset, timed};
use crate::data::Store;
use crate::reproduce::{DataSource, Library, Split};

pub const AUC: &str = "AUC";
const ACCURACY: &str = "accuracy";
const FALSE_ALARMS: &str = "false alarms";
const UNSEEN: &str = "unseen detected";
const AT_WINNERS_RATE: &str = "detected at 0.55%";

const LABELLED: &[&str] = &["gradient boosting", "random forest", "isolation forest", "SVM", "one-class SVM"];
const NORMAL_ONLY: &[&str] = &["isolation forest", "one-class SVM"];

pub fn cases() -> Vec<Case> {
    let at_least =
        |name: &'static str, least: f64| move |outcome: &Outcome| Some(outcome.ours().figure(name)? >= least);
    vec![
        case("nsl-kdd", "KDDTrain+, scored on KDDTest+", LABELLED)
            .require("AUC 0.97", at_least(AUC, 0.97))
            .require("85% of unseen types", at_least(UNSEEN, 0.85))
            .require("88% accuracy", at_least(ACCURACY, 0.88))
            .require("5% false alarms", |outcome| Some(outcome.ours().figure(FALSE_ALARMS)? <= 0.05)),
        case("kdd99", "KDD 99's 10% file, scored on corrected", &LABELLED[..3])
            .require("92% at 0.55% false alarms", at_least(AT_WINNERS_RATE, 0.92)),
        case("adfa-ld", "ADFA-LD, from normal traces alone", NORMAL_ONLY).require("AUC 0.90", at_least(AUC, 0.9)),
        case("smd-1-6", "SMD's machine 1-6, from normal records alone, as a series", NORMAL_ONLY),
        case("smd-2-1", "SMD's machine 2-1, from normal records alone, as a series", NORMAL_ONLY),
    ]
}

fn case(set: &'static str, about: &str, peers: &'static [&'static str]) -> Case {
    let case = Case::new(format!("unseen-{set}"), about)
        .prepare(move |bench| encoded(bench, set).map(drop))
        .ours(Contender::rust("svids", move |bench| ours(bench, set)))
        .judge(move |bench, measurement| judge(bench, set, measurement))
        .require("the highest AUC", move |outcome| {
            let best = peers.iter().try_fold(0.0, |best: f64, peer| Some(best.max(outcome.of(peer)?.figure(AUC)?)))?;
            Some(outcome.ours().figure(AUC)? > best)
        });
    let peer = |name: &'static &str| {
        let arguments = move |bench: &Bench| {
            let folder = encoded(bench, set)?;
            Ok(vec![name.into(), folder.join("train").into(), folder.join("test").into()])
        };
        Contender::python(*name, "detection.py", arguments).run_to_the_end()
    };
    peers.iter().map(peer).fold(case, Case::peer)
}

/// The set's own training and test files.
fn parts(bench: &Bench, set: &str) -> Result<(Dataset, Dataset)> {
    let library = Library::new(Store::new(Some(bench.data("")?))?, PathBuf::new());
    let parts = Split::default().draw(library.load(&DataSource::Named(set.to_owned()), false)?, 0)?;
    Ok((parts.train, parts.test))
}

/// The folder of the peers' features.
fn encoded(bench: &Bench, set: &str) -> Result<PathBuf> {
    bench.file(&format!("unseen-{set}"), |folder| {
        let (train, test) = parts(bench, set)?;
        let features = Features::fit(&train.samples, &FeatureSpec::default())?;
        for (name, data) in [("train", &train), ("test", &test)] {
            let rows = features.transform(&data.samples)?;
            let classes = data.known_labels()?.into_iter().map(Label::index).collect();
            dataset::Dataset { rows, classes }.write(&folder.join(name))?;
        }
        Ok(())
    })
}

fn ours(bench: &Bench, set: &str) -> Result<Measurement> {
    let (train, test) = parts(bench, set)?;
    let spec = Spec { series: set.starts_with("smd"), ..Spec::default() };
    let (measurement, detector) = timed(|| Ok(Detector::train(&spec, &train, &Control::default())?))?;
    let excess: Vec<f64> = detector.scores(&test.samples)?.iter().map(|score| score - detector.threshold()).collect();
    Ok(Measurement { evidence: Some(excess.into()), ..measurement })
}

/// The evidence is each test row's score less the threshold.
fn judge(bench: &Bench, set: &str, mut measurement: Measurement) -> Result<Measurement> {
    let scores: Vec<f64> = serde_json::from_value(measurement.evidence.take().context("no scores")?)?;
    let (train, test) = parts(bench, set)?;
    let truth = test.known_labels()?;
    let (confusion, roc) = (Confusion::from_scores(&truth, &scores, 0.0)?, Roc::new(&truth, &scores)?);
    let known: BTreeSet<&str> = (0..train.len()).map(|row| train.types.get(row)).collect();
    let mut unseen = test.rows_with(Some(Label::Attack));
    unseen.retain(|row| !known.contains(test.types.get(*row)));
    let caught = unseen.iter().filter(|row| scores[**row] > 0.0).count();
    Ok(measurement
        .with(AUC, roc.auc())
        .with(ACCURACY, confusion.accuracy())
        .with("detected", confusion.detection_rate())
        .with(FALSE_ALARMS, confusion.false_alarm_rate())
        .with(UNSEEN, caught as f64 / unseen.len().max(1) as f64)
        .with(AT_WINNERS_RATE, roc.detection_at(0.0055)))
}
