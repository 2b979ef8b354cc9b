use svids_core::DataError;

/// Why a model could not be fitted or applied.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows or their weights are malformed.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A parameter, or a part of a stored model, is not as it must be.
    #[error("{0}")]
    Invalid(&'static str),
}

pub(crate) fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(rule)) }
}
