//! Finds the features that only repeat the label, and would make any validation look perfect.

use svids_core::{Column, Label, Symbols, Table};

use super::labelled::Dataset;
use crate::schema::labels::{canonical, means_normal};
use crate::schema::names::Name;
use crate::{ColumnSpec, Error, ExcludedColumn, ExclusionReason, Samples, column_key};

/// Fewer records of a class can agree with a feature by chance.
const FEWEST: u64 = 5;
/// What a second label may call normal records, besides the usual labels.
const HARMLESS: [&str; 9] = ["", "none", "false", "no", "n", "good", "clean", "legit", "legitimate"];

/// Leaves out the columns that, under any name, are a second label.
pub(super) fn drop_second_labels(data: &mut Dataset, spec: &ColumnSpec) -> Result<(), Error> {
    let counts = data.counts();
    let Samples::Table(table) = &mut data.samples else { return Ok(()) };
    let is_only = |values: &Column, word: &str| matches!(values, Column::Symbols(words) if words.names() == [word]);
    // A status can be "normal" throughout, but beside a label or a column of "benign" that is a label too.
    let has_label = data.schema.label.is_some() || table.columns().iter().any(|(_, values)| is_only(values, "benign"));
    let kept: Vec<String> = spec.keep.iter().chain(&spec.symbolic).map(|name| column_key(name)).collect();
    let is_label = |(name, values): &(String, Column)| match values {
        _ if kept.iter().any(|key| *key == column_key(name) || format!("column{key}") == *name) => false,
        // At a host that faces the Internet, Zeek's direction of a flow can happen to separate the classes.
        _ if ["local_orig", "local_resp"].contains(&column_key(name).as_str()) => false,
        _ if counts.attack == 0 => has_label && (is_only(values, "normal") || is_only(values, "benign")),
        _ if counts.normal.min(counts.attack) < FEWEST => false,
        Column::Numbers(numbers) => numbers_repeat(&Name::new(name), numbers, &data.labels),
        Column::Symbols(words) => words_repeat(&Name::new(name), words, &data.labels, &data.types),
    };
    if table.columns().iter().all(is_label) {
        return Ok(());
    }
    let (dropped, rest): (Vec<_>, Vec<_>) = std::mem::take(table).into_columns().into_iter().partition(is_label);
    *table = Table::new(rest)?;
    for (name, values) in dropped {
        data.schema.fields.retain(|field| field.name != name);
        if let (Column::Symbols(words), None) = (values, &data.schema.type_column)
            && words.names().len() > data.types.names().len()
        {
            let own = |row: usize| if data.labels[row] == Some(Label::Attack) { &words } else { &data.types }.get(row);
            data.types = (0..data.labels.len()).map(own).collect();
            data.schema.type_column = Some(name.clone());
        }
        data.schema.left_out.push(ExcludedColumn { name, reason: ExclusionReason::Label });
    }
    Ok(())
}

fn labelled(labels: &[Option<Label>]) -> impl Iterator<Item = (usize, Label)> + Clone {
    labels.iter().enumerate().filter_map(|(row, label)| Some((row, (*label)?)))
}

/// Whether the numbers are the classes as 0 and 1, either way round, or as -1 and 1. Under a label's name, any codes are.
fn numbers_repeat(name: &Name, numbers: &[f64], labels: &[Option<Label>]) -> bool {
    let rows = labelled(labels);
    let is_coded = |codes: &[f64; 2]| rows.clone().all(|(row, label)| numbers[row] == codes[label.index()]);
    let has_normal_code = || {
        let normal = rows.clone().find(|(_, label)| !label.is_attack()).map(|(row, _)| numbers[row]);
        rows.clone().all(|(row, label)| (Some(numbers[row]) == normal) != label.is_attack())
    };
    [[0.0, 1.0], [1.0, 0.0], [-1.0, 1.0], [1.0, -1.0]].iter().any(is_coded)
        || name.hints_at_label() && has_normal_code()
}

/// Whether no word occurs in both classes, and the name or the words speak of labels. A real feature can separate the
/// classes of a small data set too.
fn words_repeat(name: &Name, words: &Symbols, labels: &[Option<Label>], types: &Symbols) -> bool {
    let mut classes = vec![None; words.names().len()];
    if !labelled(labels).all(|(row, label)| *classes[words.codes()[row] as usize].get_or_insert(label) == label) {
        return false;
    }
    let of_class = |label| words.names().iter().zip(&classes).filter(move |(_, class)| **class == Some(label));
    let says_normal = |word: &str| means_normal(word) || HARMLESS.contains(&canonical(word).as_str());
    let says_label = |word: &str| {
        ["normal", "benign", "attack", "malicious", "malware", "anomal"].iter().any(|part| word.contains(part))
            || types.names().iter().any(|attack| !attack.is_empty() && attack.eq_ignore_ascii_case(word))
    };
    name.hints_at_label()
        || of_class(Label::Normal).all(|(word, _)| says_normal(word))
        || words.names().iter().any(|word| says_label(word))
}
