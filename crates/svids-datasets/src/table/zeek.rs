//! The `#` lines of a Zeek log, and the types of its fields.

use super::cell::Decimal;
use super::delimited::Delimited;
use super::split::{Dialect, Quoting};
use crate::{Cause, Columns, Declared, Format};

/// What the `#` lines have said so far. They come again wherever logs are joined or rotated.
pub(super) struct Header {
    separator: u8,
    unset: String,
    empty: String,
    spaced: bool,
    fields: Vec<String>,
    types: Vec<String>,
}

impl Default for Header {
    fn default() -> Self {
        let (unset, empty) = ("-".into(), "(empty)".into());
        Self { separator: b'\t', unset, empty, spaced: false, fields: Vec::new(), types: Vec::new() }
    }
}

impl Header {
    pub fn read(&mut self, line: &str) -> Result<(), Cause> {
        if let Some(value) = line.strip_prefix("#separator").map(str::trim) {
            let escaped = value.strip_prefix("\\x").and_then(|hex| u8::from_str_radix(hex.get(..2)?, 16).ok());
            let separator = escaped.or(value.bytes().next().filter(|_| value.len() == 1));
            let separator = separator.filter(|byte| byte.is_ascii() && *byte != b'\n');
            self.separator = separator.ok_or_else(|| Cause::expected("a separator of one character", value))?;
            return Ok(());
        }
        let words = line.split(char::from(self.separator)).flat_map(|word| word.split("   "));
        let mut words = words.map(str::trim).filter(|word| !word.is_empty()).map(str::to_owned);
        match words.next().as_deref() {
            Some("#unset_field") => self.unset = words.next().unwrap_or_default(),
            Some("#empty_field") => self.empty = words.next().unwrap_or_default(),
            Some("#types") => self.types = words.collect(),
            Some("#fields") => {
                (self.fields, self.types, self.spaced) = (words.collect(), Vec::new(), line.contains("   "))
            }
            _ => {}
        }
        Ok(())
    }

    pub fn layout(&self) -> Result<Delimited, Cause> {
        if self.fields.is_empty() {
            return Err("a Zeek record comes before any #fields line".into());
        }
        let mut columns = Columns::new(Format::Zeek);
        for (column, name) in self.fields.iter().enumerate() {
            columns.push(name, self.types.get(column).map(|name| declared(name)).or_else(|| conn_field(name)))?;
        }
        let dialect = Dialect { separator: self.separator, quoting: Quoting::None };
        let unset = vec![self.unset.clone(), self.empty.clone()];
        Ok(Delimited { unset, spaced: self.spaced, ..Delimited::new(dialect, Decimal::Strict, columns) })
    }
}

fn declared(zeek_type: &str) -> Declared {
    match zeek_type {
        "time" => Declared::Time,
        "addr" | "subnet" => Declared::Address,
        "count" | "int" | "double" | "interval" | "port" => Declared::Number,
        _ => Declared::Symbol,
    }
}

/// Whether a line of JSON is a record of one of Zeek's logs. Those without a connection have an id of another kind.
pub(crate) fn is_zeek_json(line: &str) -> bool {
    let has_key = |key: &&str| line.contains(&format!("\"{key}\""));
    let others = ["orig_h", "fuid", "uids", "_path", "certificate.version", "certificate_version"];
    ["id.orig_h", "id_orig_h"].iter().any(has_key) || has_key(&"ts") && others.iter().any(has_key)
}

/// The type of a field of `Conn::Info`, for JSON logs, which state none.
pub(super) fn conn_field(name: &str) -> Option<Declared> {
    Some(match name.strip_prefix("id.").or(name.strip_prefix("id_")).unwrap_or(name) {
        "ts" => Declared::Time,
        "orig_h" | "resp_h" => Declared::Address,
        "orig_p" | "resp_p" | "duration" | "orig_bytes" | "resp_bytes" | "missed_bytes" | "orig_pkts"
        | "orig_ip_bytes" | "resp_pkts" | "resp_ip_bytes" | "ip_proto" => Declared::Number,
        "uid" | "proto" | "service" | "conn_state" | "local_orig" | "local_resp" | "history" | "tunnel_parents" => {
            Declared::Symbol
        }
        _ => return None,
    })
}
