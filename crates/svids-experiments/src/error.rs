//! The crate's error, and the means to say where one arose.

use std::fmt::Display;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An experiment could not be read, run or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A TOML file has a mistake.
    #[error("{place}: {cause}")]
    Config {
        /// The file and line, as `path:line`.
        place: String,
        /// What is wrong there.
        cause: String,
    },
    /// The settings do not fit the data or the measurements.
    #[error("{0}")]
    Invalid(String),
    /// Another error, with the file, study or trial in which it arose.
    #[error("{context}: {cause}")]
    Within {
        /// Where it arose.
        context: String,
        /// The error itself.
        cause: Box<Error>,
    },
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A reader, learner or other library failed. Downcast it for the details.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps any error, such as that of your own learner.
    pub fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Other(error.into())
    }
}

macro_rules! from_libraries {
    ($($error:ty),* $(,)?) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::other(error)
            }
        }
    )*};
}

from_libraries!(
    serde_json::Error,
    svids::Error,
    svids_core::DataError,
    svids_datasets::Error,
    svids_eval::Error,
    svids_features::Error,
    svids_fuzzy::Error,
    svids_report::Error,
    svids_sequence::Error,
    svids_solvers::Error,
    svids_solvers::KernelError,
    svids_strategies::Error,
);

/// Says where an error arose.
pub(crate) trait Within<T> {
    fn within(self, context: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> Within<T> for Result<T, E> {
    fn within(self, context: impl Display) -> Result<T> {
        self.map_err(|error| Error::Within { context: context.to_string(), cause: Box::new(error.into()) })
    }
}

/// An [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Error::Invalid(format!($($message)+)) };
}

/// Returns an [`Error::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::error::invalid!($($message)+)),
        }
    };
}

pub(crate) use {ensure, invalid};
