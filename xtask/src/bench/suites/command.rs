//! Training and scoring with the `svids` command, timed as whole processes.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use flate2::read::GzDecoder;
use serde_json::json;
use svids_datasets::kdd;

use crate::bench::context::output_of;
use crate::bench::{Bench, Case, Contender, reference_fit};

const NSL_KDD: &str = "nsl-kdd/KDDTrain+.txt";
const TRAINING: &str = "kdd99/kddcup.data_10_percent.gz";
/// The LASVM paper's model. It oversamples the normal rows to match the attacks; this weight does the same without
/// chance, so that the peer solves the very same problem.
const C: f64 = 256.0;
const GAMMA: f64 = 1.0;
const NORMAL_WEIGHT: f64 = 396_743.0 / 97_278.0;
/// Copies of the test file, which make 1,244,116 records.
const COPIES: usize = 4;

pub fn cases() -> Vec<Case> {
    let methods = svids::Method::NAMES.into_iter().map(train);
    [detect(), detect_by_default()].into_iter().chain(methods).collect()
}

fn detect() -> Case {
    let ours = |bench: &Bench| {
        let mut command = Command::new(bench.svids()?);
        command.arg("detect").arg(model(bench)?).arg(records(bench)?);
        Ok(command)
    };
    let peer = |bench: &Bench| {
        let task = json!({
            "columns": kdd::FEATURES.as_slice(), "symbols": kdd::SYMBOLIC,
            "c": C, "gamma": GAMMA, "normal_weight": NORMAL_WEIGHT, "our_alerts": count_alerts(bench)?,
        });
        let files = [bench.data(TRAINING)?, records(bench)?, bench.scratch().join("peer-alerts.jsonl")];
        Ok([task.to_string().into()].into_iter().chain(files.map(Into::into)).collect())
    };
    Case::new("command-detect", "1.2 million KDD records, from text to JSON alerts")
        .target(5.0)
        .ours(Contender::command("svids detect", ours))
        .peer(Contender::python("pandas, scikit-learn-intelex", "detect.py", peer))
        .memory_limit(100.0)
}

/// No peer has this model. Each alert also names its family.
fn detect_by_default() -> Case {
    let ours = |bench: &Bench| {
        let model = bench.file("default.svids", |path| output_of(&mut training(bench, "auto", path)?).map(drop))?;
        let mut command = Command::new(bench.svids()?);
        command.arg("detect").arg(model).arg(bench.data(NSL_KDD)?);
        Ok(command)
    };
    Case::new("command-detect-auto", "the default model on NSL-KDD's 125,973 distinct records")
        .ours(Contender::command("svids detect", ours))
}

fn train(method: &'static str) -> Case {
    let ours = move |bench: &Bench| training(bench, method, &bench.scratch().join("nsl.svids"));
    let about = "NSL-KDD, with reading and search, against one LIBSVM fit";
    Case::new(format!("command-train-{method}"), about)
        .target(1.0)
        .ours(Contender::command("svids train", ours))
        .peer(reference_fit())
}

fn training(bench: &Bench, method: &str, model: &Path) -> Result<Command> {
    let mut command = Command::new(bench.svids()?);
    command.args(["train", "--method", method]).arg(bench.data(NSL_KDD)?).arg("-o").arg(model);
    if method == "dc-tsvm" {
        command.arg("--unlabelled").arg(bench.data("nsl-kdd/KDDTest+.txt")?);
    }
    Ok(command)
}

fn model(bench: &Bench) -> Result<PathBuf> {
    let config = bench.file("kdd.toml", |path| {
        let spec = format!(
            "threshold = 'zero'\nc = {C}\ngamma = {GAMMA}\nclass_weights = [{NORMAL_WEIGHT}, 1]\nmethod.type = 'svm'\n\
             features = {{ records = {{ symbols = 'integer' }}, kdd_symbols = true }}\n"
        );
        Ok(fs::write(path, spec)?)
    })?;
    bench.file("kdd.svids", |path| {
        let mut command = Command::new(bench.svids()?);
        output_of(command.arg("train").arg(bench.data(TRAINING)?).arg("--config").arg(config).arg("-o").arg(path))
            .map(drop)
    })
}

fn records(bench: &Bench) -> Result<PathBuf> {
    bench.file("kdd-records.txt", |path| {
        let mut text = Vec::new();
        GzDecoder::new(File::open(bench.data("kdd99/corrected.gz")?)?).read_to_end(&mut text)?;
        Ok(fs::write(path, text.repeat(COPIES))?)
    })
}

/// The peer checks its own count against this, which shows that the two models are the same.
fn count_alerts(bench: &Bench) -> Result<u64> {
    let mut command = Command::new(bench.svids()?);
    let rates = output_of(command.args(["eval", "--json"]).arg(model(bench)?).arg(records(bench)?))?;
    let counts = &serde_json::from_str::<serde_json::Value>(&rates)?["confusion"];
    Ok(["caught", "false_alarms"].iter().filter_map(|key| counts[key].as_u64()).sum())
}
