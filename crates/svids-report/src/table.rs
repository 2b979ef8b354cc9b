use std::fmt;

use comfy_table::{CellAlignment, presets};
use serde::Serialize;

use crate::Error;
use crate::text::{grouped, markdown, printable, spreadsheet};

/// The colour of a [`Cell::Badge`] on the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    /// Green.
    Good,
    /// Red.
    Bad,
    /// Amber.
    Unsure,
    /// Grey.
    Plain,
}

/// One entry of a [`Table`].
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// No value; shown as a dash.
    Missing,
    /// Words, aligned left.
    Text(String),
    /// A word or two that the page highlights.
    Badge(Tone, String),
    /// A figure, aligned right.
    Number {
        /// The figure.
        value: f64,
        /// What follows a plus-minus sign. CSV gives it a column of its own.
        spread: Option<f64>,
        /// Places shown after the point.
        decimals: usize,
    },
}

impl Cell {
    /// `value` to `decimals` places; NaN is missing.
    pub fn number(value: f64, decimals: usize) -> Self {
        if value.is_nan() { Self::Missing } else { Self::Number { value, spread: None, decimals } }
    }

    /// A fraction in per cent, to two places.
    pub fn percent(fraction: f64) -> Self {
        Self::number(100.0 * fraction, 2)
    }

    /// Adds a spread to a number, in the unit shown.
    pub fn plus_minus(self, spread: f64) -> Self {
        match self {
            Self::Number { value, decimals, .. } if spread.is_finite() => {
                Self::Number { value, spread: Some(spread), decimals }
            }
            other => other,
        }
    }

    fn csv_fields(&self) -> [String; 2] {
        match self {
            Self::Missing => Default::default(),
            Self::Text(text) | Self::Badge(_, text) => [spreadsheet(text), String::new()],
            Self::Number { value, spread, decimals } => [Some(*value), *spread]
                .map(|figure| figure.map_or_else(String::new, |figure| grouped(figure, *decimals).replace(',', ""))),
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("–"),
            Self::Text(text) | Self::Badge(_, text) => f.write_str(text),
            Self::Number { value, spread, decimals } => {
                f.write_str(&grouped(*value, *decimals))?;
                spread.map_or(Ok(()), |spread| write!(f, " ± {}", grouped(spread, *decimals)))
            }
        }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self::number(count as f64, 0)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::from(count as u64)
    }
}

/// Rows of cells under a title and headers, with notes below.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub(crate) title: String,
    pub(crate) headers: Vec<String>,
    pub(crate) rows: Vec<Vec<Cell>>,
    pub(crate) notes: Vec<String>,
}

impl Table {
    /// A table with no rows yet. An empty title is left out.
    pub fn new(title: impl Into<String>, headers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let headers = headers.into_iter().map(Into::into).collect();
        Self { title: title.into(), headers, rows: Vec::new(), notes: Vec::new() }
    }

    /// Appends a row. A short row is padded with missing cells; a long one widens the table.
    pub fn push(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        let mut cells: Vec<Cell> = cells.into_iter().map(Into::into).collect();
        if cells.len() > self.headers.len() {
            self.headers.resize(cells.len(), String::new());
            self.rows.iter_mut().for_each(|row| row.resize(cells.len(), Cell::Missing));
        }
        cells.resize(self.headers.len(), Cell::Missing);
        self.rows.push(cells);
    }

    /// [`Table::push`], for chaining.
    pub fn row(mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        self.push(cells);
        self
    }

    /// The title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Replaces the title.
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds a remark below the table.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Whether a column holds figures, and so is aligned right.
    pub(crate) fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Number { .. }))
    }

    /// The table for a terminal, ending in a newline. Long text wraps, so that it stays about 120 characters wide.
    pub fn to_text(&self) -> String {
        let mut grid = comfy_table::Table::new();
        grid.load_style(presets::UTF8_BORDERS_ONLY);
        grid.set_header(self.headers.iter().map(|header| printable(header)));
        for row in &self.rows {
            grid.add_row(row.iter().map(|cell| printable(&cell.to_string())));
        }
        grid.set_content_arrangement(comfy_table::ContentArrangement::Dynamic).set_width(120);
        for (index, column) in grid.column_iter_mut().enumerate() {
            // Only headers and prose may wrap: a figure or a name split over two lines reads as two.
            let numeric = self.is_numeric(index);
            let cells = self.rows.iter().map(|row| row[index].to_string().chars().count());
            let words = self.headers[index].split(' ').map(|word| word.chars().count());
            let longest = cells.chain(words).max().unwrap_or(0);
            let least = if longest > 32 { 20 } else { longest as u16 + 2 };
            column.set_constraint(comfy_table::ColumnConstraint::LowerBoundary(comfy_table::Width::Fixed(least)));
            column.set_cell_alignment(if numeric { CellAlignment::Right } else { CellAlignment::Left });
        }
        let title = Some(&self.title).filter(|title| !title.is_empty()).map(|title| printable(title));
        let notes = self.notes.iter().map(|note| printable(note));
        title.into_iter().chain(grid.lines()).chain(notes).map(|line| line + "\n").collect()
    }

    /// The table in GitHub's Markdown, ending in a newline.
    pub fn to_markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut text = if self.title.is_empty() { String::new() } else { format!("**{}**\n\n", markdown(&self.title)) };
        text += &line(self.headers.iter().map(|header| markdown(header)).collect());
        let rule = |column| if self.is_numeric(column) { "--:" } else { "---" }.to_owned();
        text += &line((0..self.headers.len()).map(rule).collect());
        text.extend(self.rows.iter().map(|row| line(row.iter().map(|cell| markdown(&cell.to_string())).collect())));
        text.extend(self.notes.iter().map(|note| format!("\n{}\n", markdown(note))));
        text
    }

    /// The headers and rows as CSV, with plain numbers.
    pub fn to_csv(&self) -> Result<String, Error> {
        let has_spread = |column| {
            self.rows.iter().any(|row| matches!(row[..].get(column), Some(Cell::Number { spread: Some(_), .. })))
        };
        let fields: Vec<usize> = (0..self.headers.len()).map(|column| 1 + usize::from(has_spread(column))).collect();
        let headers = self.headers.iter().map(|header| [spreadsheet(header), spreadsheet(&format!("{header} ±"))]);
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::csv_fields).collect::<Vec<_>>());
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in [headers.collect()].into_iter().chain(rows) {
            writer.write_record(record.iter().zip(&fields).flat_map(|(pair, count)| &pair[..*count]))?;
        }
        writer.flush().map_err(csv::Error::from)?;
        Ok(String::from_utf8_lossy(writer.get_ref()).into_owned())
    }
}
