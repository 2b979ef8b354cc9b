//! Parses a table's chunks in parallel and passes them on in order.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::mpsc::{Receiver, sync_channel};

use rayon::Yield;

use crate::{Batch, Cause, Error, Options, Shape, TableReader, Traces, for_each_input};

/// The most chunks that are being parsed, or wait to be passed on.
const CHUNKS_AT_ONCE: usize = 16;

/// Reads every record under `path`, parsing in parallel. The first bad record is the error, as is finding no record.
pub fn read_table(path: impl AsRef<Path>, options: &Options) -> Result<Vec<Batch>, Error> {
    let options = Options { expect: Some(Shape::Table), ..options.clone() };
    let mut batches = Vec::new();
    for_each_input(&path, &options, |input| {
        for_each_batch(input.into_table()?, &|_| (), &mut |batch, ()| {
            batches.push(batch);
            Ok::<(), Error>(())
        })
    })?;
    if batches.is_empty() { Err(Error::new(path.as_ref().to_string_lossy(), None, Cause::Empty)) } else { Ok(batches) }
}

/// Reads on this thread while others parse, and stops at the first bad record.
///
/// `prepare` runs on the parsing thread, while the batch is still in the processor's cache.
pub(crate) fn for_each_batch<T: Send, E: From<Error>>(
    mut reader: TableReader<'_>,
    prepare: &(dyn Fn(&mut Batch) -> T + Sync),
    take: &mut dyn FnMut(Batch, T) -> Result<(), E>,
) -> Result<(), E> {
    let mut pass_on = |parsed: Receiver<(T, Batch)>| {
        // If the parsing thread panicked, the scope raises that panic when it ends.
        let Some((prepared, batch)) = wait_for(&parsed) else { return Ok(()) };
        batch.check()?;
        if batch.is_empty() { Ok(()) } else { take(batch, prepared) }
    };
    rayon::in_place_scope(|scope| {
        let mut pending = VecDeque::new();
        let end = loop {
            let chunk = match reader.next_chunk() {
                Ok(Some(chunk)) => chunk,
                end => break end,
            };
            let (sender, receiver) = sync_channel(1);
            scope.spawn(move |_| {
                let mut batch = chunk.parse();
                drop(sender.send((prepare(&mut batch), batch)));
            });
            pending.push_back(receiver);
            if pending.len() == CHUNKS_AT_ONCE {
                pending.drain(..CHUNKS_AT_ONCE / 2).try_for_each(&mut pass_on)?;
            }
        };
        pending.into_iter().try_for_each(pass_on)?;
        Ok(end.map(drop)?)
    })
}

/// A thread of the pool works while it waits, since it may be the only one.
fn wait_for<T>(result: &Receiver<T>) -> Option<T> {
    loop {
        match result.try_recv() {
            Ok(result) => return Some(result),
            Err(_) if rayon::yield_now() == Some(Yield::Executed) => {}
            Err(_) => return result.recv().ok(),
        }
    }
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
}
