//! Reads the numbers of a batch in bulk.

use std::ops::Range;

use super::cell::common_number;
use super::split::Span;
use crate::{Batch, Cell};

const SLOT_BITS: u32 = 10;

/// Reads a batch's cells as numbers, a column at a time.
///
/// Logs repeat a few short numbers, and looking one up is quicker than branching on how it is written.
pub struct Numbers<'a> {
    batch: &'a Batch,
    /// Short texts that have been read, with their values.
    known: Box<[(u64, f64); 1 << SLOT_BITS]>,
}

impl<'a> Numbers<'a> {
    /// Starts on `batch`.
    pub fn new(batch: &'a Batch) -> Self {
        Self { batch, known: Box::new([(0, 0.0); 1 << SLOT_BITS]) }
    }

    /// Appends what [`Record::cell`](crate::Record::cell) gives for `column` in each of `records`, with NaN for a gap or
    /// a word. Returns the number of words. Panics if a record does not exist.
    pub fn read(&mut self, records: Range<usize>, column: usize, values: &mut Vec<f64>) -> usize {
        let (batch, mut words) = (self.batch, 0);
        let Some(spans) = batch.grid(column) else {
            values.extend(records.map(|record| uncommon(batch, record, column, &mut words)));
            return words;
        };
        let (text, width, known, first) = (batch.text.as_bytes(), batch.columns.len(), &mut *self.known, values.len());
        values.resize(first + records.len(), 0.0);
        for (record, value) in records.zip(&mut values[first..]) {
            let span = spans[record * width];
            let key = key(text, span);
            let slot = &mut known[(key.unwrap_or(0).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize];
            if key == Some(slot.0) {
                *value = slot.1;
                continue;
            }
            *value = match common(batch, span) {
                Some(number) => number,
                None => uncommon(batch, record, column, &mut words),
            };
            if let (Some(key), false) = (key, value.is_nan()) {
                *slot = (key, *value);
            }
        }
        words
    }
}

// Neither is inlined, so that the loop of look-ups stays in registers.
#[inline(never)]
fn common(batch: &Batch, [start, end]: Span) -> Option<f64> {
    common_number(batch.text.as_bytes().get(start as usize..end as usize)?, batch.decimal)
}

#[inline(never)]
fn uncommon(batch: &Batch, record: usize, column: usize, words: &mut usize) -> f64 {
    match batch.record(record).cell(column) {
        Cell::Number(number) => number,
        other => {
            *words += usize::from(other != Cell::Missing);
            f64::NAN
        }
    }
}

/// The bytes of a field of one to seven, and its length.
#[inline]
fn key(text: &[u8], [start, end]: Span) -> Option<u64> {
    let length = Some(end - start).filter(|length| (1..8).contains(length))?;
    let word = u64::from_le_bytes(*text.get(start as usize..)?.first_chunk()?);
    Some(word << (64 - 8 * length) | u64::from(length))
}
