//! Gives each category one spelling, whichever program wrote it.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::names::Name;
use super::types::ValueKind;
use crate::table::plain_number;
use crate::{Cell, Format};

pub(super) fn boolean(word: &str) -> Option<bool> {
    let is = |spellings: [&str; 2]| spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(word));
    if is(["t", "true"]) { Some(true) } else { is(["f", "false"]).then_some(false) }
}

/// Whether `word` stands for no value. Tables that were exported from Zeek's logs keep its mark for an empty set.
pub(super) fn is_missing(word: &str) -> bool {
    Cell::parse(word) == Cell::Missing || word.eq_ignore_ascii_case("(empty)")
}

/// Whether the letters are cased like `tcp`, `TCP` or `Tcp`.
fn has_plain_case(word: &str) -> bool {
    let mut rest = word.chars().skip(1);
    !rest.clone().any(char::is_uppercase) || !word.starts_with(char::is_lowercase) && !rest.any(char::is_lowercase)
}

/// The kind of a column of categories, from its name and its distinct values.
pub(super) fn kind(name: &Name, words: &HashSet<&str>) -> ValueKind {
    let mut spellings = HashMap::<String, usize>::default();
    words.iter().for_each(|word| *spellings.entry(word.to_lowercase()).or_default() += 1);
    let mut clashes = spellings.iter().filter(|(_, count)| **count > 1).map(|(word, _)| word).peekable();
    let mostly_mixed = 2 * words.iter().filter(|word| !has_plain_case(word)).count() >= words.len();
    // Zeek writes the originator's packets in capitals, even where training has seen no pair that proves it.
    if name.ends_in("history") {
        ValueKind::CaseSensitive
    } else if words.iter().all(|word| boolean(word).is_some()) {
        ValueKind::Boolean
    } else if clashes.peek().is_some() && (mostly_mixed || clashes.any(|word| word.len() == 1)) {
        ValueKind::CaseSensitive
    } else {
        ValueKind::Category
    }
}

/// The category that `word` stands for in a table of `format`. Saved models depend on these spellings.
pub(super) fn spelling(word: &str, kind: ValueKind, format: Format) -> String {
    if kind == ValueKind::Unspecified {
        return match Cell::parse(word) {
            Cell::Missing => String::new(),
            _ if word.len() >= 3 && has_plain_case(word) => word.to_lowercase(),
            _ => word.to_owned(),
        };
    }
    // Sets and vectors have commas between their elements.
    let elements: Vec<String> = unescaped(word, format).split(',').map(|text| element(text, kind)).collect();
    elements.join(",")
}

fn element(word: &str, kind: ValueKind) -> String {
    // Whole numbers stay as written, since `007` may be a code and a long id does not fit a float.
    let is_decimal = word.contains('.') || word.contains("e-");
    let number = plain_number(word).filter(|number| number.is_finite());
    match (number, boolean(word)) {
        _ if is_missing(word) => String::new(),
        (Some(0.0), _) if kind == ValueKind::Boolean => "F".into(),
        (Some(1.0), _) if kind == ValueKind::Boolean => "T".into(),
        (Some(number), _) if is_decimal => (number + 0.0).to_string(),
        _ if kind == ValueKind::CaseSensitive => word.to_owned(),
        (_, Some(truth)) => if truth { "T" } else { "F" }.into(),
        _ if word.len() < 3 => word.to_uppercase(),
        _ => word.to_lowercase(),
    }
}

/// Undoes Zeek's `\xNN`, and the doubled backslash of its tab-separated form. Bytes that are not UTF-8 stay escaped.
fn unescaped(word: &str, format: Format) -> Cow<'_, str> {
    if !matches!(format, Format::Zeek | Format::ZeekJson) || !word.contains('\\') {
        return word.into();
    }
    let (mut bytes, mut at) = (Vec::new(), 0);
    while at < word.len() {
        let digits = word.get(at..at + 4).and_then(|escape| escape.strip_prefix("\\x"));
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let is_doubled = format == Format::Zeek && word.as_bytes()[at..].starts_with(b"\\\\");
        bytes.push(escaped.unwrap_or(word.as_bytes()[at]));
        at += if escaped.is_some() { 4 } else { 1 + usize::from(is_doubled) };
    }
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}
