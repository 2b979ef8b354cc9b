//! One C-SVC after another on the same rows, as a search over C needs.

use svids_core::{Rows, TrainingSet};

use crate::classify::{Separation, by_label};
use crate::distinct::Distinct;
use crate::qp::{self, Matrix, Variable};
use crate::{Error, Fit, Svc};

/// Fits C-SVC at several costs. Each fit goes on from the coefficients and gradients of the one before, which is
/// quickest when the costs rise. See [`Svc::path`].
#[derive(Debug, Clone)]
pub struct CostPath<'a> {
    svc: Svc,
    rows: Rows<'a>,
    distinct: Distinct,
    /// The last solution, with its [`qp::Outcome::norm`].
    last: Option<(Vec<Variable>, f64)>,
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
        Ok(CostPath { svc: self, rows: set.rows, distinct, last: None })
    }
}

impl CostPath<'_> {
    /// The optimum at cost `c`, as [`Svc::fit`] finds it. After an error, the next fit starts afresh.
    pub fn fit(&mut self, c: f64) -> Result<Fit, Error> {
        let (ratio, last) = (c / std::mem::replace(&mut self.svc.c, c), self.last.take());
        let (Svc { kernel, settings, .. }, penalty) = (&self.svc, &self.svc.penalty()?);
        let (mut variables, mut carried) = (penalty.variables(&self.distinct.points, 1)?, f64::INFINITY);
        if let Some((last, norm)) = last {
            // The solution is scaled with C, unless C rises and no coefficient is at its bound: then it is still optimal.
            let is_bounded = |v: &Variable| v.alpha != 0.0 && !v.is_free();
            let scale = if ratio < 1.0 || last.iter().any(is_bounded) { ratio } else { 1.0 };
            for (v, old) in variables.iter_mut().zip(&last) {
                v.alpha = qp::rescaled(v, scale * old.alpha, is_bounded(old));
                v.gradient = v.linear - scale * (old.linear - old.gradient);
            }
            carried = scale * norm;
        }
        let outcome = qp::resume(Matrix::Kernel(*kernel, &self.rows), &mut variables, settings, carried)?;
        let solved = Separation::new(&variables, outcome.biases[0], 1.0, outcome.report);
        self.last = Some((variables, outcome.norm));
        solved.into_fit(*kernel, &self.rows, &self.distinct, penalty)
    }
}
