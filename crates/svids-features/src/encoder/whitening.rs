//! Takes the correlations out of feature rows.

use linfa_linalg::eigh::EighInto;
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use svids_core::Rows;

use crate::Error;
use crate::error::require;

/// Multiplies rows by `(I + S / m)^-1/2`, where `S` is the covariance of training and `m` its mean variance. Directions
/// in which many features move together shrink, and none grows. Being symmetric, it leaves each feature in its place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Whitening(pub Vec<f32>);

impl Whitening {
    pub(crate) fn fit(rows: &Rows<'_>) -> Result<Self, Error> {
        let (width, count) = (rows.width(), rows.len() as f64);
        let mut means = vec![0.0; width];
        for row in rows.iter() {
            means.iter_mut().zip(row.values()).for_each(|(mean, value)| *mean += f64::from(*value) / count);
        }
        // Not a library's product, whose order of addition depends on the processor.
        let mut scatter = vec![0.0; width * width];
        for row in rows.iter() {
            let centred: Vec<f64> = row.values().iter().zip(&means).map(|(v, mean)| f64::from(*v) - mean).collect();
            for (sums, factor) in scatter.chunks_mut(width).zip(&centred) {
                sums.iter_mut().zip(&centred).for_each(|(sum, value)| *sum += factor * value);
            }
        }
        let mean = (scatter.iter().step_by(width + 1).sum::<f64>() / width as f64).max(f64::EPSILON);
        let relative =
            Array2::from_shape_fn((width, width), |(i, j)| scatter[i * width + j] / mean + f64::from(i == j));
        let (values, vectors) = relative.eigh_into().map_err(|_| Error::Factorisation)?;
        let entry = |at: usize| {
            (0..width).map(|k| vectors[[at / width, k]] * vectors[[at % width, k]] / values[k].sqrt()).sum::<f64>()
        };
        Ok(Self((0..width * width).map(|at| entry(at) as f32).collect()))
    }

    pub(crate) fn check(&self, width: usize) -> Result<(), Error> {
        require(self.0.len() == width * width, "whitening", "a square as wide as the features")
    }

    pub(crate) fn apply(&self, rows: &mut [f32], width: usize) {
        let mut sums = vec![0.0; width];
        for row in rows.chunks_exact_mut(width) {
            sums.fill(0.0);
            for (value, factors) in row.iter().zip(self.0.chunks_exact(width)).filter(|(value, _)| **value != 0.0) {
                sums.iter_mut().zip(factors).for_each(|(sum, factor)| *sum += value * factor);
            }
            row.copy_from_slice(&sums);
        }
    }
}
