//! The one-class SVM and SVDD as set-ups of the quadratic program. Their rows are normal, so coefficients are negative.

use ndarray::ArrayView2;
use svids_core::Rows;

use crate::classify::check_nu;
use crate::distinct::{Distinct, Point};
use crate::machine::support;
use crate::qp::{self, Gram, Matrix, Variable};
use crate::{Error, Expansion, Fit, Machine, Report, Solution};

/// Schölkopf's one-class SVM. As in LIBSVM, a row's bound is its weight, and the coefficients' sizes sum to `nu` times
/// the total weight.
pub type OneClass<'a> = Machine<'a, Enclosure<false>>;

/// Support vector data description: the smallest sphere around all but a share `nu` of the weight. A score is the
/// squared distance to the centre less the squared radius, and the coefficients sum to -1.
pub type Svdd<'a> = Machine<'a, Enclosure<true>>;

/// The parameter of [`OneClass`] or, with `SPHERE`, of [`Svdd`].
#[derive(Debug, Clone)]
pub struct Enclosure<const SPHERE: bool> {
    nu: f64,
}

impl<const SPHERE: bool> Default for Enclosure<SPHERE> {
    fn default() -> Self {
        Self { nu: 0.5 }
    }
}

impl<const SPHERE: bool> Machine<'_, Enclosure<SPHERE>> {
    /// The largest share of the weight left outside, in (0, 1]. Default 0.5.
    pub fn nu(mut self, nu: f64) -> Self {
        self.formulation.nu = nu;
        self
    }

    /// Learns the region that `rows` occupy.
    pub fn fit<'r>(&self, rows: impl Into<Rows<'r>>) -> Result<Fit, Error> {
        let rows = rows.into();
        let (distinct, solution, scores) = self.enclose(Matrix::Kernel(self.kernel, &rows), Some(&rows), rows.len())?;
        let in_model: Vec<f64> = solution.coefficients.iter().map(|c| Self::STRETCH * c).collect();
        let combination = support(self.kernel, &rows, &distinct.points, &in_model)?;
        let unit_bound = if SPHERE { self.total(&distinct).recip() } else { 1.0 };
        Ok(Fit {
            model: Expansion::from_parts(combination, solution.bias, SPHERE),
            coefficients: distinct.share(solution.coefficients, |_| unit_bound),
            scores: distinct.repeat(&scores),
            report: solution.report,
        })
    }

    /// The factor on the coefficients in a score.
    const STRETCH: f64 = if SPHERE { 2.0 } else { 1.0 };

    fn total(&self, distinct: &Distinct<'_>) -> f64 {
        self.formulation.nu * distinct.points.iter().map(|point| point.weight).sum::<f64>()
    }

    /// The distinct points, with their coefficients and scores.
    fn enclose(
        &self,
        matrix: Matrix<'_>,
        rows: Option<&Rows<'_>>,
        len: usize,
    ) -> Result<(Distinct<'_>, Solution, Vec<f64>), Error> {
        self.check()?;
        check_nu(self.formulation.nu)?;
        let distinct = Distinct::new(rows, len, &|_| 0, self.weights, self.start)?;
        // SVDD is solved on the one-class scale, where the tolerance means the same, and then scaled down. With less
        // than a row's worth of coefficient in all, both are scaled up, or any start would pass as optimal.
        let boost = self.total(&distinct).recip().max(1.0);
        let sum = boost * self.total(&distinct);
        let scale = if SPHERE { sum.recip() } else { boost.recip() };
        let variable = |point: &Point| {
            let linear = if SPHERE { -0.5 * sum * matrix.diagonal(point.row) } else { 0.0 };
            Variable::new(point.row, linear, -boost * point.weight, point.start / scale)
        };
        let mut variables: Vec<Variable> = distinct.points.iter().map(variable).collect();
        qp::repair(&mut variables, -sum);
        let qp::Outcome { biases: [level, _], report, .. } = qp::solve(matrix, &mut variables, &self.settings)?;
        let stretch = Self::STRETCH * scale;
        let solution = Solution {
            coefficients: variables.iter().map(|v| scale * v.alpha).collect(),
            bias: stretch * level,
            report: Report { objective: report.objective * stretch * scale, ..report },
        };
        Ok((distinct, solution, variables.iter().map(|v| stretch * (level - v.gradient)).collect()))
    }
}

impl OneClass<'_> {
    /// Trains on a symmetric matrix of kernel values, in place of the machine's own kernel.
    pub fn fit_gram(&self, gram: ArrayView2<'_, f64>) -> Result<Solution, Error> {
        let (distinct, solution, _) = self.enclose(Matrix::Gram(&Gram::new(gram)?), None, gram.nrows())?;
        Ok(Solution { coefficients: distinct.repeat(&solution.coefficients), ..solution })
    }
}
