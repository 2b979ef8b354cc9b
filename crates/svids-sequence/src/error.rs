/// Why a profile could not be fitted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There were no histories.
    #[error("there is no history to learn from")]
    NoHistory,
    /// A history holds no symbol.
    #[error("history {owner} holds no calls or commands")]
    EmptyHistory {
        /// Its position, from 0.
        owner: usize,
    },
    /// A history cannot be split for cross-validation.
    #[error("history {owner} has {traces} trace(s) with any calls; held-out scores need at least 2")]
    TooFewTraces {
        /// Its position, from 0.
        owner: usize,
        /// Its traces that are not empty.
        traces: usize,
    },
    /// A parameter is out of range.
    #[error("`{name}` must be {range}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// The values that it may take.
        range: &'static str,
    },
}

pub(crate) fn require(holds: bool, name: &'static str, range: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Parameter { name, range }) }
}

pub(crate) fn require_positive(value: f64, name: &'static str) -> Result<(), Error> {
    require(value > 0.0 && value.is_finite(), name, "finite and above 0")
}
