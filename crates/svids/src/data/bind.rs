//! Finds a schema's columns in a batch of records and reads their values.

use std::collections::BTreeMap;

use svids_core::Rows;
use svids_datasets::{Batch, Cell, Format};
use svids_features::{Column, Symbols, Table};

use super::scan::Scan;
use crate::{Error, Field, Form, Result, Samples, Schema};

/// A batch's values.
pub(crate) struct Bound {
    /// One sample for each of `records`.
    pub(crate) samples: Samples,
    /// The batch's records that are sound.
    pub(crate) records: Vec<usize>,
    /// What is wrong with each of the others.
    pub(crate) errors: Vec<svids_datasets::Error>,
    /// Where each of the schema's fields is in the batch.
    pub(crate) positions: Vec<Option<usize>>,
}

/// Reads the schema's columns. An error means that no record of this input can be read.
///
/// `label` is the batch's column of labels, if one is known. `scans` are those of its columns, or none.
pub(crate) fn bind(schema: &Schema, batch: &Batch, label: Option<usize>, mut scans: Vec<Scan>) -> Result<Bound> {
    let found = Form::of_table(batch.columns().format());
    if found != schema.form {
        return Err(Error::Form { expected: schema.form, found }.in_source(batch.source()));
    }
    let mut errors = BTreeMap::new();
    let (mut samples, positions) = if found == Form::Sparse {
        (sparse_rows(batch, &mut errors)?, Vec::new())
    } else {
        check_width(schema, batch, label)?;
        let positions = locate(schema, batch, &mut errors)?;
        if scans.is_empty() {
            let numeric = schema.fields.iter().zip(&positions).filter(|(field, _)| !field.symbolic);
            scans = Scan::all(batch, numeric.filter_map(|(_, position)| *position), None);
        }
        let read = |(field, position): (&Field, &Option<usize>)| {
            (field.name.clone(), read_column(field, *position, batch, &mut scans, &mut errors))
        };
        (Samples::Table(Table::new(schema.fields.iter().zip(&positions).map(read).collect())?), positions)
    };
    let records: Vec<usize> = (0..batch.len()).filter(|record| !errors.contains_key(record)).collect();
    if !errors.is_empty() {
        samples = samples.select(&records);
    }
    Ok(Bound { samples, records, errors: errors.into_values().collect(), positions })
}

/// The first fault of each bad record.
type Faults = BTreeMap<usize, svids_datasets::Error>;

/// With no names to go by, another number of columns may mean that all have moved. Only a final label may come or go.
fn check_width(schema: &Schema, batch: &Batch, label: Option<usize>) -> Result<()> {
    let Some(expected) = schema.unnamed_columns.filter(|_| !batch.columns().has_names()) else { return Ok(()) };
    let found = batch.columns().len();
    let lost_label = found + 1 == expected && schema.label == Some(format!("column{expected}"));
    let ends_in_words = || batch.records().all(|record| matches!(record.cell(expected), Cell::Text(_)));
    let ended_in_numbers =
        || schema.fields.iter().any(|field| field.name == format!("column{expected}") && !field.symbolic);
    let gained_label = found == expected + 1 && (label == Some(expected) || (ended_in_numbers() && ends_in_words()));
    if found == expected || lost_label || gained_label {
        return Ok(());
    }
    Err(Error::unfit(format!("{}: it has {found} columns and no header; training had {expected}", batch.source())))
}

fn locate(schema: &Schema, batch: &Batch, faults: &mut Faults) -> Result<Vec<Option<usize>>> {
    let (columns, source) = (batch.columns(), batch.source());
    let positions: Vec<Option<usize>> = schema.fields.iter().map(|field| columns.position(&field.name)).collect();
    let omits_unset = columns.format().omits_unset();
    let from_zeek = matches!(schema.format, Some(Format::Zeek | Format::ZeekJson));
    let may_be_absent =
        |field: &Field| omits_unset && (field.gaps || from_zeek) && positions.iter().any(Option::is_some);
    let absent = schema.fields.iter().zip(&positions).filter(|(field, at)| at.is_none() && !may_be_absent(field));
    let absent: Vec<String> = absent.map(|(field, _)| format!("{:?}", field.name)).collect();
    let cause = match absent.len() {
        0 => return Ok(positions),
        1 => format!("column {} is missing", absent[0]),
        2..=8 => format!("columns {} are missing", absent.join(", ")),
        count => format!("columns {} and {} more are missing", absent[..6].join(", "), count - 6),
    };
    if !omits_unset {
        return Err(Error::unfit(format!("{source}: {cause}")));
    }
    // Each JSON record names its own columns, so later ones may be sound.
    faults.extend(batch.records().map(|record| record.error(cause.clone())).enumerate());
    Ok(positions)
}

fn read_column(
    field: &Field,
    position: Option<usize>,
    batch: &Batch,
    scans: &mut [Scan],
    faults: &mut Faults,
) -> Column {
    match (position, field.symbolic) {
        (None, true) => Column::Symbols(std::iter::repeat_n("", batch.len()).collect()),
        (None, false) => Column::Numbers(vec![f64::NAN; batch.len()]),
        (Some(column), true) => Column::Symbols(categories(words_in(batch, column, scans))),
        (Some(column), false) if scans[column].values.len() == batch.len() => {
            Column::Numbers(std::mem::take(&mut scans[column].values))
        }
        (Some(column), false) => {
            let number = |(index, record): (usize, svids_datasets::Record<'_>)| match record.cell(column) {
                Cell::Number(number) => number,
                Cell::Missing => f64::NAN,
                Cell::Text(word) => {
                    let fault = || record.error(format!("{word:?} in column {:?} is not a number", field.name));
                    faults.entry(index).or_insert_with(fault);
                    f64::NAN
                }
            };
            Column::Numbers(batch.records().enumerate().map(number).collect())
        }
    }
}

/// The texts of a column, taken out of its scan if that has them.
pub(super) fn words_in(batch: &Batch, column: usize, scans: &mut [Scan]) -> Symbols {
    let scanned = scans.get_mut(column).and_then(|scan| scan.texts.take());
    scanned.unwrap_or_else(|| batch.records().map(|record| record.text(column)).collect())
}

fn categories(words: Symbols) -> Symbols {
    let plain: Vec<String> = words.names().iter().map(|word| plain_spelling(word)).collect();
    if plain == words.names() { words } else { words.codes().iter().map(|code| &plain[*code as usize]).collect() }
}

/// Every way of writing "no value" becomes the empty word, and `TCP` and `Tcp` become `tcp`. Short and mixed-case words
/// stay, since in codes such as Zeek's history the case has a meaning.
fn plain_spelling(word: &str) -> String {
    let mut rest = word.chars().skip(1);
    let one_case = !rest.clone().any(char::is_uppercase)
        || (!word.starts_with(char::is_lowercase) && !rest.any(char::is_lowercase));
    match Cell::parse(word) {
        Cell::Missing => String::new(),
        _ if word.len() >= 3 && one_case => word.to_lowercase(),
        _ => word.to_owned(),
    }
}

/// The columns keep the numbers that the text gives them.
fn sparse_rows(batch: &Batch, faults: &mut Faults) -> Result<Samples> {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for (index, record) in batch.records().enumerate() {
        let (indices, numbers) = record.sparse();
        if let Some(number) = numbers.iter().find(|number| !(**number as f32).is_finite()) {
            faults.insert(index, record.error(format!("the value {number:e} is out of range")));
        }
        columns.extend_from_slice(indices);
        values.extend(numbers.iter().map(|number| *number as f32));
        offsets.push(columns.len());
    }
    let width = columns.iter().max().map_or(0, |last| *last as usize + 1);
    Ok(Samples::Sparse(Rows::sparse(width, offsets, columns, values)?))
}
