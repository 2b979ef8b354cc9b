//! The one-class SVM and SVDD as set-ups of the quadratic program. Their rows are normal, so coefficients are negative.

use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};
use svids_core::{DataError, Estimator, Label, Rows, TrainingSet, Update};

use crate::classify::check_nu;
use crate::distinct::{Distinct, Point};
use crate::fit::support;
use crate::qp::{self, Gram, Matrix, Variable};
use crate::{Error, Fit, Kernel, KernelModel, Report, Settings, Solution};

/// The error to allow for in a sum of kernel values, in units of the rounding error of one.
const ROUNDING: f64 = 8.0;

macro_rules! one_class_estimator {
    ($(#[$doc:meta])* $name:ident, sphere: $sphere:literal) => {
        $(#[$doc])*
        ///
        /// As an [`Estimator`] it learns from the normal rows of a training set and ignores the attacks. A row on the
        /// boundary is an inlier, so at most a share `nu` of the training weight is predicted to be outside.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// The kernel.
            pub kernel: Kernel,
            /// The largest share of the weight that is left outside, in (0, 1].
            pub nu: f64,
            /// The solver's tolerance, limits and control.
            #[serde(default)]
            pub settings: Settings,
        }

        impl $name {
            /// nu = 0.5 and the default settings.
            pub fn new(kernel: Kernel) -> Self {
                Self { kernel, nu: 0.5, settings: Settings::default() }
            }

            /// Sets nu.
            pub fn nu(self, nu: f64) -> Self {
                Self { nu, ..self }
            }

            /// Sets the solver's settings.
            pub fn settings(self, settings: Settings) -> Self {
                Self { settings, ..self }
            }

            /// Learns the region that `rows` occupy.
            pub fn fit<'r>(&self, rows: impl Into<Rows<'r>>) -> Result<Fit, Error> {
                self.fit_set(&TrainingSet::normal(rows))
            }

            fn problem(&self) -> Problem<'_> {
                Problem { kernel: self.kernel, nu: self.nu, sphere: $sphere, settings: &self.settings, dropped: 0.0 }
            }
        }

        impl Estimator for $name {
            type Fitted = Fit;
            type Error = Error;

            fn fit_set(&self, set: &TrainingSet<'_>) -> Result<Fit, Error> {
                self.problem().fit(set)
            }
        }

        impl Update for $name {
            /// Retrains on the support vectors and the batch, with `nu` as a share of all the rows learned so far.
            fn update(&self, earlier: Fit, batch: &TrainingSet<'_>) -> Result<Fit, Error> {
                Problem { dropped: earlier.dropped_weight(), ..self.problem() }.fit(&earlier.followed_by(batch)?)
            }
        }
    };
}

one_class_estimator! {
    /// The one-class SVM (Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, 2001). As in LIBSVM, a row's bound is
    /// its weight, and the coefficients' sizes sum to `nu` times the total weight.
    OneClass, sphere: false
}

one_class_estimator! {
    /// Support vector data description (Tax and Duin, 2004): the smallest sphere around all but a share `nu` of the
    /// weight. A decision value is the squared distance to the centre less the squared radius, and the coefficients sum
    /// to -1.
    Svdd, sphere: true
}

impl OneClass {
    /// Trains on a symmetric matrix of kernel values, in place of the kernel and the rows of `set`.
    pub fn fit_gram(&self, gram: ArrayView2<'_, f64>, set: &TrainingSet<'_>) -> Result<Solution, Error> {
        DataError::check_length("labels", gram.nrows(), set.len())?;
        let distinct = self.problem().normal_rows(None, set)?;
        let (solution, ..) = self.problem().solve(Matrix::Gram(&Gram::new(gram)?), &distinct)?;
        Ok(Solution { coefficients: distinct.repeat(&solution.coefficients), ..solution })
    }
}

/// Either formulation.
struct Problem<'a> {
    kernel: Kernel,
    nu: f64,
    sphere: bool,
    settings: &'a Settings,
    /// The weight of earlier inliers that are no longer among the rows.
    dropped: f64,
}

impl Problem<'_> {
    fn fit(&self, set: &TrainingSet<'_>) -> Result<Fit, Error> {
        let distinct = self.normal_rows(Some(&self.kernel.narrow(set.rows.view())), set)?;
        let (solution, decision_values, boundary_shift) =
            self.solve(Matrix::Kernel(self.kernel, &set.rows), &distinct)?;
        let in_model: Vec<f64> = solution.coefficients.iter().map(|c| self.factor() * c).collect();
        let (combination, vector_weights) = support(self.kernel, &set.rows, &distinct.points, &in_model)?;
        let unit_bound = if self.sphere { self.total(&distinct).recip() } else { 1.0 };
        Ok(Fit {
            model: KernelModel::from_parts(combination, solution.bias, self.sphere),
            coefficients: distinct.share(solution.coefficients, |_| unit_bound),
            decision_values: distinct.repeat(&decision_values),
            report: solution.report,
            vector_weights,
            boundary_shift,
            total_weight: distinct.total_weight() + self.dropped,
        })
    }

    /// Checks the parameters and merges the duplicates among the normal rows.
    fn normal_rows(&self, rows: Option<&Rows<'_>>, set: &TrainingSet<'_>) -> Result<Distinct, Error> {
        self.kernel.check()?;
        self.settings.check()?;
        check_nu(self.nu)?;
        set.check()?;
        let weight = |row: usize| if set.labels[row].is_attack() { 0.0 } else { set.weight(row) };
        let masked: Option<Vec<f64>> =
            set.labels.contains(&Label::Attack).then(|| (0..set.len()).map(weight).collect());
        Distinct::new(rows, set.len(), &|_| 0, masked.as_deref().or(set.weights.as_deref()), set.start.as_deref())
    }

    /// The factor on the coefficients in a decision value.
    fn factor(&self) -> f64 {
        if self.sphere { 2.0 } else { 1.0 }
    }

    /// The sum of the coefficients' sizes, on the one-class SVM's scale.
    fn total(&self, distinct: &Distinct) -> f64 {
        let weight = distinct.total_weight();
        (self.nu * (weight + self.dropped)).min(weight)
    }

    /// How far to lower the solver's `level`, so that the rows on the boundary are inliers.
    ///
    /// By the KKT conditions only a row at its bound may be outside, and those hold at most a share `nu` of the weight.
    /// The solver leaves the others up to its tolerance outside, and rounding in a later prediction adds to that.
    fn boundary_shift(&self, matrix: Matrix<'_>, variables: &[Variable], level: f64) -> f64 {
        let outermost = variables.iter().filter(|v| v.alpha > v.lower).map(|v| v.gradient).fold(level, f64::min);
        let size =
            ROUNDING * matrix.magnitude(variables) * variables.iter().map(|v| v.alpha * v.alpha).sum::<f64>().sqrt();
        let (single, double) = (f64::from(f32::EPSILON) * size, ROUNDING * f64::EPSILON * size);
        // Only the RBF kernel predicts in `f32`. With another, the solver's gradients are the larger source of error.
        let rounding = match matrix {
            Matrix::Kernel(Kernel::Rbf { .. }, _) => single,
            _ => single.min(self.settings.tolerance / 2.0).max(double),
        };
        level - outermost + rounding
    }

    /// The coefficients and decision values of the distinct points, and the [`Fit::boundary_shift`].
    fn solve(&self, matrix: Matrix<'_>, distinct: &Distinct) -> Result<(Solution, Vec<f64>, f64), Error> {
        // SVDD is solved on the one-class scale, where the tolerance means the same, and then scaled down. If the
        // coefficients sum to less than 1, both are scaled up, or any start would pass as optimal.
        let boost = self.total(distinct).recip().max(1.0);
        let sum = boost * self.total(distinct);
        let scale = if self.sphere { sum.recip() } else { boost.recip() };
        let variable = |point: &Point| {
            let linear = if self.sphere { -0.5 * sum * matrix.diagonal(point.row) } else { 0.0 };
            Variable::new(point.row, linear, -boost * point.weight, point.start / scale)
        };
        let mut variables: Vec<Variable> = distinct.points.iter().map(variable).collect();
        qp::repair(&mut variables, -sum);
        let qp::Outcome { biases: [level, _], report, .. } = qp::solve(matrix, &mut variables, self.settings)?;
        let shift = self.boundary_shift(matrix, &variables, level);
        let level = level - shift;
        let stretch = self.factor() * scale;
        let solution = Solution {
            coefficients: variables.iter().map(|v| scale * v.alpha).collect(),
            bias: stretch * level,
            report: Report { objective: report.objective * stretch * scale, ..report },
        };
        Ok((solution, variables.iter().map(|v| stretch * (level - v.gradient)).collect(), stretch * shift))
    }
}
