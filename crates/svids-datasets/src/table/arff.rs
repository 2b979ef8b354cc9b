//! Weka's ARFF: declared attributes, then dense or sparse rows.

use std::sync::Arc;

use super::cell::Decimal;

use super::split::{Dialect, Quoting, split_plain};
use crate::lines::{Block, Lines};
use crate::{Batch, Cause, Columns, Declared, Error, Format};

const COMMAS: Dialect = Dialect { separator: b',', quoting: Quoting::Arff };

/// Reads up to and including `@data`.
pub(super) fn read_header(lines: &mut Lines<'_>) -> Result<Columns, Error> {
    let mut columns = Columns::new(Format::Arff);
    while lines.wait()? {
        let block = lines.take_line();
        let Some((line, text)) = block.lines().next() else { continue };
        let (keyword, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        let outcome = match keyword.to_ascii_lowercase().as_str() {
            "@data" if !columns.is_empty() => return Ok(columns),
            "@attribute" => attribute(rest.trim(), &mut columns),
            "@relation" => Ok(()),
            _ if text.starts_with(['%', '#']) => Ok(()),
            _ => Err(Cause::expected("@attribute", text)),
        };
        outcome.map_err(|cause| Error::new(lines.source.clone(), Some(line), cause))?;
    }
    Err(Error::invalid(lines.source.clone(), None, "the ARFF header has no @data line"))
}

/// Splits off a leading word, which may be quoted, before the first of `ends` outside the quotes.
fn leading_value<'t>(text: &'t str, ends: &[char]) -> (String, &'t str) {
    let (mut quote, mut escaped) = (None, false);
    let end = text.find(|c| {
        match (c, quote) {
            _ if escaped => escaped = false,
            ('\\', Some(_)) => escaped = true,
            (_, Some(open)) if c == open => quote = None,
            ('\'' | '"', None) => quote = Some(c),
            (_, None) => return ends.contains(&c),
            _ => {}
        }
        false
    });
    let (value, rest) = text.split_at(end.unwrap_or(text.len()));
    (COMMAS.fields(value).into_iter().next().unwrap_or_default(), rest.trim_start())
}

fn attribute(text: &str, columns: &mut Columns) -> Result<(), Cause> {
    let (name, kind) = leading_value(text, &[' ', '\t', '{']);
    // A sparse row leaves out what Weka stores as 0: a number, or the first of a list of values.
    let (declared, absent) = match kind.split_whitespace().next().unwrap_or_default().to_ascii_lowercase().as_str() {
        _ if kind.starts_with('{') => (Declared::Symbol, leading_value(&kind[1..], &[',', '}']).0),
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
    for (line, text) in block.lines().filter(|(_, text)| !text.starts_with('%')) {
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
    let dialect = if text.contains(',') { COMMAS } else { Dialect { separator: b' ', ..COMMAS } };
    if dialect == COMMAS && memchr::memchr2(b'"', b'\'', text.as_bytes()).is_none() {
        split_plain(text.as_bytes(), batch.text.len() as u32, b',', starts, &mut batch.spans);
        batch.text.push_str(text);
    } else {
        dialect.split(text, |field| batch.push_cell(&field))?;
    }
    let found = batch.spans.len() - first;
    batch.keys.extend(0..found as u32);
    if found == expected { Ok(()) } else { Err(Cause::Fields { expected, found }) }
}

fn sparse_row(text: &str, batch: &mut Batch) -> Result<(), Cause> {
    let (mut rest, mut previous) = (text.trim_start(), None);
    while rest != "}" {
        let bad = || Cause::expected("a rising attribute index and a value, or a closing brace", rest);
        let (index, after) = rest.split_once([' ', '\t']).ok_or_else(bad)?;
        let index = index.parse::<u32>().ok().filter(|i| (*i as usize) < batch.columns.len() && Some(*i) > previous);
        previous = Some(index.ok_or_else(bad)?);
        let (value, after) = leading_value(after, &[',', '}']);
        batch.keys.extend(previous);
        batch.push_cell(&value);
        rest = after.strip_prefix(',').unwrap_or(after).trim_start();
    }
    Ok(())
}
