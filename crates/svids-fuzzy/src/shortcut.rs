//! Cheaper ways to the scatter's `A^-1 = (I + beta E'E)^-1` at the two ends of a search over gamma: a wide kernel has a
//! low rank, and a narrow one leaves the rows in groups that do not overlap.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Axis, s};

use crate::Error;
use crate::factorise::invert;

/// The rank at which the search for a low-rank factor is given up, so that a failure costs little.
const MAX_RANK: usize = 384;

/// Where the condition of `A` may be past this, the low-rank form loses more digits than the plain inverse does.
const MAX_LOW_RANK_CONDITION: f64 = 1e6;

#[derive(Debug)]
pub(crate) enum Shortcut {
    /// `E'E = L'L` to within rounding, for an `L` of few rows.
    LowRank(Array2<f64>),
    /// `E'E = P W P`, where `W` is block diagonal and `P = I - U'U`.
    Blocks {
        /// Each block's rows, and their kernel values times the roots of their weights.
        blocks: Vec<(Vec<usize>, Array2<f64>)>,
        /// `U`: for each class, the roots of its rows' shares of its weight.
        directions: Array2<f64>,
    },
}

impl Shortcut {
    /// Splits the rows into groups whose `kernel` values with one another are lost in rounding, if that pays.
    pub fn blocks(kernel: &Array2<f64>, root: &Array1<f64>, means: &Array2<f64>) -> Option<Self> {
        let diagonal = kernel.diag().abs();
        let (mut left, mut groups) = (Vec::from_iter(0..root.len()), Vec::new());
        while let Some(first) = left.pop() {
            let (mut group, mut visited) = (vec![first], 0);
            while let Some(&i) = group.get(visited) {
                let overlaps = |j: &mut usize| kernel[[i, *j]].abs() > f64::EPSILON * diagonal[i].min(diagonal[*j]);
                group.extend(left.extract_if(.., overlaps));
                visited += 1;
            }
            if 4 * group.len() > 3 * root.len() {
                return None;
            }
            groups.push(group);
        }
        let block = |rows: Vec<usize>| {
            let value = |(i, j): (usize, usize)| root[rows[i]] * root[rows[j]] * kernel[[rows[i], rows[j]]];
            let values = Array2::from_shape_fn((rows.len(), rows.len()), value);
            (rows, values)
        };
        Some(Self::Blocks { blocks: groups.into_iter().map(block).collect(), directions: means.sqrt() })
    }

    /// The pivoted Cholesky factor of `products`, if its rank is low. `magnitude` is that of the kernel's values.
    pub fn low_rank(products: &Array2<f64>, weights: &[f64], magnitude: f64) -> Option<Self> {
        let (size, noise) = (weights.len(), 32.0 * f64::EPSILON * magnitude);
        let (mut factor, mut residual) = (Array2::zeros((MAX_RANK.min(size / 3), size)), products.diag().to_owned());
        for rank in 0..factor.nrows() {
            let unweighted = |row: usize| residual[row] / weights[row];
            let pivot = (0..size).max_by(|a, b| unweighted(*a).total_cmp(&unweighted(*b)))?;
            if unweighted(pivot) <= noise {
                // An indefinite kernel leaves a residual well below zero.
                let is_spent = rank > 0 && (0..size).all(|row| unweighted(row) >= -100.0 * noise);
                return is_spent.then(|| Self::LowRank(factor.slice(s![..rank, ..]).to_owned()));
            }
            let mut row = products.row(pivot).to_owned();
            factor.outer_iter().take(rank).for_each(|earlier| row.scaled_add(-earlier[pivot], &earlier));
            row /= residual[pivot].sqrt();
            residual.zip_mut_with(&row, |residual, value| *residual -= value * value);
            factor.row_mut(rank).assign(&row);
        }
        None
    }

    /// Whether it is as exact as the plain inverse, where `size` is the trace of `beta E'E`.
    pub fn suits(&self, size: f64) -> bool {
        matches!(self, Self::Blocks { .. }) || size <= MAX_LOW_RANK_CONDITION
    }

    /// `A^-1`.
    pub fn inverse(&self, beta: f64) -> Result<Array2<f64>, Error> {
        match self {
            // Woodbury's identity.
            Self::LowRank(factor) => {
                let (inner, mut inverse) =
                    (invert_shifted(factor.dot(&factor.t()), beta)?, Array2::eye(factor.ncols()));
                general_mat_mul(-beta, &factor.t(), &inner.dot(factor), 1.0, &mut inverse);
                Ok(inverse)
            }
            // With `H = (I + beta W)^-1`, it is `H + U'U - H U' (U H U')^-1 U H`.
            Self::Blocks { blocks, directions } => {
                let size = directions.ncols();
                let (mut inverse, mut images) = (Array2::zeros((size, size)), Array2::zeros((2, size)));
                for (rows, block) in blocks {
                    for ((i, j), value) in invert_shifted(block.clone(), beta)?.indexed_iter() {
                        inverse[[rows[i], rows[j]]] = *value;
                        (0..2).for_each(|c| images[[c, rows[j]]] += directions[[c, rows[i]]] * value);
                    }
                }
                let pulled = -invert(images.dot(&directions.t()))?.dot(&images);
                let stack = |lower: &Array2<f64>| ndarray::concatenate![Axis(0), *directions, *lower];
                general_mat_mul(1.0, &stack(&images).t(), &stack(&pulled), 1.0, &mut inverse);
                Ok(inverse)
            }
        }
    }
}

/// `(I + beta matrix)^-1`.
pub(crate) fn invert_shifted(mut matrix: Array2<f64>, beta: f64) -> Result<Array2<f64>, Error> {
    matrix *= beta;
    matrix.diag_mut().mapv_inplace(|entry| entry + 1.0);
    invert(matrix)
}
