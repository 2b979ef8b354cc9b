//! One C-SVC after another on the same rows, as a search over C needs.

use svids_core::{Label, Rows};

use crate::classify::Separation;
use crate::distinct::Distinct;
use crate::qp::{self, Matrix, Variable};
use crate::{Error, Fit, Svc};

/// Fits C-SVC at several costs. Each fit goes on from the coefficients and gradients of the one before, which is
/// quickest when the costs rise. See [`Svc::path`].
#[derive(Debug, Clone)]
pub struct CostPath<'a> {
    machine: Svc<'a>,
    rows: Rows<'a>,
    distinct: Distinct<'a>,
    /// The last solution, with its [`qp::Outcome::norm`].
    last: Option<(Vec<Variable>, f64)>,
}

impl<'a> Svc<'a> {
    /// Prepares to train on `rows` and their `labels` at several costs.
    ///
    /// ```
    /// use svids_solvers::{Kernel, Label, Svc};
    ///
    /// let (rows, labels) = (ndarray::array![[0.0_f32], [1.0]], [Label::Normal, Label::Attack]);
    /// let mut path = Svc::new(Kernel::Linear).path(&rows, &labels)?;
    /// assert_eq!(path.fit(1.0)?.coefficients, [-1.0, 1.0]);
    /// assert_eq!(path.fit(8.0)?.coefficients, [-2.0, 2.0]);
    /// # Ok::<(), svids_solvers::Error>(())
    /// ```
    pub fn path(self, rows: impl Into<Rows<'a>>, labels: &[Label]) -> Result<CostPath<'a>, Error> {
        let rows = rows.into();
        let distinct = self.distinct(Some(&rows), rows.len(), labels)?;
        Ok(CostPath { machine: self, rows, distinct, last: None })
    }
}

impl CostPath<'_> {
    /// The optimum at cost `c`, as [`Svc::fit`] finds it. After an error, the next fit starts afresh.
    pub fn fit(&mut self, c: f64) -> Result<Fit, Error> {
        let Svc { kernel, formulation, settings, .. } = &mut self.machine;
        let (penalty, last) = (&mut formulation.0, self.last.take());
        let ratio = c / std::mem::replace(&mut penalty.c, c);
        penalty.check()?;
        let (mut variables, mut carried) = (penalty.variables(&self.distinct.points, 1)?, f64::INFINITY);
        if let Some((last, norm)) = last {
            // Scaled, what was at the old bounds is at the new ones. With nothing there, a larger C changes nothing.
            let is_bounded = |v: &Variable| v.alpha != 0.0 && !v.is_free();
            let scale = if ratio < 1.0 || last.iter().any(is_bounded) { ratio } else { 1.0 };
            for (v, old) in variables.iter_mut().zip(&last) {
                v.alpha = if is_bounded(old) { v.lower + v.upper } else { (scale * old.alpha).clamp(v.lower, v.upper) };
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
