//! The one factorisation that the crate needs: on linfa-linalg, or on LAPACK under the `lapack` feature.

use ndarray::Array2;

use crate::Error;

/// The inverse of a symmetric positive definite matrix, through its Cholesky factor.
#[cfg(feature = "lapack")]
pub(crate) fn invert(matrix: Array2<f64>) -> Result<Array2<f64>, Error> {
    ndarray_linalg::InverseCInto::invc_into(matrix).map_err(|_| Error::Factorisation)
}

/// The inverse of a symmetric positive definite matrix, through its Cholesky factor.
#[cfg(not(feature = "lapack"))]
pub(crate) fn invert(mut matrix: Array2<f64>) -> Result<Array2<f64>, Error> {
    blocked::invert_factor(matrix.view_mut()).map_err(|_| Error::Factorisation)?;
    blocked::multiply_by_transpose(&mut matrix);
    Ok(matrix)
}

/// linfa-linalg works an entry at a time, so it gets only small blocks, and matrix products do the rest.
#[cfg(not(feature = "lapack"))]
mod blocked {
    use linfa_linalg::cholesky::Cholesky;
    use linfa_linalg::triangular::{SolveTriangularInplace, UPLO};
    use ndarray::linalg::general_mat_mul;
    use ndarray::{Array2, ArrayViewMut2, s};

    const LARGEST_BLOCK: usize = 32;
    const PANEL: usize = 128;

    /// The ranges of `size` rows or columns that are multiplied at a time, so that a triangle's zeros are skipped.
    fn panels(size: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..size).step_by(PANEL).map(move |start| (start, size.min(start + PANEL)))
    }

    /// Replaces `A = L L'` with the lower triangular `L^-1`. It reads only the lower triangle.
    pub fn invert_factor(mut matrix: ArrayViewMut2<'_, f64>) -> linfa_linalg::Result<()> {
        let size = matrix.nrows();
        if size <= LARGEST_BLOCK {
            let inverse = matrix.cholesky()?.solve_triangular_into(Array2::eye(size), UPLO::Lower)?;
            matrix.assign(&inverse);
            return Ok(());
        }
        let half = size / 2;
        let quarters = (s![..half, ..half], s![..half, half..], s![half.., ..half], s![half.., half..]);
        let (mut first, mut above, mut below, mut last) = matrix.multi_slice_mut(quarters);
        invert_factor(first.view_mut())?;
        // `L`'s lower left quarter, transposed, waits in the upper right one.
        for (start, end) in panels(half) {
            let (left, right) = (first.slice(s![start..end, ..end]), below.slice(s![.., ..end]));
            general_mat_mul(1.0, &left, &right.t(), 0.0, &mut above.slice_mut(s![start..end, ..]));
        }
        for (start, end) in panels(size - half) {
            let (left, right) = (above.slice(s![.., start..end]), above.slice(s![.., ..end]));
            general_mat_mul(-1.0, &left.t(), &right, 1.0, &mut last.slice_mut(s![start..end, ..end]));
        }
        invert_factor(last.view_mut())?;
        let mut product = Array2::zeros(below.dim());
        for (start, end) in panels(half) {
            let (left, right) = (above.slice(s![start.., ..]), first.slice(s![start.., start..end]));
            general_mat_mul(1.0, &left.t(), &right, 0.0, &mut product.slice_mut(s![.., start..end]));
        }
        for (start, end) in panels(size - half) {
            let (left, right) = (last.slice(s![start..end, ..end]), product.slice(s![..end, ..]));
            general_mat_mul(-1.0, &left, &right, 0.0, &mut below.slice_mut(s![start..end, ..]));
        }
        above.fill(0.0);
        Ok(())
    }

    /// Replaces a lower triangular `W` with `W' W`. A panel of the result needs only the rows of `W` from its own down.
    pub fn multiply_by_transpose(matrix: &mut Array2<f64>) {
        for (start, end) in panels(matrix.nrows()) {
            let panel = matrix.slice(s![start.., start..end]).t().dot(&matrix.slice(s![start.., ..end]));
            matrix.slice_mut(s![start..end, ..end]).assign(&panel);
            matrix.slice_mut(s![..end, start..end]).assign(&panel.t());
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use rand::RngExt;

    use super::*;

    #[test]
    fn a_matrix_times_its_inverse_is_the_identity() {
        let mut random = svids_core::seeded(1);
        for size in [1, 2, 32, 33, 131, 300] {
            let root = Array2::from_shape_simple_fn((size, size), || random.random_range(-1.0..1.0));
            let matrix = root.dot(&root.t()) + Array2::<f64>::eye(size);
            let residual = invert(matrix.clone()).unwrap().dot(&matrix) - Array2::<f64>::eye(size);
            assert!(residual.iter().all(|value| value.abs() < 1e-10), "size {size}");
        }
    }

    #[test]
    fn an_indefinite_matrix_is_refused() {
        assert!(matches!(invert(array![[1.0, 2.0], [2.0, 1.0]]), Err(Error::Factorisation)));
    }
}
