//! Which data a run used.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::corpus::{DataSource, Library};
use super::results::distinct;
use super::study::Study;
use crate::data::{checksums_under, sha256};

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

/// The data that the trials of these studies name.
pub fn sources<'a>(studies: impl IntoIterator<Item = &'a Study>) -> Vec<&'a DataSource> {
    distinct(studies.into_iter().flat_map(|study| &study.points).filter_map(|point| point.trial.data()))
}

/// The public sets of `study` that are not on disk.
pub fn missing(study: &Study, library: &Library) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for source in sources([study]) {
        match source {
            DataSource::Named(name) if !library.store.has(name)? => missing.push(name.clone()),
            _ => {}
        }
    }
    Ok(missing)
}

/// Takes the checksums of `source`.
pub fn record(source: &DataSource, library: &Library) -> Result<DataRecord> {
    let store = &library.store;
    Ok(match source {
        DataSource::Named(name) => {
            let manifest = store.manifest(name)?;
            DataRecord {
                name: name.clone(),
                credit: format!("{}: {}. {}", manifest.title, manifest.credit, manifest.terms),
                checksums: store.checksums(name)?.into_iter().collect(),
                differences: store.differences(name)?,
            }
        }
        DataSource::Files(files) => {
            let mut checksums = BTreeMap::new();
            for path in files.paths().map(|path| library.folder.join(path)) {
                // A path may lead into an archive.
                let on_disk = path.ancestors().find(|outer| outer.is_file()).unwrap_or(&path);
                ensure!(on_disk.exists(), "there is no file {}", path.display());
                checksums.extend(checksums_under(on_disk, &library.folder)?);
            }
            let name = files.paths().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
            DataRecord { credit: format!("{name}."), name, checksums, differences: Vec::new() }
        }
    })
}

/// A short name for the content of all these files.
pub fn fingerprint<'a>(records: impl IntoIterator<Item = &'a DataRecord>) -> String {
    let mut sums: Vec<&str> =
        records.into_iter().flat_map(|record| record.checksums.values()).map(String::as_str).collect();
    sums.sort_unstable();
    if sums.is_empty() { "bundled".to_owned() } else { sha256(sums.concat().as_bytes())[..16].to_owned() }
}
