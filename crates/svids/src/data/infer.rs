//! Works out a table's schema from its records.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;
use rayon::prelude::*;
use svids_core::Label;
use svids_datasets::{Batch, Cell, Column, Columns, Declared, Record, column_key, limits};
use svids_features::{Column as Values, Table};

use super::scan::Scan;
use super::{labels, roles};
use crate::{ColumnSpec, Dataset, Error, Field, Form, LeftOut, Result, Samples, Schema, Why};

/// Values of one column that are looked at closely.
const SAMPLE: usize = 2000;
/// A table may have this many cells however few of them are filled.
const SPARE_CELLS: usize = 50_000_000;
/// A hundred times the values that one chunk of JSON text can hold.
const JSON_BATCH_CELLS: usize = 5_000_000;

/// What one column holds over all batches.
#[derive(Default)]
struct Profile<'a> {
    numbers: usize,
    words: usize,
    gaps: bool,
    first_numbers: Vec<f64>,
    first_words: Vec<&'a str>,
    first_word: Option<Record<'a>>,
}

impl<'a> Profile<'a> {
    fn of(name: &str, batches: &[&'a Batch], scans: &[&[Scan]]) -> Self {
        let mut profile = Self::default();
        for (batch, scans) in batches.iter().zip(scans) {
            let Some(column) = batch.columns().position(name) else {
                profile.gaps = true;
                continue;
            };
            let Scan { numbers, words, gaps, .. } = scans[column];
            if numbers > 0 && profile.numbers < SAMPLE || words > 0 && profile.words < SAMPLE {
                batch.records().for_each(|record| profile.sample(record, column));
            }
            (profile.numbers, profile.words) = (profile.numbers + numbers, profile.words + words);
            profile.gaps |= gaps > 0;
        }
        profile
    }

    fn sample(&mut self, record: Record<'a>, column: usize) {
        match record.cell(column) {
            Cell::Number(number) if self.first_numbers.len() < SAMPLE => self.first_numbers.push(number),
            Cell::Text(word) if self.first_words.len() < SAMPLE => {
                self.first_word.get_or_insert(record);
                self.first_words.push(word);
            }
            _ => {}
        }
    }

    fn mostly_words(&self) -> bool {
        self.words > self.numbers
    }

    fn role(&self, name: &str) -> Option<Why> {
        match (self.words, self.numbers) {
            (0, 0) => Some(Why::Empty),
            _ if self.mostly_words() => roles::by_words(name, &self.first_words),
            _ => roles::by_numbers(name, &self.first_numbers),
        }
    }
}

/// The position of the column that a user calls `name`. Columns of a table with no header also go by their number.
pub(super) fn position(columns: &Columns, name: &str) -> Option<usize> {
    let numbered = || name.parse::<usize>().ok().filter(|number| (1..=columns.len()).contains(number)).map(|n| n - 1);
    columns.position(name).or_else(|| if columns.has_names() { None } else { numbered() })
}

/// The column of labels that a batch has by the usual names or, with no header, by its values.
pub(super) fn usual_label(batch: &Batch, scans: &[Scan]) -> Option<usize> {
    let columns = batch.columns();
    if columns.has_names() {
        return roles::label_among(columns.iter().map(|column| column.name.as_str()));
    }
    // A column of zeros proves nothing, so only the words count.
    let says_normal = |cell| matches!(cell, Cell::Text(word) if labels::means_normal(word));
    let with_words = (0..columns.len()).filter(|column| !scans.get(*column).is_some_and(Scan::lacks_words));
    with_words.rev().find(|column| batch.records().any(|record| says_normal(record.cell(*column))))
}

/// The keys of the columns that the user lists under `option`.
fn keys_of(names: &[String], option: &str, batches: &[&Batch]) -> Result<HashSet<String>> {
    let key = |name: &String| {
        let found = batches.iter().find_map(|batch| Some(&batch.columns()[position(batch.columns(), name)?]));
        let absent = || Error::unfit(format!("{}: there is no column {name:?} for {option}", batches[0].source()));
        found.map(|column| column_key(&column.name)).ok_or_else(absent)
    };
    names.iter().map(key).collect()
}

/// Every column once, in order of first appearance.
fn all_columns<'a>(batches: &[&'a Batch]) -> Vec<&'a Column> {
    let mut headers: Vec<_> = batches.iter().map(|batch| batch.columns()).collect();
    headers.dedup_by(|a, b| Arc::ptr_eq(a, b));
    let mut seen = HashSet::default();
    headers
        .into_iter()
        .flat_map(|columns| columns.iter())
        .filter(|column| seen.insert(column_key(&column.name)))
        .collect()
}

fn is_hollow(batch: &Batch) -> bool {
    batch.columns().format().omits_unset() && batch.len() * batch.columns().len() > JSON_BATCH_CELLS
}

/// Refuses records that hardly share their columns, as when JSON keys are data, since every record gets every column.
fn check_size(columns: usize, batches: &[&Batch]) -> Result<()> {
    let records: usize = batches.iter().map(|batch| batch.len()).sum();
    let cells: usize = batches.iter().map(|batch| batch.len() * batch.columns().len()).sum();
    if !batches.iter().any(|batch| is_hollow(batch))
        && columns <= limits::COLUMNS
        && columns * records <= (4 * cells).max(SPARE_CELLS)
    {
        return Ok(());
    }
    let source = batches[0].source();
    Err(Error::unfit(format!(
        "{source}: {records} records have {columns} different columns among them, which is past the limit"
    )))
}

/// Reads of each batch the columns whose names do not settle that they are left out.
pub(super) struct Scanner<'a> {
    spec: &'a ColumnSpec,
    /// Judging names is slow, and most batches have the columns of the one before.
    last: Mutex<Option<Plan>>,
}

#[derive(Clone)]
struct Plan {
    columns: Arc<Columns>,
    wanted: Vec<usize>,
    label: Option<usize>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(spec: &'a ColumnSpec) -> Self {
        Self { spec, last: Mutex::default() }
    }

    /// Empty for a batch that is past the limits.
    pub(super) fn scan(&self, batch: &Batch) -> Vec<Scan> {
        if is_hollow(batch) {
            return Vec::new();
        }
        let (columns, mut last) = (batch.columns(), self.last.lock().unwrap_or_else(PoisonError::into_inner));
        last.take_if(|plan| plan.columns[..] != columns[..] || plan.columns.has_names() != columns.has_names());
        let Plan { wanted, label, .. } = last.get_or_insert_with(|| self.plan(columns)).clone();
        drop(last);
        Scan::all(batch, wanted, label)
    }

    fn plan(&self, columns: &Arc<Columns>) -> Plan {
        let named = self.spec.keep.iter().chain(&self.spec.symbolic).chain(&self.spec.label);
        let named: HashSet<usize> = named.filter_map(|name| position(columns, name)).collect();
        let is_open =
            |at: &usize| named.contains(at) || roles::by_name(&columns[*at]).is_none_or(|why| why == Why::Label);
        let label = match &self.spec.label {
            Some(name) => position(columns, name),
            None => roles::label_among(columns.iter().map(|column| column.name.as_str())),
        };
        Plan { columns: columns.clone(), wanted: (0..columns.len()).filter(is_open).collect(), label }
    }
}

/// The schema of one or more batches, given what a [`Scanner`] read of each.
pub(super) fn infer(batches: &[&Batch], scans: &[&[Scan]], spec: &ColumnSpec) -> Result<Schema> {
    let first = batches[0].columns();
    let mut schema = Schema::bare(Form::of_table(first.format()), Some(first.format()));
    let columns = all_columns(batches);
    check_size(columns.len(), batches)?;
    let label = match &spec.label {
        Some(name) => keys_of(std::slice::from_ref(name), "--label", batches)?.into_iter().next(),
        None => batches
            .iter()
            .zip(scans)
            .find_map(|(batch, scans)| Some(column_key(&batch.columns()[usual_label(batch, scans)?].name))),
    };
    let (label, others): (Vec<&Column>, Vec<&Column>) =
        columns.into_iter().partition(|column| Some(column_key(&column.name)) == label);
    schema.label = label.first().map(|column| column.name.clone());
    if schema.form == Form::Sparse {
        return Ok(schema);
    }
    schema.unnamed_columns = (!first.has_names()).then_some(first.len());

    let ignored = keys_of(&spec.ignore, "--ignore", batches)?;
    let kept = keys_of(&spec.keep, "--keep", batches)?;
    let symbolic = keys_of(&spec.symbolic, "--symbolic", batches)?;
    let profiles: Vec<Profile<'_>> =
        others.par_iter().map(|column| Profile::of(&column.name, batches, scans)).collect();
    for (column, profile) in others.iter().zip(&profiles) {
        let (name, key) = (column.name.clone(), column_key(&column.name));
        let role = match () {
            () if ignored.contains(&key) => Some(Why::Ignored),
            () if kept.contains(&key) || symbolic.contains(&key) => None,
            () => roles::by_name(column).or_else(|| profile.role(&name)),
        };
        if let Some(reason) = role {
            if reason == Why::Label && profile.mostly_words() {
                schema.type_column.get_or_insert_with(|| name.clone());
            }
            schema.left_out.push(LeftOut { name, reason });
            continue;
        }
        let symbolic = symbolic.contains(&key) || is_symbolic(column, profile)?;
        schema.fields.push(Field { name, symbolic, gaps: profile.gaps });
    }
    if schema.fields.is_empty() {
        let left_out: Vec<String> = schema.left_out.iter().map(|c| format!("{:?} is {}", c.name, c.reason)).collect();
        let (source, left_out) = (batches[0].source(), left_out.join(", "));
        return Err(Error::unfit(format!("{source}: no column is left to learn from ({left_out}); --keep uses one")));
    }
    schema.fields.sort_by_cached_key(|field| column_key(&field.name));
    Ok(schema)
}

fn is_symbolic(column: &Column, profile: &Profile<'_>) -> Result<bool> {
    match (column.declared, profile.first_word) {
        (Some(Declared::Symbol), _) => Ok(true),
        (Some(Declared::Number), _) | (_, None) => Ok(false),
        _ if profile.mostly_words() => Ok(true),
        (_, Some(record)) => {
            let (name, word) = (&column.name, profile.first_words[0]);
            let advice = "mend it, or use --symbolic if the column holds categories";
            Err(record.error(format!("{word:?} is not a number, as most of column {name:?} is; {advice}")).into())
        }
    }
}

/// Leaves out the columns that, under any name, only repeat the label.
pub(super) fn drop_second_labels(data: &mut Dataset, spec: &ColumnSpec) -> Result<()> {
    let counts = data.counts();
    let Samples::Table(table) = &mut data.samples else { return Ok(()) };
    if counts.normal.min(counts.attack) < 5 {
        return Ok(());
    }
    let kept: HashSet<String> = spec.keep.iter().chain(&spec.symbolic).map(|name| column_key(name)).collect();
    let suspect =
        |(name, values): &(String, Values)| !kept.contains(&column_key(name)) && repeats(values, &data.labels);
    if table.columns().iter().all(suspect) {
        return Ok(());
    }
    let (dropped, rest): (Vec<_>, Vec<_>) = std::mem::take(table).into_columns().into_iter().partition(suspect);
    *table = Table::new(rest)?;
    for (name, values) in dropped {
        data.schema.fields.retain(|field| field.name != name);
        if let (Values::Symbols(words), None) = (values, &data.schema.type_column)
            && words.names().len() > data.types.names().len()
        {
            let own = |row: usize| if data.labels[row] == Some(Label::Attack) { &words } else { &data.types }.get(row);
            data.types = (0..data.labels.len()).map(own).collect();
            data.schema.type_column = Some(name.clone());
        }
        data.schema.left_out.push(LeftOut { name, reason: Why::Label });
    }
    Ok(())
}

/// Whether a column is 0 for normal records and 1 for attacks, or has a word for "normal" in just the normal records.
fn repeats(values: &Values, labels: &[Option<Label>]) -> bool {
    let mut labelled = labels.iter().enumerate().filter_map(|(row, label)| Some((row, (*label)?)));
    match values {
        Values::Numbers(numbers) => labelled.all(|(row, label)| numbers[row] == label.index() as f64),
        Values::Symbols(words) => {
            let is_normal = |word: &String| {
                labels::means_normal(word) || ["", "none", "false", "no"].contains(&labels::canonical(word).as_str())
            };
            let normal: Vec<bool> = words.names().iter().map(is_normal).collect();
            labelled.all(|(row, label)| normal[words.codes()[row] as usize] != label.is_attack())
        }
    }
}
