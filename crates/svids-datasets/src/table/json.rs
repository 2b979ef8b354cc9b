//! JSON Lines. Nested objects are flattened with dots, and lists are joined with commas as Zeek's sets are.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::cell::{Decimal, plain_number};
use super::split::Span;
use super::zeek;
use crate::lines::Block;
use crate::{Batch, Cause, Columns, Declared, Format, limits};

pub(super) fn parse(source: Arc<str>, format: Format, block: &Block) -> Batch {
    let mut batch = Batch::new(source, Arc::new(Columns::new(format)), Decimal::Strict);
    let (known, follows, foreseen, path, text, fields) = Default::default();
    let mut flattener = Flattener {
        columns: Columns::new(format),
        known,
        follows,
        foreseen,
        path,
        text,
        fields,
        lists: 0,
        is_typed: format == Format::ZeekJson,
    };
    flattener.text.reserve(block.text.len() / 2);
    for (line, text) in block.lines().filter(|(_, text)| !text.starts_with('#')) {
        let text = text.trim_start_matches('\u{feff}');
        let outcome =
            flattener.record(text).or_else(|cause| flattener.record(&quote_non_finite(text)).map_err(|_| cause));
        batch.keys.extend(flattener.fields.iter().map(|(column, _)| column));
        batch.spans.extend(flattener.fields.drain(..).map(|(_, span)| span));
        batch.close(line, outcome);
    }
    (batch.text, batch.columns) = (flattener.text, Arc::new(flattener.columns));
    batch
}

/// Makes strings of the numbers that JSON parsers refuse: `1e999`, and the bare `NaN` and `Infinity` that Python writes.
fn quote_non_finite(line: &str) -> String {
    let (mut quoted, mut rest, mut in_string) = (String::new(), line, false);
    while let Some(next) = rest.chars().next() {
        let is_token = |c: char| !in_string && (c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.'));
        let token = &rest[..rest.find(|c| !is_token(c)).unwrap_or(rest.len())];
        let word = plain_number(token).filter(|number| !number.is_finite());
        let length = token.len().max(rest.ceil_char_boundary(if next == '\\' { 2 } else { 1 }));
        let quote = if word.is_some() { "\"" } else { "" };
        quoted.extend([quote, &rest[..length], quote]);
        in_string ^= next == '"';
        rest = &rest[length..];
    }
    quoted
}

struct Flattener {
    columns: Columns,
    /// The column of each key as it is spelled.
    known: HashMap<String, u32>,
    /// The key and column that last came first in a record, and then those that last came after each column.
    follows: Vec<(String, u32)>,
    /// The entry of `follows` that the key being read has matched. It then stands in for `path`.
    foreseen: Option<usize>,
    /// The dotted key of the value being read.
    path: String,
    text: String,
    /// The fields of the record being read.
    fields: Vec<(u32, Span)>,
    /// How many lists the value being read is inside.
    lists: usize,
    /// Whether the values have the types that Zeek gave them. Some log shippers put every number in quotes.
    is_typed: bool,
}

impl Flattener {
    fn record(&mut self, line: &str) -> Result<(), Cause> {
        if !line.starts_with('{') {
            return Err(Cause::expected("a JSON object", line));
        }
        self.path.clear();
        self.fields.clear();
        (self.lists, self.foreseen) = (0, None);
        let mut json = serde_json::Deserializer::from_str(line);
        json.deserialize_any(&mut *self).and_then(|()| json.end()).map_err(|error| {
            Cause::Invalid(format!("bad JSON: {}", error.to_string().replace(" at line 1 column ", " at column ")))
        })?;
        if self.fields.is_sorted_by(|a, b| a.0 < b.0) {
            return Ok(());
        }
        self.fields.sort_unstable();
        match self.fields.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => {
                Err(Cause::Invalid(format!("the key {:?} comes twice", self.columns[pair[0].0 as usize].name)))
            }
            None => Ok(()),
        }
    }

    /// The entry of `follows` for the next field.
    fn place(&self) -> usize {
        self.fields.last().map_or(0, |(column, _)| *column as usize + 1)
    }

    /// Adds a dot and `key` to the path. Records tend to list their keys in one order, so that is seldom needed.
    #[inline]
    fn enter(&mut self, key: &str) {
        let place = self.place();
        let expected = self.follows.get(place).and_then(|(path, _)| match self.path.is_empty() {
            true => path.strip_prefix('.'),
            false => path.strip_prefix(&self.path)?.strip_prefix('.'),
        });
        self.foreseen = (expected == Some(key)).then_some(place);
        if self.foreseen.is_none() {
            self.path.extend([".", key]);
        }
    }

    #[inline]
    fn column(&mut self) -> Result<u32, Cause> {
        match self.foreseen.take() {
            Some(place) => Ok(self.follows[place].1),
            None => self.unforeseen_column(),
        }
    }

    fn unforeseen_column(&mut self) -> Result<u32, Cause> {
        let (before, column) = (self.place(), self.look_up()?);
        self.follows.resize(self.follows.len().max(before + 1), (String::new(), 0));
        self.follows[before].0.clone_from(&self.path);
        self.follows[before].1 = column;
        Ok(column)
    }

    fn look_up(&mut self) -> Result<u32, Cause> {
        if let Some(column) = self.known.get(&self.path) {
            return Ok(*column);
        }
        Cause::check_limit("bytes in a key", self.path.len(), limits::NAME_BYTES)?;
        let name = self.path.strip_prefix('.').unwrap_or_default();
        let column = self.columns.exact_position(name).unwrap_or(self.columns.len());
        if column == self.columns.len() {
            self.columns.push(name, zeek::conn_field(name).filter(|_| self.columns.format() == Format::ZeekJson))?;
        }
        self.known.insert(self.path.clone(), column as u32);
        Ok(column as u32)
    }

    /// Makes a field of the text from `start` on, unless it is part of a list.
    ///
    /// Zeek's JSON has no header, but its values have the types that the header would declare.
    #[inline]
    fn end_field<E: de::Error>(&mut self, start: usize, declared: Option<Declared>) -> Result<(), E> {
        if self.lists == 0 {
            let column = self.column().map_err(E::custom)?;
            self.fields.push((column, [start as u32, self.text.len() as u32]));
            if let Some(declared) = declared.filter(|_| self.is_typed) {
                self.is_typed =
                    declared != Declared::Symbol || self.columns[column as usize].declared != Some(Declared::Number);
                self.columns.declare(column as usize, declared);
            }
        } else {
            self.text.push(',');
        }
        Ok(())
    }

    fn value<E: de::Error>(&mut self, value: &str, declared: Option<Declared>) -> Result<(), E> {
        let start = self.text.len();
        self.text.push_str(value);
        self.end_field(start, declared)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Flattener {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Flattener {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        match self.columns.format() {
            Format::ZeekJson => self.value(if value { "T" } else { "F" }, Some(Declared::Symbol)),
            _ => self.value(if value { "true" } else { "false" }, None),
        }
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.value(itoa::Buffer::new().format(value), Some(Declared::Number))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.value(itoa::Buffer::new().format(value), Some(Declared::Number))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        // Only a time is a float in the range of Unix times.
        let declared = Some(if (8e8..5e9).contains(&value) { Declared::Time } else { Declared::Number });
        match value.abs() {
            1e-4..1e16 => self.value(zmij::Buffer::new().format(value), declared),
            // A number may be a saved model's category, so exponents keep the standard library's spelling.
            _ => self.value(&format!("{value:?}"), declared),
        }
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<(), E> {
        let is_unset = self.columns.format() == Format::ZeekJson && matches!(value, "-" | "(empty)");
        let is_untyped = is_unset || matches!(value, "" | "NaN" | "Infinity" | "-Infinity");
        self.value(if is_unset { "" } else { value }, (!is_untyped).then_some(Declared::Symbol))
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.value("", None)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let start = self.text.len();
        self.lists += 1;
        while list.next_element_seed(&mut *self)?.is_some() {}
        self.lists -= 1;
        if self.text.len() > start {
            self.text.pop();
        }
        self.end_field(start, Some(Declared::Symbol))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        if let Some(place) = self.foreseen.take() {
            self.path.clone_from(&self.follows[place].0);
        }
        let parent = self.path.len();
        while object.next_key_seed(Key(self))?.is_some() {
            object.next_value_seed(&mut *self)?;
            self.path.truncate(parent);
            self.foreseen = None;
        }
        Ok(())
    }
}

/// Enters a key without allocating for it.
struct Key<'f>(&'f mut Flattener);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<(), E> {
        self.0.enter(key);
        Ok(())
    }
}
