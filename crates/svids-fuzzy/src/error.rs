use svids_core::{Cancelled, DataError, Label};

/// Why a fuzzy SVM could not be fitted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows, labels or weights are unusable.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A parameter is out of range, or a kernel value overflowed.
    #[error(transparent)]
    Kernel(#[from] svids_kernels::Error),
    /// A sphere or the SVM could not be solved, or the fit was cancelled.
    #[error(transparent)]
    Solver(#[from] svids_solvers::Error),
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
