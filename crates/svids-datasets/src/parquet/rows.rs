//! Opens a Parquet file and streams its rows as text.

use std::io::{self, Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::column::{self, Column};
use super::durations;
use super::value::Meaning;
use crate::walk::Stream;
use crate::{Cause, Columns, Declared, Format, limits};

/// How many fields are decoded at a time.
const FIELDS_AT_ONCE: usize = 1 << 16;

/// The rows of a file, one on each line.
pub(crate) struct Rows {
    file: Box<dyn FileReader>,
    /// The index and meaning of each leaf that is a column.
    leaves: Vec<(usize, Meaning)>,
    next_group: usize,
    /// The columns of the present row group, and how many of its rows are left.
    columns: Vec<Column>,
    rows_left: usize,
    text: Cursor<Vec<u8>>,
}

/// Turns a failure into an error. The parquet crate panics on some damaged files.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> io::Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let outcome = outcome.unwrap_or_else(|_| Err(ParquetError::General("its data does not decode".into())));
    outcome.map_err(|error| io::Error::other(format!("the Parquet file is truncated or unreadable: {error}")))
}

pub(crate) fn open(stream: Stream<'_>) -> Result<(Columns, Rows), Cause> {
    let file: Box<dyn FileReader> = match stream.file {
        Some(file) => {
            let file = file.try_clone()?;
            Box::new(guarded(|| SerializedFileReader::new(file))?)
        }
        None => {
            // The schema is at the end.
            let (mut bytes, limit) = (Vec::new(), limits::BUFFERED_PARQUET_BYTES);
            stream.reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
            Cause::check_limit("bytes of Parquet from a pipe or an archive", bytes.len(), limit)?;
            Box::new(guarded(|| SerializedFileReader::new(bytes::Bytes::from(bytes)))?)
        }
    };
    let metadata = file.metadata().file_metadata();
    let durations = durations::units(metadata);
    let (mut columns, mut leaves) = (Columns::new(Format::Parquet), Vec::new());
    for (index, leaf) in metadata.schema_descr().columns().iter().enumerate() {
        let name = column::name(leaf);
        let meaning = Meaning::of(leaf, durations.get(&name).copied());
        // These are what pandas and Dask call an index that has no name.
        if meaning.is_time() || !(name.starts_with("__index_level_") || name == "__null_dask_index__") {
            columns.push(&name, meaning.is_time().then_some(Declared::Time))?;
            leaves.push((index, meaning));
        }
    }
    if leaves.is_empty() {
        return Err(Cause::Empty);
    }
    Ok((columns, Rows { file, leaves, next_group: 0, columns: Vec::new(), rows_left: 0, text: Cursor::default() }))
}

impl Rows {
    /// Replaces the text with that of the next rows, which is empty at the end.
    fn refill(&mut self) -> Result<()> {
        self.text.set_position(0);
        let text = self.text.get_mut();
        text.clear();
        while self.rows_left == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(());
            }
            let group = self.file.get_row_group(self.next_group)?;
            let column = |&(leaf, meaning): &(usize, Meaning)| {
                Ok(Column::new(group.get_column_reader(leaf)?, group.metadata().schema_descr().column(leaf), meaning))
            };
            self.columns = self.leaves.iter().map(column).collect::<Result<_>>()?;
            (self.rows_left, self.next_group) = (usize::try_from(group.metadata().num_rows())?, self.next_group + 1);
        }
        let rows = self.rows_left.min(FIELDS_AT_ONCE.div_ceil(self.columns.len()));
        self.rows_left -= rows;
        self.columns.iter_mut().try_for_each(|column| column.read(rows))?;
        for row in 0..rows {
            for column in &self.columns {
                write_field(column.field(row), self.columns.len() == 1, text);
                text.push(b',');
            }
            text.pop();
            text.push(b'\n');
        }
        Ok(())
    }
}

/// A field that is alone on its line is always quoted, so that an empty one makes no blank line.
fn write_field(field: &str, is_alone: bool, text: &mut Vec<u8>) {
    let is_special = |byte| matches!(byte, b',' | b'\'' | b'"' | b'%' | b'{' | b'\n' | b'\r');
    if !is_alone && !field.bytes().any(is_special) {
        return text.extend_from_slice(field.as_bytes());
    }
    text.push(b'"');
    for byte in field.bytes() {
        match byte {
            b'\n' => text.extend_from_slice(b"\\n"),
            b'\r' => text.extend_from_slice(b"\\r"),
            b'"' | b'\\' => text.extend([b'\\', byte]),
            _ => text.push(byte),
        }
    }
    text.push(b'"');
}

impl Read for Rows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.position() == self.text.get_ref().len() as u64 {
            guarded(|| self.refill())?;
        }
        self.text.read(buffer)
    }
}
