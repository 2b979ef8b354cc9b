//! Reads every cell of a batch once, for both working out a schema and binding to it.

use svids_datasets::{Batch, Cell, Numbers, Record};
use svids_features::Symbols;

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
    /// Every cell's text, if the first is a word or the column holds the labels.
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
        }
    }
}
