//! Reads a growing log from bytes that are pushed to it, with a state that can be saved between any two bytes.

mod table;
mod text;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use table::Table;
use text::Text;

use crate::lines::{BLOCK_BYTES, Lines, count_lines, line_end};
use crate::trace::TraceState;
use crate::{Batch, Cause, Chunk, Error, Event, Input, Options, Schema, Shape, TraceReader};

/// The readers get this much at a time until the layout is settled, which bounds the text that is kept for a header.
const OPENING_BYTES: usize = 60 << 10;
/// The most text that may wait for its format to show.
const UNOPENED_BYTES: usize = 4 << 20;

/// What a [`Feed`] makes of its bytes.
pub enum Piece<'a> {
    /// Whole records of a table.
    Records(Chunk),
    /// Calls, and the bad lines among them.
    Events(Vec<Result<Event<'a>, Error>>),
    /// Lines that could not be read at all. The feed goes on after them.
    Unreadable {
        /// Why.
        error: Error,
        /// How many.
        lines: usize,
    },
}

type Take<'t, E> = &'t mut dyn FnMut(Piece<'_>) -> Result<(), E>;

/// One log, across its rotations. It holds the header, a half-written line, and what is known of a trace's processes.
///
/// A feed that is saved and loaded gives the same pieces as one that is not. Its maps have keys that are no
/// strings, so save it in a format such as MessagePack.
#[derive(Default, Serialize, Deserialize)]
pub struct Feed {
    text: Text,
    /// The whole lines of the present file, and of those before it.
    line: u64,
    earlier_lines: u64,
    /// Lines whose format is not yet known.
    unopened: Vec<u8>,
    table: Option<Table>,
    /// Whether `table` is that of an earlier file, which serves only if this one has no header.
    is_rotated: bool,
    traces: Option<TraceState>,
}

/// How a [`Feed`]'s bytes are read.
#[derive(Clone, Copy)]
pub struct FeedSettings<'a> {
    /// The log's name.
    pub source: &'a str,
    /// The input that the model expects.
    pub schema: &'a Schema,
    /// The options, as [`Schema::reading`] gives them.
    pub options: &'a Options,
}

/// Bytes for a reader, which is told to come back later when there are none.
#[derive(Clone, Default)]
struct Queue(Rc<RefCell<(VecDeque<u8>, bool)>>);

impl Queue {
    fn with(text: &[u8]) -> Self {
        let queue = Self::default();
        queue.add(text);
        queue
    }

    fn add(&self, text: &[u8]) {
        self.0.borrow_mut().0.extend(text);
    }

    fn close(&self) {
        self.0.borrow_mut().1 = true;
    }

    fn lines(&self) -> usize {
        count_lines(self.0.borrow_mut().0.make_contiguous())
    }
}

impl Read for Queue {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (bytes, is_closed) = &mut *self.0.borrow_mut();
        if bytes.is_empty() && !*is_closed { Err(ErrorKind::WouldBlock.into()) } else { bytes.read(buffer) }
    }
}

/// Turns a reader's wish for more bytes into `None`.
fn so_far<T>(result: Result<Option<T>, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error { cause: Cause::Io(error), .. }) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other,
    }
}

impl FeedSettings<'_> {
    /// `None` until enough has arrived to tell the format and the header.
    fn open(&self, queue: &Queue) -> Result<Option<Input<'static>>, Error> {
        let options = Options { encoding: None, ..self.options.clone() };
        so_far(Input::from_reader(self.source, queue.clone(), &options))
    }
}

impl Feed {
    /// Reads the next bytes of the log, and gives `take` whatever they complete. Only `take` can fail.
    pub fn push<E>(&mut self, bytes: &[u8], settings: FeedSettings<'_>, take: Take<'_, E>) -> Result<(), E> {
        let (text, dropped) = self.text.whole_lines(bytes, settings.options.encoding);
        let mut rest = &text[..];
        while !rest.is_empty() {
            let is_settled =
                self.traces.is_some() || !self.is_rotated && self.table.as_ref().is_some_and(|table| table.is_settled);
            let most = if is_settled { BLOCK_BYTES } else { OPENING_BYTES };
            let cut = memchr::memrchr(b'\n', &rest[..rest.len().min(most)]);
            let (slice, after) = rest.split_at(cut.map_or_else(|| line_end(rest, 0), |at| at + 1));
            self.read(slice, settings, take)?;
            rest = after;
        }
        let error = |cause| Error::new(settings.source, Some(self.line + 1), cause);
        dropped.map_or(Ok(()), |cause| take(Piece::Unreadable { error: error(cause), lines: 1 }))
    }

    /// Ends the present file, whose last line needs no line ending. The next bytes are the start of another.
    pub fn rotate<E>(&mut self, settings: FeedSettings<'_>, take: Take<'_, E>) -> Result<(), E> {
        if let Some(last) = std::mem::take(&mut self.text).finish(settings.options.encoding) {
            self.read(&last, settings, take)?;
        }
        if let Some(table) = &mut self.table {
            table.end(self.line, settings, take)?;
        }
        (self.earlier_lines, self.line, self.is_rotated) = (self.earlier_lines + self.line, 0, true);
        Ok(())
    }

    /// The number of whole lines that the present file has given.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether the next line has begun and not ended.
    pub fn has_partial_line(&self) -> bool {
        !self.text.partial.is_empty()
    }

    /// The first records under the present header, on which another model can be tried.
    pub fn first_records(&self, settings: FeedSettings<'_>) -> Option<Batch> {
        self.table.as_ref()?.first_records(settings)
    }

    fn read<E>(&mut self, text: &[u8], settings: FeedSettings<'_>, take: Take<'_, E>) -> Result<(), E> {
        self.line += count_lines(text) as u64;
        // The model may have given way to one for the other shape of input.
        match settings.schema.form.shape() {
            Shape::Table => self.traces = None,
            Shape::Traces => self.table = None,
        }
        if self.traces.is_some() {
            return self.read_traces(text, settings, take);
        }
        if self.table.is_some() && !self.is_rotated {
            return self.read_table(text, settings, take);
        }
        self.unopened.extend_from_slice(text);
        let opened = match self.open(settings) {
            Ok(false) => return Ok(()),
            Err(_) if self.table.is_some() => Ok(true),
            opened => opened,
        };
        self.is_rotated = false;
        let text = std::mem::take(&mut self.unopened);
        match opened {
            Ok(_) if self.traces.is_some() => self.read_traces(&text, settings, take),
            Ok(_) => self.read_table(&text, settings, take),
            Err(error) => {
                let lines = count_lines(&text);
                let line = error.line.map(|line| (self.line + line).saturating_sub(lines as u64));
                take(Piece::Unreadable { error: Error { line, ..error }, lines })
            }
        }
    }

    /// Chooses the reader for the unopened lines. False if they do not yet tell.
    fn open(&mut self, settings: FeedSettings<'_>) -> Result<bool, Error> {
        let fault = |cause| Error::new(settings.source, None, cause);
        let Some(input) = settings.open(&Queue::with(&self.unopened))? else {
            let limit = Cause::check_limit("bytes before the first record", self.unopened.len(), UNOPENED_BYTES);
            return limit.map(|()| false).map_err(fault);
        };
        if settings.schema.form.shape() == Shape::Traces {
            let reader = input.into_traces()?;
            settings.schema.check_format(reader.format()).map_err(|error| fault(error.cause))?;
            self.traces = Some(reader.suspend());
            return Ok(true);
        }
        // After a truncation the writer may go on without a header.
        let reader = input.into_table()?;
        let mut fields = settings.schema.fields.iter();
        let is_known = reader.header().is_none_or(|header| fields.any(|field| header.position(&field.name).is_some()));
        if is_known || self.table.is_none() {
            self.table = Some(Table::default());
        }
        Ok(true)
    }

    fn read_table<E>(&mut self, text: &[u8], settings: FeedSettings<'_>, take: Take<'_, E>) -> Result<(), E> {
        let Some(table) = &mut self.table else { return Ok(()) };
        if !table.read(text, self.line, settings, take)? {
            self.table = None;
        }
        Ok(())
    }

    /// The parsers compare the numbers of lines, so theirs run on across rotations.
    fn read_traces<E>(&mut self, text: &[u8], settings: FeedSettings<'_>, take: Take<'_, E>) -> Result<(), E> {
        let Some(state) = self.traces.take() else { return Ok(()) };
        let mut lines = Lines::new(settings.source.into(), Queue::with(text), true, None);
        lines.renumber(self.earlier_lines + self.line, count_lines(text));
        let mut reader = TraceReader::resume(lines, state, settings.options);
        let in_file = |line: u64| line.saturating_sub(self.earlier_lines).max(1);
        let outcome = loop {
            let mut events = match so_far(reader.next_events()) {
                Ok(Some(events)) => events,
                Ok(None) => break Ok(()),
                Err(error) => break take(Piece::Unreadable { error, lines: count_lines(text) }),
            };
            for event in &mut events {
                match event {
                    Ok(event) => event.line = in_file(event.line),
                    Err(error) => error.line = error.line.map(in_file),
                }
            }
            if let Err(error) = take(Piece::Events(events)) {
                break Err(error);
            }
        };
        self.traces = Some(reader.suspend());
        outcome
    }
}
