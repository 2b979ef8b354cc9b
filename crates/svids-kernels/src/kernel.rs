use serde::{Deserialize, Serialize};
use svids_core::{DataError, Row, Rows};

use crate::Error;

/// The most that rounding may move a value, in units of the kernel's length scale `1 / sqrt(gamma)`. That moves a
/// decision value by well under the default tolerance, and is first reached a few hundred such units from the origin.
const HARMLESS_ROUNDING: f64 = 1e-5;

/// A kernel function, with LIBSVM's parameters.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum Kernel {
    /// `x·z`
    Linear,
    /// `(gamma x·z + coef0)^degree`
    Polynomial {
        /// The scale of the dot product.
        gamma: f64,
        /// The offset.
        coef0: f64,
        /// The power.
        degree: u32,
    },
    /// `exp(-gamma |x - z|²)`
    Rbf {
        /// The inverse squared width.
        gamma: f64,
    },
    /// `tanh(gamma x·z + coef0)`. It is not positive definite, so a solver finds a local optimum.
    Sigmoid {
        /// The scale of the dot product.
        gamma: f64,
        /// The offset.
        coef0: f64,
    },
}

impl Kernel {
    /// Checks that the parameters are in range.
    pub fn check(self) -> Result<(), Error> {
        let check_gamma = |gamma: f64| Error::check_parameter("gamma", gamma, gamma >= 0.0, "finite and not negative");
        match self {
            Self::Linear => Ok(()),
            Self::Rbf { gamma } => check_gamma(gamma),
            Self::Polynomial { gamma, coef0, .. } | Self::Sigmoid { gamma, coef0 } => {
                check_gamma(gamma)?;
                Error::check_parameter("coef0", coef0, true, "finite")
            }
        }
    }

    /// Whether rounding `row` to `f32` would matter to this kernel's values, as with large offsets or values out of the
    /// range of `f32`. Such a row stays in `f64`, and any other is rounded first.
    #[inline]
    pub fn needs_f64(self, row: Row<'_>) -> bool {
        matches!(row, Row::Double(_)) && !self.tolerates(row.rounding_error())
    }

    /// `row` as this kernel reads it: rounded to `f32` unless it [needs `f64`](Kernel::needs_f64).
    #[inline]
    pub fn narrow_row(self, row: Row<'_>) -> Row<'_> {
        if self.needs_f64(row) { row } else { row.rounded() }
    }

    /// Drops the `f64` values of `rows` if no row [needs them](Kernel::needs_f64). It takes constant time, saves time
    /// and memory later, and changes no kernel value.
    pub fn narrow(self, rows: Rows<'_>) -> Rows<'_> {
        if self.tolerates(rows.rounding_error()) { rows.rounded() } else { rows }
    }

    fn tolerates(self, rounding_error: f64) -> bool {
        self.gamma().sqrt() * rounding_error <= HARMLESS_ROUNDING
    }

    /// The factor on the squared distance or the dot product.
    pub(crate) fn gamma(self) -> f64 {
        match self {
            Self::Linear => 1.0,
            Self::Rbf { gamma } | Self::Polynomial { gamma, .. } | Self::Sigmoid { gamma, .. } => gamma,
        }
    }

    /// `K(a, b)` in plain `f64`: the definition that the vectorised code is tested against.
    pub fn value(self, a: Row<'_>, b: Row<'_>) -> f64 {
        self.of(self.inner(self.narrow_row(a), self.narrow_row(b)))
    }

    /// The squared distance or the dot product, whichever the kernel takes, summed term by term.
    pub(crate) fn inner(self, a: Row<'_>, b: Row<'_>) -> f64 {
        let term = |x: f64, z: f64| if self.is_radial() { (x - z) * (x - z) } else { x * z };
        if a.columns() == b.columns() && a.values().len() == b.values().len() {
            return a.values_f64().zip(b.values_f64()).fold(0.0, |sum, (x, z)| sum + term(x, z));
        }
        let (mut a, mut b) = (a.entries().peekable(), b.entries().peekable());
        let mut sum = 0.0;
        while let Some(column) = a.peek().iter().chain(&b.peek()).map(|(column, _)| *column).min() {
            let x = a.next_if(|(c, _)| *c == column).map_or(0.0, |(_, x)| x);
            let z = b.next_if(|(c, _)| *c == column).map_or(0.0, |(_, z)| z);
            sum += term(x, z);
        }
        sum
    }

    /// `K(row, row)`.
    pub fn diagonal(self, row: Row<'_>) -> f64 {
        if self.is_radial() { 1.0 } else { self.of(self.narrow_row(row).squared_norm()) }
    }

    /// An upper bound on `|K(x, z)|` for all `x` and `z` no longer than `row`: the scale of its rounding errors.
    pub fn magnitude(self, row: Row<'_>) -> f64 {
        match self {
            Self::Polynomial { gamma, coef0, degree } => {
                Self::Polynomial { gamma, coef0: coef0.abs(), degree }.diagonal(row)
            }
            Self::Linear => self.diagonal(row),
            Self::Rbf { .. } | Self::Sigmoid { .. } => 1.0,
        }
    }

    /// Whether the kernel is a function of the distance, not of the dot product.
    pub(crate) fn is_radial(self) -> bool {
        matches!(self, Self::Rbf { .. })
    }

    /// The kernel at a squared distance or a dot product, whichever it takes.
    fn of(self, inner: f64) -> f64 {
        match self {
            Self::Linear => inner,
            Self::Polynomial { gamma, coef0, degree } => (gamma * inner + coef0).powi(degree.min(1 << 30) as i32),
            Self::Rbf { gamma } => (-gamma * inner).exp(),
            Self::Sigmoid { gamma, coef0 } => (gamma * inner + coef0).tanh(),
        }
    }
}

/// Checks that `queries` are finite and, where both sides are dense, as wide as `vectors`.
pub(crate) fn check_queries(queries: &Rows<'_>, vectors: &Rows<'_>) -> Result<(), DataError> {
    if !queries.is_sparse() && !vectors.is_sparse() {
        DataError::check_length("columns", vectors.width(), queries.width())?;
    }
    queries.check_finite()
}
