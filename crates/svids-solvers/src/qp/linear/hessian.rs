//! The Newton system of the linear kernel: `(D + sigma Σ x_i x_i') d = r`, summed over the free variables.
//!
//! Each `x_i` is extended by an indicator for each group, whose weights are the biases. `D` is 1 for the other weights.

use ndarray::Array2;
use svids_core::Rows;
use svids_kernels::{Block, Kernel, LANES, sweep};

use super::problem::Problem;
use crate::Error;
use crate::qp::variable::Variable;

/// The rows that are added to the sum at a time.
const CHUNK: usize = 256;

/// For fewer rows than this, a matrix product is slower than adding their terms one by one.
const MIN_DENSE_ROWS: usize = 8;

/// The least pivot, as a share of its diagonal entry or of `sigma`. It keeps the system definite where no variable of a
/// group is free or columns are collinear.
pub(super) const MIN_PIVOT: f64 = 1e-12;

pub(super) struct Hessian {
    /// `Σ x_i x_i'` over the variables that are `included`. Only its lower triangle is kept right.
    scatter: Array2<f64>,
    included: Vec<bool>,
}

impl Hessian {
    pub fn new(width: usize, variables: usize) -> Self {
        Self { scatter: Array2::zeros((width + 2, width + 2)), included: vec![false; variables] }
    }

    /// Brings the sum up to date, by adding and subtracting rows or from scratch, whichever is less work.
    pub fn update(&mut self, problem: &Problem<'_>, variables: &[Variable]) -> Result<(), Error> {
        let changes = variables.iter().zip(&self.included).filter(|(v, included)| v.is_free() != **included).count();
        if variables.iter().filter(|v| v.is_free()).count() <= changes {
            *self = Self::new(problem.width, variables.len());
        }
        for (free, sign) in [(true, 1.0), (false, -1.0)] {
            let changed = variables.iter().zip(&self.included).filter(|(v, was)| v.is_free() == free && **was != free);
            changed
                .map(|(v, _)| v)
                .collect::<Vec<_>>()
                .chunks(CHUNK)
                .try_for_each(|chunk| self.add(problem, chunk, sign))?;
        }
        self.included = variables.iter().map(Variable::is_free).collect();
        Ok(())
    }

    /// Adds `sign x_i x_i'` for each of `variables`.
    fn add(&mut self, problem: &Problem<'_>, variables: &[&Variable], sign: f64) -> Result<(), Error> {
        let entries = |v: &Variable| {
            Kernel::Linear.narrow_row(problem.row(v)).entries().chain([(problem.width + v.group(), 1.0)])
        };
        let nonzeros: usize = variables.iter().map(|v| problem.row(v).nonzeros().count()).sum();
        if variables.len() < MIN_DENSE_ROWS || 3 * nonzeros < variables.len() * problem.width {
            for v in variables {
                let entries: Vec<(usize, f64)> = entries(v).collect();
                for (at, &(i, x)) in entries.iter().enumerate() {
                    let mut row = self.scatter.row_mut(i);
                    entries[..=at].iter().for_each(|&(j, z)| row[j] += sign * x * z);
                }
            }
        } else {
            // The sum is the linear kernel's matrix for the columns.
            let mut columns = Array2::zeros((problem.width + 2, variables.len()));
            for (at, v) in variables.iter().enumerate() {
                entries(v).for_each(|(column, x)| columns[[column, at]] = x);
            }
            let columns = Rows::from(&columns);
            self.scatter.scaled_add(sign, &Kernel::Linear.matrix(&columns, &columns)?);
        }
        Ok(())
    }

    /// Solves the system for the right-hand side `r`, by Cholesky's factorisation.
    pub fn solve(&self, sigma: f64, r: &[f64]) -> Vec<f64> {
        let (size, stride) = (r.len(), r.len().div_ceil(LANES));
        // The right-hand side is an extra row, so that the factorisation does the forward substitution too.
        let mut factor = vec![Block::<f64>::splat(0.0); (size + 1) * stride];
        for i in 0..=size {
            let (above, row) = factor[..(i + 1) * stride].split_at_mut(i * stride);
            for (j, other) in above.chunks(stride).enumerate() {
                let entry = if i < size { sigma * self.scatter[[i, j]] } else { r[j] };
                let rest = entry - sweep::dot(&row[..j.div_ceil(LANES)], other);
                Block::flat_mut(row)[j] = rest / Block::flat(other)[j];
            }
            if i < size {
                let (entry, is_bias) = (sigma * self.scatter[[i, i]], i + 2 >= size);
                let (own, least) = if is_bias { (0.0, MIN_PIVOT * sigma) } else { (1.0, 1.0) };
                let pivot = (own + entry - sweep::dot(row, row)).max(MIN_PIVOT * entry).max(least);
                Block::flat_mut(row)[i] = pivot.sqrt();
            }
        }
        let mut solution = Block::flat(&factor[size * stride..])[..size].to_vec();
        for i in (0..size).rev() {
            let row = Block::flat(&factor[i * stride..]);
            solution[i] /= row[i];
            let value = solution[i];
            solution[..i].iter_mut().zip(row).for_each(|(other, entry)| *other -= value * entry);
        }
        solution
    }
}
