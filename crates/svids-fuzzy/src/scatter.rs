//! The within-class scatter term. Adding `beta/2 w'Sw` to an SVM's objective gives a plain SVM under the inner product
//! `<u, v> = u'(I + beta S)^-1 v`.
//!
//! Each row is its class's mean plus a deviation. With `E` the deviations, each times the root of its row's weight,
//! `S = E E'`. With `A = I + beta E'E` and `M` the two means, the new inner products are `(I - A^-1) / beta` among the
//! deviations, `A^-1 E'M` between them and the means, and `M'M - beta M'E A^-1 E'M` between the means. So one inverse
//! gives the whole Gram matrix.

use ndarray::{Array1, Array2};
use svids_core::Control;
use svids_kernels::{Combination, Kernel};

use crate::Error;
use crate::distinct::Distinct;
use crate::factorise::invert;

/// The most distinct rows that a fit with `beta > 0` takes. It holds two `f64` matrices of that side, 400 MB at the
/// limit, and its time grows with the cube of the rows.
pub const SCATTER_ROW_LIMIT: usize = 5000;

/// A scatter term that changes inner products by less than this share would be lost in the rounding of `I - A^-1`.
const NEGLIGIBLE: f64 = 1e-7;

#[derive(Debug)]
pub(crate) struct Scatter {
    pub training: Distinct,
    /// The rows' new inner products.
    pub gram: Array2<f64>,
    /// `A^-1`.
    inverse: Array2<f64>,
    /// `beta A^-1 E'M`.
    pull: Array2<f64>,
    /// Each class's mean, as a column of coefficients of the rows.
    means: Array2<f64>,
    kernel: Kernel,
}

impl Scatter {
    pub fn check_size(training: &Distinct) -> Result<(), Error> {
        let (rows, limit) = (training.rows.len(), SCATTER_ROW_LIMIT);
        if rows > limit { Err(Error::TooManyRows { rows, limit }) } else { Ok(()) }
    }

    /// `None` if the term is too small to matter.
    pub fn new(kernel: Kernel, training: Distinct, beta: f64, control: &Control) -> Result<Option<Self>, Error> {
        let size = training.rows.len();
        let class: Vec<usize> = training.labels.iter().map(|label| label.index()).collect();
        let root: Vec<f64> = training.weights.iter().map(|weight| weight.sqrt()).collect();
        let mut means =
            Array2::from_shape_fn((size, 2), |(i, c)| if class[i] == c { training.weights[i] } else { 0.0 });
        means /= &means.sum_axis(ndarray::Axis(0));

        let mut matrix = kernel.matrix(&training.rows, &training.rows)?;
        let row_mean = matrix.dot(&means);
        let mean_mean = means.t().dot(&row_mean);
        let deviation_mean =
            Array2::from_shape_fn((size, 2), |(i, c)| root[i] * (row_mean[[i, c]] - mean_mean[[class[i], c]]));
        for ((i, j), entry) in matrix.indexed_iter_mut() {
            let centred = *entry - row_mean[[i, class[j]]] - row_mean[[j, class[i]]] + mean_mean[[class[i], class[j]]];
            *entry = beta * root[i] * root[j] * centred;
        }
        if matrix.diag().iter().map(|entry| entry.abs()).sum::<f64>() < NEGLIGIBLE {
            return Ok(None);
        }
        matrix.diag_mut().mapv_inplace(|entry| entry + 1.0);
        control.check()?;
        let inverse = invert(matrix)?;
        control.check()?;

        let cross = inverse.dot(&deviation_mean);
        let mean_mean = mean_mean - beta * deviation_mean.t().dot(&cross);
        let gram = Array2::from_shape_fn((size, size), |(i, j)| {
            let deviations = (f64::from(i == j) - inverse[[i, j]]) / (beta * (root[i] * root[j]));
            let mixed = cross[[i, class[j]]] / root[i] + cross[[j, class[i]]] / root[j];
            deviations + mixed + mean_mean[[class[i].min(class[j]), class[i].max(class[j])]]
        });
        if !gram.iter().all(|entry| entry.is_finite()) {
            return Err(Error::Factorisation);
        }
        Ok(Some(Self { training, gram, inverse, pull: beta * cross, means, kernel }))
    }

    /// The SVM's normal vector in the kernel's own feature space, `(I + beta S)^-1 sum_i dual_i phi(x_i)`.
    pub fn normal_vector(&self, dual: &[f64]) -> Result<Combination, Error> {
        let Distinct { rows, labels, weights, .. } = &self.training;
        let class_sums = |values: &Array1<f64>| {
            let mut sums = Array1::zeros(2);
            values.iter().zip(labels).for_each(|(value, label)| sums[label.index()] += value);
            sums
        };
        let (dual, root) =
            (Array1::from(dual.to_vec()), weights.iter().map(|weight| weight.sqrt()).collect::<Array1<_>>());
        let dual_sums = class_sums(&dual);
        let of_deviations = (self.inverse.dot(&(dual / &root)) - self.pull.dot(&dual_sums)) * root;
        let of_means = dual_sums - class_sums(&of_deviations);
        let coefficients = of_deviations + self.means.dot(&of_means);
        Ok(Combination::new(self.kernel, rows.clone(), coefficients.to_vec())?)
    }
}
