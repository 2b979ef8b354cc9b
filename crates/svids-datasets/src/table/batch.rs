use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashMapExt};
use svids_core::Duplicates;

use super::cell::{Decimal, common_number};
use super::split::{Span, split_plain};
use crate::{Cause, Cell, Columns, Error, Format};

/// Consecutive records of one input, and the bad records among them.
#[derive(Debug, Clone)]
pub struct Batch {
    source: Arc<str>,
    pub(super) columns: Arc<Columns>,
    pub(super) decimal: Decimal,
    pub(super) text: String,
    pub(super) spans: Vec<Span>,
    /// Set if each record's fields lie in `text` in order, with this byte between them and in none of them.
    pub(super) separator: Option<u8>,
    /// Stands in for `spans` after [`Batch::shrink`].
    shrunk: Option<Shrunk>,
    /// Each span's column, rising within a record, in formats whose records leave fields out. Otherwise empty.
    pub(super) keys: Vec<u32>,
    pub(super) indices: Vec<u32>,
    pub(super) values: Vec<f64>,
    /// Whether some bytes were not valid in the encoding, and became replacement characters.
    pub(super) undecoded: bool,
    entries: Vec<Entry>,
    errors: Vec<Error>,
}

#[derive(Debug, Clone)]
struct Shrunk {
    /// From the start of each record's first field to the end of its last.
    records: Vec<Span>,
    spans: OnceLock<Vec<Span>>,
}

impl Shrunk {
    fn spans(&self, text: &str, separator: u8) -> &[Span] {
        self.spans.get_or_init(|| {
            let (mut starts, mut spans) = (Vec::new(), Vec::new());
            for &[start, end] in &self.records {
                let record = &text.as_bytes()[start as usize..end as usize];
                split_plain(record, start, separator, &mut starts, &mut spans);
            }
            spans
        })
    }
}

#[derive(Debug, Clone, Default)]
struct Entry {
    line: u64,
    spans: Range<usize>,
    pairs: Range<usize>,
}

/// One record, borrowed from its [`Batch`].
#[derive(Clone, Copy)]
pub struct Record<'a> {
    batch: &'a Batch,
    entry: &'a Entry,
    spans: &'a [Span],
}

impl Batch {
    pub(super) fn new(source: Arc<str>, columns: Arc<Columns>, decimal: Decimal) -> Self {
        let (text, spans, separator, shrunk, keys, indices, values, entries, errors) = Default::default();
        Self {
            source,
            columns,
            decimal,
            text,
            spans,
            separator,
            shrunk,
            keys,
            indices,
            values,
            undecoded: false,
            entries,
            errors,
        }
    }

    /// A batch of fields that are already split, such as a data frame's. Its lines count the rows from 1.
    pub fn from_cells(
        source: &str,
        names: impl IntoIterator<Item = impl AsRef<str>>,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>,
    ) -> Result<Self, Error> {
        let columns = Columns::named(Format::Csv, names).map_err(|cause| Error::new(source, None, cause))?;
        let mut batch = Self::new(source.into(), Arc::new(columns), Decimal::Unknown);
        for (line, row) in (1..).zip(rows) {
            let before = batch.spans.len();
            row.into_iter().for_each(|cell| batch.push_cell(cell.as_ref()));
            let (expected, found) = (batch.columns.len(), batch.spans.len() - before);
            let fits = Cause::check_limit("bytes in a batch", batch.text.len(), u32::MAX as usize);
            batch.close(line, if expected == found { fits } else { Err(Cause::Fields { expected, found }) });
            batch.check()?;
        }
        Ok(batch)
    }

    /// The same records on the lines `first`, `first + 1` and so on, as where the batch is a later part of a table.
    pub fn numbered_from(mut self, first: u64) -> Self {
        self.entries.iter_mut().zip(first..).for_each(|(entry, line)| entry.line = line);
        self
    }

    pub(super) fn push_cell(&mut self, text: &str) {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.spans.push([start, self.text.len() as u32]);
    }

    /// Makes a record of what was pushed since the last one, or notes the error in its place.
    #[inline]
    pub(super) fn close(&mut self, line: u64, outcome: Result<(), Cause>) {
        match outcome {
            Ok(()) => {
                let (spans, pairs) = self.closed();
                self.entries.push(Entry { line, spans: spans..self.spans.len(), pairs: pairs..self.values.len() });
            }
            Err(cause) => {
                self.discard();
                self.errors.push(Error::new(self.source.clone(), Some(line), cause));
            }
        }
    }

    /// Drops what was pushed since the last record.
    pub(super) fn discard(&mut self) {
        let (spans, pairs) = self.closed();
        self.spans.truncate(spans);
        self.keys.truncate(spans);
        self.indices.truncate(pairs);
        self.values.truncate(pairs);
    }

    fn closed(&self) -> (usize, usize) {
        self.entries.last().map_or((0, 0), |entry| (entry.spans.end, entry.pairs.end))
    }

    /// The name of the file, or `archive/member`.
    pub fn source(&self) -> &Arc<str> {
        &self.source
    }

    /// The columns. They can differ between the batches of one input, as JSON keys and headers in mid-stream do.
    pub fn columns(&self) -> &Arc<Columns> {
        &self.columns
    }

    pub(crate) fn has_undecoded_bytes(&self) -> bool {
        self.undecoded
    }

    /// The number of good records.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there is no good record.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// One of the good records. Panics if there is no such record.
    #[inline]
    pub fn record(&self, index: usize) -> Record<'_> {
        let entry = &self.entries[index];
        Record { batch: self, entry, spans: &self.all_spans()[entry.spans.clone()] }
    }

    #[inline]
    fn all_spans(&self) -> &[Span] {
        match (&self.shrunk, self.separator) {
            (Some(shrunk), Some(separator)) => shrunk.spans(&self.text, separator),
            _ => &self.spans,
        }
    }

    /// The spans from the first of `column` on, if every record has every column.
    pub(super) fn grid(&self, column: usize) -> Option<&[Span]> {
        let (spans, width) = (self.all_spans(), self.columns.len());
        spans.get(column..).filter(|_| column < width && spans.len() == self.len() * width)
    }

    /// Drops the positions of the fields if they can be computed again, since they take more memory than a text of
    /// short numbers. They are recomputed when a record is next read.
    pub fn shrink(&mut self) {
        if self.separator.is_none() || self.shrunk.is_some() {
            return;
        }
        let spans = std::mem::take(&mut self.spans);
        let extent = |entry: &Entry| match spans[entry.spans.clone()] {
            [[start, _], .., [_, end]] | [[start, end]] => [start, end],
            [] => [0, 0],
        };
        let records = self.entries.iter().map(extent).collect();
        self.shrunk = Some(Shrunk { records, spans: OnceLock::new() });
    }

    /// The good records, in order.
    pub fn records(&self) -> impl ExactSizeIterator<Item = Record<'_>> + Clone {
        (0..self.len()).map(|index| self.record(index))
    }

    /// The line that each good record starts on. Unlike [`Batch::records`], it leaves a shrunk batch small.
    pub(crate) fn lines(&self) -> impl Iterator<Item = u64> {
        self.entries.iter().map(|entry| entry.line)
    }

    /// The bad records, in order.
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    /// Fails with the first bad record.
    pub fn check(&self) -> Result<(), Error> {
        self.errors.first().cloned().map_or(Ok(()), Err)
    }

    /// Groups the records whose text is the same in each of `columns`, as most records of a flood are.
    ///
    /// Panics if there is no such column.
    pub fn duplicates(&self, columns: &[usize]) -> Duplicates {
        let mut columns = columns.to_vec();
        columns.sort_unstable();
        let runs: Vec<&[usize]> = columns.chunk_by(|a, b| self.separator.is_some() && a + 1 == *b).collect();
        let (mut keys, mut ends) = (Vec::with_capacity(self.text.len()), vec![0]);
        for record in self.records() {
            for run in &runs {
                let text = match self.separator.is_some() {
                    true => self.slice([record.spans[run[0]][0], record.spans[run[run.len() - 1]][1]]),
                    false => record.text(run[0]),
                };
                keys.extend_from_slice(text.as_bytes());
                // No text holds this byte.
                keys.push(0xff);
                // An absent JSON key is not the same as a null, since only the former can make the record bad.
                keys.extend((text.is_empty() && !record.has(run[0])).then_some(0xfe));
            }
            ends.push(keys.len());
        }
        let mut groups = HashMap::with_capacity(self.len());
        let mut duplicates = Duplicates { group_of: Vec::with_capacity(self.len()), first_row: Vec::new() };
        for (row, key) in ends.windows(2).enumerate() {
            let group = *groups.entry(&keys[key[0]..key[1]]).or_insert(duplicates.len());
            duplicates.first_row.extend((group == duplicates.len()).then_some(row));
            duplicates.group_of.push(group);
        }
        duplicates
    }

    /// A copy of some records. Panics if one does not exist.
    pub fn select(&self, indices: &[usize]) -> Self {
        let mut chosen = Self::new(self.source.clone(), self.columns.clone(), self.decimal);
        chosen.undecoded = self.undecoded;
        let share = |length: usize| length.div_ceil(self.len().max(1)) * indices.len().min(self.len());
        chosen.text.reserve(share(self.text.len()));
        chosen.spans.reserve(share(self.all_spans().len()));
        for record in indices.iter().map(|index| self.record(*index)) {
            match record.joined() {
                Some(text) => {
                    let (start, base) = (record.spans[0][0], chosen.text.len() as u32);
                    chosen.text.push_str(text);
                    chosen.spans.extend(record.spans.iter().map(|span| span.map(|at| at - start + base)));
                }
                None => record.spans.iter().for_each(|span| chosen.push_cell(self.slice(*span))),
            }
            chosen.keys.extend_from_slice(self.keys.get(record.entry.spans.clone()).unwrap_or_default());
            chosen.indices.extend_from_slice(record.sparse().0);
            chosen.values.extend_from_slice(record.sparse().1);
            chosen.close(record.line(), Ok(()));
        }
        chosen
    }

    /// As [`Batch::select`], but without the keys of JSON that none of those records has.
    pub(crate) fn select_with_own_columns(&self, indices: &[usize]) -> Self {
        let mut chosen = self.select(indices);
        if self.columns.format().omits_unset() {
            let mut is_used = vec![false; self.columns.len()];
            chosen.keys.iter().for_each(|key| is_used[*key as usize] = true);
            let renumbered: Vec<u32> = is_used
                .iter()
                .scan(0, |next, is_used| Some(std::mem::replace(next, *next + u32::from(*is_used))))
                .collect();
            chosen.keys.iter_mut().for_each(|key| *key = renumbered[*key as usize]);
            chosen.columns = Arc::new(self.columns.only(&is_used));
        }
        chosen
    }

    #[inline]
    pub(super) fn slice(&self, [start, end]: Span) -> &str {
        &self.text[start as usize..end as usize]
    }
}

impl<'a> Record<'a> {
    /// The line that the record starts on, from 1.
    #[inline]
    pub fn line(self) -> u64 {
        self.entry.line
    }

    #[inline]
    fn span(self, column: usize) -> Option<Span> {
        if self.batch.keys.is_empty() {
            return self.spans.get(column).copied();
        }
        let keys = &self.batch.keys[self.entry.spans.clone()];
        if keys.get(column).is_some_and(|key| *key as usize == column) {
            return Some(self.spans[column]);
        }
        keys.binary_search(&u32::try_from(column).ok()?).ok().map(|position| self.spans[position])
    }

    /// All its fields with their separators, if they lie so in the batch. Records that agree in this agree in each field.
    #[inline]
    pub fn joined(self) -> Option<&'a str> {
        let ([start, _], [_, end]) = (*self.spans.first()?, *self.spans.last()?);
        self.batch.separator.map(|_| self.batch.slice([start, end]))
    }

    /// Whether the record has this column at all, which in JSON it need not.
    #[inline]
    pub fn has(self, column: usize) -> bool {
        self.span(column).is_some()
    }

    /// A field's text, unquoted and trimmed. It is empty where the field is unset or there is no such column.
    #[inline]
    pub fn text(self, column: usize) -> &'a str {
        match self.span(column) {
            Some(span) => match self.batch.slice(span) {
                text if matches!(text.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~']) => text,
                text => text.trim_matches(|c: char| c.is_whitespace() || c == '\0'),
            },
            None => self.batch.columns.get(column).map_or("", |column| &column.absent),
        }
    }

    /// A field's meaning, given the decimal mark that its file uses.
    #[inline(always)]
    pub fn cell(self, column: usize) -> Cell<'a> {
        let bytes = |[start, end]: Span| self.batch.text.as_bytes().get(start as usize..end as usize);
        match self.span(column).and_then(bytes) {
            Some([]) => Cell::Missing,
            bytes => bytes
                .and_then(|bytes| common_number(bytes, self.batch.decimal))
                .map_or_else(|| self.uncommon_cell(column), Cell::Number),
        }
    }

    #[inline(never)]
    fn uncommon_cell(self, column: usize) -> Cell<'a> {
        Cell::parse_with(self.text(column), self.batch.decimal)
    }

    /// The rising indices, as written, and the values of a LIBSVM record. Other formats have none.
    #[inline]
    pub fn sparse(self) -> (&'a [u32], &'a [f64]) {
        (&self.batch.indices[self.entry.pairs.clone()], &self.batch.values[self.entry.pairs.clone()])
    }

    /// An error that names this record's file and line.
    pub fn error(self, message: impl Into<String>) -> Error {
        self.fault(Cause::Invalid(message.into()))
    }

    pub(crate) fn fault(self, cause: Cause) -> Error {
        Error::new(self.batch.source.clone(), Some(self.line()), cause)
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.batch.columns.iter().enumerate().map(|(index, column)| (&column.name, self.text(index)));
        f.debug_map().entries(fields).finish()
    }
}
