//! Finds the columns of durations. Parquet has no such type, so only the writer's own metadata records their unit.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

/// The names of the units, in the order of Arrow's `TimeUnit`, and their nanoseconds.
const UNITS: [(&str, i128); 4] = [("s", 1_000_000_000), ("ms", 1_000_000), ("us", 1_000), ("ns", 1)];

/// The nanoseconds in the unit of each top-level column of durations.
pub(super) fn units(metadata: &FileMetaData) -> HashMap<String, i128> {
    let entries = || metadata.key_value_metadata().into_iter().flatten();
    let entry = |key: &str| entries().find(|entry| entry.key == key)?.value.as_deref();
    entry("ARROW:schema").and_then(of_arrow).or_else(|| of_pandas(entry("pandas")?)).unwrap_or_default()
}

fn of_pandas(json: &str) -> Option<HashMap<String, i128>> {
    let duration = |column: &Value| {
        let unit = column["numpy_type"].as_str()?.strip_prefix("timedelta64[")?.strip_suffix(']')?;
        Some((column["field_name"].as_str()?.to_owned(), UNITS.iter().find(|(name, _)| *name == unit)?.1))
    };
    let frame: Value = serde_json::from_str(json).ok()?;
    Some(frame["columns"].as_array()?.iter().filter_map(duration).collect())
}

/// Arrow and polars save their schema as an IPC message. Arrow's own reader of it would bring in all its arrays.
fn of_arrow(text: &str) -> Option<HashMap<String, i128>> {
    // These are places in the tables of Arrow's Message.fbs and Schema.fbs.
    const MESSAGE_HEADER: usize = 2;
    const SCHEMA_FIELDS: usize = 1;
    const FIELD_NAME: usize = 0;
    const FIELD_TYPE_TAG: usize = 2;
    const FIELD_TYPE: usize = 3;
    const DURATION_TAG: usize = 18;
    const DURATION_UNIT: usize = 0;

    let bytes = BASE64_STANDARD.decode(text).ok()?;
    // An optional marker and the message's length come first.
    let buffer = FlatBuffer(bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?);
    let fields = buffer.child(buffer.child(buffer.follow(0)?, MESSAGE_HEADER)?, SCHEMA_FIELDS)?;
    let duration = |field: usize| {
        buffer.number(buffer.slot(field, FIELD_TYPE_TAG)?, 1).filter(|tag| *tag == DURATION_TAG)?;
        // The default, milliseconds, is not written.
        let unit = buffer.slot(buffer.child(field, FIELD_TYPE)?, DURATION_UNIT);
        let unit = unit.map_or(Some(1), |at| buffer.number(at, 2))?;
        Some((buffer.text(buffer.child(field, FIELD_NAME)?)?.to_owned(), UNITS.get(unit)?.1))
    };
    let places = (1..=buffer.number(fields, 4)?).map_while(|index| buffer.follow(fields + 4 * index));
    Some(places.filter_map(duration).collect())
}

/// Reads FlatBuffers by position. Anything that lies outside the bytes is `None`.
struct FlatBuffer<'a>(&'a [u8]);

impl FlatBuffer<'_> {
    fn number(&self, at: usize, size: usize) -> Option<usize> {
        Some(self.0.get(at..)?.get(..size)?.iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
    }

    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.number(at, 4)?)
    }

    /// Where a table holds its field of this `index`, if it has one.
    fn slot(&self, table: usize, index: usize) -> Option<usize> {
        let offsets = table.checked_add_signed((self.number(table, 4)? as i32).checked_neg()? as isize)?;
        let entry = Some(4 + 2 * index).filter(|entry| self.number(offsets, 2).is_some_and(|size| *entry < size))?;
        self.number(offsets + entry, 2).filter(|offset| *offset > 0).map(|offset| table + offset)
    }

    fn child(&self, table: usize, index: usize) -> Option<usize> {
        self.follow(self.slot(table, index)?)
    }

    fn text(&self, at: usize) -> Option<&str> {
        let length = self.number(at, 4).filter(|length| *length <= crate::limits::NAME_BYTES)?;
        str::from_utf8(self.0.get(at + 4..)?.get(..length)?).ok()
    }
}
