//! Collects events into whole traces.

use std::sync::Arc;

use foldhash::HashMap;

use super::reader::{holds_no_data, unm_event};
use super::symbols::small_number;
use super::{Event, Symbols, TraceReader};
use crate::lines::line_end;
use crate::{Cause, Error, Format, limits};

/// The calls of one process within one file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Trace {
    /// The file, or `archive/member`.
    pub source: Arc<str>,
    /// The process id, where the log gives one.
    pub pid: Option<u32>,
    /// The line of the first call.
    pub line: u64,
    /// The time of the first call, as the log writes it.
    pub time: Option<String>,
    /// The calls, as numbers in [`Traces::symbols`].
    pub calls: Vec<u32>,
}

impl Trace {
    /// The type of attack according to the folders of ADFA-LD or PLAID: `Hydra_FTP` for
    /// `Attack_Data_Master/Hydra_FTP_3/x.txt`, and `ssh` for `PLAID/attack/ssh_1/x.txt`.
    pub fn attack_type(&self) -> Option<&str> {
        let parts: Vec<_> = self.source.split(['/', '\\']).collect();
        let folder = (0..parts.len()).find_map(|start| match parts[start..] {
            ["Attack_Data_Master", folder, _, ..] | ["PLAID", "attack", folder, _, ..] => Some(folder),
            _ => None,
        })?;
        Some(folder.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_'))
    }
}

impl AsRef<[u32]> for Trace {
    fn as_ref(&self) -> &[u32] {
        &self.calls
    }
}

/// Whole traces that share one numbering of calls.
#[derive(Debug, Clone, Default)]
pub struct Traces {
    /// The names of the calls.
    pub symbols: Symbols,
    /// The traces, file by file in the order of their first calls. None is empty.
    pub traces: Vec<Trace>,
    /// The format of the first input.
    pub format: Option<Format>,
}

impl Traces {
    /// Adds the traces of one input. `on_bad` gets each bad line, and stops the reading by returning an error.
    pub fn add(
        &mut self,
        mut reader: TraceReader<'_>,
        mut on_bad: impl FnMut(Error) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.format.get_or_insert(reader.format());
        let source = reader.source().clone();
        let mut collector = Collector { set: self, source: source.clone(), live: HashMap::default(), bad: Vec::new() };
        let mut more = true;
        while more {
            more = match reader.format() {
                Format::Unm => reader.read_unm(&mut collector)?,
                _ => reader.read(|event| collector.take(event))?,
            };
            collector.bad.drain(..).try_for_each(&mut on_bad)?;
            Cause::check_limit("distinct calls", collector.set.symbols.len(), limits::SYMBOLS)
                .map_err(|cause| Error::new(source.clone(), None, cause))?;
        }
        Ok(())
    }
}

/// Sorts the events of one input into traces.
struct Collector<'t> {
    set: &'t mut Traces,
    source: Arc<str>,
    /// The trace of each process that has not ended.
    live: HashMap<u64, usize>,
    bad: Vec<Error>,
}

impl Collector<'_> {
    fn take(&mut self, event: Result<Event<'_>, Error>) {
        let Ok(event) = event.map_err(|error| self.bad.push(error)) else { return };
        let Some(call) = event.call else {
            self.live.remove(&event.process);
            return;
        };
        let index = *self.live.entry(event.process).or_insert_with(|| {
            let (source, time) = (self.source.clone(), event.time.map(str::to_owned));
            self.set.traces.push(Trace { source, pid: None, line: event.line, time, calls: Vec::new() });
            self.set.traces.len() - 1
        });
        let trace = &mut self.set.traces[index];
        trace.pid = trace.pid.or(event.pid);
        trace.calls.push(self.set.symbols.intern(call));
    }

    /// Adds the lines at the start of `text` that are `prefix` and a known call to the trace of `process`. Returns
    /// their number and the rest of the text.
    fn take_run<'t>(&mut self, process: u64, prefix: &[u8], mut text: &'t [u8]) -> (u64, &'t [u8]) {
        let Some(&index) = self.live.get(&process) else { return (0, text) };
        let (calls, symbols) = (&mut self.set.traces[index].calls, &self.set.symbols);
        let before = calls.len();
        // A short prefix is compared as one word.
        let word = prefix.iter().rev().fold(0, |word: u64, byte| word << 8 | u64::from(*byte));
        let past_prefix = |text: &'t [u8]| match text.first_chunk() {
            Some(start) if prefix.len() < 8 => {
                (u64::from_le_bytes(*start) & !(u64::MAX << (8 * prefix.len())) == word).then(|| &text[prefix.len()..])
            }
            _ => text.strip_prefix(prefix),
        };
        while let Some(rest) = past_prefix(text)
            && let Some((number, rest)) = small_number(rest)
            && let Some(id) = symbols.id_of_number(number)
            && let Some(rest) = past_line_end(rest)
        {
            calls.push(id);
            text = rest;
        }
        ((calls.len() - before) as u64, text)
    }
}

#[inline]
fn past_line_end(text: &[u8]) -> Option<&[u8]> {
    let end = text.iter().position(|byte| !matches!(byte, b' ' | b'\t' | b'\r'))?;
    (text[end] == b'\n').then(|| &text[end + 1..])
}

impl TraceReader<'_> {
    /// As [`Self::read`], several times faster. Nearly every line of UNM's format starts like the one before, so only
    /// the first of each such run goes through the parser.
    fn read_unm(&mut self, collector: &mut Collector<'_>) -> Result<bool, Error> {
        if !self.lines.wait()? {
            return Ok(false);
        }
        let block = self.lines.take(self.lines.available().len());
        let (mut text, mut line) = (block.text.as_str(), block.first_line);
        while !text.is_empty() {
            let (first, rest) = text.split_at(line_end(text.as_bytes(), 0));
            let mut run = None;
            let trimmed = first.trim_start_matches('\u{feff}').trim_ascii();
            if !holds_no_data(trimmed) {
                let event =
                    unm_event(line, trimmed).map_err(|cause| Error::new(self.source().clone(), Some(line), cause));
                run = event.as_ref().ok().and_then(|event| Some((event.process, event.call?.len())));
                collector.take(event);
            }
            let (lines, rest) = run.map_or((0, rest.as_bytes()), |(process, call_length)| {
                let prefix = &first.as_bytes()[..first.trim_ascii_end().len() - call_length];
                collector.take_run(process, prefix, rest.as_bytes())
            });
            (text, line) = (&text[text.len() - rest.len()..], line + 1 + lines);
        }
        Ok(true)
    }
}
