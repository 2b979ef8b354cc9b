//! Records or traces as typed values.

use std::fmt;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use svids_core::{Column, Duplicates, Rows, Table, stable_hash};

use crate::{Error, Format, Shape, Traces};

/// The three kinds of [`Samples`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// Records with named columns.
    Table,
    /// Records with numbered columns.
    Sparse,
    /// Sequences of calls.
    Traces,
}

impl Form {
    /// What a reader is to expect.
    pub fn shape(self) -> Shape {
        if self == Self::Traces { Shape::Traces } else { Shape::Table }
    }

    pub(crate) fn mismatch(self, found: Self, source: &str) -> Error {
        Error::invalid(source, None, format!("expected {self}, found {found}"))
    }

    pub(crate) fn of_table(format: Format) -> Self {
        if format == Format::Libsvm { Self::Sparse } else { Self::Table }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Table => "a table",
            Self::Sparse => "LIBSVM rows",
            Self::Traces => "traces",
        })
    }
}

/// Traces whose calls are positions in a list of names.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CallTraces {
    /// The names of the calls.
    pub names: Vec<String>,
    /// Each trace's calls.
    pub calls: Vec<Vec<u32>>,
}

impl From<Traces> for CallTraces {
    fn from(read: Traces) -> Self {
        let names = read.symbols.names().map(String::from).collect();
        Self { names, calls: read.traces.into_iter().map(|trace| trace.calls).collect() }
    }
}

/// The number that stands for a word in every data set and every model.
pub fn symbol_of(name: &str) -> u32 {
    hash_of(name) as u32
}

fn hash_of(word: &str) -> u64 {
    stable_hash(word.bytes().map(u32::from))
}

/// The low and the high half of `bits`, as [`stable_hash`] takes them.
pub fn halves(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

impl CallTraces {
    /// The traces in numbers that do not depend on the order of `names`. A call with no name stands for itself.
    pub fn symbols(&self) -> Vec<Vec<u32>> {
        let symbols: Vec<u32> = self.names.iter().map(|name| symbol_of(name)).collect();
        let symbol = |call: &u32| *symbols.get(*call as usize).unwrap_or(call);
        self.calls.par_iter().with_min_len(64).map(|trace| trace.iter().map(symbol).collect()).collect()
    }

    fn append(&mut self, other: &Self) {
        let mut ids: HashMap<String, u32> = self.names.iter().cloned().zip(0..).collect();
        let mut intern = |name: &String| {
            *ids.entry(name.clone()).or_insert_with(|| {
                self.names.push(name.clone());
                self.names.len() as u32 - 1
            })
        };
        let renamed: Vec<u32> = other.names.iter().map(&mut intern).collect();
        let rename = |call: &u32| *renamed.get(*call as usize).unwrap_or(call);
        self.calls.extend(other.calls.iter().map(|trace| trace.iter().map(rename).collect()));
    }
}

/// Records or traces as they were read, before any features are made.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Samples {
    /// Records with named columns.
    Table(Table),
    /// Records with numbered columns, as in LIBSVM text.
    Sparse(Rows<'static>),
    /// Sequences of calls.
    Traces(CallTraces),
}

impl Samples {
    /// The number of records or traces.
    pub fn len(&self) -> usize {
        match self {
            Self::Table(table) => table.len(),
            Self::Sparse(rows) => rows.len(),
            Self::Traces(traces) => traces.calls.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Which of the three kinds these are.
    pub fn form(&self) -> Form {
        match self {
            Self::Table(_) => Form::Table,
            Self::Sparse(_) => Form::Sparse,
            Self::Traces(_) => Form::Traces,
        }
    }

    /// The number of values or calls in sample `index`.
    pub fn size(&self, index: usize) -> usize {
        match self {
            Self::Table(table) => table.columns().len(),
            Self::Sparse(rows) => rows.row(index).values().len(),
            Self::Traces(traces) => traces.calls[index].len(),
        }
    }

    /// A copy of the samples at `indices`, in that order.
    ///
    /// # Panics
    /// Like a slice, if an index is not below [`Samples::len`].
    pub fn select(&self, indices: &[usize]) -> Self {
        match self {
            Self::Table(table) => Self::Table(table.select(indices)),
            Self::Sparse(rows) => Self::Sparse(rows.select(indices)),
            Self::Traces(CallTraces { names, calls }) => Self::Traces(CallTraces {
                names: names.clone(),
                calls: indices.iter().map(|index| calls[*index].clone()).collect(),
            }),
        }
    }

    /// Appends samples of the same kind.
    pub fn append(&mut self, other: &Self) -> Result<(), Error> {
        match (self, other) {
            (Self::Table(table), Self::Table(more)) => table.append(more)?,
            (Self::Sparse(rows), Self::Sparse(more)) => rows.append(more)?,
            (Self::Traces(traces), Self::Traces(more)) => traces.append(more),
            (this, _) => return Err(this.form().mismatch(other.form(), "")),
        }
        Ok(())
    }

    /// A hash of each sample's content. Duplicates share it, in any data set with these columns and in any version.
    pub fn keys(&self) -> Vec<u64> {
        let rows = (0..self.len()).into_par_iter().with_min_len(1024);
        match self {
            Self::Table(table) => {
                let hashes_of_words = |(_, column): &(String, Column)| match column {
                    Column::Symbols(words) => words.names().iter().map(|word| hash_of(word)).collect(),
                    Column::Numbers(_) => Vec::new(),
                };
                let hashes: Vec<Vec<u64>> = table.columns().iter().map(hashes_of_words).collect();
                let key = |row: usize| {
                    stable_hash(table.columns().iter().zip(&hashes).flat_map(|((_, column), hashes)| {
                        halves(match column {
                            Column::Numbers(values) if values[row].is_nan() => u64::MAX,
                            Column::Numbers(values) => (values[row] + 0.0).to_bits(),
                            Column::Symbols(words) => hashes[words.codes()[row] as usize],
                        })
                    }))
                };
                rows.map(key).collect()
            }
            Self::Sparse(sparse) => {
                let words =
                    |row| sparse.row(row).nonzeros().flat_map(|(column, value)| [column as u32, value.to_bits()]);
                rows.map(|row| stable_hash(words(row))).collect()
            }
            Self::Traces(traces) => traces.symbols().into_par_iter().map(stable_hash).collect(),
        }
    }

    /// The groups of identical samples.
    pub fn duplicates(&self) -> Duplicates {
        duplicates_by_key(&self.keys())
    }
}

/// Groups the positions that hold one key.
pub fn duplicates_by_key(keys: &[u64]) -> Duplicates {
    let mut groups: HashMap<u64, usize> = HashMap::default();
    let mut first_row = Vec::new();
    let group = |(row, key): (usize, &u64)| {
        *groups.entry(*key).or_insert_with(|| {
            first_row.push(row);
            first_row.len() - 1
        })
    };
    let group_of = keys.iter().enumerate().map(group).collect();
    Duplicates { group_of, first_row }
}
