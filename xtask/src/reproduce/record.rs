//! `run.json`: what was run, on what, and how the claims fared.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use svids_report::{Cell, Table};

use super::provenance::DataRecord;
use super::views::{Judgement, Verdict};

pub const FILE: &str = "run.json";

/// Enough to repeat one experiment's run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RunRecord {
    pub name: String,
    pub title: String,
    pub version: String,
    pub full: bool,
    /// The experiment's file, whole.
    pub config: String,
    /// By study; one that did not run is absent.
    pub seeds: BTreeMap<String, Vec<u64>>,
    pub data: Vec<DataRecord>,
    /// The data sets that were not on disk.
    pub missing: Vec<String>,
    pub claims: Vec<Judgement>,
    /// What the run wrote beside this record.
    pub files: Vec<String>,
}

impl RunRecord {
    /// The record in an experiment's folder, if it has one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        path.is_file().then(read).transpose().with_context(|| format!("{} is not the record of a run", path.display()))
    }

    /// The records in the folders of `out`, by name. Folders that something else wrote are passed over.
    pub fn read_all(out: &Path) -> Result<Vec<Self>> {
        let mut records = Vec::new();
        for entry in fs::read_dir(out).with_context(|| out.display().to_string())? {
            let entry = entry?;
            records.extend(Self::read(&entry.path()).ok().flatten().filter(|record| entry.file_name() == *record.name));
        }
        records.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(records)
    }

    /// The record's own files, none of which can lie outside its folder.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter_map(|file| Path::new(file).file_name()).map(Path::new)
    }

    /// The seeds and checksums as lines of text.
    pub fn details(&self) -> String {
        let seeds = self.seeds.iter().map(|(study, seeds)| format!("seeds of {study}: {seeds:?}\n"));
        let sums = self.data.iter().flat_map(|data| &data.checksums).map(|(file, sum)| format!("{sum}  {file}\n"));
        let mode = if self.full { "--full" } else { "default run" };
        [format!("svids {}, {mode}\n", self.version)].into_iter().chain(seeds).chain(sums).collect()
    }
}

/// How many claims hold in each experiment.
pub fn overview(records: &[RunRecord]) -> Table {
    let headers = ["Experiment", "Title", "Data", "Hold", "Fail", "Inconclusive", "No verdict"];
    let row = |record: &RunRecord| {
        let data = match (record.missing.is_empty(), record.data.is_empty()) {
            (true, false) => "real",
            (true, true) => "none",
            (false, false) => "partly bundled",
            (false, true) => "bundled",
        };
        let verdicts = [Some(Verdict::Holds), Some(Verdict::Fails), Some(Verdict::Inconclusive), None];
        let counts = verdicts.map(|verdict| record.claims.iter().filter(|claim| claim.verdict == verdict).count());
        let name = if record.full { format!("{} --full", record.name) } else { record.name.clone() };
        [name.as_str(), &record.title, data].map(Cell::from).into_iter().chain(counts.map(Cell::from))
    };
    records.iter().map(row).fold(Table::new("Claims by experiment", headers), Table::row)
}
