//! The Newton system of [`hessian`](super::hessian) for rows too wide to factorise it, solved by conjugate gradients.
//!
//! The preconditioner is the diagonal, which evens out the columns' scales.

use svids_kernels::Kernel;

use super::hessian::MIN_PIVOT;
use super::problem::Problem;
use crate::Error;
use crate::qp::variable::Variable;

/// The most iterations for one system. Every iterate is a direction of descent, so stopping early is safe.
const MAX_ITERATIONS: usize = 1000;

/// The system over the columns that the free rows use, which may be few of all. For the others it is the identity.
pub(super) struct System {
    /// Each unknown's place in the whole system. The biases are first.
    columns: Vec<usize>,
    /// The free rows, with their indicators: where each ends, and each value with its unknown.
    ends: Vec<usize>,
    unknowns: Vec<u32>,
    values: Vec<f64>,
    /// The diagonal of `D`.
    own: Vec<f64>,
    sigma: f64,
}

impl System {
    pub fn new(problem: &Problem<'_>, variables: &[Variable], sigma: f64) -> Self {
        let (mut columns, mut unknown_of) = (vec![problem.width, problem.width + 1], vec![0; problem.width]);
        let (mut ends, mut unknowns, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for v in variables.iter().filter(|v| v.is_free()) {
            for (column, value) in Kernel::Linear.narrow_row(problem.row(v)).entries() {
                if unknown_of[column] == 0 {
                    unknown_of[column] = columns.len() as u32;
                    columns.push(column);
                }
                unknowns.push(unknown_of[column]);
                values.push(value);
            }
            unknowns.push(v.group() as u32);
            values.push(1.0);
            ends.push(values.len());
        }
        let mut own = vec![1.0; columns.len()];
        own[..2].fill(MIN_PIVOT * sigma);
        Self { columns, ends, unknowns, values, own, sigma }
    }

    /// Solves for the right-hand side `r`, until the preconditioned residual is `accuracy` times what it was.
    pub fn solve(&self, problem: &Problem<'_>, r: &[f64], accuracy: f64) -> Result<Vec<f64>, Error> {
        let mut diagonal = self.own.clone();
        self.unknowns.iter().zip(&self.values).for_each(|(at, x)| diagonal[*at as usize] += self.sigma * x * x);
        let inverse: Vec<f64> = diagonal.into_iter().map(f64::recip).collect();
        let mut residual: Vec<f64> = self.columns.iter().map(|column| r[*column]).collect();
        let [mut solution, mut direction, mut product, mut scaled] = [(); 4].map(|()| vec![0.0; residual.len()]);
        let (mut last_size, mut target) = (f64::INFINITY, None);
        for _ in 0..MAX_ITERATIONS {
            problem.check()?;
            scaled.iter_mut().zip(&residual).zip(&inverse).for_each(|((z, r), inverse)| *z = r * inverse);
            let size = dot(&residual, &scaled);
            if size <= *target.get_or_insert(accuracy * accuracy * size) {
                break;
            }
            let share = size / std::mem::replace(&mut last_size, size);
            direction.iter_mut().zip(&scaled).for_each(|(d, z)| *d = z + share * *d);
            self.multiply(&direction, &mut product);
            let length = size / dot(&direction, &product);
            if !(length.is_finite() && length > 0.0) {
                break;
            }
            solution.iter_mut().zip(&direction).for_each(|(x, d)| *x += length * d);
            residual.iter_mut().zip(&product).for_each(|(r, p)| *r -= length * p);
        }
        let mut whole = r.to_vec();
        self.columns.iter().zip(solution).for_each(|(column, x)| whole[*column] = x);
        Ok(whole)
    }

    fn multiply(&self, vector: &[f64], product: &mut [f64]) {
        product.iter_mut().zip(vector).zip(&self.own).for_each(|((p, x), own)| *p = own * x);
        let mut start = 0;
        for &end in &self.ends {
            let entries = self.unknowns[start..end].iter().zip(&self.values[start..end]);
            let factor = self.sigma * entries.clone().map(|(at, x)| x * vector[*at as usize]).sum::<f64>();
            entries.for_each(|(at, x)| product[*at as usize] += factor * x);
            start = end;
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    ndarray::aview1(a).dot(&ndarray::aview1(b))
}
