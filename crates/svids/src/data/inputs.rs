use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, sync_channel};

use rayon::Yield;
use svids_core::Label;
use svids_datasets::{Batch, Cause, Input, Options, TableReader, Traces, for_each_input};

use super::scan::Scan;
use super::schema::check_calls;
use crate::{Result, Schema};

/// Chunks of text parsed side by side.
const CHUNKS_AT_ONCE: usize = 16;

/// Files, folders or archives, by where their labels come from. `-` is standard input.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    /// Tables with a column of labels.
    pub labelled: Vec<PathBuf>,
    /// Data that is all normal.
    pub normal: Vec<PathBuf>,
    /// Data that is all attacks.
    pub attack: Vec<PathBuf>,
    /// Data whose labels are unknown, or are not to be looked at.
    pub unlabelled: Vec<PathBuf>,
    /// How to read them.
    pub reading: Options,
}

/// Where a path's labels come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Labelling {
    ByColumn,
    All(Option<Label>),
}

pub(super) enum Content {
    /// With what was read of it on arrival.
    Records(Batch, Vec<Scan>),
    Traces(Traces),
}

/// What is done to each batch as soon as it is parsed, while it is in the processor's cache.
pub(super) type OnArrival<'a> = &'a (dyn Fn(&mut Batch) -> Vec<Scan> + Sync);

/// Some of what one path holds.
pub(super) struct Piece<'a> {
    pub(super) path: &'a Path,
    pub(super) labelling: Labelling,
    pub(super) content: Content,
}

impl Inputs {
    /// Tables with a column of labels.
    pub fn labelled(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { labelled: paths.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Passes on everything in order, and stops at the first bad record.
    pub(super) fn for_each_piece<'a>(
        &'a self,
        schema: Option<&Schema>,
        scan: OnArrival<'_>,
        take: &mut dyn FnMut(Piece<'a>) -> Result<()>,
    ) -> Result<()> {
        let (expect, mut first_format) =
            (schema.map(|schema| schema.form.shape()), schema.and_then(|schema| schema.format));
        let mut options = Options { expect: expect.or(self.reading.expect), ..self.reading.clone() };
        let lists = [
            (&self.labelled, Labelling::ByColumn),
            (&self.normal, Labelling::All(Some(Label::Normal))),
            (&self.attack, Labelling::All(Some(Label::Attack))),
            (&self.unlabelled, Labelling::All(None)),
        ];
        for (path, labelling) in lists.iter().flat_map(|(paths, labelling)| paths.iter().map(|path| (path, *labelling)))
        {
            let mut traces = Traces::default();
            let (mut shape, mut is_empty) = (None, true);
            for_each_input(path, &options, |input: Input<'_>| -> Result<()> {
                shape = Some(input.format().shape());
                match input {
                    Input::Table(reader) => for_each_batch(reader, scan, &mut |content| {
                        is_empty = false;
                        take(Piece { path, labelling, content })
                    }),
                    Input::Traces(reader) => {
                        check_calls(*first_format.get_or_insert(reader.format()), reader.format())
                            .map_err(|error| error.in_source(reader.source()))?;
                        Ok(traces.add(reader, Err)?)
                    }
                }
            })?;
            if !traces.traces.is_empty() {
                take(Piece { path, labelling, content: Content::Traces(traces) })?;
            } else if is_empty {
                return Err(svids_datasets::Error::new(path.display().to_string(), None, Cause::Empty).into());
            }
            options.expect = options.expect.or(shape);
        }
        Ok(())
    }
}

/// Reads on this thread while others parse.
fn for_each_batch(
    mut reader: TableReader<'_>,
    scan: OnArrival<'_>,
    take: &mut dyn FnMut(Content) -> Result<()>,
) -> Result<()> {
    let mut pass_on = |parsed: Receiver<(Vec<Scan>, Batch)>| {
        // If parsing panicked, the scope will.
        let Some((scans, batch)) = wait_for(&parsed) else { return Ok(()) };
        batch.check()?;
        if batch.is_empty() { Ok(()) } else { take(Content::Records(batch, scans)) }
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
                drop(sender.send((scan(&mut batch), batch)));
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
