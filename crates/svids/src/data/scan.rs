//! Reads every cell of a batch once, for both working out a schema and binding to it.

use svids_datasets::{Batch, Cell, Record};

/// Records that are read column by column together; few enough that their text stays in the nearest cache.
const RECORDS_AT_ONCE: usize = 48;

/// What one column of a batch holds.
#[derive(Default)]
pub(crate) struct Scan {
    pub(super) words: usize,
    pub(super) gaps: usize,
    /// The numbers, with NaN for each gap. Empty if there are words.
    pub(super) values: Vec<f64>,
}

impl Scan {
    /// One for each of the batch's columns; an empty one for those not `wanted`.
    pub(super) fn all(batch: &Batch, wanted: impl IntoIterator<Item = usize>) -> Vec<Self> {
        let mut scans: Vec<Self> = batch.columns().iter().map(|_| Self::default()).collect();
        let (wanted, records): (Vec<usize>, Vec<Record<'_>>) =
            (wanted.into_iter().collect(), batch.records().collect());
        for some in records.chunks(RECORDS_AT_ONCE) {
            for &column in &wanted {
                let Self { words, gaps, values } = &mut scans[column];
                let value = |record: &Record<'_>| match record.cell(column) {
                    Cell::Number(number) => number,
                    other => {
                        *(if other == Cell::Missing { &mut *gaps } else { &mut *words }) += 1;
                        f64::NAN
                    }
                };
                let mut read = [0.0; RECORDS_AT_ONCE];
                read.iter_mut().zip(some.iter().map(value)).for_each(|(slot, value)| *slot = value);
                if *words == 0 {
                    values.reserve_exact(records.len().saturating_sub(values.len()));
                    values.extend_from_slice(&read[..some.len()]);
                } else {
                    *values = Vec::new();
                }
            }
        }
        scans
    }
}
