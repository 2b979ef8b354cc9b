//! Methods for the linear kernel that work with the weight vector `w = Σ a_i x_i` in place of the kernel matrix.
//!
//! SMO is faster on easy problems, so unless C is small it runs first, and one of these takes over if that is taking
//! long. Its result is usually optimal already. SMO then checks the KKT conditions and does whatever is left.

mod conjugate;
mod coordinate;
mod hessian;
mod inexact;
mod newton;
mod problem;

use svids_core::Rows;
use svids_kernels::{Kernel, Layout};

use self::problem::Problem;
use super::matrix::Matrix;
use super::variable::Variable;
use crate::{Error, Settings};

/// Beyond this width, the Hessian takes too much memory.
const MAX_NEWTON_WIDTH: usize = 2048;

/// The most entries of a weight vector.
const MAX_WIDTH: usize = 1 << 24;

/// The method that suits a problem with the linear kernel.
pub(super) struct LinearMethod<'a> {
    rows: &'a Rows<'a>,
    /// Whether coordinate descent goes before Newton's method.
    descends: bool,
    sparse: bool,
    /// The processor cycles that SMO is given first. Newton's method is held back for longer than coordinate descent,
    /// which is fast on easy problems too.
    pub smo_cycles: f64,
}

impl<'a> LinearMethod<'a> {
    pub fn choose(matrix: Matrix<'a>, variables: &[Variable], settings: &Settings) -> Result<Option<Self>, Error> {
        let Matrix::Kernel(Kernel::Linear, rows) = matrix else { return Ok(None) };
        let sample = variables.iter().step_by(variables.len() / 64 + 1).map(|v| rows.row(v.row).nonzeros().count());
        let nonzeros = sample.clone().sum::<usize>() as f64 / sample.len() as f64;
        let (count, width) = (variables.len() as f64, rows.width());
        let (descends, sparse, smo_cycles) = match Layout::choose(width, nonzeros) {
            Layout::Postings if width <= MAX_WIDTH => (true, true, 0.1 * coordinate::cycles(count, nonzeros)),
            Layout::Panels(_) if width <= MAX_NEWTON_WIDTH => {
                if coordinate::is_quickest(rows, variables, settings)? {
                    (true, false, 0.0)
                } else {
                    (false, false, 0.5 * newton::cycles(count, width as f64, nonzeros))
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { rows, descends, sparse, smo_cycles }))
    }

    /// Moves feasible `variables` towards the optimum, and leaves their gradients out of date. Returns the steps taken,
    /// which are at most `max_steps`.
    pub fn solve(&self, variables: &mut [Variable], settings: &Settings, max_steps: u64) -> Result<u64, Error> {
        let problem = Problem::new(self.rows, variables, settings, max_steps);
        // In the order of their rows, the variables are read from memory much faster.
        let mut order: Vec<usize> = (0..variables.len()).collect();
        order.sort_unstable_by_key(|at| (variables[*at].second, variables[*at].row, *at));
        let mut solved: Vec<Variable> = order.iter().map(|at| variables[*at]).collect();
        let is_finite = |variables: &[Variable]| variables.iter().all(|v| v.alpha.is_finite());
        let steps = match self.descends.then(|| coordinate::solve(&problem, &mut solved)).transpose()? {
            None => newton::solve(&problem, &mut solved)?,
            Some((passes, false)) if is_finite(&solved) => {
                problem.repair(&mut solved);
                if self.sparse {
                    inexact::solve(&problem, &mut solved, passes)?
                } else {
                    newton::solve(&problem, &mut solved)?
                }
            }
            Some((passes, _)) => passes,
        };
        if !is_finite(&solved) {
            return Ok(steps);
        }
        problem.repair(&mut solved);
        // A method that was defeated by rounding must not undo SMO's progress.
        if problem.dual(&solved) > problem.dual(variables) {
            order.into_iter().zip(solved).for_each(|(at, v)| variables[at] = v);
        }
        Ok(steps)
    }
}
