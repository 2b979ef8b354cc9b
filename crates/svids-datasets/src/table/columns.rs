use std::ops::Deref;

use foldhash::HashMap;

use crate::{Cause, Format, limits};

/// One column of a table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// The name as written, trimmed.
    pub name: String,
    /// The type, in formats that state one.
    pub declared: Option<Declared>,
    /// The text of a field that a record leaves out.
    pub(crate) absent: String,
}

/// A column's type according to its format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Declared {
    /// A quantity.
    Number,
    /// A category or free text, even if it looks like a number.
    Symbol,
    /// A date or a time of day.
    Time,
    /// A network address.
    Address,
}

/// The columns of a table, whose names all differ by [`column_key`].
#[derive(Debug, Clone)]
pub struct Columns {
    format: Format,
    columns: Vec<Column>,
    /// Each key's column, and how many columns were given that name.
    positions: HashMap<String, (usize, usize)>,
    has_names: bool,
}

/// What names are compared by: lower case, without padding, and with one `_` for each run of spaces, `_` or `-`.
pub fn column_key(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || matches!(c, '_' | '-' | '\u{feff}' | '\u{200b}'));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
}

impl Columns {
    pub(crate) fn new(format: Format) -> Self {
        Self { format, columns: Vec::new(), positions: HashMap::default(), has_names: true }
    }

    pub(crate) fn named(format: Format, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Cause> {
        let mut columns = Self::new(format);
        for name in names {
            columns.push(name.as_ref(), None)?;
        }
        Ok(columns)
    }

    pub(crate) fn numbered(format: Format, count: usize) -> Result<Self, Cause> {
        Ok(Self { has_names: false, ..Self::named(format, (1..=count).map(|number| format!("column{number}")))? })
    }

    /// Adds a column, naming an unnamed or repeated one as pandas does, so that a file saved through it still binds.
    pub(crate) fn push(&mut self, name: &str, declared: Option<Declared>) -> Result<&mut Column, Cause> {
        let position = self.columns.len();
        Cause::check_limit("columns", position + 1, limits::COLUMNS)?;
        let mut name = if name.trim().is_empty() { format!("Unnamed: {position}") } else { name.trim().to_owned() };
        while let Some((_, uses)) = self.positions.get_mut(&column_key(&name)) {
            name = format!("{name}.{uses}");
            *uses += 1;
        }
        self.positions.insert(column_key(&name), (position, 1));
        self.columns.push(Column { name, declared, absent: String::new() });
        Ok(&mut self.columns[position])
    }

    /// The format of the table.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The column with this name, compared by [`column_key`].
    pub fn position(&self, name: &str) -> Option<usize> {
        // Most names are their own keys.
        self.positions.get(name).or_else(|| self.positions.get(&column_key(name))).map(|(position, _)| *position)
    }

    /// False when the file has no header and the names are `column1`, `column2` and so on.
    pub fn has_names(&self) -> bool {
        self.has_names
    }
}

impl Deref for Columns {
    type Target = [Column];

    fn deref(&self) -> &[Column] {
        &self.columns
    }
}
