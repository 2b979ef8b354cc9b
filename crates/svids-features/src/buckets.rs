//! Sparse rows with out-of-vocabulary (OOV) buckets, into which features that training lacked are hashed.

use rayon::prelude::*;
use svids_core::{DataError, Rows};

/// The number of buckets. They follow the columns of the vocabulary.
pub(crate) const OOV_BUCKETS: usize = 1 << 16;
/// Rows that one thread builds at a time.
const CHUNK: usize = 64;

/// The column of an unseen feature, for a vocabulary of `known` features.
pub(crate) fn oov_bucket(known: usize, hash: u64) -> u32 {
    (known + (hash % OOV_BUCKETS as u64) as usize) as u32
}

/// Builds `len` sparse rows in parallel; `entries_of` lists one row's columns and values in any order.
///
/// Values that share a column are added in quadrature. Only buckets are shared, and training rows are zero there.
/// So a row keeps its norm, and with it its distance to every training row.
pub(crate) fn build_rows<S>(
    len: usize,
    known: usize,
    scratch: impl Fn() -> S + Sync + Send,
    entries_of: impl Fn(&mut S, usize, &mut Vec<(u32, f64)>) + Sync + Send,
) -> Result<Rows<'static>, DataError> {
    let build_chunk = |scratch: &mut S, chunk: usize| {
        let (mut ends, mut columns, mut values, mut entries) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for row in chunk * CHUNK..len.min((chunk + 1) * CHUNK) {
            entries.clear();
            entries_of(scratch, row, &mut entries);
            entries.sort_unstable_by_key(|(column, _)| *column);
            for shared in entries.chunk_by(|a, b| a.0 == b.0) {
                columns.push(shared[0].0);
                values.push(shared[1..].iter().fold(shared[0].1, |sum, (_, value)| sum.hypot(*value)) as f32);
            }
            ends.push(columns.len());
        }
        (ends, columns, values)
    };
    let chunks: Vec<_> = (0..len.div_ceil(CHUNK)).into_par_iter().map_init(scratch, build_chunk).collect();
    let total = chunks.iter().map(|(_, columns, _)| columns.len()).sum();
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::with_capacity(total), Vec::with_capacity(total));
    for (ends, more_columns, more_values) in chunks {
        offsets.extend(ends.iter().map(|end| columns.len() + end));
        columns.extend(more_columns);
        values.extend(more_values);
    }
    let width = columns.iter().max().map_or(known, |last| known.max(*last as usize + 1));
    Rows::sparse(width, offsets, columns, values)
}
