//! The within-class scatter term. Adding `beta/2 w'Sw` to an SVM's objective gives a plain SVM under the inner product
//! `<u, v> = u'(I + beta S)^-1 v`.
//!
//! Each row is its class's mean plus a deviation. With `E` the deviations, each times the root of its row's weight,
//! `S = E E'`. With `A = I + beta E'E` and `M` the two means, the new inner products are `(I - A^-1) / beta` among the
//! deviations, `A^-1 E'M` between them and the means, and `M'M - beta M'E A^-1 E'M` between the means. So one inverse
//! gives the whole Gram matrix.

use std::sync::Arc;

use ndarray::{ArcArray2, Array1, Array2, Axis, CowArray, Ix2, aview1};
use svids_core::Control;

use crate::Error;
use crate::distinct::Distinct;
use crate::shortcut::{Shortcut, invert_shifted};

/// The most distinct rows that a fit with `beta > 0` takes. It holds two `f64` matrices of that side, 400 MB at the
/// limit, and its time grows with the cube of the rows.
pub const SCATTER_ROW_LIMIT: usize = 5000;

/// A scatter term that changes inner products by less than this share would be lost in the rounding of `I - A^-1`.
const NEGLIGIBLE: f64 = 1e-7;

/// The split of the rows into means and deviations, which does not depend on beta.
#[derive(Debug)]
pub(crate) struct Deviations {
    pub training: Distinct,
    class: Vec<usize>,
    /// The root of each row's weight.
    root: Array1<f64>,
    /// Each class's mean, as a row of coefficients of the training rows.
    means: Array2<f64>,
    /// `M'E`.
    mean_deviation: Array2<f64>,
    /// `M'M`.
    mean_mean: Array2<f64>,
    /// The sum of the sizes of `E'E`'s diagonal.
    trace: f64,
    shortcut: Option<Shortcut>,
}

impl Deviations {
    /// Also turns `matrix` from the kernel's values among the rows into `E'E`.
    pub fn new(training: Distinct, matrix: &mut Array2<f64>) -> Self {
        let size = training.rows.len();
        let class: Vec<usize> = training.labels.iter().map(|label| label.index()).collect();
        let root = aview1(&training.weights).sqrt();
        let mut means =
            Array2::from_shape_fn((2, size), |(c, i)| if class[i] == c { training.weights[i] } else { 0.0 });
        means /= &means.sum_axis(Axis(1)).insert_axis(Axis(1));

        let magnitude = matrix.diag().fold(0.0, |largest, entry| entry.abs().max(largest));
        let blocks = Shortcut::blocks(matrix, &root, &means);
        let mean_row = times(&means, matrix);
        let mean_mean = mean_row.dot(&means.t());
        let centred = Array2::from_shape_fn((2, size), |(c, i)| mean_row[[c, i]] - mean_mean[[c, class[i]]]);
        for (i, mut row) in matrix.outer_iter_mut().enumerate() {
            let (own, root_i) = ([mean_row[[0, i]], mean_row[[1, i]]], root[i]);
            ndarray::azip!((entry in &mut row, &c in &class, other in centred.row(class[i]), root in &root) {
                *entry = root_i * root * (*entry - own[c] - other);
            });
        }
        let trace = matrix.diag().iter().map(|entry| entry.abs()).sum();
        let shortcut = blocks.or_else(|| Shortcut::low_rank(matrix, &training.weights, magnitude));
        Self { training, class, mean_deviation: centred * &root, root, means, mean_mean, trace, shortcut }
    }

    /// Whether the term is large enough to matter.
    pub fn matters(&self, beta: f64) -> bool {
        beta * self.trace >= NEGLIGIBLE
    }
}

/// A few `vectors` times a symmetric `matrix`, for which a matrix product would spend its time on packing.
fn times(vectors: &Array2<f64>, matrix: &Array2<f64>) -> Array2<f64> {
    Array2::from_shape_fn((matrix.nrows(), vectors.nrows()), |(i, c)| matrix.row(i).dot(&vectors.row(c)))
        .t()
        .as_standard_layout()
        .into_owned()
}

#[derive(Debug)]
pub(crate) struct Scatter {
    deviations: Arc<Deviations>,
    /// The rows' new inner products.
    pub gram: ArcArray2<f64>,
    /// `A^-1`.
    inverse: Array2<f64>,
    /// `beta M'E A^-1`.
    pull: Array2<f64>,
}

impl Scatter {
    pub fn check_size(training: &Distinct) -> Result<(), Error> {
        let (rows, limit) = (training.rows.len(), SCATTER_ROW_LIMIT);
        if rows > limit { Err(Error::TooManyRows { rows, limit }) } else { Ok(()) }
    }

    /// `products` is `E'E`.
    pub fn new(
        deviations: Arc<Deviations>,
        products: CowArray<'_, f64, Ix2>,
        beta: f64,
        control: &Control,
    ) -> Result<Self, Error> {
        let Deviations { class, root, mean_deviation, mean_mean, trace, shortcut, .. } = &*deviations;
        control.check()?;
        let inverse = match shortcut.as_ref().filter(|shortcut| shortcut.suits(beta * trace)) {
            Some(shortcut) => {
                drop(products);
                shortcut.inverse(beta)?
            }
            None => invert_shifted(products.into_owned(), beta)?,
        };
        control.check()?;

        let cross = times(mean_deviation, &inverse);
        let mut mean_mean = mean_mean - beta * mean_deviation.dot(&cross.t());
        mean_mean[[1, 0]] = mean_mean[[0, 1]];
        let (mixed, scale) = (&cross / root, (root * beta.sqrt()).recip());
        let mut gram = Array2::zeros(inverse.dim());
        for (i, mut row) in gram.outer_iter_mut().enumerate() {
            let (own, means) = ([mixed[[0, i]], mixed[[1, i]]], [0, 1].map(|c| mean_mean[[class[i], c]]));
            let (scale_i, others) = (scale[i], mixed.row(class[i]));
            let entry = |complement: f64, scale: f64, c: usize, other: f64| {
                complement * (scale_i * scale) + (own[c] + other) + means[c]
            };
            ndarray::azip!((out in &mut row, inverse in inverse.row(i), &scale in &scale, &c in class, &other in others) {
                *out = entry(-inverse, scale, c, other);
            });
            row[i] = entry(1.0 - inverse[[i, i]], scale_i, class[i], others[i]);
            if !row.sum().is_finite() {
                return Err(Error::Factorisation);
            }
        }
        Ok(Self { gram: gram.into(), inverse, pull: beta * cross, deviations })
    }

    /// The distinct rows that the matrices are about.
    pub fn training(&self) -> &Distinct {
        &self.deviations.training
    }

    /// The SVM's normal vector in the kernel's own feature space, `(I + beta S)^-1 sum_i dual_i phi(x_i)`, as a
    /// coefficient for each row.
    pub fn normal_vector(&self, dual: &[f64]) -> Vec<f64> {
        let Deviations { class, root, means, .. } = &*self.deviations;
        let class_sums = |values: ndarray::ArrayView1<'_, f64>| {
            let mut sums = Array1::zeros(2);
            values.iter().zip(class).for_each(|(value, class)| sums[*class] += value);
            sums
        };
        let dual_sums = class_sums(aview1(dual));
        let mut of_deviations = -dual_sums.dot(&self.pull);
        for (i, dual) in dual.iter().enumerate().filter(|(_, dual)| **dual != 0.0) {
            of_deviations.scaled_add(dual / root[i], &self.inverse.row(i));
        }
        of_deviations *= root;
        let of_means = dual_sums - class_sums(of_deviations.view());
        (of_deviations + of_means.dot(means)).to_vec()
    }
}
