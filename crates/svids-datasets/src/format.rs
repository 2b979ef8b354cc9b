use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A format that this crate reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Fields between commas, semicolons, bars or spaces, with or without a header.
    Csv,
    /// Fields between tabs, with or without a header.
    Tsv,
    /// KDD Cup 99 or NSL-KDD text.
    Kdd,
    /// Weka's attribute-relation format, dense or sparse.
    Arff,
    /// One JSON object on each line.
    Jsonl,
    /// A tab-separated Zeek log.
    Zeek,
    /// A Zeek log in JSON.
    ZeekJson,
    /// A label and `index:value` pairs on each line.
    Libsvm,
    /// An Apache Parquet file. Reading it needs the `parquet` feature.
    Parquet,
    /// A process id and a call number on each line.
    Unm,
    /// One trace of call numbers in each file.
    Adfa,
    /// One trace of call names in each file.
    Plaid,
    /// One command on each line.
    Sea,
    /// The output of strace.
    Strace,
    /// Linux audit records, in their own log or in a system log.
    Auditd,
}

/// What a format holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// Records with named fields.
    Table,
    /// Sequences of calls.
    Traces,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 15] = {
        use Format::*;
        [Csv, Tsv, Kdd, Arff, Jsonl, Zeek, ZeekJson, Libsvm, Parquet, Unm, Adfa, Plaid, Sea, Strace, Auditd]
    };

    /// The name that [`FromStr`] takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Kdd => "kdd",
            Self::Arff => "arff",
            Self::Jsonl => "jsonl",
            Self::Zeek => "zeek",
            Self::ZeekJson => "zeek-json",
            Self::Libsvm => "libsvm",
            Self::Parquet => "parquet",
            Self::Unm => "unm",
            Self::Adfa => "adfa",
            Self::Plaid => "plaid",
            Self::Sea => "sea",
            Self::Strace => "strace",
            Self::Auditd => "auditd",
        }
    }

    /// Whether it holds a table or traces.
    pub fn shape(self) -> Shape {
        match self {
            Self::Unm | Self::Adfa | Self::Plaid | Self::Sea | Self::Strace | Self::Auditd => Shape::Traces,
            _ => Shape::Table,
        }
    }

    /// Whether records leave out unset fields, so that a batch may lack a column that its file has.
    pub fn omits_unset(self) -> bool {
        matches!(self, Self::Jsonl | Self::ZeekJson)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is not one of [`Format::ALL`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown format {0:?}; the formats are {names}", names = Format::ALL.map(Format::name).join(", "))]
pub struct UnknownFormat(String);

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        Self::ALL.into_iter().find(|f| f.name().eq_ignore_ascii_case(name)).ok_or_else(|| UnknownFormat(name.into()))
    }
}
