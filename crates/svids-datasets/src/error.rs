use std::fmt;
use std::io;
use std::sync::Arc;

use svids_core::{Cancelled, DataError};

/// A fault in the input, with its place. It prints as `file:line: cause`.
#[derive(Debug, Clone, thiserror::Error)]
pub struct Error {
    /// The file, or `archive/member`. It is empty for data in memory.
    pub source_name: Arc<str>,
    /// The line, from 1, where the fault has one.
    pub line: Option<u64>,
    /// What is wrong.
    pub cause: Cause,
}

/// What is wrong with an input.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The bytes could not be read or unpacked.
    #[error("{0}")]
    Io(Arc<io::Error>),
    /// The file or archive stops before its own end.
    #[error("the file is truncated")]
    Truncated,
    /// There is no data at all.
    #[error("there are no records in it")]
    Empty,
    /// One of the [`limits`](crate::limits) was passed.
    #[error("more than {limit} {what}, which is the limit")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The most allowed.
        limit: usize,
    },
    /// A record has the wrong number of fields.
    #[error("expected {expected} fields, found {found}")]
    Fields {
        /// The number of columns.
        expected: usize,
        /// The number of fields in the record.
        found: usize,
    },
    /// The text breaks the rules of its format.
    #[error("{0}")]
    Invalid(String),
    /// A JSON record belongs to another kind of log than the training data.
    #[error("this record is from another kind of log than the training data: it has {has:?} and lacks {lacks:?}")]
    OtherLog {
        /// A key that training did not have.
        has: String,
        /// A column that training had.
        lacks: String,
    },
    /// The input cannot be read as the settings stand.
    #[error("{0}")]
    NeedsSetting(String, Remedy),
    /// Parts of the data do not fit together.
    #[error(transparent)]
    Data(DataError),
    /// The reading was cancelled through its `Control`.
    #[error(transparent)]
    Cancelled(Cancelled),
}

/// The setting that would let an input be read. A front end names it in its own words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// Name the column of labels, or give the class of the whole input.
    Label,
    /// Name the label of normal records.
    NormalLabel,
    /// Give the class of the whole input.
    GivenClass,
    /// The labels contradict the given class: read them as labels, or say what they mean.
    Class,
    /// Leave the column out.
    Ignore,
    /// Keep a column that was left out.
    Keep,
    /// Read the column as categories.
    Symbolic,
    /// Name the encoding of the text.
    Encoding,
}

impl Remedy {
    pub(crate) fn of(self, message: impl Into<String>) -> Cause {
        Cause::NeedsSetting(message.into(), self)
    }
}

impl From<DataError> for Error {
    fn from(error: DataError) -> Self {
        Self::new("", None, Cause::Data(error))
    }
}

impl From<Cancelled> for Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::new("", None, Cause::Cancelled(cancelled))
    }
}

impl Error {
    /// An error with any cause.
    pub fn new(source_name: impl Into<Arc<str>>, line: Option<u64>, cause: impl Into<Cause>) -> Self {
        Self { source_name: source_name.into(), line, cause: cause.into() }
    }

    /// The setting that would help, if one would.
    pub fn remedy(&self) -> Option<Remedy> {
        if let Cause::NeedsSetting(_, remedy) = self.cause { Some(remedy) } else { None }
    }

    /// An error that `message` explains.
    pub fn invalid(source_name: impl Into<Arc<str>>, line: Option<u64>, message: impl Into<String>) -> Self {
        Self::new(source_name, line, Cause::Invalid(message.into()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            _ if self.source_name.is_empty() => self.cause.fmt(f),
            Some(line) => write!(f, "{}:{line}: {}", self.source_name, self.cause),
            None => write!(f, "{}: {}", self.source_name, self.cause),
        }
    }
}

impl Cause {
    /// Quotes the start of the offending text, with control characters escaped.
    pub(crate) fn expected(what: &str, found: &str) -> Self {
        let shown = &found[..found.floor_char_boundary(60)];
        let more = if shown.len() < found.len() { "..." } else { "" };
        Self::Invalid(format!("expected {what}, found {shown:?}{more}"))
    }

    pub(crate) fn check_limit(what: &'static str, count: usize, limit: usize) -> Result<(), Self> {
        if count > limit { Err(Self::Limit { what, limit }) } else { Ok(()) }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Io(Arc::new(error)) }
    }
}

impl From<&str> for Cause {
    fn from(message: &str) -> Self {
        Self::Invalid(message.to_owned())
    }
}
