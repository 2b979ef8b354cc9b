//! Reads inputs into labelled data sets, whole or a part at a time.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use svids_core::{Column, Control, Symbols};

use super::inputs::{Content, Inputs, LabelSource, Piece};
use super::labelled::Dataset;
use super::labelling::{LabelWords, Labelling, label_traces};
use super::leakage::drop_second_labels;
use crate::schema::bind::bind;
use crate::schema::infer::infer;
use crate::schema::scan::{Scanned, Scanner, take_words};
use crate::schema::{labels, names};
use crate::{
    Batch, Cause, ColumnSpec, Error, ExcludedColumn, ExclusionReason, FlowLog, Form, Remedy, Samples, Schema, Skipped,
    SkippedTotal, limits,
};

/// The cells that a schema is inferred from when all the data is to be held.
const HEAD_CELLS: usize = 50_000_000;
/// The most text that is held at one time otherwise.
const PART_CELLS: usize = 2_000_000;
const PART_RECORDS: usize = 100_000;

/// One pass over some [`Inputs`].
pub struct DatasetReader<'a> {
    spec: &'a ColumnSpec,
    schema: Option<Schema>,
    inferring: bool,
    /// Whether some of the input must have a column of labels.
    has_labels: bool,
    labelling: Labelling<'a>,
    /// Where each sample so far came from, if that is wanted.
    origins: Option<&'a mut Vec<Origin>>,
    skipped: SkippedTotal,
}

/// The file of a sample, and its first line.
pub type Origin = (Arc<str>, u64);

impl Dataset {
    /// Reads training data, inferring which columns are features and what the labels mean.
    pub fn read(inputs: &Inputs, columns: &ColumnSpec) -> Result<Self, Error> {
        DatasetReader::inferring(columns).read_all(inputs, &Control::default())
    }

    /// Reads more data of a known schema. Of `columns`, it follows `label` and `normal_label`.
    pub fn read_as(schema: &Schema, inputs: &Inputs, columns: &ColumnSpec) -> Result<Self, Error> {
        DatasetReader::bound_to(schema, columns).read_all(inputs, &Control::default())
    }

    /// As [`Dataset::read`], from records that are already in memory and have a column of labels.
    pub fn from_batches(batches: &[Batch], columns: &ColumnSpec) -> Result<Self, Error> {
        batches.iter().try_for_each(Batch::check)?;
        let (mut reader, scanner) = (DatasetReader::inferring(columns), Scanner::new(columns));
        let piece = |batch: &Batch| Piece {
            path: Path::new(""),
            source: LabelSource::Column,
            content: Content::Records(batch.clone(), scanner.scan(batch)),
        };
        let data = reader.convert(batches.par_iter().map(piece).collect())?.ok_or_else(no_records)?;
        Ok(Self { schema: reader.finish(false)?, sources: Vec::new(), ..data })
    }
}

impl<'a> DatasetReader<'a> {
    /// A reader of training data, which infers the schema.
    pub fn inferring(spec: &'a ColumnSpec) -> Self {
        Self {
            spec,
            schema: None,
            inferring: true,
            has_labels: true,
            labelling: Labelling::new(spec, None),
            origins: None,
            skipped: SkippedTotal::default(),
        }
    }

    /// A reader of more data of a known schema.
    pub fn bound_to(schema: &Schema, spec: &'a ColumnSpec) -> Self {
        let labelling = Labelling::new(spec, Some(schema));
        Self { schema: Some(schema.clone()), inferring: false, labelling, ..Self::inferring(spec) }
    }

    /// Lets input that holds no normal record pass if it has one of these types of attack.
    pub fn knowing<'t>(mut self, attack_types: impl Iterator<Item = &'t String>) -> Self {
        self.labelling.attack_types = attack_types.map(|name| labels::canonical(name)).collect();
        self
    }

    /// Appends each sample's origin to `origins` as it is read.
    pub fn locating(self, origins: &'a mut Vec<Origin>) -> Self {
        Self { origins: Some(origins), ..self }
    }

    /// Reads everything into memory.
    pub fn read_all(self, inputs: &Inputs, control: &Control) -> Result<Dataset, Error> {
        let mut all: Option<Dataset> = None;
        let schema = self.run(inputs, HEAD_CELLS, control, &mut |part| match &mut all {
            Some(all) => all.append(&part).and_then(|()| check_categories(all)),
            None => {
                all = Some(part);
                Ok(())
            }
        })?;
        all.map(|all| Dataset { schema, ..all }).ok_or_else(no_records)
    }

    /// Passes on tables in parts of bounded size, and all traces as one. Returns the final schema.
    pub fn in_parts<E: From<Error>>(
        self,
        inputs: &Inputs,
        control: &Control,
        take: &mut dyn FnMut(Dataset) -> Result<(), E>,
    ) -> Result<Schema, E> {
        self.run(inputs, 0, control, take)
    }

    /// The schema waits for at least `head_cells` of text.
    fn run<E: From<Error>>(
        mut self,
        inputs: &Inputs,
        head_cells: usize,
        control: &Control,
        take: &mut dyn FnMut(Dataset) -> Result<(), E>,
    ) -> Result<Schema, E> {
        let (mut pending, mut records, mut cells) = (Vec::new(), 0, 0);
        (self.has_labels, self.skipped) = (!inputs.labelled.is_empty(), inputs.reading.skipped.clone());
        let scanner = self.inferring.then(|| Scanner::new(self.spec));
        let scan = |batch: &mut Batch| {
            let Some(scanner) = &scanner else { return Vec::new() };
            let scans = scanner.scan(batch);
            // Many batches wait for the schema, and after it few are read again.
            batch.shrink();
            scans
        };
        inputs.for_each_piece::<E>(self.schema.clone().as_ref(), &scan, &mut |piece| {
            control.check().map_err(Error::from)?;
            if let Content::Records(batch, _) = &piece.content {
                records += batch.len();
                cells += batch.len() * batch.columns().len();
            }
            pending.push(piece);
            if (cells >= PART_CELLS || records >= PART_RECORDS) && (self.schema.is_some() || cells >= head_cells) {
                (records, cells) = (0, 0);
                self.convert(std::mem::take(&mut pending))?.map_or(Ok(()), &mut *take)?;
            }
            Ok(())
        })?;
        self.convert(pending)?.map_or(Ok(()), take)?;
        Ok(self.finish(!inputs.normal.is_empty())?)
    }

    fn finish(self, has_normal_paths: bool) -> Result<Schema, Error> {
        let mut schema = self.schema.ok_or_else(no_records)?;
        self.labelling.finish(&mut schema, has_normal_paths)?;
        Ok(schema)
    }

    /// Drops the records of a flow log that are no flows.
    fn keep_flows(&self, pieces: &mut Vec<Piece<'_>>) {
        let glimpse = || FlowLog::glimpse(pieces.iter().filter_map(Piece::records).map(|scanned| scanned.batch));
        let Some(log) = self.schema.as_ref().map_or_else(|| Some(glimpse()), |schema| schema.flows.clone()) else {
            return;
        };
        let scanner = Scanner::new(self.spec);
        pieces.par_iter_mut().for_each(|piece| {
            let Content::Records(batch, scans) = &mut piece.content else { return };
            let Some(flows) = log.flow_records(batch) else { return };
            self.skipped.add(&Skipped { other_records: (batch.len() - flows.len()) as u64, ..Skipped::default() });
            *batch = batch.select_with_own_columns(&flows);
            *scans = if self.inferring { scanner.scan(batch) } else { Vec::new() };
        });
        pieces.retain(|piece| piece.records().is_none_or(|scanned| !scanned.batch.is_empty()));
    }

    fn convert(&mut self, mut pieces: Vec<Piece<'_>>) -> Result<Option<Dataset>, Error> {
        self.keep_flows(&mut pieces);
        let Some(first) = pieces.first() else { return Ok(None) };
        let is_first = self.schema.is_none();
        let batches: Vec<Scanned<'_>> = pieces.iter().filter_map(Piece::records).collect();
        let mut schema = match (self.schema.take(), &first.content) {
            (Some(schema), _) => schema,
            (None, Content::Traces(traces)) => Schema::bare(Form::Traces, traces.format),
            (None, Content::Records(..)) => infer(&batches, self.spec, self.has_labels)?,
        };
        if self.inferring && !is_first {
            batches.iter().for_each(|scanned| list_late_columns(&mut schema, scanned.batch));
        }
        let bind = |piece: &mut Piece<'_>| {
            let Content::Records(batch, scans) = &mut piece.content else { return Ok(None) };
            let label = self.label_column(&schema, Scanned { batch, scans }, piece.source);
            let types = schema.type_column.as_ref().and_then(|name| batch.columns().position(name));
            let words = LabelWords {
                labels: label.map(|at| (at, take_words(batch, at, scans))),
                types: types.map(|at| take_words(batch, at, scans)),
            };
            let flows = schema.flows.as_ref().map(|log| log.read(batch)).unwrap_or_default();
            Ok::<_, Error>(Some((bind(&schema, batch, label, std::mem::take(scans))?, words, flows)))
        };
        let bound: Vec<_> = pieces.par_iter_mut().map(bind).collect();
        let mut parts = pieces.iter_mut().zip(bound).map(|(piece, bound)| {
            let Piece { path, source, ref mut content } = *piece;
            match (&mut self.origins, &*content) {
                (Some(origins), Content::Records(batch, _)) => {
                    origins.extend(batch.lines().map(|line| (batch.source().clone(), line)));
                }
                (Some(origins), Content::Traces(read)) => {
                    origins.extend(read.traces.iter().map(|trace| (trace.source.clone(), trace.line)));
                }
                (None, _) => {}
            }
            let (samples, (labels, types), flows) = match (content, bound?) {
                (Content::Records(batch, _), Some((bound, words, read))) => {
                    bound.errors.into_iter().next().map_or(Ok(()), Err)?;
                    self.skipped.add(&read.skipped);
                    (bound.samples, self.labelling.records(&schema, batch, words, (path, source))?, read.flows)
                }
                (Content::Traces(traces), _) if schema.form == Form::Traces => {
                    let labelled = label_traces(traces, path, source)?;
                    (Samples::Traces(std::mem::take(traces).into()), labelled, Vec::new())
                }
                _ => return Err(schema.form.mismatch(Form::Traces, &path.to_string_lossy())),
            };
            let sources = vec![path.display().to_string()];
            Ok(Dataset { schema: schema.clone(), samples, labels, types, sources, flows })
        });
        let Some(mut data) = parts.next().transpose()? else { return Ok(None) };
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        data.append_all(&parts)?;
        // Freeing this much memory takes long enough to share among the threads.
        parts.into_par_iter().zip(pieces.par_drain(1..)).for_each(drop);
        if is_first {
            drop_second_labels(&mut data, self.spec)?;
        }
        check_categories(&data)?;
        self.schema = Some(data.schema.clone());
        Ok(Some(data))
    }

    /// Later input may give its label another of the usual names, but a feature is never the label.
    fn label_column(&self, schema: &Schema, scanned: Scanned<'_>, source: LabelSource) -> Option<usize> {
        let columns = scanned.batch.columns();
        if let Some(name) = &self.spec.label {
            return columns.find(name);
        }
        let is_at = |name: &String, at: usize| columns.position(name) == Some(at);
        let is_ignored = |at: usize| {
            schema.left_out.iter().any(|column| column.reason == ExclusionReason::Ignored && is_at(&column.name, at))
        };
        let is_free = |at: &usize| {
            !schema.fields.iter().any(|field| is_at(&field.name, *at))
                && (source == LabelSource::Column || !is_ignored(*at))
        };
        let usual =
            || if columns.has_names() { names::usual_label(columns) } else { labels::headerless_label(scanned) };
        schema.label.as_ref().and_then(|name| columns.position(name)).or_else(|| usual().filter(is_free))
    }
}

/// Lists the columns that first appear after the records that the schema was inferred from.
fn list_late_columns(schema: &mut Schema, batch: &Batch) {
    for at in
        schema.unknown_columns(batch.columns()).into_iter().take(limits::COLUMNS.saturating_sub(schema.left_out.len()))
    {
        let name = batch.columns()[at].name.clone();
        schema.left_out.push(ExcludedColumn { name, reason: ExclusionReason::Empty });
    }
}

fn no_records() -> Error {
    Error::new("the input", None, Cause::Empty)
}

fn check_categories(data: &Dataset) -> Result<(), Error> {
    let Samples::Table(table) = &data.samples else { return Ok(()) };
    let (limit, mut columns) = (limits::CATEGORIES, table.columns().iter());
    let too_many = |words: &Symbols| words.names().len() > limit;
    let cause = match columns.find(|(_, column)| matches!(column, Column::Symbols(words) if too_many(words))) {
        Some((name, _)) => Remedy::Ignore.of(format!("column {name:?} has more than {limit} distinct values")),
        None if too_many(&data.types) => Cause::Limit { what: "distinct labels", limit },
        None => return Ok(()),
    };
    Err(Error::new(data.sources.last().map_or("the input", String::as_str), None, cause))
}
