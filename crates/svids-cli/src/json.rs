//! JSON lines that are safe to show on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Escapes everything but printable ASCII. JSON itself lets through characters that steer a terminal.
struct Ascii;

impl Formatter for Ascii {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().fold(0, u8::max) < 0x7f {
            return writer.write_all(fragment.as_bytes());
        }
        fragment.encode_utf16().try_for_each(|unit| match unit {
            ..0x7f => writer.write_all(&[unit as u8]),
            _ => write!(writer, "\\u{unit:04x}"),
        })
    }
}

/// Adds `value` to `text`.
pub fn write(text: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) -> serde_json::Result<()> {
    value.serialize(&mut Serializer::with_formatter(text, Ascii))
}

/// As [`write()`], but faster for the many strings that need no escape.
#[inline(always)]
pub fn write_str(text: &mut Vec<u8>, string: &str) -> serde_json::Result<()> {
    // Most are a few bytes long, so they are copied while they are checked.
    let (start, mut is_plain) = (text.len(), true);
    text.push(b'"');
    #[allow(clippy::manual_inspect, reason = "`inspect` would hide the length from `extend`")]
    text.extend(string.bytes().map(|byte| {
        is_plain &= matches!(byte, b' '..=b'~') & !matches!(byte, b'"' | b'\\');
        byte
    }));
    text.push(b'"');
    if is_plain {
        return Ok(());
    }
    text.truncate(start);
    write(text, string)
}

/// Adds `value` to `text` as one line.
pub fn append(text: &mut Vec<u8>, value: &impl Serialize) -> serde_json::Result<()> {
    write(text, value)?;
    text.push(b'\n');
    Ok(())
}

/// `value` as one line.
pub fn line(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(256);
    append(&mut text, value).map(|()| text)
}

/// Adds the keys of `object` to the object on the last line of `text`. Neither may be empty.
pub fn extend(text: &mut Vec<u8>, object: &impl Serialize) -> serde_json::Result<()> {
    let joint = reopen(text);
    append(text, object).map(|()| text[joint] = b',')
}

/// As [`extend`], for an object that is already a `line`.
pub fn extend_with_line(text: &mut Vec<u8>, line: &[u8]) {
    let joint = reopen(text);
    text.extend_from_slice(line);
    text[joint] = b',';
}

/// As [`extend`], with one key whose value is already JSON.
pub fn extend_with_key(text: &mut Vec<u8>, key: &str, value: &[u8]) -> serde_json::Result<()> {
    reopen(text);
    text.push(b',');
    write_str(text, key)?;
    text.push(b':');
    text.extend_from_slice(value);
    text.extend_from_slice(b"}\n");
    Ok(())
}

/// Writes an object key by key, without what is unknown or empty.
pub struct Object<'a> {
    text: &'a mut Vec<u8>,
    start: usize,
}

impl Object<'_> {
    /// Adds to `text` the object whose keys `fill` gives.
    pub fn write(
        text: &mut Vec<u8>,
        fill: impl FnOnce(&mut Object<'_>) -> serde_json::Result<()>,
    ) -> serde_json::Result<()> {
        text.push(b'{');
        fill(&mut Object { start: text.len(), text })?;
        text.push(b'}');
        Ok(())
    }

    pub fn value(&mut self, key: &str, value: impl Serialize) -> serde_json::Result<()> {
        self.entry(key, |text| write(text, &value))
    }

    pub fn object(
        &mut self,
        key: &str,
        fill: impl FnOnce(&mut Object<'_>) -> serde_json::Result<()>,
    ) -> serde_json::Result<()> {
        self.entry(key, |text| Self::write(text, fill))
    }

    fn entry(
        &mut self,
        key: &str,
        value: impl FnOnce(&mut Vec<u8>) -> serde_json::Result<()>,
    ) -> serde_json::Result<()> {
        let before = self.text.len();
        if before > self.start {
            self.text.push(b',');
        }
        write_str(self.text, key)?;
        self.text.push(b':');
        let start = self.text.len();
        value(self.text)?;
        if matches!(&self.text[start..], b"null" | b"[]" | b"{}") {
            self.text.truncate(before);
        }
        Ok(())
    }
}

/// Takes off the closing brace, and gives the place where the next object's opening one will be.
fn reopen(text: &mut Vec<u8>) -> usize {
    text.truncate(text.len() - "}\n".len());
    text.len()
}

/// Writes `value` to standard output as one line.
pub fn print(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(crate::terminal::print(line(value)?)?)
}
