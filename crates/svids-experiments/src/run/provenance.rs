//! Which data a run used.

use std::collections::BTreeMap;

use crate::Result;
use crate::config::Study;
use crate::data::{DataSource, Loader, checksums_under};
use crate::error::ensure;
use crate::output::DataRecord;
use crate::results::distinct;

/// The data that the trials of `study` name.
pub fn sources(study: &Study) -> Vec<&DataSource> {
    distinct(study.points.iter().filter_map(|point| point.trial.data()))
}

/// The collections in which a public set of `study` is not on disk.
pub fn missing(study: &Study, loader: &Loader) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for source in sources(study) {
        match source {
            DataSource::Named(name) if !loader.store.has(name)? => {
                missing.push(loader.store.manifest(name)?.collection.clone())
            }
            _ => {}
        }
    }
    Ok(distinct(missing))
}

/// Takes the checksums of `source`.
pub fn record(source: &DataSource, loader: &Loader) -> Result<DataRecord> {
    let store = &loader.store;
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
            for path in files.paths().map(|path| loader.folder.join(path)) {
                // A path may lead into an archive.
                let on_disk = path.ancestors().find(|outer| outer.is_file()).unwrap_or(&path);
                ensure!(on_disk.exists(), "there is no file {}", path.display());
                checksums.extend(checksums_under(on_disk, &loader.folder)?);
            }
            let name = files.paths().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
            DataRecord { credit: format!("{name}."), name, checksums, differences: Vec::new() }
        }
    })
}
