//! The records of CSV, TSV, KDD and Zeek text.

use std::sync::Arc;

use foldhash::HashSet;
use memchr::{memchr, memchr_iter, memmem};

use super::cell::Decimal;
use super::split::{Dialect, Quoting, split_plain};
use crate::lines::{Block, line_end};
use crate::{Batch, Cause, Cell, Columns, column_key};

/// All that is needed to parse any part of a delimited file.
#[derive(Debug, Clone)]
pub(super) struct Delimited {
    pub dialect: Dialect,
    pub decimal: Decimal,
    pub columns: Arc<Columns>,
    /// The header's fields as written, if there is one.
    pub header: Vec<String>,
    /// The texts that stand for an unset field in this file.
    pub unset: Vec<String>,
    /// Whether three spaces separate fields too, as in IoT-23.
    pub spaced: bool,
    /// Whether the first rows show that a row headed `Total` would be a spreadsheet's sum and no record.
    pub refuses_totals: bool,
}

impl Delimited {
    pub fn new(dialect: Dialect, decimal: Decimal, columns: Columns) -> Self {
        Self {
            dialect,
            decimal,
            columns: Arc::new(columns),
            header: Vec::new(),
            unset: Vec::new(),
            spaced: false,
            refuses_totals: false,
        }
    }

    pub fn parse(&self, source: Arc<str>, mut block: Block) -> Batch {
        if self.spaced {
            // `str::replace` searches several times more slowly.
            let (mut text, mut start) = (String::with_capacity(block.text.len()), 0);
            for at in memmem::find_iter(block.text.as_bytes(), "   ") {
                text.push_str(&block.text[start..at]);
                text.push(char::from(self.dialect.separator));
                start = at + 3;
            }
            block.text = text + &block.text[start..];
        }
        let (text, mut line) = (block.text.as_str(), block.first_line);
        let has_quotes = self.dialect.quoting != Quoting::None && memchr(b'"', text.as_bytes()).is_some();
        let dialect = if has_quotes { self.dialect } else { Dialect { quoting: Quoting::None, ..self.dialect } };
        let is_plain = !has_quotes && dialect.separator != b' ';

        let mut batch = Batch::new(source, self.columns.clone(), self.decimal);
        let mut separators = Vec::new();
        if is_plain {
            batch.text.push_str(text);
            batch.separator = self.unset.is_empty().then_some(dialect.separator);
            batch.spans.reserve(text.len() / 3);
        }
        for range in dialect.records(text.as_bytes()) {
            let (record, first) = (&text[range.clone()], batch.spans.len());
            let split = if is_plain {
                split_plain(
                    record.as_bytes(),
                    range.start as u32,
                    dialect.separator,
                    &mut separators,
                    &mut batch.spans,
                );
                Ok(())
            } else {
                dialect.split(record, |field| batch.push_cell(&field))
            };
            match split.map_err(Cause::from).and_then(|()| self.settle(&mut batch, first)) {
                Ok(true) => batch.close(line, Ok(())),
                Ok(false) => batch.discard(),
                Err(_) if is_comment(record) || self.is_nfdump_summary(record) => batch.discard(),
                Err(cause) => batch.close(line, Err(cause)),
            }
            line += if has_quotes { memchr_iter(b'\n', record.as_bytes()).count() as u64 } else { 1 };
        }
        batch
    }

    /// Whether `record` is one of the three lines that `nfdump -o csv` ends with.
    fn is_nfdump_summary(&self, record: &str) -> bool {
        let fields = self.dialect.fields(record);
        let is_totals =
            || fields.len() == 6 && (fields[0] == "flows" || fields.iter().all(|f| f.parse::<u64>().is_ok()));
        self.header.iter().take(3).eq(["ts", "te", "td"]) && (fields == ["Summary"] || is_totals())
    }

    /// Checks the fields from `first` on. False means a blank row or the header again.
    #[inline]
    fn settle(&self, batch: &mut Batch, first: usize) -> Result<bool, Cause> {
        let fields = || batch.spans[first..].iter().map(|span| batch.slice(*span).trim());
        let (expected, found) = (self.columns.len(), batch.spans.len() - first);
        let is_header = || {
            let mut pairs = fields().zip(&self.header);
            found >= self.header.len() && pairs.all(|(field, name)| bare_name(field).eq_ignore_ascii_case(name))
        };
        if fields().all(str::is_empty) || !self.header.is_empty() && is_header() {
            return Ok(false);
        }
        if found < expected || found > expected && !fields().skip(expected).all(str::is_empty) {
            return Err(Cause::Fields { expected, found });
        }
        if self.refuses_totals && fields().next().is_some_and(is_total) {
            return Err("this looks like a row of totals; remove it".into());
        }
        batch.spans.truncate(first + expected);
        if self.unset.is_empty() {
            return Ok(true);
        }
        for span in &mut batch.spans[first..] {
            let field = batch.text.as_bytes()[span[0] as usize..span[1] as usize].trim_ascii_end();
            if self.unset.iter().any(|mark| mark.len() == field.len() && mark.bytes().eq(field.iter().copied())) {
                *span = [0, 0];
            }
        }
        Ok(true)
    }

    /// The first line that is a header again, in any order, as where files were joined: its place and its fields.
    pub fn next_header(&self, text: &[u8]) -> Option<(usize, Vec<String>)> {
        // A record may well be made of the numbers that pandas gives as names.
        let is_word = |name: &&String| matches!(Cell::parse(name), Cell::Text(_));
        let longest = self.header.iter().filter(is_word).max_by_key(|name| name.len())?;
        let mut from = 0;
        while let Some(found) = memmem::find(&text[from..], longest.as_bytes()).filter(|_| from < text.len()) {
            let start = memchr::memrchr(b'\n', &text[..from + found]).map_or(0, |at| at + 1);
            from = line_end(text, from + found);
            let fields = header_names(self.dialect.fields(&String::from_utf8_lossy(&text[start..from])));
            let known: HashSet<_> = fields.iter().filter(is_word).filter_map(|f| self.columns.position(f)).collect();
            let is_same = fields.iter().map(|f| column_key(f)).eq(self.header.iter().map(|name| column_key(name)));
            if 2 * known.len() > fields.len().max(self.header.len()) && !is_same {
                return Some((start, fields));
            }
        }
        None
    }
}

/// A name without the byte-order mark of a joined file or the `#` that NumPy puts before a header.
#[inline]
fn bare_name(field: &str) -> &str {
    let field = field.trim_start_matches('\u{feff}');
    field.strip_prefix("# ").unwrap_or(field).trim_matches('"')
}

/// The names in a header row, without the empty ones that trailing separators make.
pub(super) fn header_names(fields: Vec<String>) -> Vec<String> {
    let count = fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
    fields[..count].iter().map(|field| bare_name(field).to_owned()).collect()
}

pub(super) fn is_total(field: &str) -> bool {
    matches!(field, "Total" | "TOTAL" | "Totals" | "Grand Total" | "Sum")
}

pub(super) fn is_comment(record: &str) -> bool {
    record.trim_ascii_start().starts_with('#')
}
