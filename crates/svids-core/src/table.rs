//! Records as named, typed columns.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::DataError;

/// The cells that are worth copying on a second thread.
const THREAD_WORTHY: usize = 100_000;

/// A column of words, each distinct word stored once.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "StoredSymbols")]
pub struct Symbols {
    names: Vec<String>,
    #[serde(skip)]
    code_of: HashMap<String, u32>,
    codes: Vec<u32>,
    #[serde(skip)]
    case_sensitive: bool,
}

#[derive(Deserialize)]
struct StoredSymbols {
    names: Vec<String>,
    codes: Vec<u32>,
}

impl TryFrom<StoredSymbols> for Symbols {
    type Error = &'static str;

    fn try_from(StoredSymbols { names, codes }: StoredSymbols) -> Result<Self, &'static str> {
        if codes.iter().any(|code| *code as usize >= names.len()) {
            return Err("a code is not below the number of names");
        }
        Ok(codes.iter().map(|code| &names[*code as usize]).collect())
    }
}

impl Symbols {
    /// Appends one value.
    #[inline]
    pub fn push(&mut self, symbol: &str) {
        // Logs repeat words from row to row, and comparing is quicker than hashing.
        let last = self.codes.last().copied().filter(|code| is_same(&self.names[*code as usize], symbol));
        let code = last.unwrap_or_else(|| self.intern(symbol));
        self.codes.push(code);
    }

    #[inline]
    fn intern(&mut self, symbol: &str) -> u32 {
        if let Some(code) = self.code_of.get(symbol) {
            return *code;
        }
        let code = self.names.len() as u32;
        self.names.push(symbol.to_owned());
        self.code_of.insert(symbol.to_owned(), code);
        code
    }

    /// The distinct words, in order of first appearance.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Each row's position in [`Symbols::names`].
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The word in `row`.
    ///
    /// # Panics
    /// Like a slice, if there is no such row.
    pub fn get(&self, row: usize) -> &str {
        &self.names[self.codes[row] as usize]
    }

    /// How many rows hold each of [`Symbols::names`].
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.names.len()];
        self.codes.iter().for_each(|code| counts[*code as usize] += 1);
        counts
    }

    /// The rows at `indices`, in that order.
    ///
    /// # Panics
    /// Like a slice, if there is no such row.
    pub fn select(&self, indices: &[usize]) -> Self {
        let mut chosen = Self::default().with_case_sensitive(self.case_sensitive);
        let mut recoded = vec![None; self.names.len()];
        for code in indices.iter().map(|row| self.codes[*row] as usize) {
            let code = *recoded[code].get_or_insert_with(|| chosen.intern(&self.names[code]));
            chosen.codes.push(code);
        }
        chosen
    }

    /// The same rows with each distinct word replaced by `rename`. Words that become equal are merged.
    pub fn renamed(self, rename: impl Fn(&String) -> String) -> Self {
        let mut renamed = Self::default().with_case_sensitive(self.case_sensitive);
        let recoded: Vec<u32> = self.names.iter().map(|name| renamed.intern(&rename(name))).collect();
        renamed.codes = self.codes.into_iter().map(|code| recoded[code as usize]).collect();
        renamed
    }

    /// Says whether words that differ only in case are different categories. By default they may be one.
    pub fn with_case_sensitive(self, case_sensitive: bool) -> Self {
        Self { case_sensitive, ..self }
    }

    /// Whether words that differ only in case are different categories.
    pub fn is_case_sensitive(&self) -> bool {
        self.case_sensitive
    }

    /// Appends every row of `other`.
    pub fn append(&mut self, other: &Self) {
        let recoded: Vec<u32> = other.names.iter().map(|name| self.intern(name)).collect();
        self.case_sensitive |= other.case_sensitive;
        self.codes.extend(other.codes.iter().map(|code| recoded[*code as usize]));
    }
}

/// For words this short, `==` spends longer on calling the C library than on comparing.
#[inline]
fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(|(a, b)| a == b)
}

impl<S: AsRef<str>> FromIterator<S> for Symbols {
    fn from_iter<I: IntoIterator<Item = S>>(words: I) -> Self {
        let mut symbols = Self::default();
        words.into_iter().for_each(|word| symbols.push(word.as_ref()));
        symbols
    }
}

/// One field of every record.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Column {
    /// Quantities; NaN is a missing one.
    Numbers(#[serde(with = "bits")] Vec<f64>),
    /// Categories; the empty word is a category like any other.
    Symbols(Symbols),
}

/// Numbers are saved as their bits, because JSON has no NaN or infinity.
mod bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(values.iter().map(|value| value.to_bits()))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
        Ok(Vec::<u64>::deserialize(deserializer)?.into_iter().map(f64::from_bits).collect())
    }
}

impl Column {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Symbols(symbols) => symbols.codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn select(&self, indices: &[usize]) -> Self {
        match self {
            Self::Numbers(values) => Self::Numbers(indices.iter().map(|row| values[*row]).collect()),
            Self::Symbols(symbols) => Self::Symbols(symbols.select(indices)),
        }
    }
}

/// Records as named, equally long columns.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<(String, Column)>", into = "Vec<(String, Column)>")]
pub struct Table {
    columns: Vec<(String, Column)>,
}

impl TryFrom<Vec<(String, Column)>> for Table {
    type Error = DataError;

    fn try_from(columns: Vec<(String, Column)>) -> Result<Self, DataError> {
        Self::new(columns)
    }
}

impl From<Table> for Vec<(String, Column)> {
    fn from(table: Table) -> Self {
        table.columns
    }
}

impl Table {
    /// Checks that the columns are equally long and that their names differ.
    pub fn new(columns: Vec<(String, Column)>) -> Result<Self, DataError> {
        let mut names = HashSet::default();
        for (name, column) in &columns {
            DataError::check_length("rows in each column", columns[0].1.len(), column.len())?;
            if !names.insert(name.as_str()) {
                return Err(DataError::RepeatedColumn(name.clone()));
            }
        }
        Ok(Self { columns })
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.columns.first().map_or(0, |(_, column)| column.len())
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The columns with their names.
    pub fn columns(&self) -> &[(String, Column)] {
        &self.columns
    }

    /// Takes the table apart, as [`Table::new`] would put it together.
    pub fn into_columns(self) -> Vec<(String, Column)> {
        self.columns
    }

    /// The column called `name`.
    pub fn column(&self, name: &str) -> Result<&Column, DataError> {
        self.column_near(name, 0)
    }

    /// As [`Table::column`]. Trying the `expected` position first keeps the look-up of every column linear.
    pub fn column_near(&self, name: &str, expected: usize) -> Result<&Column, DataError> {
        Ok(&self.columns[self.position_near(name, expected)?].1)
    }

    /// The position of the column that [`Table::column_near`] gives.
    pub fn position_near(&self, name: &str, expected: usize) -> Result<usize, DataError> {
        let is_named = |at: &usize| self.columns.get(*at).is_some_and(|(other, _)| other == name);
        [expected]
            .into_iter()
            .chain(0..self.columns.len())
            .find(is_named)
            .ok_or_else(|| DataError::NoColumn(name.to_owned()))
    }

    /// A copy of the rows at `indices`, in that order.
    ///
    /// # Panics
    /// Like a slice, if an index is not below [`Table::len`].
    pub fn select(&self, indices: &[usize]) -> Self {
        Self { columns: self.columns.par_iter().map(|(name, column)| (name.clone(), column.select(indices))).collect() }
    }

    /// Appends the rows of `other`, matching columns by name. A table with no columns takes those of `other`.
    pub fn append(&mut self, other: &Self) -> Result<(), DataError> {
        self.append_all(&[other])
    }

    /// As [`Table::append`] for each of `others`, but a column at a time, which is faster.
    pub fn append_all(&mut self, others: &[&Self]) -> Result<(), DataError> {
        if let (true, [first, rest @ ..]) = (self.columns.is_empty(), others) {
            self.columns.clone_from(&first.columns);
            return self.append_all(rest);
        }
        // Checking first leaves the table unchanged after an error.
        let mut parts = vec![Vec::with_capacity(others.len()); self.columns.len()];
        for other in others {
            for (index, ((name, column), parts)) in self.columns.iter().zip(&mut parts).enumerate() {
                match (column, other.column_near(name, index)?) {
                    (Column::Numbers(_), Column::Symbols(_)) => return Err(DataError::column_type(name, "numbers")),
                    (Column::Symbols(_), Column::Numbers(_)) => return Err(DataError::column_type(name, "symbols")),
                    (_, part) => parts.push(part),
                }
            }
        }
        let added: usize = others.iter().map(|other| other.len()).sum();
        let columns = self.columns.par_iter_mut().zip(parts).with_min_len(THREAD_WORTHY / added.max(1) + 1);
        columns.for_each(|((_, column), parts)| {
            if let Column::Numbers(values) = column {
                values.reserve(added);
            }
            for part in parts {
                match (&mut *column, part) {
                    (Column::Numbers(values), Column::Numbers(more)) => values.extend_from_slice(more),
                    (Column::Symbols(symbols), Column::Symbols(more)) => symbols.append(more),
                    _ => {}
                }
            }
        });
        Ok(())
    }
}
