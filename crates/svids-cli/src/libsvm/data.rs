//! Rows as LIBSVM's files hold them. A feature's index is its column, as LIBSVM allows index 0.

use std::path::Path;

use anyhow::{Context, Result};
use svids_core::Rows;
use svids_datasets::Cause;
use svids_datasets::libsvm::{self, Libsvm};
use svids_solvers::ndarray::Array2;

/// The rows of a file, which may have none: a script's batch is sometimes empty. An empty folder is a mistake.
pub fn read(path: &Path) -> Result<Libsvm> {
    match libsvm::read(path) {
        Err(error) if matches!(error.cause, Cause::Empty) && !path.is_dir() => Ok(empty()),
        read => Ok(read?),
    }
}

fn empty() -> Libsvm {
    Libsvm { labels: Vec::new(), starts: vec![0], indices: Vec::new(), values: Vec::new() }
}

/// Rows from their labels and entries.
pub fn collect(rows: impl Iterator<Item = (f64, impl Iterator<Item = (u32, f64)>)>) -> Libsvm {
    let mut data = empty();
    for (label, entries) in rows {
        data.labels.push(label);
        for (index, value) in entries {
            data.indices.push(index);
            data.values.push(value);
        }
        data.starts.push(data.values.len());
    }
    data
}

pub fn entries(data: &Libsvm, row: usize) -> impl Iterator<Item = (u32, f64)> {
    let (indices, values) = data.row(row);
    indices.iter().copied().zip(values.iter().copied())
}

/// A copy of the rows at `rows`.
pub fn select(data: &Libsvm, rows: &[usize]) -> Libsvm {
    collect(rows.iter().map(|row| (data.labels[*row], entries(data, *row))))
}

pub fn largest_index(data: &Libsvm) -> u32 {
    data.indices.iter().copied().max().unwrap_or(0)
}

pub fn rows(data: &Libsvm) -> Result<Rows<'_>> {
    Ok(Rows::sparse_f64(largest_index(data) as usize + 1, &data.starts[..], &data.indices[..], &data.values[..])?)
}

/// For a precomputed kernel, each row's number in the training set, which is its value at index 0.
pub fn serial_numbers(data: &Libsvm) -> Result<Vec<u32>> {
    let number = |row: usize| {
        let first = entries(data, row).next().filter(|(index, value)| *index == 0 && *value >= 1.0);
        let whole = first.map(|(_, value)| value).filter(|value| f64::from(*value as u32) == *value);
        whole
            .with_context(|| format!("row {}: a precomputed kernel needs 0:N first, N being the row's number", row + 1))
    };
    (0..data.labels.len()).map(|row| Ok(number(row)? as u32)).collect()
}

/// Each row's precomputed kernel values against the training rows that have the numbers `columns`.
pub fn kernel_values(data: &Libsvm, columns: &[u32]) -> Result<Array2<f64>> {
    let mut found = Vec::new();
    for row in 0..data.labels.len() {
        let (indices, values) = data.row(row);
        for column in columns {
            // LIBSVM requires every value, zeros included, and then the index is the place.
            let direct = (indices.get(*column as usize) == Some(column)).then_some(*column as usize);
            let place = direct.or_else(|| indices.binary_search(column).ok());
            found.push(values[place.with_context(|| format!("row {} has no kernel value {column}", row + 1))?]);
        }
    }
    Ok(Array2::from_shape_vec((data.labels.len(), columns.len()), found)?)
}
