use svids_core::{Cancelled, DataError, Label};

/// Why a strategy could not run. A learner is left as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows or labels are unusable.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A kernel could not be evaluated.
    #[error(transparent)]
    Kernel(#[from] svids_kernels::Error),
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
    /// A parameter is outside its range.
    #[error("{name} must be {range}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// The values allowed.
        range: &'static str,
    },
}

impl From<svids_solvers::Error> for Error {
    fn from(error: svids_solvers::Error) -> Self {
        match error {
            svids_solvers::Error::Cancelled(cancelled) => Self::Cancelled(cancelled),
            other => Self::Solver(other),
        }
    }
}

impl Error {
    pub(crate) fn unless(valid: bool, name: &'static str, range: &'static str) -> Result<(), Self> {
        if valid { Ok(()) } else { Err(Self::Parameter { name, range }) }
    }
}
