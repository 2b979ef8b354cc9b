//! The one factorisation that this crate needs.
//!
//! Scoring a series factorises small matrices for every batch, and linfa-linalg takes four times the instructions.

use fearless_simd::{Level, dispatch};
use ndarray::Array2;
use svids_kernels::Triangular;

use crate::error::{Error, require};

/// The columns that stay in registers while all earlier rows are subtracted from them.
const TILE: usize = 16;

/// `L⁻¹`, where `L Lᵀ` is the positive definite matrix whose lower triangle `entry` gives.
pub(crate) fn inverse_cholesky(order: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Array2<f64>, Error> {
    let inverse = Inverse::of(order, entry)?;
    Ok(Array2::from_shape_fn((order, order), |(row, column)| inverse.at(row, column)))
}

/// [`inverse_cholesky`] laid out for products. For the matrix `A`, `|L⁻¹x|²` is `xᵀA⁻¹x`.
pub(crate) fn whitener(order: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Triangular, Error> {
    let inverse = Inverse::of(order, entry)?;
    // Negligible values would give subnormal products, which are slow.
    let flushed = |value: f64| if value.abs() < 1e-12 { 0.0 } else { value as f32 };
    Ok(Triangular::new(order, |row, column| flushed(inverse.at(row, column))))
}

/// `L⁻¹` in strips of [`TILE`] columns, each of which has the rows from its first column on.
struct Inverse(Vec<Vec<[f64; TILE]>>);

impl Inverse {
    fn of(order: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Self, Error> {
        // Nothing is fused or reordered, so every processor gives the same bits.
        dispatch!(Level::new(), _ => Self::eliminate(order, entry))
    }

    /// Gaussian elimination of `[A | I]`, which ends as `[Lᵀ | L⁻¹]`.
    #[inline(always)]
    fn eliminate(order: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Self, Error> {
        let firsts = (0..order).step_by(TILE);
        let mut upper: Vec<Vec<[f64; TILE]>> = firsts.clone().map(|first| Vec::with_capacity(first + TILE)).collect();
        let mut lower: Vec<Vec<[f64; TILE]>> = firsts.map(|first| Vec::with_capacity(order - first)).collect();
        let mut factors = Vec::with_capacity(order);
        for row in 0..order {
            let (diagonal, lane) = (row / TILE, row % TILE);
            factors.clear();
            factors.extend(upper[diagonal].iter().map(|tile| tile[lane]));
            for (number, strip) in upper.iter_mut().enumerate().skip(diagonal) {
                let value = |column: usize| if (row..order).contains(&column) { entry(column, row) } else { 0.0 };
                strip.push(subtract(std::array::from_fn(|at| value(number * TILE + at)), &factors, strip));
            }
            for (number, strip) in lower.iter_mut().enumerate().take(diagonal + 1) {
                strip.push(subtract([0.0; TILE], &factors[number * TILE..], strip));
            }
            let pivot = upper[diagonal][row][lane];
            require(pivot > 0.0, "a kernel or covariance matrix is not positive definite")?;
            upper[diagonal][row][..=lane].fill(0.0);
            lower[diagonal][lane][lane] = 1.0;
            let scale = 1.0 / pivot.sqrt();
            for strip in upper[diagonal..].iter_mut().chain(&mut lower[..=diagonal]) {
                strip.last_mut().into_iter().flatten().for_each(|value| *value *= scale);
            }
        }
        Ok(Self(lower))
    }

    #[inline]
    fn at(&self, row: usize, column: usize) -> f64 {
        if column <= row { self.0[column / TILE][row - column / TILE * TILE][column % TILE] } else { 0.0 }
    }
}

/// `tile` less each of `earlier` times its factor.
#[inline(always)]
fn subtract(mut tile: [f64; TILE], factors: &[f64], earlier: &[[f64; TILE]]) -> [f64; TILE] {
    for (factor, other) in factors.iter().zip(earlier) {
        for at in 0..TILE {
            tile[at] -= factor * other[at];
        }
    }
    tile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_factor_whitens_its_matrix_at_every_size() {
        for order in [1, 2, 15, 16, 17, 38, 64] {
            let entry = |row: usize, column: usize| {
                0.9_f64.powi(row.abs_diff(column) as i32) + f64::from(row == column) * row as f64
            };
            let matrix = Array2::from_shape_fn((order, order), |(row, column)| entry(row, column));
            let inverse = inverse_cholesky(order, entry).unwrap();
            let error = inverse.dot(&matrix).dot(&inverse.t()) - Array2::<f64>::eye(order);
            assert!(error.iter().all(|error| error.abs() < 1e-12), "{order}");
        }
        assert!(
            inverse_cholesky(20, |row, column| if row == 19 && column == 19 { 0.0 } else { f64::from(row == column) })
                .is_err()
        );
    }
}
