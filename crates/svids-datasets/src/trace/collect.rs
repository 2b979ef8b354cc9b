use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Symbols, TraceReader};
use crate::{Cause, Error, Format, Options, Shape, for_each_input, limits};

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
    /// The kind of attack that ADFA-LD's layout gives away: `Hydra_FTP` for `Attack_Data_Master/Hydra_FTP_3/x.txt`.
    pub fn attack_type(&self) -> Option<&str> {
        let mut parts = self.source.split(['/', '\\']).skip_while(|part| *part != "Attack_Data_Master");
        let (folder, _file) = (parts.nth(1)?, parts.next()?);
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

/// Reads every trace under `path`. The first bad line is the error, as is finding no trace.
pub fn read_traces(path: impl AsRef<Path>, options: &Options) -> Result<Traces, Error> {
    let mut traces = Traces::default();
    traces.read(path, options)?;
    Ok(traces)
}

impl Traces {
    /// Adds every trace under `path`. The first bad line is the error, as is finding no trace.
    pub fn read(&mut self, path: impl AsRef<Path>, options: &Options) -> Result<(), Error> {
        let (path, before) = (path.as_ref(), self.traces.len());
        let options = Options { expect: Some(Shape::Traces), ..options.clone() };
        for_each_input(path, &options, |input| self.add(input.into_traces()?, Err))?;
        if self.traces.len() == before { Err(Error::new(path.to_string_lossy(), None, Cause::Empty)) } else { Ok(()) }
    }

    /// Adds the traces of one input. `on_bad` gets each bad line, and stops the reading by returning an error.
    pub fn add(
        &mut self,
        mut reader: TraceReader<'_>,
        mut on_bad: impl FnMut(Error) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.format.get_or_insert(reader.format());
        let source = reader.source().clone();
        let mut live = HashMap::default();
        let mut more = true;
        while more {
            let mut bad = Vec::new();
            more = reader.read(|event| {
                let Ok(event) = event.map_err(|error| bad.push(error)) else { return };
                let Some(call) = event.call else {
                    live.remove(&event.process);
                    return;
                };
                let index = *live.entry(event.process).or_insert_with(|| {
                    let (source, time) = (source.clone(), event.time.map(str::to_owned));
                    self.traces.push(Trace { source, pid: None, line: event.line, time, calls: Vec::new() });
                    self.traces.len() - 1
                });
                let trace = &mut self.traces[index];
                trace.pid = trace.pid.or(event.pid);
                trace.calls.push(self.symbols.intern(call));
            })?;
            bad.into_iter().try_for_each(&mut on_bad)?;
            Cause::check_limit("distinct calls", self.symbols.len(), limits::SYMBOLS)
                .map_err(|cause| Error::new(source.clone(), None, cause))?;
        }
        Ok(())
    }
}
