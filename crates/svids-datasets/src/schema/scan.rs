//! Reads every cell of a batch once, for both inferring a schema and binding to it.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use svids_core::Symbols;

use super::names;
use super::types::ColumnSpec;
use crate::{Batch, Cell, Columns, Numbers, Record};

/// A hundred times the values that one chunk of JSON text can hold.
const JSON_BATCH_CELLS: usize = 5_000_000;
/// Records that are read column by column together; few enough that their text stays in the nearest cache.
const RECORDS_AT_ONCE: usize = 48;

/// What one column of a batch holds.
#[derive(Default)]
pub(crate) struct Scan {
    pub(super) numbers: usize,
    pub(super) words: usize,
    pub(super) gaps: usize,
    /// The numbers, with NaN for each gap. Empty if there are words.
    pub(super) values: Vec<f64>,
    /// Every cell's text, if one is a word or the column holds the labels.
    pub(super) texts: Option<Symbols>,
}

impl Scan {
    /// One for each of the batch's columns; an empty one for those not `wanted`.
    pub(super) fn all(batch: &Batch, wanted: impl IntoIterator<Item = usize>, label: Option<usize>) -> Vec<Self> {
        let mut scans: Vec<Self> = batch.columns().iter().map(|_| Self::default()).collect();
        let (wanted, records): (Vec<usize>, Vec<Record<'_>>) =
            (wanted.into_iter().collect(), batch.records().collect());
        for &column in &wanted {
            match records.first().map(|record| record.cell(column)) {
                Some(Cell::Text(_)) => scans[column].texts = Some(Symbols::default()),
                _ if label == Some(column) => scans[column].texts = Some(Symbols::default()),
                _ => scans[column].values.reserve_exact(records.len()),
            }
        }
        let mut numbers = Numbers::new(batch);
        for (first, some) in (0..).step_by(RECORDS_AT_ONCE).zip(records.chunks(RECORDS_AT_ONCE)) {
            for &column in &wanted {
                let Self { texts, values, words, .. } = &mut scans[column];
                match texts {
                    Some(texts) => some.iter().for_each(|record| texts.push(record.text(column))),
                    None => *words += numbers.read(first..first + some.len(), column, values),
                }
            }
        }
        wanted.into_iter().for_each(|column| scans[column].finish(&records, column));
        scans
    }

    /// Whether it was read, and no cell is a word.
    pub(super) fn lacks_words(&self) -> bool {
        self.words == 0 && self.numbers + self.gaps > 0
    }

    fn finish(&mut self, records: &[Record<'_>], column: usize) {
        if let Some(texts) = &self.texts {
            // Codes count up in order of first appearance, and one cell of each text tells what all of them are.
            let (counts, mut next) = (texts.counts(), 0);
            for (code, record) in texts.codes().iter().zip(records) {
                if *code as usize == next {
                    match record.cell(column) {
                        Cell::Text(_) => self.words += counts[next],
                        Cell::Missing => self.gaps += counts[next],
                        Cell::Number(_) => {}
                    }
                    next += 1;
                }
            }
        } else {
            self.gaps = self.values.iter().filter(|value| value.is_nan()).count() - self.words;
        }
        self.numbers = records.len().saturating_sub(self.words + self.gaps);
        if self.words > 0 {
            self.values = Vec::new();
            self.texts.get_or_insert_with(|| records.iter().map(|record| record.text(column)).collect());
        }
    }
}

/// A batch with the scans of its columns, or with none.
#[derive(Clone, Copy)]
pub(crate) struct Scanned<'a> {
    pub(crate) batch: &'a Batch,
    pub(crate) scans: &'a [Scan],
}

impl<'a> Scanned<'a> {
    /// The texts of the column called `name`, if the batch has it.
    pub(super) fn words(self, name: &str) -> Option<Cow<'a, Symbols>> {
        let at = self.batch.columns().position(name)?;
        let scanned = self.scans.get(at).and_then(|scan| scan.texts.as_ref());
        Some(scanned.map_or_else(|| Cow::Owned(take_words(self.batch, at, &mut [])), Cow::Borrowed))
    }
}

/// The texts of a column, taken out of its scan if that has them.
pub(crate) fn take_words(batch: &Batch, column: usize, scans: &mut [Scan]) -> Symbols {
    let scanned = scans.get_mut(column).and_then(|scan| scan.texts.take());
    scanned.unwrap_or_else(|| batch.records().map(|record| record.text(column)).collect())
}

/// Whether a batch of JSON has far more keys than its records share.
pub(super) fn is_too_sparse(batch: &Batch) -> bool {
    batch.columns().format().omits_unset() && batch.len() * batch.columns().len() > JSON_BATCH_CELLS
}

/// Scans the columns of training data whose names do not settle that they are left out.
pub(crate) struct Scanner<'a> {
    spec: &'a ColumnSpec,
    /// Judging names is slow, and most batches have the columns of the one before.
    last: Mutex<Option<Plan>>,
}

#[derive(Clone)]
struct Plan {
    columns: Arc<Columns>,
    wanted: Vec<usize>,
    label: Option<usize>,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(spec: &'a ColumnSpec) -> Self {
        Self { spec, last: Mutex::default() }
    }

    /// The result is empty for a batch that is past the limits.
    pub(crate) fn scan(&self, batch: &Batch) -> Vec<Scan> {
        if is_too_sparse(batch) {
            return Vec::new();
        }
        let (columns, mut last) = (batch.columns(), self.last.lock().unwrap_or_else(PoisonError::into_inner));
        last.take_if(|plan| plan.columns[..] != columns[..] || plan.columns.has_names() != columns.has_names());
        let Plan { wanted, label, .. } = last.get_or_insert_with(|| self.plan(columns)).clone();
        drop(last);
        Scan::all(batch, wanted, label)
    }

    fn plan(&self, columns: &Arc<Columns>) -> Plan {
        let named = self.spec.keep.iter().chain(&self.spec.symbolic).chain(&self.spec.label);
        let named: Vec<usize> = named.filter_map(|name| columns.find(name)).collect();
        let is_wanted = |at: &usize| named.contains(at) || names::exclusion(&columns[*at]).is_none();
        let label = self.spec.label.as_ref().map_or_else(|| names::usual_label(columns), |name| columns.find(name));
        Plan { columns: columns.clone(), wanted: (0..columns.len()).filter(is_wanted).collect(), label }
    }
}
