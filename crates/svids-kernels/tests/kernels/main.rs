//! The vectorised kernels against their definitions in plain `f64`.

mod precision;
mod solving;

use ndarray::{Array2, array};
use proptest::prelude::*;
use rand::RngExt;
use svids_core::{DataError, Row, Rows, seeded};
use svids_kernels::{Combination, Error, Kernel, Precision, Product, summed_distances};

const LIKE_RECORDS: f32 = 1.5;

fn random_rows(seed: u64, count: usize, width: usize, density: f64, scale: f32) -> Array2<f32> {
    let mut rng = seeded(seed);
    // Zeros and ones, and other whole numbers, have loops of their own.
    let value = |drawn: f32| if scale == 0.5 || scale == 2.0 { drawn.ceil() } else { drawn };
    if scale == LIKE_RECORDS {
        // A few patterns of zeros and ones, and other values of a size that varies from row to row.
        let patterns = random_rows(seed, 5, width, density, 2.0);
        return Array2::from_shape_fn((count, width), |(row, column)| match patterns[[row % 5, column]] {
            2.0 => rng.random_range(-1.0..1.0) * (1 + row % 7) as f32 / 3.0,
            other => other,
        });
    }
    Array2::from_shape_fn((count, width), |_| {
        f32::from(rng.random_bool(density)) * value(rng.random_range(0.01..scale))
    })
}

fn sparse(array: &Array2<f32>) -> Rows<'static> {
    let mut rows = Rows::new_sparse(array.ncols());
    rows.append(&array.into()).unwrap();
    rows
}

fn kernels(gamma: f64) -> [Kernel; 4] {
    let (coef0, degree) = (0.5, 3);
    [
        Kernel::Linear,
        Kernel::Polynomial { gamma, coef0, degree },
        Kernel::Rbf { gamma },
        Kernel::Sigmoid { gamma, coef0 },
    ]
}

#[test]
fn values_match_a_hand_worked_case() {
    let (a, b) = (Row::Dense(&[1.0, 0.0, 2.0]), Row::Sparse { columns: &[1, 2], values: &[3.0, 1.0] });
    let expected = [2.0, 1.5_f64.powi(3), (-5.5_f64).exp(), 1.5_f64.tanh()];
    assert_eq!(kernels(0.5).map(|kernel| kernel.value(a, b)), expected);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: prop::test_runner::RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn matrices_and_products_match_the_definition(
        seed in 0..1000_u64,
        (queries, vectors) in (1..80_usize, 1..140_usize),
        width in prop::sample::select(vec![0, 1, 7, 41, 64, 130, 700]),
        density in prop::sample::select(vec![0.01, 0.3, 1.0]),
        scale in prop::sample::select(vec![0.1_f32, 0.5, 1.0, LIKE_RECORDS, 2.0, 3.0]),
    ) {
        let (a, b) = (random_rows(seed, queries, width, density, scale), random_rows(!seed, vectors, width, density, scale));
        let (a_dense, b_dense, a_sparse, b_sparse) = (Rows::from(&a), Rows::from(&b), sparse(&a), sparse(&b));
        let coefficients: Vec<f64> = (0..2 * vectors).map(|at| (at as f64).sin()).collect();
        for kernel in kernels(3.0 / (1.0 + width as f64 * density)) {
            let exact = Array2::from_shape_fn((queries, vectors), |(i, j)| kernel.value(a_dense.row(i), b_dense.row(j)));
            let size = exact.iter().fold(1.0_f64, |size, value| size.max(value.abs()));
            let sums = exact.dot(&Array2::from_shape_vec((vectors, 2), coefficients.clone()).unwrap());
            for (a, b) in [(&a_dense, &b_dense), (&a_sparse, &b_dense), (&a_dense, &b_sparse)] {
                let matrix = kernel.matrix(a, b).unwrap();
                prop_assert!((matrix - &exact).iter().all(|error| error.abs() < 1e-12 * size));
                for (precision, tolerance) in [(Precision::Single, 2e-5), (Precision::Double, 1e-11)] {
                    let product = Product::new(kernel, precision, &b.iter().collect::<Vec<_>>(), &coefficients, 2);
                    let found = product.apply(queries, &|at| a.row(at));
                    prop_assert!(found.iter().zip(&sums).all(|(found, sum)| (found - sum).abs() < tolerance * size));
                }
            }
        }
    }
}

#[test]
fn close_rows_far_from_the_origin_do_not_cancel() {
    let point = Combination::new(Kernel::Rbf { gamma: 1.0 }, array![[1e4_f32, 0.0, 0.25]].into(), vec![1.0]).unwrap();
    let found = point.project(&array![[1e4_f32 + 0.5, 0.0, 0.0]]).unwrap()[0];
    assert!((found - (-0.3125_f64).exp()).abs() < 2e-7);
}

#[test]
fn results_are_bit_identical_at_any_thread_count_and_in_any_batch() {
    for (width, density, scale) in [(41, 0.3, 1.0), (41, 0.3, LIKE_RECORDS), (150, 1.0, LIKE_RECORDS), (900, 0.01, 1.0)]
    {
        let (rows, vectors) = (random_rows(1, 3000, width, density, scale), random_rows(2, 300, width, density, scale));
        for kernel in kernels(0.7) {
            let point =
                Combination::new(kernel, vectors.clone().into(), (0..300).map(|at| f64::from(at).cos()).collect());
            let point = point.unwrap();
            let alone: Vec<f64> = sparse(&rows).iter().map(|row| point.project_row(row).unwrap()).collect();
            for threads in [1, 2, 5] {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                assert_eq!(pool.install(|| point.project(&rows)).unwrap(), alone);
            }
        }
    }
}

#[test]
fn columns_past_the_vectors_count_in_distances() {
    for (width, gamma) in [(3, 0.1), (3, 0.9), (2_000_000_000, 0.1)] {
        let vectors = Rows::sparse(width, vec![0, 1], vec![width as u32 - 1], vec![1.5]).unwrap();
        let point = Combination::new(Kernel::Rbf { gamma }, vectors, vec![1.0]).unwrap();
        let found = point.project_row(Row::Sparse { columns: &[4_000_000_000], values: &[2.0] }).unwrap();
        assert!((found - (-gamma * 6.25).exp()).abs() < 1e-7);
    }
}

#[test]
fn centres_and_distances_match_explicit_coordinates() {
    let (rows, others) = (array![[0.0_f32, 0.0], [4.0, 0.0]], array![[3.0_f32, 4.0], [0.0, 3.0]]);
    let centre = Combination::mean(Kernel::Linear, &rows, Some(&[1.0, 3.0])).unwrap();
    assert_eq!(centre.squared_norm(), 9.0);
    assert_eq!(centre.distances(&others).unwrap(), [4.0, 18.0_f64.sqrt()]);
    assert_eq!(centre.dot(&Combination::mean(Kernel::Linear, &others, None).unwrap()).unwrap(), 4.5);
    let sums = summed_distances(Kernel::Linear, &others, &rows, &[1.0, 2.0]).unwrap();
    assert_eq!(sums, [5.0 + 2.0 * 17.0_f64.sqrt(), 13.0]);
    assert_eq!(serde_json::from_str::<Combination>(&serde_json::to_string(&centre).unwrap()).unwrap(), centre);
}

#[test]
fn bad_input_gets_typed_errors() {
    let rows = array![[1e30_f32, 2.0]];
    let point = Combination::mean(Kernel::Polynomial { gamma: 1.0, coef0: 0.0, degree: 9 }, &rows, None).unwrap();
    assert_eq!(point.project(&rows), Err(Error::Overflow));
    assert_eq!(point.project(&array![[0.0, f32::NAN]]), Err(DataError::NotFinite { row: 0, column: 1 }.into()));
    assert!(matches!(point.project(&array![[0.0_f32]]), Err(Error::Data(DataError::Length { .. }))));
    assert!(matches!(Kernel::Rbf { gamma: -1.0 }.matrix(&rows, &rows), Err(Error::Parameter { name: "gamma", .. })));
    assert!(Combination::mean(Kernel::Linear, Rows::new_dense(2), None).is_err());
    assert_eq!(Kernel::Linear.matrix(&rows, Rows::new_dense(2)).unwrap().dim(), (1, 0));
}
