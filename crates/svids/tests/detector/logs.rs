//! Synthetic logs, and short ways to train on them.

use std::path::PathBuf;

use rand::RngExt;
use svids::{Batch, CallTraces, Control, Dataset, Detector, History, Inputs, Label, Result, Samples, Scored, Spec};
use svids_core::seeded;
use tempfile::TempDir;

pub const COLUMNS: [&str; 6] = ["bytes", "duration", "failures", "noise", "proto", "label"];

/// `count` flows of one kind. Each kind of attack differs from `normal` in one field, as does the harmless `backup`.
pub fn flows(kind: &str, count: usize, seed: u64) -> Vec<Vec<String>> {
    let mut rng = seeded(seed);
    let flow = |_| {
        let mut bell =
            |mean: f64, spread: f64| mean + spread * (0..4).map(|_| rng.random_range(-0.5..0.5)).sum::<f64>();
        let bytes = if kind == "flood" { bell(90_000.0, 9000.0) } else { bell(500.0, 200.0) };
        let duration = if matches!(kind, "slow" | "backup") { bell(300.0, 30.0) } else { bell(5.0, 2.0) };
        let failures = if kind == "guess" { bell(30.0, 8.0) } else { bell(1.0, 0.5) };
        let numbers = [bytes, duration, failures, bell(50.0, 25.0)].map(|number| format!("{number:.3}"));
        let words = [["tcp", "udp"][rng.random_range(0..2)], if kind == "backup" { "normal" } else { kind }];
        numbers.into_iter().chain(words.map(String::from)).collect()
    };
    (0..count).map(flow).collect()
}

/// Normal flows and two kinds of attack.
pub fn traffic(normal: usize, seed: u64) -> Vec<Vec<String>> {
    [flows("normal", normal, seed), flows("flood", normal / 5, seed + 100), flows("guess", normal / 5, seed + 200)]
        .concat()
}

pub fn batch(rows: &[Vec<String>]) -> Batch {
    Batch::from_cells("flows", COLUMNS, rows).unwrap()
}

/// Flows as a data set. A normal flow settles what the labels mean, and is then left out.
pub fn dataset(rows: &[Vec<String>]) -> Dataset {
    let data = Dataset::from_batches(&[batch(rows), batch(&flows("normal", 1, 0))], &Default::default()).unwrap();
    data.select(&(0..rows.len()).collect::<Vec<_>>())
}

pub fn spec(toml: &str) -> Spec {
    Spec::from_toml(toml).unwrap()
}

pub fn train(toml: &str, data: &Dataset) -> Detector {
    Detector::train(&spec(toml), data, &Control::default()).unwrap()
}

/// Every method of the command, trained on the same flows.
pub fn every_method() -> impl Iterator<Item = (&'static str, Detector)> {
    let mut data = dataset(&traffic(500, 1));
    data.append(&dataset(&traffic(50, 2)).without_labels()).unwrap();
    svids::Method::NAMES.into_iter().map(move |name| (name, train(&format!("method.type = '{name}'"), &data)))
}

pub fn score(detector: &Detector, batch: &Batch) -> Scored {
    detector.score_batch(batch, &mut History::default()).unwrap()
}

pub fn alert_rate(detector: &Detector, rows: &[Vec<String>]) -> f64 {
    score(detector, &batch(rows)).verdicts.iter().filter(|verdict| verdict.alert).count() as f64 / rows.len() as f64
}

pub fn csv(rows: &[Vec<String>]) -> String {
    [COLUMNS.join(",")].into_iter().chain(rows.iter().map(|row| row.join(","))).map(|line| line + "\n").collect()
}

/// A folder of files that goes away with the test.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, text: &str) -> PathBuf {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }
}

/// Reads labelled text under the `[columns]` of a spec.
pub fn read(text: &str, toml: &str) -> Result<Dataset> {
    let folder = Folder::new();
    Ok(Dataset::read(&Inputs::labelled([folder.file("log", text)]), &spec(toml).columns)?)
}

pub const CALLS: [&str; 11] =
    ["accept", "read", "stat", "open", "write", "close", "poll", "execve", "socket", "connect", "dup2"];

/// The calls of a server that handles requests of random kinds and sizes.
pub fn serving(length: usize, seed: u64) -> Vec<u32> {
    let (mut rng, mut calls) = (seeded(seed), Vec::new());
    while calls.len() < length {
        calls.extend([6, 0, 1, 2]);
        if rng.random_bool(0.8) {
            calls.push(3);
            calls.extend([1, 4].repeat(rng.random_range(1..5)));
            calls.push(5);
        }
        calls.extend([4, 5]);
    }
    calls.truncate(length);
    calls
}

/// The calls of a process that keeps opening remote shells.
pub fn shell(length: usize) -> Vec<u32> {
    [8, 9, 10, 10, 10, 7].into_iter().cycle().take(length).collect()
}

pub fn traces(calls: Vec<Vec<u32>>, label: Label) -> Dataset {
    let labels = vec![Some(label); calls.len()];
    Dataset::new(Samples::Traces(CallTraces { names: CALLS.map(String::from).to_vec(), calls }), labels).unwrap()
}

pub fn servers(count: u64) -> Dataset {
    traces((0..count).map(|seed| serving(120 + (seed as usize * 37) % 200, seed)).collect(), Label::Normal)
}
