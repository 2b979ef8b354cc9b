//! C-SVC and nu-SVC as set-ups of the quadratic program.

use ndarray::ArrayView2;
use svids_core::{DataError, Label, Rows};

use crate::distinct::{Distinct, Point};
use crate::machine::support;
use crate::qp::{self, Gram, Matrix, Variable};
use crate::{Error, Expansion, Fit, Kernel, KernelError, Machine, Report, Settings, Solution};

/// The soft-margin classifier, C-SVC. A row's bound is `C` times its class's weight times its own.
pub type Svc<'a> = Machine<'a, Classifier<false>>;

/// nu-SVC, where `nu` bounds the share of margin errors from above and of support vectors from below. Its scores are
/// scaled as LIBSVM scales them, so that the margin lies at ±1.
pub type NuSvc<'a> = Machine<'a, Classifier<true>>;

/// The parameters of [`Svc`] or, with `NU`, of [`NuSvc`].
#[derive(Debug, Clone)]
pub struct Classifier<const NU: bool>(pub(crate) Penalty);

impl<const NU: bool> Default for Classifier<NU> {
    fn default() -> Self {
        Self(Penalty { c: 1.0, nu: NU.then_some(0.5), class_weights: Vec::new() })
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Penalty {
    pub c: f64,
    nu: Option<f64>,
    class_weights: Vec<f64>,
}

/// The solution for the points of two classes.
pub(crate) struct Separation {
    pub coefficients: Vec<f64>,
    pub scores: Vec<f64>,
    pub bias: f64,
    /// The factor by which coefficients and their bounds were scaled after the solve.
    pub scale: f64,
    pub report: Report,
}

impl Separation {
    pub fn new(variables: &[Variable], bias: f64, scale: f64, report: Report) -> Self {
        Self {
            coefficients: variables.iter().map(|v| scale * v.alpha).collect(),
            scores: variables.iter().map(|v| scale * (v.linear - v.gradient) + bias).collect(),
            bias,
            scale,
            report,
        }
    }

    pub fn into_fit(
        self,
        kernel: Kernel,
        rows: &Rows<'_>,
        distinct: &Distinct<'_>,
        penalty: &Penalty,
    ) -> Result<Fit, Error> {
        Ok(Fit {
            model: Expansion::new(support(kernel, rows, &distinct.points, &self.coefficients)?, self.bias),
            coefficients: distinct.share(self.coefficients, |class| self.scale * penalty.unit_bound(class)),
            scores: distinct.repeat(&self.scores),
            report: self.report,
        })
    }
}

impl Svc<'_> {
    /// The cost of a margin error. Default 1.
    pub fn c(mut self, c: f64) -> Self {
        self.formulation.0.c = c;
        self
    }
}

impl NuSvc<'_> {
    /// The share, in (0, 1]. Default 0.5.
    pub fn nu(mut self, nu: f64) -> Self {
        self.formulation.0.nu = Some(nu);
        self
    }
}

impl<'a, const NU: bool> Machine<'a, Classifier<NU>> {
    /// A weight above zero for each class, by its number: `[normal, attack]` for two. Those not given are 1.
    pub fn class_weights(mut self, weights: impl Into<Vec<f64>>) -> Self {
        self.formulation.0.class_weights = weights.into();
        self
    }

    /// Trains on `rows` and their `labels`.
    pub fn fit<'r>(&self, rows: impl Into<Rows<'r>>, labels: &[Label]) -> Result<Fit, Error> {
        let (rows, penalty) = (rows.into(), &self.formulation.0);
        let distinct = self.distinct(Some(&rows), rows.len(), labels)?;
        let solved = penalty.separate(Matrix::Kernel(self.kernel, &rows), &distinct.points, 1, &self.settings)?;
        solved.into_fit(self.kernel, &rows, &distinct, penalty)
    }

    /// Trains on a symmetric matrix of kernel values, in place of the machine's own kernel.
    pub fn fit_gram(&self, gram: ArrayView2<'_, f64>, labels: &[Label]) -> Result<Solution, Error> {
        let (distinct, penalty) = (self.distinct(None, gram.nrows(), labels)?, &self.formulation.0);
        let solved = penalty.separate(Matrix::Gram(&Gram::new(gram)?), &distinct.points, 1, &self.settings)?;
        Ok(Solution { coefficients: distinct.repeat(&solved.coefficients), bias: solved.bias, report: solved.report })
    }

    pub(crate) fn distinct(
        &self,
        rows: Option<&Rows<'_>>,
        len: usize,
        labels: &[Label],
    ) -> Result<Distinct<'a>, Error> {
        self.check()?;
        self.formulation.0.check()?;
        DataError::check_length("labels", len, labels.len())?;
        Distinct::new(rows, len, &|row| labels[row].index(), self.weights, self.start)
    }
}

impl Penalty {
    pub fn check(&self) -> Result<(), Error> {
        KernelError::check_positive("C", self.c)?;
        self.nu.map_or(Ok(()), check_nu)?;
        Ok(self
            .class_weights
            .iter()
            .try_for_each(|weight| KernelError::check_positive("each class weight", *weight))?)
    }

    /// The bound of a row of weight 1.
    pub fn unit_bound(&self, class: usize) -> f64 {
        self.c * self.class_weights.get(class).unwrap_or(&1.0)
    }

    /// The variables that separate the points of class `positive` from the others. For C-SVC, they are feasible.
    pub fn variables(&self, points: &[Point], positive: usize) -> Result<Vec<Variable>, Error> {
        let variable = |point: &Point| {
            let sign = if point.class == positive { 1.0 } else { -1.0 };
            Variable::new(point.row, sign, sign * point.weight * self.unit_bound(point.class), point.start)
        };
        let mut variables: Vec<Variable> = points.iter().map(variable).collect();
        if variables.iter().all(|v| v.linear == variables[0].linear) {
            return Err(Error::OneLabel);
        }
        if self.nu.is_none() {
            qp::follow_bounds(&mut variables);
            qp::repair(&mut variables, 0.0);
        }
        Ok(variables)
    }

    /// Separates the points of class `positive` from the others.
    pub fn separate(
        &self,
        matrix: Matrix<'_>,
        points: &[Point],
        positive: usize,
        settings: &Settings,
    ) -> Result<Separation, Error> {
        let mut variables = self.variables(points, positive)?;
        let (bias, scale, report) = match self.nu {
            None => {
                let outcome = qp::solve(matrix, &mut variables, settings)?;
                (outcome.biases[0], 1.0, outcome.report)
            }
            Some(nu) => solve_nu(matrix, &mut variables, nu, settings)?,
        };
        Ok(Separation::new(&variables, bias, scale, report))
    }
}

pub(crate) fn check_nu(nu: f64) -> Result<(), Error> {
    Ok(KernelError::check_parameter("nu", nu, nu > 0.0 && nu <= 1.0, "above 0 and at most 1")?)
}

/// Solves nu-SVC for variables set up as for C-SVC, and returns the bias, the scale and the report.
fn solve_nu(
    matrix: Matrix<'_>,
    variables: &mut [Variable],
    nu: f64,
    settings: &Settings,
) -> Result<(f64, f64, Report), Error> {
    variables.iter_mut().for_each(|v| (v.second, v.linear) = (v.linear > 0.0, 0.0));
    let mut order: Vec<usize> = (0..variables.len()).collect();
    order.sort_by_key(|at| variables[*at].second);
    let mut grouped: Vec<Variable> = order.iter().map(|at| variables[*at]).collect();
    let split = grouped.partition_point(|v| !v.second);
    let (normal, attack) = grouped.split_at_mut(split);
    let totals = [&*normal, &*attack].map(|group| group.iter().map(|v| v.upper - v.lower).sum::<f64>());
    let largest = 2.0 * totals[0].min(totals[1]) / (totals[0] + totals[1]);
    if nu > largest * (1.0 + 1e-12) {
        return Err(Error::InfeasibleNu { nu, largest });
    }
    let half = nu * (totals[0] + totals[1]) / 2.0;
    for (group, sum) in [(normal, -half), (attack, half)] {
        // An earlier fit's coefficients were scaled by its margin, which is not known here.
        let start: f64 = group.iter().map(|v| v.alpha).sum();
        if start * sum > 0.0 {
            group.iter_mut().for_each(|v| v.alpha *= sum / start);
        }
        qp::repair(group, sum);
    }
    let qp::Outcome { biases: [normal, attack], report, .. } = qp::solve(matrix, &mut grouped, settings)?;
    order.into_iter().zip(grouped).for_each(|(at, v)| variables[at] = v);
    let scale = 2.0 / (normal - attack);
    if !(scale.is_finite() && scale > 0.0) {
        return Err(Error::NoMargin { nu });
    }
    Ok((scale * normal.midpoint(attack), scale, Report { objective: report.objective * scale * scale, ..report }))
}
