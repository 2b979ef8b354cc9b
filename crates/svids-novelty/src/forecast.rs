//! A vector autoregression that forecasts each row from the one before it and from their recent mean.

use ndarray::Array2;

use crate::Error;
use crate::factor::inverse_cholesky;

/// The rows over which the recent mean forgets.
const MEAN_SPAN: f32 = 8.0;
/// The regression's ridge, as a share of its inputs' mean sum of squares.
const RIDGE: f64 = 1e-3;

/// Takes `row` into `past`, which holds the last row and then the recent mean, or is empty before the first row.
pub(crate) fn remember(past: &mut Vec<f32>, row: &[f32]) {
    if past.is_empty() {
        *past = row.repeat(2);
    }
    let (last, means) = past.split_at_mut(row.len());
    last.copy_from_slice(row);
    means.iter_mut().zip(row).for_each(|(mean, value)| *mean += (value - *mean) / MEAN_SPAN);
}

/// For each value of `past`, its coefficient in the forecast of each column. `series` holds rows of `width` values.
pub(crate) fn fit(series: &[f32], width: usize) -> Result<Vec<f32>, Error> {
    let (mut past, mut inputs) = (Vec::new(), Vec::new());
    for row in series.chunks(width) {
        remember(&mut past, row);
        inputs.extend_from_slice(&past);
    }
    let (count, order) = (series.len() / width - 1, 2 * width);
    let inputs = Array2::from_shape_fn((count, order), |(row, column)| f64::from(inputs[row * order + column]));
    let targets = Array2::from_shape_fn((count, width), |(row, column)| f64::from(series[(row + 1) * width + column]));
    let gram = inputs.t().dot(&inputs);
    let ridge = RIDGE * (0..order).map(|at| gram[(at, at)]).sum::<f64>() / order as f64 + f64::EPSILON;
    let inverse = inverse_cholesky(order, |row, column| gram[(row, column)] + if row == column { ridge } else { 0.0 })?;
    let coefficients = inverse.t().dot(&inverse.dot(&inputs.t().dot(&targets)));
    Ok((0..order * width).map(|at| coefficients[(at / width, at % width)] as f32).collect())
}

/// Each row of `series` less its forecast. The first row of all has no forecast, and gives zeros.
pub(crate) fn innovations(coefficients: &[f32], series: &[f32], width: usize, past: &mut Vec<f32>) -> Vec<f32> {
    let mut innovations = series.to_vec();
    for (innovation, row) in innovations.chunks_mut(width).zip(series.chunks(width)) {
        if past.is_empty() {
            innovation.fill(0.0);
        }
        for (input, coefficients) in past.iter().zip(coefficients.chunks(width)) {
            innovation.iter_mut().zip(coefficients).for_each(|(rest, coefficient)| *rest -= input * coefficient);
        }
        remember(past, row);
    }
    innovations
}
