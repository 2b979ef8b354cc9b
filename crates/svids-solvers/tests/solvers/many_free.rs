//! Problems with more free variables than a working set holds, on each form of the kernel matrix.

use ndarray::Array2;
use rand::RngExt;
use svids_core::seeded;
use svids_solvers::{Kernel, Label, NuSvc, Rows, Settings, Svc, Svr};

use crate::support::*;

const COUNT: usize = 2600;

/// Rows in tight clusters that are far apart under [`NARROW`], with noisy labels.
fn clusters() -> (Rows<'static>, Vec<Label>) {
    let mut rng = seeded(4);
    let centres = Array2::from_shape_fn((80, 4), |_| rng.random_range(0.0..1.0_f32));
    let rows =
        Array2::from_shape_fn((COUNT, 4), |(row, column)| centres[[row % 80, column]] + rng.random_range(0.0..0.1));
    (rows.into(), (0..COUNT).map(|row| Label::from(rng.random_bool([0.2, 0.7][row % 2]))).collect())
}

const NARROW: Kernel = Kernel::Rbf { gamma: 1500.0 };

fn free(coefficients: &[f64], c: f64) -> usize {
    coefficients.iter().filter(|a| **a != 0.0 && a.abs() < c).count()
}

#[test]
fn overlapping_rows_reach_the_optimum_whether_binary_or_not() {
    let mut rng = seeded(6);
    let ones = Array2::from_shape_fn((COUNT, 40), |_| f32::from(rng.random_bool(0.3)));
    let labels: Vec<Label> = (0..COUNT).map(|_| Label::from(rng.random_bool(0.5))).collect();
    for (rows, gamma) in [(Rows::from(&ones), 0.1), (Rows::from(&ones * 0.5), 0.4)] {
        let fit = Svc::new(Kernel::Rbf { gamma }).c(30.0).fit(&rows, &labels).unwrap();
        assert!(free(&fit.coefficients, 30.0) > 2000);
        assert_optimal(&fit, &rows, &labels, &[30.0; COUNT]);
    }
}

#[test]
fn far_apart_rows_reach_the_optimum_with_any_memory_and_threads() {
    let (rows, labels) = clusters();
    // The smaller budget has no room for the truncated matrix.
    for memory_bytes in [256 << 20, 400 << 10] {
        let svc = Svc::new(NARROW).c(3.0).settings(Settings { memory_bytes, ..Settings::default() });
        let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let [fit, other] = [1, 5].map(|threads| on(threads).install(|| svc.fit(&rows, &labels).unwrap()));
        assert!(free(&fit.coefficients, 3.0) > 1500);
        assert_optimal(&fit, &rows, &labels, &[3.0; COUNT]);
        assert_eq!(fit.coefficients, other.coefficients);
    }
}

#[test]
fn regression_and_nu_svc_on_far_apart_rows_agree_with_a_gram_matrix() {
    let (rows, labels) = clusters();
    let (gram, targets) = (NARROW.matrix(&rows, &rows).unwrap(), labels.iter().map(|l| l.sign()).collect::<Vec<_>>());
    let svr = Svr::new(NARROW);
    let exact = svr.fit_gram(gram.view(), &targets, None).unwrap().0.report;
    assert_close(svr.fit(&rows, &targets).unwrap().report.objective, exact.objective, 1e-5);
    let nu = NuSvc::new(NARROW);
    let exact = nu.fit_gram(gram.view(), &set(&rows, &labels)).unwrap().report;
    assert_close(nu.fit(&rows, &labels).unwrap().report.objective, exact.objective, 1e-3);
}

#[test]
fn an_extrapolated_path_is_optimal_and_takes_fewer_steps_than_a_scaled_start() {
    let (rows, labels) = clusters();
    let start = || Svc::new(NARROW).path(set(&rows, &labels)).unwrap();
    let (mut long, mut short) = (start(), start());
    for c in [2.0, 4.0, 6.0] {
        long.fit(c).unwrap();
    }
    short.fit(6.0).unwrap();
    let [extrapolated, scaled] = [long, short].map(|mut path| path.fit(8.0).unwrap());
    assert_optimal(&extrapolated, &rows, &labels, &[8.0; COUNT]);
    assert!(extrapolated.report.steps < scaled.report.steps, "{:?} {:?}", extrapolated.report, scaled.report);
}
