//! Seeded data, and the optimality conditions in plain `f64`.

use ndarray::Array2;
use rand::RngExt;
use svids_core::seeded;
use svids_solvers::{Fit, Kernel, Label, Rows, Settings, TrainingSet};

pub const RBF: Kernel = Kernel::Rbf { gamma: 0.5 };

/// Two overlapping clouds; about a third of the rows are attacks.
pub fn clouds(seed: u64, count: usize, width: usize) -> (Rows<'static>, Vec<Label>) {
    let mut rng = seeded(seed);
    let labels: Vec<Label> = (0..count).map(|row| Label::from(row % 3 == 1)).collect();
    let value = |(row, _): (usize, usize)| rng.random_range(-1.0..1.0_f32) + 0.4 * labels[row].sign() as f32;
    (Array2::from_shape_fn((count, width), value).into(), labels)
}

pub fn set<'a>(rows: impl Into<Rows<'a>>, labels: &[Label]) -> TrainingSet<'a> {
    TrainingSet::new(rows, labels).unwrap()
}

pub fn tight() -> Settings {
    Settings { tolerance: 1e-8, ..Settings::default() }
}

/// `K a`, from the kernel's definition.
pub fn times_kernel(kernel: Kernel, rows: &Rows<'_>, coefficients: &[f64]) -> Vec<f64> {
    let support: Vec<_> = rows.iter().zip(coefficients).filter(|(_, a)| **a != 0.0).collect();
    rows.iter().map(|x| support.iter().map(|(z, a)| *a * kernel.value(x, *z)).sum()).collect()
}

/// The largest violation by a pair, after checking that each coefficient lies between 0 and its signed bound.
pub fn gap(coefficients: &[f64], bounds: &[f64], gradient: &[f64]) -> f64 {
    let (mut up, mut low) = (f64::NEG_INFINITY, f64::INFINITY);
    for ((a, bound), g) in coefficients.iter().zip(bounds).zip(gradient) {
        let (lower, upper, slack) = (bound.min(0.0), bound.max(0.0), 1e-12 * bound.abs());
        assert!((lower - slack..=upper + slack).contains(a), "{a} is outside its bound {bound}");
        up = if *a < upper - slack { up.max(*g) } else { up };
        low = if *a > lower + slack { low.min(*g) } else { low };
    }
    up - low
}

/// Checks a C-SVC fit, its report and its scores against the optimality conditions. `costs` has each row's bound.
pub fn assert_optimal(fit: &Fit, rows: &Rows<'_>, labels: &[Label], costs: &[f64]) {
    let sums = times_kernel(fit.model.combination().kernel(), rows, &fit.coefficients);
    let gradient: Vec<f64> = labels.iter().zip(&sums).map(|(label, sum)| label.sign() - sum).collect();
    let bounds: Vec<f64> = labels.iter().zip(costs).map(|(label, cost)| label.sign() * cost).collect();
    let gap = gap(&fit.coefficients, &bounds, &gradient);
    assert!(fit.report.converged() && gap <= 1.001e-3, "true gap {gap}, reported {:?}", fit.report);
    let size: f64 = fit.coefficients.iter().map(|a| a.abs()).sum();
    assert!(fit.coefficients.iter().sum::<f64>().abs() <= 1e-10 * size);
    let objective = 0.5 * fit.coefficients.iter().zip(&sums).map(|(a, sum)| a * sum).sum::<f64>() - size;
    assert_close(fit.report.objective, objective, 1e-5);
    let scores = fit.model.decision_values(rows).unwrap();
    for row in (0..rows.len()).filter(|row| costs[*row] > 0.0) {
        let exact = sums[row] + fit.model.bias();
        assert_close(scores[row], exact, 3e-3);
        assert_close(fit.decision_values[row], exact, 3e-3);
    }
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * expected.abs().max(1.0), "{found} is not {expected}");
}

#[track_caller]
pub fn assert_all_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert_close(*found, *expected, tolerance);
    }
}
