//! Rows as LIBSVM's files hold them. A feature's index is its column, as LIBSVM allows index 0.

use std::path::Path;

use anyhow::{Result, ensure};
use svids_core::Rows;
use svids_datasets::libsvm::{self, Libsvm};

pub fn read(path: &Path) -> Result<Libsvm> {
    let data = libsvm::read(path)?;
    ensure!(!data.labels.is_empty(), "{} has no rows", path.display());
    Ok(data)
}

pub fn empty() -> Libsvm {
    Libsvm { labels: Vec::new(), starts: vec![0], indices: Vec::new(), values: Vec::new() }
}

/// A copy of the rows at `rows`.
pub fn select(data: &Libsvm, rows: &[usize]) -> Libsvm {
    let mut chosen = empty();
    for &row in rows {
        let (indices, values) = data.row(row);
        chosen.labels.push(data.labels[row]);
        chosen.indices.extend(indices);
        chosen.values.extend(values);
        chosen.starts.push(chosen.values.len());
    }
    chosen
}

pub fn largest_index(data: &Libsvm) -> u32 {
    data.indices.iter().copied().max().unwrap_or(0)
}

pub fn rows(data: &Libsvm) -> Result<Rows<'_>> {
    Ok(Rows::sparse_f64(largest_index(data) as usize + 1, &data.starts, &data.indices, &data.values)?)
}
