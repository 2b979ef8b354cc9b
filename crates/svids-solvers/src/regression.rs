//! Epsilon-SVR and nu-SVR as set-ups of the quadratic program.
//!
//! Each row has two variables: a positive one for a target above the tube, and a negative one for a target below it.
//! The row's coefficient is their sum.

use hashbrown::HashMap;
use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};
use svids_core::{DataError, Rows};

use crate::classify::check_nu;
use crate::distinct::Distinct;
use crate::fit::support;
use crate::qp::{self, Gram, Matrix, Variable};
use crate::{Error, Kernel, KernelError, KernelModel, Report, Settings, Solution};

/// Support vector regression with the epsilon-insensitive loss (Vapnik, 1995).
///
/// ```
/// use svids_solvers::{Kernel, Svr, ndarray::array};
///
/// // The flattest line that passes within 0.5 of both targets.
/// let fit = Svr::new(Kernel::Linear).epsilon(0.5).fit(&array![[0.0], [2.0]], &[1.0, 4.0])?;
/// assert_eq!(fit.predict(&array![[0.0], [4.0]])?, array![1.5, 5.5]);
/// # Ok::<(), svids_solvers::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Svr {
    /// The kernel.
    pub kernel: Kernel,
    /// The cost of each unit of error beyond `epsilon`.
    pub c: f64,
    /// The half-width of the tube within which errors cost nothing.
    pub epsilon: f64,
    /// The solver's tolerance, limits and control.
    #[serde(default)]
    pub settings: Settings,
}

/// nu-SVR (Schölkopf, Smola, Williamson and Bartlett, 2000), which chooses epsilon itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NuSvr {
    /// The kernel.
    pub kernel: Kernel,
    /// The cost of each unit of error outside the tube.
    pub c: f64,
    /// The largest share of the rows outside the tube, in (0, 1].
    pub nu: f64,
    /// The solver's tolerance, limits and control.
    #[serde(default)]
    pub settings: Settings,
}

/// A trained regression model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RegressionFit {
    /// The model, whose decision value is the prediction. It holds identical support vectors once.
    pub model: KernelModel,
    /// Each row's dual coefficient: positive for a target above the tube, negative for one below it.
    pub coefficients: Vec<f64>,
    /// The half-width of the tube.
    pub epsilon: f64,
    /// How the solve ended.
    pub report: Report,
}

impl RegressionFit {
    /// The predicted target of each row.
    pub fn predict<'r>(&self, rows: impl Into<Rows<'r>>) -> Result<Array1<f64>, Error> {
        Ok(self.model.decision_values(rows)?.into())
    }
}

impl Svr {
    /// C = 1, epsilon = 0.1 and the default settings.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, c: 1.0, epsilon: 0.1, settings: Settings::default() }
    }

    /// Sets epsilon.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    fn problem(&self) -> Result<Problem<'_>, Error> {
        KernelError::check_parameter("epsilon", self.epsilon, self.epsilon >= 0.0, "finite and not negative")?;
        Ok(Problem { kernel: self.kernel, c: self.c, epsilon: self.epsilon, nu: None, settings: &self.settings })
    }
}

impl NuSvr {
    /// C = 1, nu = 0.5 and the default settings.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, c: 1.0, nu: 0.5, settings: Settings::default() }
    }

    /// Sets nu.
    pub fn nu(self, nu: f64) -> Self {
        Self { nu, ..self }
    }

    fn problem(&self) -> Result<Problem<'_>, Error> {
        check_nu(self.nu)?;
        Ok(Problem { kernel: self.kernel, c: self.c, epsilon: 0.0, nu: Some(self.nu), settings: &self.settings })
    }
}

macro_rules! regressors {
    ($($regressor:ty),*) => {$(
        impl $regressor {
            /// Sets C.
            pub fn c(self, c: f64) -> Self {
                Self { c, ..self }
            }

            /// Sets the solver's settings.
            pub fn settings(self, settings: Settings) -> Self {
                Self { settings, ..self }
            }

            /// Trains on `rows` and their `targets`.
            pub fn fit<'r>(&self, rows: impl Into<Rows<'r>>, targets: &[f64]) -> Result<RegressionFit, Error> {
                self.fit_weighted(rows, targets, None)
            }

            /// Trains with a weight for each row. Weight `k` counts as `k` duplicates, and weight 0 removes the row.
            pub fn fit_weighted<'r>(
                &self,
                rows: impl Into<Rows<'r>>,
                targets: &[f64],
                weights: Option<&[f64]>,
            ) -> Result<RegressionFit, Error> {
                self.problem()?.fit(&self.kernel.narrow(rows.into()), targets, weights)
            }

            /// Trains on a symmetric matrix of kernel values, in place of the kernel. Also returns the tube's epsilon.
            pub fn fit_gram(
                &self,
                gram: ArrayView2<'_, f64>,
                targets: &[f64],
                weights: Option<&[f64]>,
            ) -> Result<(Solution, f64), Error> {
                self.problem()?.fit_gram(gram, targets, weights)
            }
        }
    )*};
}

regressors!(Svr, NuSvr);

/// Either formulation.
struct Problem<'a> {
    kernel: Kernel,
    c: f64,
    epsilon: f64,
    nu: Option<f64>,
    settings: &'a Settings,
}

impl Problem<'_> {
    fn fit(&self, rows: &Rows<'_>, targets: &[f64], weights: Option<&[f64]>) -> Result<RegressionFit, Error> {
        let distinct = self.distinct(Some(rows), rows.len(), targets, weights)?;
        let (solution, epsilon) = self.solve(Matrix::Kernel(self.kernel, rows), &distinct, targets)?;
        let (combination, _) = support(self.kernel, rows, &distinct.points, &solution.coefficients)?;
        Ok(RegressionFit {
            model: KernelModel::new(combination, solution.bias),
            coefficients: distinct.share(solution.coefficients, |_| self.c),
            epsilon,
            report: solution.report,
        })
    }

    fn fit_gram(
        &self,
        gram: ArrayView2<'_, f64>,
        targets: &[f64],
        weights: Option<&[f64]>,
    ) -> Result<(Solution, f64), Error> {
        let distinct = self.distinct(None, gram.nrows(), targets, weights)?;
        let (solution, epsilon) = self.solve(Matrix::Gram(&Gram::new(gram)?), &distinct, targets)?;
        Ok((Solution { coefficients: distinct.repeat(&solution.coefficients), ..solution }, epsilon))
    }

    /// Checks the parameters and the targets, and merges the duplicates that have the same target.
    fn distinct(
        &self,
        rows: Option<&Rows<'_>>,
        len: usize,
        targets: &[f64],
        weights: Option<&[f64]>,
    ) -> Result<Distinct, Error> {
        self.kernel.check()?;
        self.settings.check()?;
        KernelError::check_positive("C", self.c)?;
        DataError::check_length("targets", len, targets.len())?;
        targets.iter().try_for_each(|target| KernelError::check_parameter("each target", *target, true, "finite"))?;
        let mut first_rows = HashMap::new();
        let classes: Vec<usize> =
            (0..len).map(|row| *first_rows.entry(targets[row].to_bits()).or_insert(row)).collect();
        Distinct::new(rows, len, &|row| classes[row], weights, None)
    }

    /// The coefficients of the distinct points, and the tube's epsilon.
    fn solve(&self, matrix: Matrix<'_>, distinct: &Distinct, targets: &[f64]) -> Result<(Solution, f64), Error> {
        let side = |sign: f64| {
            distinct.points.iter().map(move |point| Variable {
                second: self.nu.is_some() && sign > 0.0,
                ..Variable::new(point.row, targets[point.row] - sign * self.epsilon, sign * self.c * point.weight, 0.0)
            })
        };
        let (mut variables, count): (Vec<Variable>, _) = (side(-1.0).chain(side(1.0)).collect(), distinct.points.len());
        if let Some(nu) = self.nu {
            // Both sides start on the same rows, so that they cancel and the model starts at zero.
            let (below, above) = variables.split_at_mut(count);
            qp::repair(above, self.c * nu * distinct.total_weight() / 2.0);
            below.iter_mut().zip(above).for_each(|(below, above)| below.alpha = -above.alpha);
        }
        let qp::Outcome { biases: [lower, upper], report, .. } = qp::solve(matrix, &mut variables, self.settings)?;
        let (bias, epsilon) = if self.nu.is_some() {
            (lower.midpoint(upper), (upper - lower).max(0.0) / 2.0)
        } else {
            (lower, self.epsilon)
        };
        let coefficients = (0..count).map(|at| variables[at].alpha + variables[count + at].alpha).collect();
        Ok((Solution { coefficients, bias, report }, epsilon))
    }
}
