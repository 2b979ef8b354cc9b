use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use svids_core::DataError;

use crate::Error;

/// A column of words, each distinct word stored once.
#[derive(Debug, Clone, Default)]
pub struct Symbols {
    names: Vec<String>,
    code_of: HashMap<String, u32>,
    codes: Vec<u32>,
}

impl Symbols {
    /// Appends one value.
    #[inline]
    pub fn push(&mut self, symbol: &str) {
        let code = self.intern(symbol);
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

    /// The distinct words. After [`Symbols::select`], some may be in no row.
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
        let codes = indices.iter().map(|row| self.codes[*row]).collect();
        Self { names: self.names.clone(), code_of: self.code_of.clone(), codes }
    }

    /// Appends every row of `other`.
    pub fn append(&mut self, other: &Self) {
        let recoded: Vec<u32> = other.names.iter().map(|name| self.intern(name)).collect();
        self.codes.extend(other.codes.iter().map(|code| recoded[*code as usize]));
    }
}

impl<S: AsRef<str>> FromIterator<S> for Symbols {
    fn from_iter<I: IntoIterator<Item = S>>(words: I) -> Self {
        let mut symbols = Self::default();
        words.into_iter().for_each(|word| symbols.push(word.as_ref()));
        symbols
    }
}

/// One field of every record.
#[derive(Debug, Clone)]
pub enum Column {
    /// Quantities; NaN is a missing one.
    Numbers(Vec<f64>),
    /// Categories; the empty word is a category like any other.
    Symbols(Symbols),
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
#[derive(Debug, Clone, Default)]
pub struct Table {
    columns: Vec<(String, Column)>,
}

impl Table {
    /// Checks that the columns are equally long and that their names differ.
    pub fn new(columns: Vec<(String, Column)>) -> Result<Self, Error> {
        let mut names = HashSet::default();
        for (name, column) in &columns {
            DataError::check_length("rows in each column", columns[0].1.len(), column.len())?;
            if !names.insert(name.as_str()) {
                return Err(Error::RepeatedColumn(name.clone()));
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
    pub fn column(&self, name: &str) -> Result<&Column, Error> {
        self.column_near(name, 0)
    }

    /// Trying the `expected` position first keeps the look-up of every column of a wide table linear.
    pub(crate) fn column_near(&self, name: &str, expected: usize) -> Result<&Column, Error> {
        let mut candidates = self.columns.get(expected).into_iter().chain(&self.columns);
        let found = candidates.find(|(other, _)| other == name);
        found.map(|(_, column)| column).ok_or_else(|| Error::NoColumn(name.to_owned()))
    }

    /// A copy of the rows at `indices`, in that order.
    ///
    /// # Panics
    /// Like a slice, if an index is not below [`Table::len`].
    pub fn select(&self, indices: &[usize]) -> Self {
        Self { columns: self.columns.par_iter().map(|(name, column)| (name.clone(), column.select(indices))).collect() }
    }

    /// Appends the rows of `other`, matching columns by name. A table with no columns takes those of `other`.
    pub fn append(&mut self, other: &Self) -> Result<(), Error> {
        if self.columns.is_empty() {
            self.columns.clone_from(&other.columns);
            return Ok(());
        }
        // Checking first leaves the table whole after an error.
        for (index, (name, column)) in self.columns.iter().enumerate() {
            match (column, other.column_near(name, index)?) {
                (Column::Numbers(_), Column::Symbols(_)) => return Err(wrong_type(name, "numbers")),
                (Column::Symbols(_), Column::Numbers(_)) => return Err(wrong_type(name, "symbols")),
                _ => {}
            }
        }
        for (index, (name, column)) in self.columns.iter_mut().enumerate() {
            match (column, other.column_near(name, index)?) {
                (Column::Numbers(values), Column::Numbers(more)) => values.extend_from_slice(more),
                (Column::Symbols(symbols), Column::Symbols(more)) => symbols.append(more),
                _ => {}
            }
        }
        Ok(())
    }
}

pub(crate) fn wrong_type(column: &str, expected: &'static str) -> Error {
    Error::ColumnType { column: column.to_owned(), expected }
}
