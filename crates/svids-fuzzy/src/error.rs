use svids_core::{Cancelled, DataError, Label};

/// Why a fuzzy SVM could not be fitted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows, labels or weights are unusable.
    #[error(transparent)]
    Data(#[from] DataError),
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
    /// A sphere or the SVM could not be solved, or the fit was cancelled.
    #[error(transparent)]
    Solver(svids_solvers::Error),
    /// One of the two classes has no row of any weight.
    #[error("a fuzzy SVM needs rows of both classes, but there are no {} rows", if .missing.is_attack() { "attack" } else { "normal" })]
    OneClass {
        /// That class.
        missing: Label,
    },
    /// The caller's membership is outside 0 to 1.
    #[error("the membership of row {row} is {value}; memberships must be from 0 to 1")]
    Membership {
        /// The first such row, from 0.
        row: usize,
        /// Its membership.
        value: f64,
    },
    /// The within-class scatter term needs too large a matrix.
    #[error(
        "the scatter term (beta > 0) takes at most {limit} distinct rows, not {rows}; sample them or set beta to 0"
    )]
    TooManyRows {
        /// The number of distinct rows.
        rows: usize,
        /// [`SCATTER_ROW_LIMIT`](crate::SCATTER_ROW_LIMIT).
        limit: usize,
    },
    /// The scatter matrix is not positive definite.
    #[error("the scatter matrix is not positive definite; lower beta, scale the features or use another kernel")]
    Factorisation,
}

impl From<Cancelled> for Error {
    fn from(cancelled: Cancelled) -> Self {
        Self::Solver(cancelled.into())
    }
}

impl From<svids_solvers::Error> for Error {
    fn from(error: svids_solvers::Error) -> Self {
        match error {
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
