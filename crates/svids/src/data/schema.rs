use std::fmt;

use serde::{Deserialize, Serialize};
use svids_datasets::{Format, Shape};
use svids_features::Column;

use crate::{Error, Result, Samples};

/// The three kinds of [`Samples`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// Records with named columns.
    Table,
    /// Records with numbered columns.
    Sparse,
    /// Sequences of calls.
    Traces,
}

impl Form {
    /// What a reader is to expect.
    pub fn shape(self) -> Shape {
        if self == Self::Traces { Shape::Traces } else { Shape::Table }
    }

    pub(crate) fn of_table(format: Format) -> Self {
        if format == Format::Libsvm { Self::Sparse } else { Self::Table }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Table => "a table",
            Self::Sparse => "LIBSVM rows",
            Self::Traces => "traces",
        })
    }
}

/// A column that features are made from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// Its name in the training data.
    pub name: String,
    /// Whether it holds categories, not numbers.
    pub symbolic: bool,
    /// Whether some training records had no value in it.
    pub gaps: bool,
}

/// Why a column is no feature.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Why {
    /// The user asked so.
    Ignored,
    /// It names the record.
    Id,
    /// It says when the record was made.
    Time,
    /// It names a machine or the port that a client happened to get.
    Address,
    /// It gives the label away.
    Label,
    /// No training record has a value in it.
    Empty,
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ignored => "ignored as asked",
            Self::Id => "an id",
            Self::Time => "a time",
            Self::Address => "an address",
            Self::Label => "a label",
            Self::Empty => "empty",
        })
    }
}

/// A column that is no feature.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// Its name.
    pub name: String,
    /// Why it is left out.
    pub reason: Why,
}

/// What the training input looked like, and so what later input must look like.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The kind of sample.
    pub form: Form,
    /// The format of the first input, if the data came from a file.
    pub format: Option<Format>,
    /// The feature columns of a table. Read from files, they are sorted by name, so that their order there is immaterial.
    pub fields: Vec<Field>,
    /// The other columns, but for the label.
    pub left_out: Vec<LeftOut>,
    /// The number of columns of a table with no header.
    pub unnamed_columns: Option<usize>,
    /// The column of labels.
    pub label: Option<String>,
    /// The label of normal records.
    pub normal_label: Option<String>,
    /// Whether the user named that label. If not, later input may use another of the usual words for normal.
    pub normal_label_named: bool,
    /// The column that names the type of attack, where the label does not.
    pub type_column: Option<String>,
}

/// Checks that two formats do not mean different things by a call.
pub(super) fn check_calls(first: Format, other: Format) -> Result<()> {
    let calls = |format| match format {
        Format::Unm | Format::Adfa => Some("numbered system calls"),
        Format::Strace | Format::Auditd => Some("named system calls"),
        Format::Sea => Some("commands"),
        _ => None,
    };
    match (calls(first), calls(other)) {
        (Some(expected), Some(found)) if expected != found => {
            Err(Error::unfit(format!("expected {expected}, as in {first} traces, but found {found} ({other})")))
        }
        _ => Ok(()),
    }
}

impl Schema {
    /// Fails if traces in `format` cannot be compared with the training data's: numbered calls with named ones, say.
    pub fn check_format(&self, format: Format) -> Result<()> {
        self.format.map_or(Ok(()), |first| check_calls(first, format))
    }

    pub(crate) fn bare(form: Form, format: Option<Format>) -> Self {
        let (fields, left_out) = (Vec::new(), Vec::new());
        Self {
            form,
            format,
            fields,
            left_out,
            unnamed_columns: None,
            label: None,
            normal_label: None,
            normal_label_named: false,
            type_column: None,
        }
    }

    /// The schema that takes every column of `samples` as it is.
    pub(crate) fn of(samples: &Samples) -> Self {
        let mut schema = Self::bare(samples.form(), None);
        if let Samples::Table(table) = samples {
            let field = |(name, column): &(String, Column)| match column {
                Column::Numbers(values) => (name.clone(), false, values.iter().any(|value| value.is_nan())),
                Column::Symbols(words) => (name.clone(), true, words.names().iter().any(String::is_empty)),
            };
            let fields = table.columns().iter().map(field);
            schema.fields = fields.map(|(name, symbolic, gaps)| Field { name, symbolic, gaps }).collect();
        }
        schema
    }
}
