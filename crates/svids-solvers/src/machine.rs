use svids_core::Rows;
use svids_kernels::{Combination, Kernel};

use crate::distinct::Point;
use crate::{Error, Expansion, Report, Settings};

/// What the batch formulations share: a kernel, sample weights, a warm start and the solver's settings.
///
/// Use it through [`Svc`](crate::Svc), [`NuSvc`](crate::NuSvc), [`OneClass`](crate::OneClass) or
/// [`Svdd`](crate::Svdd).
#[derive(Debug, Clone)]
pub struct Machine<'a, F> {
    pub(crate) kernel: Kernel,
    pub(crate) formulation: F,
    pub(crate) weights: Option<&'a [f64]>,
    pub(crate) start: Option<&'a [f64]>,
    pub(crate) settings: Settings,
}

impl<'a, F: Default> Machine<'a, F> {
    /// A machine with default parameters.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, formulation: F::default(), weights: None, start: None, settings: Settings::default() }
    }

    /// One weight for each row. A row of weight `k` counts as `k` copies; weight 0 removes it.
    pub fn weights(mut self, weights: &'a [f64]) -> Self {
        self.weights = Some(weights);
        self
    }

    /// Starts from an earlier fit's [`Fit::coefficients`], one for each row, with 0 for new rows. They need not be
    /// feasible: bounds may have shrunk, labels changed and rows gone. The optimum is the same from any start.
    pub fn start(mut self, coefficients: &'a [f64]) -> Self {
        self.start = Some(coefficients);
        self
    }

    /// The solver's tolerance, limits and control.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = settings;
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.kernel.check()?;
        self.settings.check()
    }
}

/// A trained model, with what the solver knows about each training row.
#[derive(Debug, Clone)]
pub struct Fit {
    /// The model. It holds identical support vectors once.
    pub model: Expansion,
    /// Each row's dual coefficient, within that row's own bound: positive for attack, negative for normal.
    pub coefficients: Vec<f64>,
    /// The model's score of each row that carries weight.
    pub scores: Vec<f64>,
    /// How the solve ended.
    pub report: Report,
}

/// The solution for a given Gram matrix: a row's score is `Σ_j coefficients[j] K(row, j) + bias`.
#[derive(Debug, Clone)]
pub struct Solution {
    /// Each row's dual coefficient: positive for attack, negative for normal.
    pub coefficients: Vec<f64>,
    /// The offset of the scores.
    pub bias: f64,
    /// How the solve ended.
    pub report: Report,
}

/// The combination of the points whose coefficient is not zero.
pub(crate) fn support(
    kernel: Kernel,
    rows: &Rows<'_>,
    points: &[Point],
    coefficients: &[f64],
) -> Result<Combination, Error> {
    let kept = points.iter().zip(coefficients).filter(|(_, coefficient)| **coefficient != 0.0);
    let (indices, coefficients): (Vec<_>, Vec<_>) = kept.map(|(point, coefficient)| (point.row, *coefficient)).unzip();
    Ok(Combination::new(kernel, rows.select(&indices), coefficients)?)
}
