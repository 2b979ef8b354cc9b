//! Rows as LIBSVM's files hold them. A feature's index is its column, as LIBSVM allows index 0.

use std::path::Path;

use anyhow::{Result, ensure};
use svids_core::Rows;
use svids_datasets::libsvm::{self, Libsvm};
use svids_features::{DoubleRows, Origin};
use svids_solvers::Kernel;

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

/// The point to measure from, for a model with these rows.
pub fn origin(kernel: Kernel, data: &Libsvm) -> Result<Origin> {
    Ok(if matches!(kernel, Kernel::Rbf { .. }) { Origin::fit(doubles(data))? } else { Origin::default() })
}

pub fn narrow(origin: &Origin, data: &Libsvm) -> Result<Rows<'static>> {
    Ok(origin.narrow(doubles(data))?)
}

fn doubles(data: &Libsvm) -> DoubleRows<'_> {
    let pattern = Some((&data.starts[..], &data.indices[..]));
    DoubleRows { len: data.starts.len() - 1, width: largest_index(data) as usize + 1, values: &data.values, pattern }
}
