//! One C-SVC after another on the same rows, as a search over C needs.

use ndarray::ArcArray2;
use svids_core::{DataError, Rows, TrainingSet};

use crate::classify::{Penalty, Separation, by_label};
use crate::distinct::Distinct;
use crate::qp::{self, Gram, Matrix, Variable};
use crate::{Error, Fit, Kernel, Solution, Svc};

/// With fewer free variables, a fit is quick, and what the tolerance left open in the last two outweighs their trend.
const MIN_FREE_TO_EXTRAPOLATE: usize = 500;

/// A coefficient that has changed by fewer tolerances than this shows no trend.
const NOISE: f64 = 10.0;

/// Past this factor between two costs, a cold start is quicker. Far past it, a scaled start loses the optimum's digits.
const MAX_COST_RATIO: f64 = 50.0;

/// Whether the solution at `last_c` is a good start for that at `c`.
pub(crate) fn is_good_start(last_c: f64, c: f64) -> bool {
    c.max(last_c) <= MAX_COST_RATIO * c.min(last_c)
}

/// Fits C-SVC at several costs. Each fit goes on from the coefficients and gradients of the one before, which is
/// quickest when the costs rise. See [`Svc::path`].
#[derive(Debug, Clone)]
pub struct CostPath<'a> {
    svc: Svc,
    rows: Rows<'a>,
    /// The kernel's values among the rows, if the caller has them.
    gram: Option<ArcArray2<f64>>,
    distinct: Distinct,
    /// The last solution, with its [`qp::Outcome::norm`].
    last: Option<(Vec<Variable>, f64)>,
    /// The coefficients of the solution before that, with its C.
    earlier: Option<(Vec<f64>, f64)>,
    prepared: Option<qp::Prepared>,
}

/// The optimum at one cost of a path: a row's decision value is `Σ_j coefficients[j] K(row, j) + bias`.
#[derive(Debug, Clone, PartialEq)]
pub struct PathStep {
    /// The coefficients of the training rows.
    pub coefficients: Coefficients,
    /// The offset of the decision values.
    pub bias: f64,
}

/// The coefficients at one cost of a path.
#[derive(Debug, Clone, PartialEq)]
pub enum Coefficients {
    /// Those of the fit before, times this factor. Their kernel sums need not be computed again.
    Scaled(f64),
    /// One for each training row. The first of a group of duplicates has that of the whole group.
    New(Vec<f64>),
}

impl Svc {
    /// Prepares to train on `set` at several costs.
    ///
    /// ```
    /// use svids_solvers::{Kernel, Svc, TrainingSet};
    ///
    /// let (rows, labels) = (ndarray::array![[0.0_f32], [1.0]], [-1, 1]);
    /// let mut path = Svc::new(Kernel::Linear).path(TrainingSet::new(&rows, labels)?)?;
    /// assert_eq!(path.fit(1.0)?.coefficients, [-1.0, 1.0]);
    /// assert_eq!(path.fit(8.0)?.coefficients, [-2.0, 2.0]);
    /// # Ok::<(), svids_solvers::Error>(())
    /// ```
    pub fn path(self, set: TrainingSet<'_>) -> Result<CostPath<'_>, Error> {
        let set = TrainingSet { rows: self.kernel.narrow(set.rows), ..set };
        let distinct = by_label(Some(&set.rows), set.rows.len(), &set)?;
        Ok(CostPath { svc: self, rows: set.rows, gram: None, distinct, last: None, earlier: None, prepared: None })
    }

    /// As [`Svc::path`], with the symmetric matrix of the kernel's values among the rows of `set` at hand.
    pub fn path_gram(self, gram: ArcArray2<f64>, set: TrainingSet<'_>) -> Result<CostPath<'_>, Error> {
        let gram = if gram.is_standard_layout() { gram } else { gram.as_standard_layout().into_owned().into() };
        Gram::new(gram.view())?;
        DataError::check_length("rows", gram.nrows(), set.rows.len())?;
        let distinct = by_label(None, gram.nrows(), &set)?;
        Ok(CostPath {
            svc: self,
            rows: set.rows,
            gram: Some(gram),
            distinct,
            last: None,
            earlier: None,
            prepared: None,
        })
    }
}

impl CostPath<'_> {
    /// The optimum at cost `c`, as [`Svc::fit`] finds it. After an error, the next fit starts afresh.
    pub fn fit(&mut self, c: f64) -> Result<Fit, Error> {
        let (variables, outcome, _) = self.advance(c)?;
        let solved = Separation::new(variables, outcome.biases[0], 1.0, outcome.report);
        solved.into_fit(self.svc.kernel, &self.rows, &self.distinct, &self.svc.penalty()?)
    }

    /// As [`CostPath::fit`], without copying the support vectors into a model.
    pub fn step(&mut self, c: f64) -> Result<PathStep, Error> {
        let rows = self.rows.len();
        let (variables, outcome, scale) = self.advance(c)?;
        let new = || {
            let mut coefficients = vec![0.0; rows];
            variables.iter().for_each(|v| coefficients[v.row] = v.alpha);
            Coefficients::New(coefficients)
        };
        Ok(PathStep { coefficients: scale.map_or_else(new, Coefficients::Scaled), bias: outcome.biases[0] })
    }

    /// As [`CostPath::fit`], with the kernel and the training rows in place of a model.
    pub(crate) fn solution(&mut self, c: f64) -> Result<(Solution, Kernel, &Rows<'_>), Error> {
        let (variables, outcome, _) = self.advance(c)?;
        let (alphas, penalty) = (variables.iter().map(|v| v.alpha).collect(), self.svc.penalty()?);
        let coefficients = self.distinct.share(alphas, |class| penalty.unit_bound(class));
        Ok((Solution { coefficients, bias: outcome.biases[0], report: outcome.report }, self.svc.kernel, &self.rows))
    }

    /// Solves at cost `c`. Also returns the factor on the last solution, if that is all that has changed.
    fn advance(&mut self, c: f64) -> Result<(&[Variable], qp::Outcome, Option<f64>), Error> {
        let (last_c, last, earlier) = (std::mem::replace(&mut self.svc.c, c), self.last.take(), self.earlier.take());
        let penalty = self.svc.penalty()?;
        let (mut variables, carried, scale) = match last.filter(|_| is_good_start(last_c, c)) {
            Some((mut variables, norm)) => {
                let latest: Vec<f64> = variables.iter().map(|v| v.alpha).collect();
                let scale = self.rescale(&mut variables, &penalty, c / last_c);
                let is_extrapolated = scale > 1.0
                    && earlier.is_some_and(|(earlier, earlier_c)| {
                        self.extrapolate(
                            &mut variables,
                            [&earlier, &latest],
                            (c - last_c) / (last_c - earlier_c),
                            scale,
                        )
                    });
                self.earlier = Some((latest, last_c));
                if is_extrapolated { (variables, f64::INFINITY, None) } else { (variables, scale * norm, Some(scale)) }
            }
            None => (penalty.variables(&self.distinct.points, 1)?, f64::INFINITY, None),
        };
        let gram = self.gram.as_ref().and_then(|gram| Some(Gram::unchecked(gram.as_slice()?, gram.nrows())));
        let matrix = gram.as_ref().map_or(Matrix::Kernel(self.svc.kernel, &self.rows), Matrix::Gram);
        let start: Vec<f64> = variables.iter().map(|v| v.alpha).collect();
        let outcome = qp::resume(matrix, &mut variables, &self.svc.settings, carried, &mut self.prepared)?;
        let scale = scale.filter(|_| variables.iter().map(|v| v.alpha).eq(start));
        Ok((&self.last.insert((variables, outcome.norm)).0, outcome, scale))
    }

    /// Continues the line through the last two solutions by `step` times their difference, if that is likely to beat
    /// their `scale`d one, which `variables` holds. Returns whether it did.
    ///
    /// While no variable meets or leaves a bound, the solution is linear in C (Hastie, Rosset, Tibshirani and Zhu, 2004).
    /// Where most support vectors are at a bound, too many do for the line to be a guide.
    fn extrapolate(&self, variables: &mut [Variable], [earlier, latest]: [&[f64]; 2], step: f64, scale: f64) -> bool {
        let free = variables.iter().filter(|v| v.is_free()).count();
        let is_guide = free >= MIN_FREE_TO_EXTRAPOLATE && 2 * free >= latest.iter().filter(|a| **a != 0.0).count();
        if !(is_guide && step > 0.0 && step < 2.0 * scale) {
            return false;
        }
        let noise = NOISE * self.svc.settings.tolerance * self.svc.c.min(1.0);
        let trend = |change: f64| if change.abs() > noise { change } else { 0.0 };
        qp::move_free(
            variables,
            latest.iter().zip(earlier).map(|(latest, earlier)| latest + step * trend(latest - earlier)),
        );
        true
    }

    /// Moves a solution to the bounds of `penalty`, whose C is `ratio` times its own. Returns the factor on it.
    fn rescale(&self, variables: &mut [Variable], penalty: &Penalty, ratio: f64) -> f64 {
        // The solution is scaled with C, unless C rises and no coefficient is at its bound: then it is still optimal.
        let is_bounded = |v: &Variable| v.alpha != 0.0 && !v.is_free();
        let scale = if ratio < 1.0 || variables.iter().any(is_bounded) { ratio } else { 1.0 };
        for (v, point) in variables.iter_mut().zip(&self.distinct.points) {
            let old = *v;
            *v = Variable::new(v.row, v.linear, v.linear * point.weight * penalty.unit_bound(point.class), 0.0);
            v.alpha = qp::rescaled(v, scale * old.alpha, is_bounded(&old));
            v.gradient = v.linear - scale * (old.linear - old.gradient);
        }
        scale
    }
}
