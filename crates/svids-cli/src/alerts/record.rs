//! The `record` of an alert line.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use svids::{Batch, Format, Schema};
use svids_datasets::{Cell, Record};

use crate::json;

/// The key under which a process's record lists the calls of its window.
pub const CALLS: &str = "calls";

/// Writes the records of one batch: fields as text by name, or LIBSVM's values by index.
pub struct Layout<'a> {
    batch: &'a Batch,
    is_numeric: Vec<bool>,
    /// The columns in the order in which they are written, each with the text before its value.
    keys: Vec<(usize, Vec<u8>)>,
    /// The latest record as it was read and as it was written. A flood repeats one record.
    latest: (Option<&'a str>, Vec<u8>),
}

impl<'a> Layout<'a> {
    pub fn new(schema: &Schema, batch: &'a Batch) -> serde_json::Result<Self> {
        let mut is_numeric = vec![false; batch.columns().len()];
        let numeric = schema.fields.iter().filter(|field| !field.symbolic);
        numeric.filter_map(|field| batch.columns().position(&field.name)).for_each(|at| is_numeric[at] = true);
        let mut order = Vec::from_iter(0..is_numeric.len());
        // JSON's columns are in the order in which the batch first had them, which depends on where the input was cut.
        if batch.columns().format().omits_unset() {
            order.sort_by_key(|at| &batch.columns()[*at].name);
        }
        let key = |at: usize| {
            let mut key = vec![b','];
            json::write_str(&mut key, &batch.columns()[at].name)?;
            key.push(b':');
            Ok((at, key))
        };
        let keys = order.into_iter().map(key).collect::<serde_json::Result<_>>()?;
        Ok(Self { batch, is_numeric, keys, latest: Default::default() })
    }

    /// What [`Layout::append`] adds, without the work if `record` repeats the one before.
    pub fn object(&mut self, record: Record<'a>) -> serde_json::Result<&[u8]> {
        if record.joined().is_none() || record.joined() != self.latest.0 {
            let (_, mut text) = std::mem::take(&mut self.latest);
            text.clear();
            self.append(&mut text, record)?;
            self.latest = (record.joined(), text);
        }
        Ok(&self.latest.1)
    }

    /// Adds `record` to `text` as one object.
    pub fn append(&self, text: &mut Vec<u8>, record: Record<'_>) -> serde_json::Result<()> {
        let format = self.batch.columns().format();
        if format == Format::Libsvm {
            return json::write(text, &BTreeMap::from_iter(record.sparse().0.iter().zip(record.sparse().1)));
        }
        let (start, omits_unset) = (text.len(), format.omits_unset());
        for (at, key) in self.keys.iter().filter(|(at, _)| !omits_unset || record.has(*at)) {
            text.extend_from_slice(key);
            let cell = record.text(*at);
            // What `1.500` or `1,5` means depends on its file, so such a number is written as a program would.
            match (self.is_numeric[*at] && may_be_ambiguous(cell)).then(|| record.cell(*at)) {
                Some(Cell::Number(number)) if cell.parse() != Ok(number) => json::write_str(text, &number.to_string())?,
                _ => json::write_str(text, cell)?,
            }
        }
        match text.get_mut(start) {
            Some(comma) => *comma = b'{',
            None => text.push(b'{'),
        }
        text.push(b'}');
        Ok(())
    }
}

/// False for digits alone, and for those with a point that cannot separate thousands.
fn may_be_ambiguous(number: &str) -> bool {
    let mut marks = number.bytes().rev().enumerate().filter(|(_, byte)| !byte.is_ascii_digit());
    marks.next().is_some_and(|(digits_after, mark)| mark != b'.' || digits_after == 3 || marks.next().is_some())
}

/// A record that has been read back, in the order of its columns.
pub struct Fields(pub Vec<(String, Value)>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// A value of a record as plain text. A list is its words.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(words) => words.iter().map(plain).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}
