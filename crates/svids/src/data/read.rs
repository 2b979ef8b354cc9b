//! Reads inputs into labelled data sets, whole or a part at a time.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use svids_core::{Control, Label};
use svids_datasets::{Batch, Traces};
use svids_features::{Column, Symbols};

use super::bind::{bind, words_in};
use super::dataset::plain_type;
use super::infer::{self, Scanner};
use super::inputs::{Content, Labelling, Piece};
use super::labels::{self, Labeller};
use super::scan::Scan;
use crate::{ColumnSpec, Dataset, Error, Form, Inputs, Result, Samples, Schema};

/// The most distinct values in a column of categories or labels.
pub const CATEGORIES: usize = 100_000;
/// Text that a schema is inferred from when all the data is to be held, in cells.
const HEAD_CELLS: usize = 50_000_000;
/// Text that is held at one time otherwise.
const PART_CELLS: usize = 2_000_000;
const PART_RECORDS: usize = 100_000;

/// One pass over some inputs.
pub(crate) struct Reading<'a> {
    columns: &'a ColumnSpec,
    schema: Option<Schema>,
    inferring: bool,
    labeller: Labeller,
    /// The first input with a column of labels.
    labelled_source: Option<String>,
    /// Labels that are known to mean an attack.
    attack_types: BTreeSet<String>,
}

impl<'a> Reading<'a> {
    pub(crate) fn inferring(columns: &'a ColumnSpec) -> Self {
        let labeller = Labeller::new(columns.normal_label.as_deref());
        Self { columns, schema: None, inferring: true, labeller, labelled_source: None, attack_types: BTreeSet::new() }
    }

    pub(crate) fn bound_to(schema: &Schema, columns: &'a ColumnSpec) -> Self {
        let named_in_training = schema.normal_label.as_deref().filter(|_| schema.normal_label_named);
        let labeller = Labeller::new(columns.normal_label.as_deref().or(named_in_training));
        Self { schema: Some(schema.clone()), inferring: false, labeller, ..Self::inferring(columns) }
    }

    /// Lets input that holds no normal record pass if it has one of these types of attack.
    pub(crate) fn knowing<'t>(self, attack_types: impl Iterator<Item = &'t String>) -> Self {
        Self { attack_types: attack_types.map(|name| labels::canonical(name)).collect(), ..self }
    }

    pub(crate) fn whole(self, inputs: &Inputs, control: &Control) -> Result<Dataset> {
        let mut whole: Option<Dataset> = None;
        let schema = self.run(inputs, true, control, &mut |part| match &mut whole {
            Some(whole) => whole.append(&part).and_then(|()| check_categories(whole)),
            None => {
                whole = Some(part);
                Ok(())
            }
        })?;
        whole.map(|whole| Dataset { schema, ..whole }).ok_or_else(no_records)
    }

    /// Passes on tables in parts of bounded size, and all traces as one. Returns the final schema.
    pub(crate) fn in_parts(
        self,
        inputs: &Inputs,
        control: &Control,
        take: &mut dyn FnMut(Dataset) -> Result<()>,
    ) -> Result<Schema> {
        self.run(inputs, false, control, take)
    }

    pub(super) fn batches(mut self, batches: &[Batch]) -> Result<Dataset> {
        batches.iter().try_for_each(Batch::check)?;
        let scanner = Scanner::new(self.columns);
        let piece = |batch: &Batch| Piece {
            path: Path::new(""),
            labelling: Labelling::ByColumn,
            content: Content::Records(batch.clone(), scanner.scan(batch)),
        };
        let data = self.convert(batches.par_iter().map(piece).collect())?.ok_or_else(no_records)?;
        Ok(Dataset { schema: self.finish(false)?, sources: Vec::new(), ..data })
    }

    fn run(
        mut self,
        inputs: &Inputs,
        long_head: bool,
        control: &Control,
        take: &mut dyn FnMut(Dataset) -> Result<()>,
    ) -> Result<Schema> {
        let (mut pending, mut records, mut cells) = (Vec::new(), 0, 0);
        let scanner = self.inferring.then(|| Scanner::new(self.columns));
        let scan = |batch: &mut Batch| {
            let Some(scanner) = &scanner else { return Vec::new() };
            let scans = scanner.scan(batch);
            // Many batches wait for the schema, and after it few are read again.
            batch.shrink();
            scans
        };
        inputs.for_each_piece(self.schema.clone().as_ref(), &scan, &mut |piece| {
            control.check()?;
            if let Content::Records(batch, _) = &piece.content {
                records += batch.len();
                cells += batch.len() * batch.columns().len();
            }
            pending.push(piece);
            let full = match self.schema {
                None if long_head => cells >= HEAD_CELLS,
                _ => cells >= PART_CELLS || records >= PART_RECORDS,
            };
            if full {
                (records, cells) = (0, 0);
                self.convert(std::mem::take(&mut pending))?.map_or(Ok(()), &mut *take)?;
            }
            Ok(())
        })?;
        self.convert(pending)?.map_or(Ok(()), take)?;
        self.finish(!inputs.normal.is_empty())
    }

    fn finish(self, has_normal_paths: bool) -> Result<Schema> {
        let named = self.columns.normal_label.is_some();
        let attacks_only = |words: &BTreeSet<String>| match self.inferring {
            true => named && has_normal_paths,
            // A word that usually means normal is an attack only if training said so.
            false if words.difference(&self.attack_types).any(|word| labels::means_normal(word)) => false,
            false => named || words.len() == 1 || !words.is_disjoint(&self.attack_types),
        };
        self.labeller.finish(self.labelled_source.as_deref().unwrap_or_default(), attacks_only)?;
        let mut schema = self.schema.ok_or_else(no_records)?;
        if self.inferring {
            (schema.normal_label, schema.normal_label_named) = (self.labeller.normal_label(), named);
        }
        Ok(schema)
    }

    fn convert(&mut self, mut pieces: Vec<Piece<'_>>) -> Result<Option<Dataset>> {
        let Some(first) = pieces.first() else { return Ok(None) };
        let fresh = self.schema.is_none();
        let schema = match (self.schema.take(), &first.content) {
            (Some(schema), _) => schema,
            (None, Content::Traces(traces)) => Schema::bare(Form::Traces, traces.format),
            (None, Content::Records(..)) => {
                let (batches, scans): (Vec<_>, Vec<_>) = pieces.iter().filter_map(records_of).unzip();
                infer::infer(&batches, &scans, self.columns)?
            }
        };
        let bind = |piece: &mut Piece<'_>| {
            let Content::Records(batch, scans) = &mut piece.content else { return Ok(None) };
            let label = self.label_column(&schema, batch, scans);
            let detail = schema.type_column.as_ref().and_then(|name| batch.columns().position(name));
            let words = [label, detail].map(|column| Some(words_in(batch, column?, scans)));
            Ok::<_, Error>(Some((bind(&schema, batch, label, std::mem::take(scans))?, words)))
        };
        let bound: Vec<_> = pieces.par_iter_mut().map(bind).collect();
        let mut parts = pieces.iter_mut().zip(bound).map(|(piece, bound)| {
            let Piece { path, labelling, ref mut content } = *piece;
            let (samples, (labels, types)) = match (content, bound?) {
                (Content::Records(batch, _), Some((bound, words))) => match bound.errors.into_iter().next() {
                    Some(error) => return Err(error.into()),
                    None => (bound.samples, self.label_records(&schema, batch, words, labelling, path)?),
                },
                (Content::Traces(traces), _) if schema.form == Form::Traces => {
                    let labelled = label_traces(traces, labelling, path)?;
                    (Samples::Traces(std::mem::take(traces).into()), labelled)
                }
                _ => return Err(Error::Form { expected: schema.form, found: Form::Traces }.in_source(path.display())),
            };
            Ok(Dataset { schema: schema.clone(), samples, labels, types, sources: vec![path.display().to_string()] })
        });
        let Some(mut data) = parts.next().transpose()? else { return Ok(None) };
        let parts = parts.collect::<Result<Vec<_>>>()?;
        data.append_all(&parts)?;
        // Freeing this much memory is worth sharing too.
        parts.into_par_iter().zip(pieces.par_drain(1..)).for_each(drop);
        if fresh {
            infer::drop_second_labels(&mut data, self.columns)?;
        }
        check_categories(&data)?;
        self.schema = Some(data.schema.clone());
        Ok(Some(data))
    }

    fn label_column(&self, schema: &Schema, batch: &Batch, scans: &[Scan]) -> Option<usize> {
        let columns = batch.columns();
        match &self.columns.label {
            Some(name) => infer::position(columns, name),
            None => schema
                .label
                .as_ref()
                .and_then(|name| columns.position(name))
                .or_else(|| infer::usual_label(batch, scans)),
        }
    }

    /// `words` are those in the batch's column of labels, and `detail` those in its column of types.
    fn label_records(
        &mut self,
        schema: &Schema,
        batch: &Batch,
        [words, detail]: [Option<Symbols>; 2],
        labelling: Labelling,
        path: &Path,
    ) -> Result<Labelled> {
        let labels: Vec<Option<Label>> = match (labelling, &words) {
            (Labelling::All(label), _) => vec![label; batch.len()],
            (Labelling::ByColumn, Some(words)) => {
                let meanings: Vec<_> = words.names().iter().map(|word| self.labeller.label(word)).collect();
                self.labelled_source.get_or_insert_with(|| batch.source().to_string());
                self.labeller.check(batch.source())?;
                words.codes().iter().map(|code| meanings[*code as usize]).collect()
            }
            (Labelling::ByColumn, None)
                if self.inferring && schema.label.is_some() && batch.columns().format().omits_unset() =>
            {
                vec![None; batch.len()]
            }
            (Labelling::ByColumn, None) => {
                let wanted = self.columns.label.as_ref().map_or("of labels".into(), |name| format!("{name:?}"));
                let advice = "name it with --label, or give the data with --normal or --attack";
                return Err(Error::unfit(format!("{}: there is no column {wanted}; {advice}", batch.source())));
            }
        };

        let normal = self.labeller.normal_label().unwrap_or_else(|| "normal".into());
        let namers: Vec<_> =
            [detail, words].into_iter().flatten().map(|words| (type_names(&words, &normal), words)).collect();
        let unnamed = if labelling == Labelling::ByColumn { "attack".into() } else { stem(path) };
        let type_of = |(row, label): (usize, &Option<Label>)| match label {
            Some(Label::Attack) => {
                let mut names = namers.iter().map(|(names, words)| &names[words.codes()[row] as usize]);
                names.find_map(Option::as_deref).unwrap_or(&unnamed)
            }
            other => plain_type(*other),
        };
        let types = labels.iter().enumerate().map(type_of).collect();
        Ok((labels, types))
    }
}

/// Each sample's label and type.
type Labelled = (Vec<Option<Label>>, Symbols);

fn records_of<'a>(piece: &'a Piece<'_>) -> Option<(&'a Batch, &'a [Scan])> {
    match &piece.content {
        Content::Records(batch, scans) => Some((batch, scans)),
        Content::Traces(_) => None,
    }
}

/// For each distinct word, the type of attack that it names, if any.
fn type_names(words: &Symbols, normal: &str) -> Vec<Option<String>> {
    let names_a_type = |word: &&String| labels::canonical(word) != normal && !labels::canonical(word).is_empty();
    words
        .names()
        .iter()
        .map(|word| Some(word).filter(names_a_type).map(|word| labels::type_name(word).into()))
        .collect()
}

/// Attacks of no stated type go by the name of the file or folder that the user gave.
fn stem(path: &Path) -> String {
    path.file_prefix().filter(|stem| *stem != "-").map_or("attack".into(), |stem| stem.to_string_lossy().into())
}

fn label_traces(read: &Traces, labelling: Labelling, path: &Path) -> Result<Labelled> {
    let Labelling::All(label) = labelling else {
        return Err(Error::unfit(format!(
            "{}: traces carry no labels; give them with --normal or --attack",
            path.display()
        )));
    };
    let unnamed = stem(path);
    let types = read.traces.iter().map(|trace| match label {
        Some(Label::Attack) => trace.attack_type().unwrap_or(&unnamed),
        other => plain_type(other),
    });
    Ok((vec![label; read.traces.len()], types.collect()))
}

fn no_records() -> Error {
    Error::unfit("the input holds no records")
}

fn check_categories(data: &Dataset) -> Result<()> {
    let Samples::Table(table) = &data.samples else { return Ok(()) };
    let too_many = |words: &Symbols| words.names().len() > CATEGORIES;
    let crowded =
        table.columns().iter().find(|(_, column)| matches!(column, Column::Symbols(words) if too_many(words)));
    let cause = match crowded {
        Some((name, _)) => {
            format!("column {name:?} has more than {} distinct values; leave it out with --ignore", CATEGORIES)
        }
        None if too_many(&data.types) => format!("there are more than {} distinct labels", CATEGORIES),
        None => return Ok(()),
    };
    Err(Error::unfit(cause).in_source(data.sources.last().map_or("the input", String::as_str)))
}
