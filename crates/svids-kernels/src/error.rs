use svids_core::DataError;

/// Why a kernel computation was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rows or weights are unusable.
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
    /// Two points lie in the feature spaces of different kernels.
    #[error("the two points use different kernels")]
    DifferentKernels,
    /// A kernel value is too large for a floating-point number.
    #[error("a kernel value overflowed; scale the features or lower gamma or the degree")]
    Overflow,
}

impl Error {
    /// Checks that the parameter `name` is finite and `valid`, which `expected` puts into words.
    pub fn check_parameter(name: &'static str, value: f64, valid: bool, expected: &'static str) -> Result<(), Self> {
        if valid && value.is_finite() { Ok(()) } else { Err(Self::Parameter { name, expected, value }) }
    }

    /// Checks that the parameter `name` is finite and above zero.
    pub fn check_positive(name: &'static str, value: f64) -> Result<(), Self> {
        Self::check_parameter(name, value, value > 0.0, "a finite number above 0")
    }

    pub(crate) fn unless_overflowed(values: Vec<f64>) -> Result<Vec<f64>, Self> {
        if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(Self::Overflow) }
    }
}
