use std::path::{Path, PathBuf};

use rayon::prelude::*;
use svids_core::Label;
use svids_datasets::{Batch, Cause, Chunk, Input, Options, TableReader, Traces, for_each_input};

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
    Records(Batch),
    Traces(Traces),
}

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
                    Input::Table(reader) => for_each_batch(reader, &mut |batch| {
                        is_empty = false;
                        take(Piece { path, labelling, content: Content::Records(batch) })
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

fn for_each_batch(mut reader: TableReader<'_>, take: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
    let mut read =
        || std::iter::from_fn(|| reader.next_chunk().transpose()).take(CHUNKS_AT_ONCE).collect::<Result<Vec<_>, _>>();
    let mut chunks = read()?;
    while !chunks.is_empty() {
        let (ended, mut batches) = (chunks.len() < CHUNKS_AT_ONCE, Vec::new());
        let next = rayon::in_place_scope(|scope| {
            scope.spawn(|_| batches = chunks.into_par_iter().map(Chunk::parse).collect());
            if ended { Ok(Vec::new()) } else { read() }
        });
        for batch in batches {
            batch.check()?;
            if !batch.is_empty() {
                take(batch)?;
            }
        }
        chunks = next?;
    }
    Ok(())
}
