use svids_core::{Cancelled, DataError};

use crate::{KernelError, Report};

/// Why there is no model.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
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
    /// Kernel values could not be computed.
    #[error(transparent)]
    Kernel(KernelError),
    /// There is nothing to learn from.
    #[error("there are no training rows with a weight above zero")]
    Empty,
    /// A classifier needs two classes.
    #[error("all training rows with a weight above zero are of one class")]
    OneLabel,
    /// Probabilities were asked of a model that has no sigmoids.
    #[error("the model was fitted without probabilities")]
    NoProbabilities,
    /// A model of a precomputed kernel was given rows, or another model was given kernel values.
    #[error("a model takes precomputed kernel values if, and only if, it was trained on them")]
    PrecomputedMismatch,
    /// nu-SVC cannot meet `nu` with classes so unequal.
    #[error("nu = {nu} is infeasible: with these class sizes it can be at most {largest}")]
    InfeasibleNu {
        /// The value given.
        nu: f64,
        /// Twice the smaller class's share of the weight.
        largest: f64,
    },
    /// nu-SVC's solution has no margin, and so no scale.
    #[error("the classes overlap too much for nu = {nu}, which leaves no margin; raise nu")]
    NoMargin {
        /// The value given.
        nu: f64,
    },
    /// The solver stopped short of the tolerance. See [`Settings::accept_unconverged`](crate::Settings).
    #[error("not converged: {} after {} steps, at a gap of {:.3e}; scale the features, lower C or raise the tolerance", .0.stop, .0.steps, .0.gap)]
    NotConverged(Report),
    /// The job was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// The system refused the memory for the kernel cache.
    #[error("could not reserve {0} bytes for the kernel cache; lower the memory budget")]
    Memory(usize),
    /// A saved model's parts do not fit together.
    #[error("the saved model is damaged: {0}")]
    Damaged(&'static str),
}

impl From<KernelError> for Error {
    fn from(error: KernelError) -> Self {
        match error {
            KernelError::Data(data) => Self::Data(data),
            KernelError::Parameter { name, expected, value } => Self::Parameter { name, expected, value },
            other => Self::Kernel(other),
        }
    }
}
