use anyhow::{Result, ensure};
use svids_datasets::{Options, Shape, Traces, read_table};

use svids_experiments::data::{Manifest, Store};

/// Reads the set and compares its counts with the manifest's. For a set that users repack, this is the only check.
pub fn check(store: &Store, manifest: &Manifest) -> Result<()> {
    for (name, role) in &manifest.roles {
        let paths =
            role.paths.iter().filter(|path| !manifest.is_optional(path)).map(|path| store.locate(manifest, path));
        let compare = |what: &str, expected: Option<usize>, found: usize| {
            let expected = expected.unwrap_or(found);
            ensure!(found == expected, "the {name} part has {found} {what}, not {expected}");
            Ok(())
        };
        let options = |shape| Options { expect: Some(shape), ..Options::default() };
        if role.rows.is_some() {
            let mut rows = 0;
            for path in paths {
                rows += read_table(&path, &options(Shape::Table))?.iter().map(|batch| batch.len()).sum::<usize>();
            }
            compare("rows", role.rows, rows)?;
        } else if role.traces.or(role.calls).is_some() {
            let mut read = Traces::default();
            for path in paths {
                read.read(&path, &options(Shape::Traces))?;
            }
            compare("traces", role.traces, read.traces.len())?;
            compare("calls", role.calls, read.traces.iter().map(|trace| trace.calls.len()).sum())?;
        }
    }
    Ok(())
}
