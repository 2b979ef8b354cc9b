//! The forms of the kernel matrix that only a solver uses, against the definition.

use std::collections::HashSet;

use ndarray::Array2;
use rand::RngExt;
use svids_core::{Rows, seeded};
use svids_kernels::{BinaryRows, Block, Kernel, LANES, Precision, Product, TruncatedMatrix, order_for_solving};

use crate::{random_rows, sparse};

const RBF: Kernel = Kernel::Rbf { gamma: 0.07 };
const NARROW: Kernel = Kernel::Rbf { gamma: 400.0 };

fn terms(rows: impl Iterator<Item = usize>) -> Vec<(usize, f64)> {
    rows.map(|row| (row, (row as f64).sin())).collect()
}

#[track_caller]
fn assert_sums(found: &[f64], kernel: Kernel, rows: &Rows<'_>, targets: &[usize], terms: &[(usize, f64)], error: f64) {
    assert_eq!(found.len(), targets.len());
    for (found, target) in found.iter().zip(targets) {
        let exact: f64 = terms.iter().map(|(row, c)| c * kernel.value(rows.row(*target), rows.row(*row))).sum();
        assert!((found - exact).abs() < error, "{found} is not {exact}");
    }
}

#[test]
fn binary_rows_match_the_definition() {
    // The last case has the most ones that a row may have.
    for (width, density) in [(1, 0.5), (70, 0.2), (300, 0.03), (127, 1.0)] {
        let mut values = random_rows(3, 1300, width, density, 0.5);
        values.row_mut(2).fill(0.0);
        let used: Vec<usize> = (0..1300).rev().step_by(2).chain([2]).collect();
        for rows in [Rows::from(&values), sparse(&values)] {
            let binary = BinaryRows::new(RBF, &rows, &used).unwrap();
            let (targets, terms) = (&used[600..], terms(used.iter().copied()));
            for (precision, error) in [(Precision::Single, 2e-5), (Precision::Double, 1e-11)] {
                assert_sums(&binary.product(precision, targets, &terms), RBF, &rows, targets, &terms, error);
            }
            let mut row = vec![Block::<f32>::splat(0.0); used.len().div_ceil(LANES)];
            binary.fill(&binary.panels(used.iter().copied()), &used[..1], &mut row);
            let found: Vec<f64> = Block::flat(&row)[..used.len()].iter().map(|value| f64::from(*value)).collect();
            assert_sums(&found, RBF, &rows, &used, &[(used[0], 1.0)], 2e-7);
        }
    }
}

#[test]
fn other_rows_and_kernels_are_not_binary() {
    let (mut values, used) = (random_rows(3, 5000, 9, 0.5, 0.5), (0..5000).collect::<Vec<_>>());
    assert!(BinaryRows::new(Kernel::Linear, &Rows::from(&values), &used).is_none());
    values[[4999, 8]] = 0.5;
    assert!(BinaryRows::new(RBF, &Rows::from(&values), &used).is_none());
    assert!(BinaryRows::new(RBF, &Array2::<f32>::ones((2, 128)).into(), &[0, 1]).is_none());
}

/// Tight clusters, far apart under [`NARROW`], with some zeros.
fn clusters() -> Array2<f32> {
    let (centres, mut rng) = (random_rows(1, 60, 6, 0.7, 1.0), seeded(2));
    Array2::from_shape_fn((2500, 6), |(row, column)| centres[[row % 60, column]] * rng.random_range(0.9..1.1))
}

#[test]
fn leaving_out_far_rows_changes_no_sum() {
    let values = clusters();
    for rows in [Rows::from(&values), sparse(&values)] {
        let order = order_for_solving(NARROW, rows.len(), &|at| rows.row(at));
        let clusters_in = |panel: &[usize]| panel.iter().map(|row| row % 60).collect::<HashSet<_>>().len();
        let mean = order.chunks(LANES).map(clusters_in).sum::<usize>() * LANES / rows.len();
        assert!(mean < 10, "a panel has rows of {mean} clusters");
        let (targets, terms) = (&order[..700], terms(order.iter().copied().step_by(3)));
        let (vectors, coefficients): (Vec<_>, Vec<_>) = terms.iter().map(|(row, c)| (rows.row(*row), *c)).unzip();
        for (precision, error) in [(Precision::Single, 2e-5), (Precision::Double, 1e-11)] {
            let product = Product::new(NARROW, precision, &vectors, &coefficients, 1).skipping_far(NARROW, &vectors);
            let found = product.apply_in_order(targets.len(), &|at| rows.row(targets[at]));
            assert_sums(&found, NARROW, &rows, targets, &terms, error);
        }
        let truncated = TruncatedMatrix::new(NARROW, &rows, &order, 1 << 24, &|| false).unwrap();
        assert_sums(&truncated.product(targets, &terms), NARROW, &rows, targets, &terms, 2e-5);
    }
}

#[test]
fn a_matrix_is_not_truncated_if_it_is_dense_or_too_large_or_cancelled() {
    let (rows, used) = (Rows::from(clusters()), (0..2500).collect::<Vec<_>>());
    assert!(TruncatedMatrix::new(RBF, &rows, &used, 1 << 30, &|| false).is_none());
    assert!(TruncatedMatrix::new(NARROW, &rows, &used, 1 << 18, &|| false).is_none());
    assert!(TruncatedMatrix::new(NARROW, &rows, &used, 1 << 24, &|| true).is_none());
}

#[test]
fn the_unused_lanes_of_binary_rows_add_nothing_at_any_gamma() {
    // Row `n` has `n` ones, and the rows do not fill their last block.
    let rows = Rows::from(Array2::from_shape_fn((100, 100), |(row, column)| f32::from(column < row)));
    let used: Vec<usize> = (0..100).collect();
    let (vectors, terms): (Vec<_>, _) = (rows.iter().collect(), terms(0..100));
    let coefficients: Vec<f64> = terms.iter().map(|(_, c)| *c).collect();
    for kernel in [0.8, 1.0, 4.0, 6.0, 8.0, 1e9].map(|gamma| Kernel::Rbf { gamma }) {
        let binary = BinaryRows::new(kernel, &rows, &used).unwrap();
        for precision in [Precision::Single, Precision::Double] {
            assert_sums(&binary.product(precision, &used, &terms), kernel, &rows, &used, &terms, 2e-6);
            let found = Product::new(kernel, precision, &vectors, &coefficients, 1).apply(100, &|at| rows.row(at));
            assert_sums(&found, kernel, &rows, &used, &terms, 2e-6);
        }
    }
}

#[test]
fn a_truncated_matrix_is_right_where_a_few_sparse_rows_are_wide() {
    let mut values = Array2::zeros((2500, 900));
    values.slice_mut(ndarray::s![.., ..6]).assign(&clusters());
    values[[7, 899]] = 0.01;
    let rows = sparse(&values);
    let used = order_for_solving(NARROW, rows.len(), &|at| rows.row(at));
    let (truncated, terms) = (TruncatedMatrix::new(NARROW, &rows, &used, 1 << 26, &|| false).unwrap(), terms(0..2500));
    assert_sums(&truncated.product(&used[..100], &terms), NARROW, &rows, &used[..100], &terms, 2e-5);
}
