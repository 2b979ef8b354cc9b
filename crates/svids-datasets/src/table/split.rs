//! Splits delimited text into records and fields.
//!
//! The `csv` crate cannot serve here: a stray quote makes it swallow the records that follow, and a stream has to be
//! cut into whole records before any thread parses it.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter};

use crate::lines::line_end;
use crate::{Cause, limits};

/// Where a field lies in a batch's text.
pub(super) type Span = [u32; 2];

/// How fields are set apart. A space stands for any run of blanks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Dialect {
    pub separator: u8,
    pub quoting: Quoting,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    None,
    /// Double quotes, doubled inside a field, which may span lines.
    Csv,
    /// Either kind of quote, with backslash escapes.
    Arff,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum BadQuote {
    Unclosed,
    TextAfter,
}

impl From<BadQuote> for Cause {
    fn from(error: BadQuote) -> Self {
        Self::from(match error {
            BadQuote::Unclosed => "a quote is never closed",
            BadQuote::TextAfter => "text follows a closing quote",
        })
    }
}

impl Dialect {
    /// Passes each field of the first record to `field`, with its quote if it has one. Returns the record's length.
    fn scan(self, text: &[u8], mut field: impl FnMut(Range<usize>, Option<u8>)) -> Result<usize, BadQuote> {
        let by_blanks = self.separator == b' ';
        let is_separator = |byte: u8| byte == self.separator || by_blanks && byte == b'\t';
        let is_padding = |byte: u8| matches!(byte, b' ' | b'\t' | b'\r') && (by_blanks || byte != self.separator);
        let skip_padding = |at: usize| at + text[at..].iter().take_while(|byte| is_padding(**byte)).count();
        let mut at = 0;
        loop {
            at = skip_padding(at);
            let quote = text.get(at).copied().filter(|byte| match self.quoting {
                Quoting::None => false,
                Quoting::Csv => *byte == b'"',
                Quoting::Arff => matches!(byte, b'"' | b'\''),
            });
            if let Some(quote) = quote {
                let close = self.closing_quote(text, at + 1, quote).ok_or(BadQuote::Unclosed)?;
                field(at + 1..close, Some(quote));
                at = close + 1;
            } else {
                let length = text[at..].iter().take_while(|byte| !is_separator(**byte) && **byte != b'\n').count();
                field(at..at + length, None);
                at += length;
            }
            let next = skip_padding(at);
            match text.get(next) {
                None => return Ok(next),
                Some(b'\n') => return Ok(next + 1),
                Some(_) if by_blanks && next > at => at = next,
                Some(byte) if *byte == self.separator => at = next + 1,
                Some(_) => return Err(BadQuote::TextAfter),
            }
        }
    }

    fn closing_quote(self, text: &[u8], mut at: usize, quote: u8) -> Option<usize> {
        loop {
            match (*text.get(at)?, self.quoting) {
                (b'\\', Quoting::Arff) => at += 2,
                (b'"', Quoting::Csv) if text.get(at + 1) == Some(&b'"') => at += 2,
                (byte, _) if byte == quote => return Some(at),
                _ => at += 1,
            }
        }
    }

    /// Passes each unquoted field of one record to `field`.
    pub fn split<'t>(self, record: &'t str, mut field: impl FnMut(Cow<'t, str>)) -> Result<(), BadQuote> {
        let unquote = |range: Range<usize>, quote: Option<u8>| {
            let text = &record[range];
            field(match (quote, self.quoting) {
                (Some(_), Quoting::Csv) if text.contains('"') => text.replace("\"\"", "\"").into(),
                (Some(_), Quoting::Arff) if text.contains('\\') => unescape(text).into(),
                _ => text.into(),
            });
        };
        self.scan(record.as_bytes(), unquote).map(drop)
    }

    /// The trimmed fields of one record; none if its quotes are bad.
    pub fn fields(self, record: &str) -> Vec<String> {
        let mut fields = Vec::new();
        // One more than the limit is enough to refuse it.
        let keep =
            |field: Cow<'_, str>| fields.extend((fields.len() <= limits::COLUMNS).then(|| field.trim().to_owned()));
        self.split(record, keep).map_or(Vec::new(), |()| fields)
    }

    /// The end of the record at `start`, or `None` if a quote is open and more text may close it.
    ///
    /// A quote that does not close properly spoils its own line only.
    #[inline]
    pub fn record_end(self, text: &[u8], start: usize) -> Option<usize> {
        let end = line_end(text, start);
        if self.quoting != Quoting::Csv || memchr_iter(b'"', &text[start..end]).count().is_multiple_of(2) {
            return Some(end);
        }
        let limit = memchr_iter(b'\n', &text[start..]).nth(limits::QUOTED_LINES - 1).map(|at| start + at + 1);
        let window = &text[start..limit.unwrap_or(text.len())];
        match self.scan(window, |_, _| {}) {
            Ok(length) => Some(start + length),
            Err(BadQuote::Unclosed) if limit.is_none() && window.len() < limits::LINE_BYTES => None,
            Err(_) => Some(end),
        }
    }

    /// The length of the whole records at the start of `text`, up to the first that starts at or after `stop`.
    pub fn whole_records(self, text: &[u8], stop: usize) -> usize {
        let mut start = if memchr(b'"', &text[..stop]).is_none() { stop } else { 0 };
        while let Some(end) = (start < stop).then(|| self.record_end(text, start)).flatten() {
            start = end;
        }
        start
    }

    /// Each record of a text to which nothing will be added.
    pub fn records(self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let end =
                (start < text.len()).then(|| self.record_end(text, start).unwrap_or_else(|| line_end(text, start)))?;
            Some(std::mem::replace(&mut start, end)..end)
        })
    }
}

fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    let next = || match characters.next()? {
        '\\' => characters.next().map(|escaped| match escaped {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        }),
        other => Some(other),
    };
    std::iter::from_fn(next).collect()
}

/// For each pattern of separators among eight bytes, the positions just after them, and how many there are.
static FIELD_STARTS: [([u32; 8], usize); 256] = {
    let mut table = [([0; 8], 0); 256];
    let mut at = 0;
    while at < 256 * 8 {
        let (pattern, byte) = (at / 8, at % 8);
        if pattern >> byte & 1 == 1 {
            let (starts, count) = &mut table[pattern];
            starts[*count] = byte as u32 + 1;
            *count += 1;
        }
        at += 1;
    }
    table
};

/// Splits a line that has no quotes. Fields are short and uneven, so it goes eight bytes at a time with no branches.
#[inline]
pub(super) fn split_plain(line: &[u8], offset: u32, separator: u8, starts: &mut Vec<u32>, spans: &mut Vec<Span>) {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    starts.resize(starts.len().max(line.len() + 10), 0);
    starts[0] = offset;
    let (words, tail) = line.as_chunks::<8>();
    let (mut count, mut at) = (1, offset);
    for word in words {
        let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([separator; 8]);
        let top_bit_where_equal = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
        let (found, number) = &FIELD_STARTS[((top_bit_where_equal >> 7).wrapping_mul(GATHER) >> 56) as usize];
        starts[count..count + 8].copy_from_slice(&found.map(|start| at + start));
        (count, at) = (count + number, at + 8);
    }
    for byte in tail {
        at += 1;
        starts[count] = at;
        count += usize::from(*byte == separator);
    }
    starts[count] = at + 1;
    spans.extend(starts[..count].iter().zip(&starts[1..=count]).map(|(start, next)| [*start, next - 1]));
}
