//! `run.json`: what was run, on what, and how the claims fared.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::{RECORD, SNAPSHOT};
use crate::Result;
use crate::data::sha256;
use crate::error::Within;
use crate::views::Judgement;

/// One real data set, as it lay on disk.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DataRecord {
    pub name: String,
    pub credit: String,
    /// SHA-256 by file, taken after gunzip.
    pub checksums: BTreeMap<String, String>,
    /// How the files differ from the published ones.
    pub differences: Vec<String>,
}

/// A short name for the content of all these files.
pub fn fingerprint<'a>(records: impl IntoIterator<Item = &'a DataRecord>) -> String {
    let mut sums: Vec<&str> =
        records.into_iter().flat_map(|record| record.checksums.values()).map(String::as_str).collect();
    sums.sort_unstable();
    if sums.is_empty() { "bundled".to_owned() } else { sha256(sums.concat().as_bytes())[..16].to_owned() }
}

/// Enough to repeat one experiment's run.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RunRecord {
    /// The experiment's name, which is also its folder's.
    pub name: String,
    /// Whether the `full` patches applied.
    pub full: bool,
    pub(crate) title: String,
    pub(crate) verdict: Option<String>,
    pub(crate) version: String,
    /// The experiment's file, whole.
    pub(crate) config: String,
    /// By study; one that did not run is absent.
    pub(crate) seeds: BTreeMap<String, Vec<u64>>,
    pub(crate) data: Vec<DataRecord>,
    /// The data sets that were not on disk.
    pub(crate) missing: Vec<String>,
    pub(crate) claims: Vec<Judgement>,
    /// What the run wrote beside this record.
    pub(crate) files: Vec<String>,
}

impl RunRecord {
    /// The run's [`snapshot`](crate::Report::snapshot), from the results in `out`.
    pub fn snapshot(&self, out: &Path) -> Result<String> {
        let path = out.join(&self.name).join(SNAPSHOT);
        fs::read_to_string(&path).within(path.display())
    }

    /// The record in an experiment's folder, if it has one.
    pub(crate) fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(RECORD);
        let read = || Result::<_>::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        path.is_file().then(read).transpose().within(format_args!("{} is not the record of a run", path.display()))
    }

    /// The records in the folders of `out`, by name. Folders that something else wrote are passed over.
    pub(crate) fn read_all(out: &Path) -> Result<Vec<Self>> {
        let mut records = Vec::new();
        for entry in fs::read_dir(out).within(out.display())? {
            let entry = entry?;
            records.extend(Self::read(&entry.path()).ok().flatten().filter(|record| entry.file_name() == *record.name));
        }
        records.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(records)
    }

    /// The record's own files, none of which can lie outside its folder.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter_map(|file| Path::new(file).file_name()).map(Path::new)
    }

    /// The seeds and checksums as lines of text.
    pub(crate) fn details(&self) -> String {
        let seeds = self.seeds.iter().map(|(study, seeds)| format!("seeds of {study}: {seeds:?}\n"));
        let sums = self.data.iter().flat_map(|data| &data.checksums).map(|(file, sum)| format!("{sum}  {file}\n"));
        let mode = if self.full { "full run" } else { "default run" };
        [format!("svids {}, {mode}\n", self.version)].into_iter().chain(seeds).chain(sums).collect()
    }
}
