//! Weka's ARFF: declared attributes, then dense or sparse rows.

use std::sync::Arc;

use super::cell::Decimal;
use super::split::{Dialect, Quoting, split_plain};
use crate::lines::{Block, Lines};
use crate::{Batch, Cause, Columns, Declared, Error, Format};

const COMMAS: Dialect = Dialect { separator: b',', quoting: Quoting::Arff };
const WEIGHTS: &str = "instance weights are not supported";

/// The position of the first of `wanted` that is outside quotes. A quote opens only at the start of a value.
fn find_unquoted(text: &str, wanted: &[u8]) -> Option<usize> {
    let (mut quote, mut escaped, mut previous) = (None, false, b' ');
    text.bytes().position(|byte| {
        let starts_value = matches!(std::mem::replace(&mut previous, byte), b' ' | b'\t' | b',' | b'{');
        match (byte, quote) {
            _ if escaped => escaped = false,
            (b'\\', Some(_)) => escaped = true,
            (_, Some(open)) if byte == open => quote = None,
            (b'\'' | b'"', None) if starts_value => quote = Some(byte),
            (_, None) => return wanted.contains(&byte),
            _ => {}
        }
        false
    })
}

/// The lines that hold more than a comment, each without its comment.
fn uncommented(block: &Block) -> impl Iterator<Item = (u64, &str)> {
    let has_comments = memchr::memchr(b'%', block.text.as_bytes()).is_some();
    let lines =
        block.lines().map(move |(line, text)| match has_comments.then(|| find_unquoted(text, b"%")).flatten() {
            Some(comment) => (line, text[..comment].trim_ascii_end()),
            None => (line, text),
        });
    lines.filter(|(_, text)| !text.is_empty())
}

/// Reads up to and including `@data`.
pub(super) fn read_header(lines: &mut Lines<'_>) -> Result<Columns, Error> {
    let mut columns = Columns::new(Format::Arff);
    while lines.wait()? {
        let block = lines.take_line();
        let Some((line, text)) = uncommented(&block).next() else { continue };
        let (keyword, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        let outcome = match keyword.to_ascii_lowercase().as_str() {
            "@data" if !columns.is_empty() && rest.is_empty() => return Ok(columns),
            "@attribute" => attribute(rest.trim(), &mut columns),
            "@relation" => Ok(()),
            _ if text.starts_with('#') => Ok(()),
            _ => Err(Cause::expected("@attribute, or @data on a line of its own", text)),
        };
        outcome.map_err(|cause| Error::new(lines.source.clone(), Some(line), cause))?;
    }
    Err(Error::invalid(lines.source.clone(), None, "the ARFF header has no @data line"))
}

/// Splits off the value before the first of `ends` outside quotes, and unquotes it.
fn leading_value<'t>(text: &'t str, ends: &[u8]) -> Result<(String, &'t str), Cause> {
    let text = text.trim_start();
    let (quoted, rest) = text.split_at(find_unquoted(text, ends).unwrap_or(text.len()));
    let mut value = String::new();
    COMMAS.split(quoted, |field| value.push_str(field.trim()))?;
    Ok((value, rest.trim_start()))
}

/// What ends a value in a list between braces. Weka takes blanks for commas, but other writers leave them unquoted.
fn value_ends(list: &str) -> &'static [u8] {
    if find_unquoted(list, b",").is_some() { b",}" } else { b" \t}" }
}

fn attribute(text: &str, columns: &mut Columns) -> Result<(), Cause> {
    let (name, kind) = leading_value(text, b" \t{")?;
    // A sparse row leaves out what Weka stores as 0: the number, or the first value of a nominal attribute.
    let (declared, absent) = match kind.split_whitespace().next().unwrap_or_default().to_ascii_lowercase().as_str() {
        _ if kind.starts_with('{') => (Declared::Symbol, leading_value(&kind[1..], value_ends(kind))?.0),
        "numeric" | "real" | "integer" => (Declared::Number, "0".to_owned()),
        "string" => (Declared::Symbol, String::new()),
        "date" => (Declared::Time, String::new()),
        _ => return Err(Cause::expected("a numeric, nominal, string or date attribute", text)),
    };
    columns.push(&name, Some(declared))?.absent = absent;
    Ok(())
}

pub(super) fn parse(source: Arc<str>, columns: &Arc<Columns>, block: &Block) -> Batch {
    let mut batch = Batch::new(source, columns.clone(), Decimal::Strict);
    let mut starts = Vec::new();
    for (line, text) in uncommented(block) {
        let outcome = match text.strip_prefix('{') {
            Some(pairs) => sparse_row(pairs, &mut batch),
            None => dense_row(text, &mut starts, &mut batch),
        };
        batch.close(line, outcome);
    }
    batch
}

fn dense_row(text: &str, starts: &mut Vec<u32>, batch: &mut Batch) -> Result<(), Cause> {
    let (first, expected) = (batch.spans.len(), batch.columns.len());
    if text.ends_with('}') && find_unquoted(text, b"{").is_some() {
        return Err(WEIGHTS.into());
    }
    if expected > 1 && find_unquoted(text, b",").is_none() {
        Dialect { separator: b' ', ..COMMAS }.split(text, |field| batch.push_cell(&field))?;
    } else if memchr::memchr2(b'"', b'\'', text.as_bytes()).is_none() {
        split_plain(text.as_bytes(), batch.text.len() as u32, b',', starts, &mut batch.spans);
        batch.text.push_str(text);
    } else {
        COMMAS.split(text, |field| batch.push_cell(&field))?;
    }
    // Weka passes over a comma at the end of a row.
    if batch.spans.len() == first + expected + 1 && text.ends_with(',') {
        batch.spans.pop();
    }
    let found = batch.spans.len() - first;
    batch.keys.extend(0..found as u32);
    if found == expected { Ok(()) } else { Err(Cause::Fields { expected, found }) }
}

fn sparse_row(text: &str, batch: &mut Batch) -> Result<(), Cause> {
    let (mut rest, mut previous, ends) = (text.trim_start(), None, value_ends(text));
    while !rest.starts_with('}') {
        let bad = || Cause::expected("a rising attribute index and a value, or a closing brace", rest);
        let (index, after) = rest.split_once([' ', '\t']).ok_or_else(bad)?;
        let index = index.parse::<u32>().ok().filter(|i| (*i as usize) < batch.columns.len() && Some(*i) > previous);
        previous = Some(index.ok_or_else(bad)?);
        let (value, after) = leading_value(after, ends)?;
        batch.keys.extend(previous);
        batch.push_cell(&value);
        rest = after.strip_prefix(',').unwrap_or(after).trim_start();
    }
    match rest[1..].trim_start_matches([' ', '\t', ',']) {
        "" => Ok(()),
        after if after.starts_with('{') => Err(WEIGHTS.into()),
        after => Err(Cause::expected("the end of the row", after)),
    }
}
