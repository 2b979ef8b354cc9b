//! JSON lines that are safe to show on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Escapes everything but printable ASCII. JSON itself lets through characters that steer a terminal.
struct Ascii;

impl Formatter for Ascii {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7f) {
            return writer.write_all(fragment.as_bytes());
        }
        fragment.encode_utf16().try_for_each(|unit| match unit {
            ..0x7f => writer.write_all(&[unit as u8]),
            _ => write!(writer, "\\u{unit:04x}"),
        })
    }
}

/// Adds `value` to `text` as one line.
pub fn push_line(text: &mut Vec<u8>, value: &impl Serialize) -> serde_json::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *text, Ascii))?;
    text.push(b'\n');
    Ok(())
}

/// Adds the keys of the object in `line` to the object on the last line of `text`. Neither may be empty.
pub fn extend_line(text: &mut Vec<u8>, line: &[u8]) {
    text.truncate(text.len() - "}\n".len());
    text.push(b',');
    text.extend_from_slice(&line["{".len()..]);
}

/// `value` as one line.
pub fn line(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(256);
    push_line(&mut text, value).map(|()| text)
}

/// Writes `value` to standard output as one line.
pub fn print(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(crate::terminal::print(line(value)?)?)
}
