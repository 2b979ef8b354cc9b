//! Reads one column of a row group as text.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::value::{Meaning, Value};

/// The name of a leaf. As with JSON, nested names are joined with dots and a list has no name of its own.
pub(super) fn name(column: &ColumnDescriptor) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in column.path().parts() {
        let in_list = column.max_rep_level() > 0 && parts.len() > 1 && matches!(parts.last(), Some(&("list" | "bag")));
        match part.as_str() {
            "element" | "item" | "array" | "array_element" if in_list => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join(".")
}

pub(super) struct Column {
    reader: ColumnReader,
    descriptor: ColumnDescPtr,
    meaning: Meaning,
    text: String,
    /// Where each row's field ends in `text`.
    ends: Vec<usize>,
}

impl Column {
    pub fn new(reader: ColumnReader, descriptor: ColumnDescPtr, meaning: Meaning) -> Self {
        Self { reader, descriptor, meaning, text: String::new(), ends: Vec::new() }
    }

    /// Reads the next `rows` fields. A null is empty, and the items of a list are joined with commas.
    pub fn read(&mut self, rows: usize) -> Result<()> {
        self.text.clear();
        self.ends.clear();
        let mut fields =
            Fields { descriptor: &self.descriptor, meaning: self.meaning, text: &mut self.text, ends: &mut self.ends };
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => fields.read(reader, rows),
            ColumnReader::Int32ColumnReader(reader) => fields.read(reader, rows),
            ColumnReader::Int64ColumnReader(reader) => fields.read(reader, rows),
            ColumnReader::Int96ColumnReader(reader) => fields.read(reader, rows),
            ColumnReader::FloatColumnReader(reader) => fields.read(reader, rows),
            ColumnReader::DoubleColumnReader(reader) => fields.read(reader, rows),
            ColumnReader::ByteArrayColumnReader(reader) => fields.read(reader, rows),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => fields.read(reader, rows),
        }?;
        if self.ends.len() == rows {
            return Ok(());
        }
        Err(ParquetError::General(format!("column {} has too few values", self.descriptor.path())))
    }

    /// One of the fields that were last read.
    pub fn field(&self, row: usize) -> &str {
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}

struct Fields<'c> {
    descriptor: &'c ColumnDescriptor,
    meaning: Meaning,
    text: &'c mut String,
    ends: &'c mut Vec<usize>,
}

impl Fields<'_> {
    fn read<T: DataType<T: Value>>(&mut self, reader: &mut ColumnReaderImpl<T>, rows: usize) -> Result<()> {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (_, _, levels) = reader.read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
        let (mut values, present) = (values.iter(), self.descriptor.max_def_level());
        // A column that is neither optional nor repeated has no levels.
        for level in 0..levels {
            if repetitions.get(level).is_some_and(|depth| *depth > 0) {
                self.ends.pop();
                self.text.push(',');
            }
            if definitions.get(level).is_none_or(|depth| *depth == present)
                && let Some(value) = values.next()
            {
                value.write(self.meaning, self.text);
            }
            self.ends.push(self.text.len());
        }
        Ok(())
    }
}
