//! Rows in `f64`, against kernels written out in plain `f64`.

use ndarray::{Array2, ArrayView1, array};
use rand::RngExt;
use svids_core::{Rows, seeded};
use svids_kernels::{Combination, Kernel};

fn definition(kernel: Kernel, x: ArrayView1<'_, f64>, z: ArrayView1<'_, f64>) -> f64 {
    match kernel {
        Kernel::Linear => x.dot(&z),
        Kernel::Polynomial { gamma, coef0, degree } => (gamma * x.dot(&z) + coef0).powi(degree as i32),
        Kernel::Rbf { gamma } => (-gamma * (&x - &z).pow2().sum()).exp(),
        Kernel::Sigmoid { gamma, coef0 } => (gamma * x.dot(&z) + coef0).tanh(),
    }
}

/// Noise of size `scale` around three centres, which are `offset` apart. Each centre has a column of zeros.
fn groups(seed: u64, count: usize, offset: f64, scale: f64) -> Array2<f64> {
    let mut rng = seeded(seed);
    let mut value = |group: usize| offset * group as f64 + scale * rng.random_range(-1.0..1.0);
    Array2::from_shape_fn((count, 4), |(row, column)| if row % 3 == column { 0.0 } else { value(row % 3) })
}

/// The table stored dense, sparse, and so sparse that it gets an inverted index.
fn forms(table: &Array2<f64>) -> [Rows<'static>; 3] {
    let mut sparse = Rows::new_sparse(4);
    sparse.append(&table.into()).unwrap();
    let (offsets, columns) = sparse.pattern().unwrap();
    let spread: Vec<u32> = columns.iter().map(|column| column * 1000).collect();
    let wide = Rows::sparse_f64(3001, offsets, spread, sparse.values_f64()).unwrap().into_owned();
    [table.clone().into(), sparse, wide]
}

/// Checks the kernel matrix and a product to within `tolerance` of the largest kernel value.
fn check(kernel: Kernel, queries: &Array2<f64>, vectors: &Array2<f64>, tolerance: f64) {
    let shape = (queries.nrows(), vectors.nrows());
    let exact = Array2::from_shape_fn(shape, |(i, j)| definition(kernel, queries.row(i), vectors.row(j)));
    let bound = tolerance * exact.fold(0.0, |largest, value| value.abs().max(largest));
    let coefficients: Vec<f64> = (0..shape.1).map(|at| (at as f64).sin() / 8.0).collect();
    let sums = exact.dot(&ArrayView1::from(&coefficients));
    for (queries, vectors) in forms(queries).into_iter().zip(forms(vectors)) {
        let errors = kernel.matrix(&queries, &vectors).unwrap() - &exact;
        assert!(errors.iter().all(|error| error.abs() <= bound), "{kernel:?}");
        let point = Combination::new(kernel, vectors, coefficients.clone()).unwrap();
        let point: Combination = serde_json::from_str(&serde_json::to_string(&point).unwrap()).unwrap();
        let found = point.project(&queries).unwrap();
        assert!(found.iter().zip(&sums).all(|(found, sum)| (found - sum).abs() <= bound), "{kernel:?}: {found:?}");
        assert!(queries.iter().zip(found).all(|(row, sum)| point.project_row(row) == Ok(sum)));
    }
}

#[test]
fn far_apart_groups_keep_their_detail() {
    // At the first offset, some rows are just close enough to their rounded form to be rounded.
    for (offset, tolerance) in [(900.0, 3e-5), (5e7, 1e-6), (1e13, 1e-6)] {
        let (queries, vectors) = (groups(1, 100, offset, 1.0), groups(2, 150, offset, 1.0));
        check(Kernel::Rbf { gamma: 0.5 }, &queries, &vectors, tolerance);
        check(Kernel::Linear, &queries, &vectors, tolerance / 1000.0);
    }
}

#[test]
fn a_query_keeps_its_detail_against_vectors_that_f32_holds() {
    let vectors = groups(2, 150, 4e6, 2.0).round();
    assert_eq!(Rows::from(&vectors).rounding_error(), 0.0);
    check(Kernel::Rbf { gamma: 0.5 }, &groups(1, 100, 4e6, 1.0), &vectors, 1e-6);
}

#[test]
fn values_out_of_the_range_of_f32_are_computed() {
    for scale in [1e-60, 1e60] {
        let (queries, vectors, gamma) = (groups(1, 70, 0.0, scale), groups(2, 70, 0.0, scale), 0.5 / (scale * scale));
        check(Kernel::Rbf { gamma }, &queries, &vectors, 1e-12);
        check(Kernel::Polynomial { gamma, coef0: 1.0, degree: 3 }, &queries, &vectors, 1e-12);
        check(Kernel::Sigmoid { gamma, coef0: 0.5 }, &queries, &vectors, 1e-12);
    }
    let mut outliers = groups(1, 70, 0.0, 1.0);
    outliers.row_mut(5).assign(&array![1e300, 1.0, 0.0, -1e308]);
    check(Kernel::Rbf { gamma: 0.5 }, &outliers, &groups(2, 70, 0.0, 3.0), 1e-5);
    check(Kernel::Rbf { gamma: 0.5 }, &outliers, &outliers, 1e-5);
}

#[test]
fn ordinary_rows_give_the_bits_of_their_rounded_form() {
    let table = groups(1, 100, 10.0, 1.0);
    let rounded = table.mapv(|value| value as f32);
    for kernel in [Kernel::Linear, Kernel::Rbf { gamma: 2.0 }] {
        let [point, expected] =
            [Rows::from(&table), Rows::from(&rounded)].map(|rows| Combination::mean(kernel, rows, None).unwrap());
        assert_eq!(point, expected);
        assert_eq!(point.project(&table), expected.project(&rounded));
    }
}
