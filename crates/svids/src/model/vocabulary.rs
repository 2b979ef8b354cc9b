//! The values that normal samples have had, and how surprising any other is.

use std::collections::BTreeMap;

use rayon::prelude::*;
use svids_core::{Column, Row};
use svids_datasets::symbol_of;

use crate::{Result, Samples};

/// A column with more distinct numbers than this is a measurement, in which no finite number is a new value.
const MAX_NUMBERS: usize = 2;
/// Past this many values in one column, a new one is no surprise.
const MAX_VALUES: usize = 20_000;
/// The keys of a gap and of the two infinities. Any finite number of a measurement has the key `FINITE`.
const NOT_FINITE: [u64; 3] = [u64::MAX, u64::MAX - 1, u64::MAX - 2];
const FINITE: u64 = u64::MAX - 3;

/// For each column of a table, or for the calls of traces or the indices of sparse rows as one column, the values seen.
///
/// The chance that a normal sample brings a new value is Good and Turing's estimate: the share of samples with a value
/// that was seen just once. So a new user among 300 regular ones is a surprise, and a new session id is none.
#[derive(Debug, Clone, Default)]
pub(crate) struct Vocabulary {
    /// The number of samples observed.
    pub(crate) samples: u64,
    pub(crate) columns: Vec<Values>,
}

/// The values of one column.
#[derive(Debug, Clone, Default)]
pub(crate) struct Values {
    pub(crate) name: String,
    /// Rising hashes of words, or bits of numbers.
    pub(crate) keys: Vec<u64>,
    /// For each key, the samples that had it, counted up to 2.
    pub(crate) counts: Vec<u32>,
    /// The samples that had a value which no other had.
    pub(crate) novel: u64,
    pub(crate) case_sensitive: bool,
    pub(crate) is_measurement: bool,
}

/// What is new in one sample.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Unseen {
    /// `-ln p`, summed over its new values.
    pub(crate) surprisal: f64,
    /// The column of the most surprising one, with its own surprisal.
    pub(crate) column: Option<(usize, f64)>,
}

impl Unseen {
    /// The column of the most surprising new value, if fewer than one normal sample in twenty brings one there.
    pub(crate) fn notable_column(&self) -> Option<usize> {
        self.column.filter(|(_, surprisal)| *surprisal > 3.0).map(|(column, _)| column)
    }
}

impl Values {
    fn key_of_word(&self, word: &str) -> u64 {
        u64::from(if self.case_sensitive { symbol_of(word) } else { symbol_of(&word.to_ascii_lowercase()) })
    }

    fn key_of_number(&self, value: f64) -> u64 {
        match value {
            _ if value.is_finite() && self.is_measurement => FINITE,
            _ if value.is_finite() => (value + 0.0).to_bits(),
            _ if value.is_nan() => NOT_FINITE[0],
            _ => NOT_FINITE[1 + usize::from(value < 0.0)],
        }
    }

    /// Calls `visit` with each row of `column` and its key.
    fn for_each_key(&self, column: &Column, mut visit: impl FnMut(usize, u64)) {
        match column {
            Column::Numbers(values) => (0..).zip(values).for_each(|(row, v)| visit(row, self.key_of_number(*v))),
            Column::Symbols(words) => {
                let keys: Vec<u64> = words.names().iter().map(|word| self.key_of_word(word)).collect();
                (0..).zip(words.codes()).for_each(|(row, code)| visit(row, keys[*code as usize]));
            }
        }
    }

    fn add(&mut self, keys: impl IntoIterator<Item = u64>) {
        let mut counts: BTreeMap<u64, u32> = self.keys.iter().copied().zip(self.counts.iter().copied()).collect();
        let mut saturated = None;
        for key in keys {
            if saturated != Some(key) && (counts.len() < MAX_VALUES || counts.contains_key(&key)) {
                let count = counts.entry(key).or_default();
                *count = count.saturating_add(1).min(2);
                saturated = (*count == 2).then_some(key);
            }
        }
        (self.keys, self.counts) = counts.into_iter().unzip();
    }

    fn observe(&mut self, column: &Column, rows: &[usize]) {
        if let (Column::Numbers(values), false) = (column, self.is_measurement) {
            let mut distinct: Vec<u64> = self.keys.iter().copied().filter(|key| *key < FINITE).collect();
            for key in rows.iter().map(|row| self.key_of_number(values[*row])).filter(|key| *key < FINITE) {
                if !distinct.contains(&key) {
                    distinct.push(key);
                }
                if distinct.len() > MAX_NUMBERS {
                    break;
                }
            }
            self.is_measurement = distinct.len() > MAX_NUMBERS;
            if self.is_measurement {
                let first = self.keys.partition_point(|key| *key < FINITE);
                self.keys.drain(..first);
                self.counts.drain(..first);
                self.add([FINITE; 2]);
            }
        }
        let mut keys = Vec::with_capacity(column.len());
        self.for_each_key(column, |_, key| keys.push(key));
        self.add(rows.iter().map(|row| keys[*row]));
        self.novel = self.singletons();
    }

    fn singletons(&self) -> u64 {
        self.counts.iter().filter(|count| **count == 1).count() as u64
    }

    fn count(&self, key: u64) -> u32 {
        self.keys.binary_search(&key).ok().and_then(|at| self.counts.get(at)).copied().unwrap_or(0)
    }
}

/// The distinct calls of each trace, or the indices of each sparse row.
fn members(samples: &Samples) -> Vec<Vec<u64>> {
    match samples {
        Samples::Table(_) => Vec::new(),
        Samples::Sparse(rows) => {
            rows.iter().map(|row: Row<'_>| row.nonzeros().map(|(index, _)| index as u64).collect()).collect()
        }
        Samples::Traces(traces) => {
            let symbols: Vec<u32> = traces.names.iter().map(|name| symbol_of(name)).collect();
            let distinct = |calls: &Vec<u32>| {
                let mut is_seen = vec![false; symbols.len()];
                let is_first =
                    |call: &&u32| is_seen.get_mut(**call as usize).is_some_and(|seen| !std::mem::replace(seen, true));
                calls.iter().filter(is_first).map(|call| u64::from(symbols[*call as usize])).collect()
            };
            traces.calls.par_iter().with_min_len(64).map(distinct).collect()
        }
    }
}

impl Vocabulary {
    /// An empty vocabulary for samples like these. With `all_measurements`, no finite number is ever a new value.
    pub(crate) fn new(samples: &Samples, all_measurements: bool) -> Self {
        let values = |(name, column): &(String, Column)| Values {
            name: name.clone(),
            case_sensitive: matches!(column, Column::Symbols(words) if words.is_case_sensitive()),
            is_measurement: all_measurements,
            ..Values::default()
        };
        let columns = match samples {
            Samples::Table(table) => table.columns().iter().map(values).collect(),
            _ => vec![Values::default()],
        };
        Self { samples: 0, columns }
    }

    /// Takes in the values of the samples at `rows`.
    pub(crate) fn observe(&mut self, samples: &Samples, rows: &[usize]) -> Result<()> {
        self.samples += rows.len() as u64;
        let Samples::Table(table) = samples else {
            let members = members(samples);
            for values in &mut self.columns {
                values.add(rows.iter().flat_map(|row| &members[*row]).copied());
                let is_novel = |row: &&usize| members[**row].iter().any(|key| values.count(*key) == 1);
                values.novel = values.novel.min(values.singletons()) + rows.iter().filter(is_novel).count() as u64;
            }
            return Ok(());
        };
        self.columns.par_iter_mut().enumerate().try_for_each(|(at, values)| {
            values.observe(table.column_near(&values.name, at)?, rows);
            Ok(())
        })
    }

    /// What is new in each sample. Samples that it has `observed` are judged as if each had been left out.
    pub(crate) fn unseen(&self, samples: &Samples, observed: bool) -> Result<Vec<Unseen>> {
        let mut unseen = vec![Unseen::default(); samples.len()];
        for (at, values) in self.columns.iter().enumerate() {
            let chance = (values.novel as f64 + 0.5) / (self.samples as f64 + 1.0);
            let surprisal = if values.keys.len() < MAX_VALUES { -chance.min(1.0).ln() } else { 0.0 };
            let mut known = None;
            let mut visit = |row: usize, key: u64| {
                if known == Some(key) || values.count(key) > u32::from(observed) {
                    known = Some(key);
                    return;
                }
                let Unseen { surprisal: sum, column } = &mut unseen[row];
                *sum += surprisal;
                *column = column.filter(|(_, other)| *other >= surprisal).or(Some((at, surprisal)));
            };
            match samples {
                Samples::Table(table) => values.for_each_key(table.column_near(&values.name, at)?, visit),
                _ => (0..).zip(members(samples)).for_each(|(row, keys)| keys.iter().for_each(|key| visit(row, *key))),
            }
        }
        Ok(unseen)
    }
}
