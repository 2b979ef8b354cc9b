//! LIBSVM's text format: a label, then `index:value` pairs with rising indices.

use std::path::Path;

use svids_core::{DataError, Rows};

use crate::table::libsvm::finite;
use crate::{Error, Format, read_table};

/// A whole file, as compressed sparse rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Libsvm {
    /// Each row's label.
    pub labels: Vec<f64>,
    /// Row `i` has the entries `starts[i]..starts[i + 1]`.
    pub starts: Vec<usize>,
    /// Each entry's index, as written.
    pub indices: Vec<u32>,
    /// Each entry's value.
    pub values: Vec<f64>,
}

/// Reads a file, plain or compressed. The first bad line is the error.
pub fn read(path: impl AsRef<Path>) -> Result<Libsvm, Error> {
    let mut data = Libsvm { labels: Vec::new(), starts: vec![0], indices: Vec::new(), values: Vec::new() };
    for batch in read_table(path, &Format::Libsvm.into())? {
        for record in batch.records() {
            let (indices, values) = record.sparse();
            data.labels.push(finite(record.text(0)).ok_or_else(|| record.error("the line has no label"))?);
            data.indices.extend_from_slice(indices);
            data.values.extend_from_slice(values);
            data.starts.push(data.values.len());
        }
    }
    Ok(data)
}

impl Libsvm {
    /// The indices and values of one row. Panics if there is no such row.
    pub fn row(&self, index: usize) -> (&[u32], &[f64]) {
        let entries = self.starts[index]..self.starts[index + 1];
        (&self.indices[entries.clone()], &self.values[entries])
    }

    /// The data as sparse rows, index 1 being column 0. A file that counts from 0 is an error.
    pub fn rows(&self) -> Result<Rows<'static>, DataError> {
        if let Some(entry) = self.indices.iter().position(|index| *index == 0) {
            let row = self.starts.partition_point(|start| *start <= entry) - 1;
            return Err(DataError::Sparse { row, cause: "it has an index of 0, but indices start at 1" });
        }
        let width = self.indices.iter().max().map_or(0, |index| *index as usize);
        let columns: Vec<u32> = self.indices.iter().map(|index| index - 1).collect();
        let values: Vec<f32> = self.values.iter().map(|value| *value as f32).collect();
        Rows::sparse(width, self.starts.clone(), columns, values)
    }
}
