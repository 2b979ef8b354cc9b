//! Buffers a byte stream and hands it out as blocks of whole lines.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memchr_iter, memrchr};
use serde::{Deserialize, Serialize};

use crate::{Cause, Encoding, Error, limits};

/// Small enough that a block and its cells stay in the processor's cache.
pub(crate) const BLOCK_BYTES: usize = 256 << 10;

pub(crate) struct Lines<'a> {
    pub source: Arc<str>,
    reader: Box<dyn Read + 'a>,
    /// Whether an encoding was named, so that invalid bytes are replaced before `take` sees them.
    pub has_encoding: bool,
    /// Whether a read may wait for a writer.
    live: bool,
    /// What a live input is read into.
    arrived: Vec<u8>,
    buffer: Vec<u8>,
    /// `buffer[start..end]` holds the whole lines not yet taken.
    start: usize,
    end: usize,
    /// The number of the line at `start`.
    line: u64,
    ended: bool,
    /// A failed read, held back until the lines before it have been taken.
    failure: Option<Cause>,
    /// Whether lines end in a carriage return alone; unknown until the first line has ended.
    returns_only: Option<bool>,
    /// If present, it collects the lines that are taken singly, which are those of headers.
    pub headers: Option<Vec<String>>,
}

/// Whole lines, and the number of the first.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Block {
    pub text: String,
    pub first_line: u64,
}

impl<'a> Lines<'a> {
    pub fn new(source: Arc<str>, reader: impl Read + 'a, live: bool, encoding: Option<Encoding>) -> Self {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding.map(|encoding| encoding.0)).bom_override(true).strip_bom(true);
        // UTF-8 is checked in `take`. Passing it through would keep its byte-order mark from overriding an encoding.
        decoder.utf8_passthru(encoding.is_none());
        let reader = Box::new(decoder.build(reader));
        let buffer = Vec::new();
        Self {
            source,
            reader,
            has_encoding: encoding.is_some(),
            live,
            arrived: Vec::new(),
            buffer,
            start: 0,
            end: 0,
            line: 1,
            ended: false,
            failure: None,
            returns_only: None,
            headers: None,
        }
    }

    /// The whole lines that have arrived.
    pub fn available(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Whether nothing will follow the available lines.
    pub fn ended(&self) -> bool {
        self.ended
    }

    /// Whether a decision about the format must be made from the available lines.
    pub fn seen_enough(&self) -> bool {
        self.ended || self.available().len() >= BLOCK_BYTES && memchr_iter(b'\n', self.available()).nth(2).is_some()
    }

    /// Waits until a line is available; false at the end.
    pub fn wait(&mut self) -> Result<bool, Error> {
        Ok(self.start < self.end || self.wait_for_more()?)
    }

    /// Waits until at least one more line is available; false at the end.
    pub fn wait_for_more(&mut self) -> Result<bool, Error> {
        self.buffer.drain(..self.start);
        (self.start, self.end) = (0, self.end - self.start);
        let before = self.end;
        while self.end == before && !self.ended && self.failure.is_none() {
            let fresh = self.buffer.len();
            self.read();
            self.unify_line_ends(fresh);
            let length = memchr(b'\n', &self.buffer[fresh..]).map_or(self.buffer.len(), |at| fresh + at) - before;
            if let Err(cause) = Cause::check_limit("bytes in a line", length, limits::LINE_BYTES) {
                let line = self.line + count_lines(self.available()) as u64;
                self.ended = true;
                return Err(Error::new(self.source.clone(), Some(line), cause));
            }
            if self.ended && self.failure.is_none() {
                self.end = self.buffer.len();
            } else if let Some(at) = memrchr(b'\n', &self.buffer[fresh..]) {
                self.end = fresh + at + 1;
            }
        }
        match self.failure.take_if(|_| self.end == before) {
            Some(cause) => Err(Error::new(self.source.clone(), None, cause)),
            None => Ok(self.end > before),
        }
    }

    fn read(&mut self) {
        let result = if self.live {
            self.arrived.resize(BLOCK_BYTES, 0);
            self.reader.read(&mut self.arrived).map(|count| {
                self.buffer.extend_from_slice(&self.arrived[..count]);
                count == 0
            })
        } else {
            self.buffer.reserve(8 << 10);
            self.reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut self.buffer).map(|n| n < BLOCK_BYTES)
        };
        match result {
            Ok(ended) => self.ended = ended,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // A reader that would block can be asked again.
            Err(error) => (self.ended, self.failure) = (error.kind() != ErrorKind::WouldBlock, Some(error.into())),
        }
    }

    fn unify_line_ends(&mut self, fresh: usize) {
        if self.returns_only.is_none() {
            if memchr(b'\n', &self.buffer[fresh..]).is_some() {
                self.returns_only = Some(false);
            } else if self.buffer[fresh.saturating_sub(1)..].windows(2).any(|two| two[0] == b'\r' && two[1] != b'\r') {
                self.returns_only = Some(true);
                return self.unify_line_ends(0);
            }
        }
        if self.returns_only == Some(true) {
            self.buffer[fresh..].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
    }

    /// Takes the first `bytes` of the available lines.
    pub fn take(&mut self, bytes: usize) -> Block {
        let taken = &self.buffer[self.start..self.start + bytes];
        // The strict check is many times faster than the lossy one.
        let text = str::from_utf8(taken).map_or_else(|_| String::from_utf8_lossy(taken).into_owned(), str::to_owned);
        let block = Block { text, first_line: self.line };
        self.line += count_lines(taken) as u64;
        self.start += bytes;
        block
    }

    /// Takes the first available line.
    pub fn take_line(&mut self) -> Block {
        let block = self.take(line_end(self.available(), 0));
        if let Some(headers) = self.headers.as_mut().filter(|_| !block.text.trim().is_empty()) {
            headers.push(block.text.clone());
        }
        block
    }

    /// Numbers the lines so that, after `coming` more have been read, the latest is line `last`.
    pub fn renumber(&mut self, last: u64, coming: usize) {
        self.line = last.saturating_sub((count_lines(&self.buffer[self.start..]) + coming) as u64) + 1;
    }

    /// Drops the first `count` available lines.
    pub fn skip(&mut self, count: usize) {
        self.take(line_ranges(self.available()).take(count).last().map_or(0, |line| line.end));
    }

    /// An error at the first available line.
    pub fn error(&self, cause: impl Into<Cause>) -> Error {
        Error::new(self.source.clone(), Some(self.line), cause)
    }
}

impl Block {
    /// The lines that are not blank, trimmed, with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        let lines = line_ranges(self.text.as_bytes()).map(|range| self.text[range].trim_ascii());
        (self.first_line..).zip(lines).filter(|(_, line)| !line.is_empty())
    }
}

pub(crate) fn count_lines(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count()
}

/// The position just past the line that `start` is in.
#[inline]
pub(crate) fn line_end(text: &[u8], start: usize) -> usize {
    memchr(b'\n', &text[start..]).map_or(text.len(), |at| start + at + 1)
}

/// Each line, with its line ending.
pub(crate) fn line_ranges(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    let ends = memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]);
    ends.map(move |end| std::mem::replace(&mut start, end)..end).filter(|range| !range.is_empty())
}
