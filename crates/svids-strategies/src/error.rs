use svids_core::{Cancelled, DataError, Label};

/// Why a strategy could not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows or labels are unusable.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A retraining failed.
    #[error(transparent)]
    Solver(svids_solvers::Error),
    /// The labelled rows could not be shared among a committee.
    #[error(transparent)]
    Split(#[from] svids_eval::Error),
    /// The job was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// The labelled rows lack a class.
    #[error("there are no {} rows among the labelled ones", if .0.is_attack() { "attack" } else { "normal" })]
    MissingClass(Label),
    /// A parameter is out of range.
    #[error("{name} must be {expected}, not {value}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// Its valid range, in words.
        expected: &'static str,
        /// The value given.
        value: f64,
    },
}

impl From<svids_solvers::Error> for Error {
    fn from(error: svids_solvers::Error) -> Self {
        match error {
            svids_solvers::Error::Cancelled(cancelled) => Self::Cancelled(cancelled),
            svids_solvers::Error::Data(data) => Self::Data(data),
            svids_solvers::Error::Parameter { name, expected, value } => Self::Parameter { name, expected, value },
            other => Self::Solver(other),
        }
    }
}

impl From<svids_kernels::Error> for Error {
    fn from(error: svids_kernels::Error) -> Self {
        svids_solvers::Error::from(error).into()
    }
}

impl Error {
    /// Checks that a count, if it is given, is at least 1.
    pub(crate) fn check_count(name: &'static str, count: impl Into<Option<usize>>) -> Result<(), Self> {
        if count.into() == Some(0) { Err(Self::Parameter { name, expected: "at least 1", value: 0.0 }) } else { Ok(()) }
    }
}
