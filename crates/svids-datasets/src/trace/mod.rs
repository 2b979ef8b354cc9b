//! Logs of calls, as a stream of events or as whole traces.

pub(crate) mod auditd;
mod collect;
pub(crate) mod strace;
mod symbols;

use std::sync::Arc;

pub use collect::{Trace, Traces, read_traces};
pub use symbols::Symbols;

use crate::lines::{Block, Lines};
use crate::{Cause, Error, Format, limits};

/// A process made a call, or ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Event<'a> {
    /// The line, from 1.
    pub line: u64,
    /// Tells apart the live processes of one input, even where the log has no process ids or mixes hosts.
    pub process: u64,
    /// The process id, where the log gives one.
    pub pid: Option<u32>,
    /// The time as the log writes it.
    pub time: Option<&'a str>,
    /// The name or number of the call; `None` when the process has ended, which a log may say twice.
    pub call: Option<&'a str>,
}

/// Streams the events of one input.
pub struct TraceReader<'a> {
    lines: Lines<'a>,
    format: Format,
    parser: Parser,
    block: Block,
}

enum Parser {
    Unm,
    Adfa,
    Sea,
    Strace(strace::Parser),
    Auditd(auditd::Parser),
}

impl<'a> TraceReader<'a> {
    pub(crate) fn new(lines: Lines<'a>, format: Format) -> Self {
        let parser = match format {
            Format::Unm => Parser::Unm,
            Format::Adfa => Parser::Adfa,
            Format::Strace => Parser::Strace(strace::Parser::new(&lines.source)),
            Format::Auditd => Parser::Auditd(auditd::Parser::default()),
            _ => Parser::Sea,
        };
        Self { lines, format, parser, block: Block::default() }
    }

    /// The format that it reads.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The name of the file, or `archive/member`.
    pub fn source(&self) -> &Arc<str> {
        &self.lines.source
    }

    /// The events that have arrived, waiting only if no line has; `None` at the end, which ends every process.
    ///
    /// An error in the list is a bad line, after which reading can go on. The outer error ends the input.
    pub fn next_events(&mut self) -> Result<Option<Vec<Result<Event<'_>, Error>>>, Error> {
        let mut events = Vec::new();
        Ok(self.read(|event| events.push(event))?.then_some(events))
    }

    /// As [`Self::next_events`], without the list; false at the end.
    fn read<'s>(&'s mut self, mut emit: impl FnMut(Result<Event<'s>, Error>)) -> Result<bool, Error> {
        if !self.lines.wait()? {
            return Ok(false);
        }
        self.block = self.lines.take(self.lines.available().len());
        for (line, text) in self.block.lines() {
            self.parser.read_line(&self.lines.source, line, text, &mut emit);
        }
        Ok(true)
    }
}

impl Parser {
    #[inline]
    fn read_line<'t>(
        &mut self,
        source: &Arc<str>,
        line: u64,
        text: &'t str,
        emit: &mut impl FnMut(Result<Event<'t>, Error>),
    ) {
        let holds_data = !text.is_empty() && !text.starts_with('#');
        if holds_data && let Err(cause) = self.parse(line, text, &mut |event| emit(Ok(event))) {
            emit(Err(Error::new(source.clone(), Some(line), cause)));
        }
    }

    #[inline]
    fn parse<'t>(&mut self, line: u64, text: &'t str, emit: &mut impl FnMut(Event<'t>)) -> Result<(), Cause> {
        let call = |call| Event { line, process: 0, pid: None, time: None, call: Some(call) };
        match self {
            Self::Unm => {
                let (pid, name) =
                    unm_line(text).ok_or_else(|| Cause::expected("a process id and a call number", text))?;
                emit(Event { process: pid.into(), pid: Some(pid), ..call(name) });
            }
            Self::Adfa => {
                if let Some(word) = text.split_ascii_whitespace().find(|word| !is_whole_number(word)) {
                    return Err(Cause::expected("a call number", word));
                }
                text.split_ascii_whitespace().map(call).for_each(emit);
            }
            Self::Sea => emit(call(checked_name(text)?)),
            Self::Strace(parser) => parser.parse(line, text)?.into_iter().flatten().for_each(emit),
            Self::Auditd(parser) => parser.parse(line, text)?.into_iter().flatten().for_each(emit),
        }
        Ok(())
    }
}

#[inline]
fn unm_line(text: &str) -> Option<(u32, &str)> {
    let (pid, rest) = text.split_at(text.bytes().position(|byte| !byte.is_ascii_digit())?);
    let call = rest.trim_ascii_start();
    Some((pid.parse().ok()?, is_whole_number(call).then_some(call)?))
}

#[inline]
pub(crate) fn is_whole_number(word: &str) -> bool {
    (1..=20).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn checked_name(name: &str) -> Result<&str, Cause> {
    Cause::check_limit("bytes in the name of a call", name.len(), limits::NAME_BYTES).map(|()| name)
}
