//! Products of a lower triangular matrix with many vectors.

use fearless_simd::prelude::*;

use crate::Isa;
use crate::simd::SimdLoop;

/// The rows of the matrix that are stored side by side.
const PANEL: usize = 32;
/// The vectors that share each load of the matrix.
const TILE: usize = 4;

/// A square, lower triangular matrix in `f32`, such as an inverse Cholesky factor.
///
/// Unlike a BLAS product, a vector's result has the same bits alone or in any batch, and on any processor.
#[derive(Debug, Clone)]
pub struct Triangular {
    order: usize,
    /// For each panel of rows, its columns up to the diagonal.
    panels: Vec<Vec<[f32; PANEL]>>,
}

impl Triangular {
    /// The matrix with `order` rows whose value at `(row, column)` is `entry(row, column)`, for `column <= row`.
    pub fn new(order: usize, entry: impl Fn(usize, usize) -> f32) -> Self {
        let value = |row: usize, column: usize| if column <= row && row < order { entry(row, column) } else { 0.0 };
        let panel = |first: usize| {
            (0..order.min(first + PANEL)).map(|column| std::array::from_fn(|at| value(first + at, column))).collect()
        };
        Self { order, panels: (0..order).step_by(PANEL).map(panel).collect() }
    }

    /// The matrix times each of `vectors`, one result after another.
    ///
    /// # Panics
    /// If a vector is shorter than the matrix is wide.
    pub fn multiply(&self, vectors: &[&[f32]]) -> Vec<f32> {
        let mut products = vec![0.0; vectors.len() * self.order];
        Isa::detect().run(Multiply { matrix: self, vectors, products: &mut products });
        products
    }

    /// The squared length of the matrix times each of `vectors`.
    ///
    /// # Panics
    /// If a vector is shorter than the matrix is wide.
    pub fn squared_norms(&self, vectors: &[&[f32]]) -> Vec<f64> {
        let squared_norm = |product: &[f32]| {
            // Eight partial sums break the chain of additions, in a fixed order.
            let mut sums = [0.0_f32; 8];
            for values in product.chunks(8) {
                sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * value);
            }
            sums.into_iter().map(f64::from).sum()
        };
        self.multiply(vectors).chunks(self.order.max(1)).map(squared_norm).collect()
    }
}

struct Multiply<'a> {
    matrix: &'a Triangular,
    vectors: &'a [&'a [f32]],
    products: &'a mut [f32],
}

impl SimdLoop<f32> for Multiply<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { matrix: Triangular { order, panels }, vectors, products } = self;
        for (number, panel) in panels.iter().enumerate() {
            for (tile, products) in vectors.chunks(TILE).zip(products.chunks_mut(TILE * order)) {
                // A short tile repeats its last vector.
                let vector = |at: usize| &tile[at.min(tile.len() - 1)][..panel.len()];
                let (a, b, c, d) = (vector(0), vector(1), vector(2), vector(3));
                let mut results = [[0.0; PANEL]; TILE];
                for lane in (0..PANEL).step_by(2 * V::LEN) {
                    let mut sums = [[V::splat(simd, 0.0); 2]; TILE];
                    for (at, column) in panel.iter().enumerate() {
                        let low = V::from_slice(simd, &column[lane..][..V::LEN]);
                        let high = V::from_slice(simd, &column[lane + V::LEN..][..V::LEN]);
                        let factors = [a[at], b[at], c[at], d[at]];
                        for vector in 0..TILE {
                            let factor = V::splat(simd, factors[vector]);
                            sums[vector][0] = low.mul_add_precise(factor, sums[vector][0]);
                            sums[vector][1] = high.mul_add_precise(factor, sums[vector][1]);
                        }
                    }
                    for (result, [low, high]) in results.iter_mut().zip(sums) {
                        low.store_slice(&mut result[lane..][..V::LEN]);
                        high.store_slice(&mut result[lane + V::LEN..][..V::LEN]);
                    }
                }
                for (product, result) in products.chunks_mut(*order).zip(&results) {
                    product[number * PANEL..].iter_mut().zip(result).for_each(|(to, from)| *to = *from);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_plain_sums_at_every_size() {
        for (order, count) in [(1, 1), (5, 4), (32, 3), (33, 9), (100, 6)] {
            // Small whole numbers make every sum exact.
            let entry = |row: usize, column: usize| ((row * 7 + column * 3) % 11) as f32 - 5.0;
            let vectors: Vec<Vec<f32>> =
                (0..count).map(|v| (0..order).map(|column| ((v + 2 * column) % 5) as f32 - 2.0).collect()).collect();
            let plain = |vector: &Vec<f32>, row: usize| (0..=row).map(|at| entry(row, at) * vector[at]).sum::<f32>();
            let expected: Vec<f32> = vectors.iter().flat_map(|v| (0..order).map(move |row| plain(v, row))).collect();
            let (matrix, slices) = (Triangular::new(order, entry), Vec::from_iter(vectors.iter().map(Vec::as_slice)));
            assert_eq!(matrix.multiply(&slices), expected);
            let first: f64 = expected[..order].iter().map(|value| f64::from(value * value)).sum();
            assert_eq!(matrix.squared_norms(&slices)[0], first);
        }
    }
}
