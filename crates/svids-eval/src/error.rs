use svids_core::{Cancelled, DataError, Label};

/// Input that cannot be evaluated.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two lists differ in length.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A search was cancelled through its `Control`.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A score or measurement is NaN.
    #[error("value {index} is NaN")]
    NotANumber {
        /// The first such value, counted from 0.
        index: usize,
    },
    /// A curve needs both classes.
    #[error("there are no {} rows, so no ROC curve", if .0.is_attack() { "attack" } else { "normal" })]
    MissingClass(Label),
    /// There is too little data.
    #[error("too few {what}: found {found}, need at least {needed}")]
    TooFew {
        /// What was counted.
        what: &'static str,
        /// The least that will do.
        needed: usize,
        /// The count given.
        found: usize,
    },
    /// A parameter is outside its range.
    #[error("{name} is {value}; it must be {range}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// Its value.
        value: f64,
        /// The values allowed.
        range: &'static str,
    },
}

impl Error {
    pub(crate) fn check_numbers(values: &[f64]) -> Result<(), Self> {
        values.iter().position(|value| value.is_nan()).map_or(Ok(()), |index| Err(Self::NotANumber { index }))
    }

    pub(crate) fn check_count(what: &'static str, needed: usize, found: usize) -> Result<(), Self> {
        if found >= needed { Ok(()) } else { Err(Self::TooFew { what, needed, found }) }
    }

    pub(crate) fn check_fraction(name: &'static str, value: f64) -> Result<(), Self> {
        if value > 0.0 && value < 1.0 {
            return Ok(());
        }
        Err(Self::Parameter { name, value, range: "above 0 and below 1" })
    }
}
