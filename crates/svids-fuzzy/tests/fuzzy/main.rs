//! The fuzzy SVMs against cases worked by hand and against explicit coordinates.

mod fitting;
mod memberships;
mod scatter;

use ndarray::Array2;
use rand::RngExt;
use svids_fuzzy::{FuzzyParams, FuzzySvc, Kernel, Label, Settings, TrainingSet};

fn exact() -> Settings {
    Settings { tolerance: 1e-8, ..Settings::default() }
}

fn set<'a>(rows: &'a Array2<f32>, labels: &[Label]) -> TrainingSet<'a> {
    TrainingSet::new(rows, labels).unwrap()
}

fn svc(kernel: Kernel, params: FuzzyParams) -> FuzzySvc {
    FuzzySvc::new(kernel).params(params).settings(exact())
}

fn every_method() -> [FuzzyParams; 4] {
    [FuzzyParams::proposed(), FuzzyParams::fsvm1(), FuzzyParams::fsvm2(), FuzzyParams::fsvm3(0.3)]
}

/// Two overlapping clouds in the plane, wider than they are tall.
fn clouds(rows: usize, seed: u64) -> (Array2<f32>, Vec<Label>) {
    let mut random = svids_core::seeded(seed);
    let labels: Vec<Label> = (0..rows).map(|row| Label::from(row % 3 == 0)).collect();
    let value = |(row, column): (usize, usize)| {
        0.6 * labels[row].sign() as f32 + random.random_range(-1.0..1.0) * [2.0, 1.0][column]
    };
    (Array2::from_shape_fn((rows, 2), value), labels)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "found {found:?}\nexpected {expected:?}");
}

fn seeded_cases() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 24, rng_seed, failure_persistence: None, ..Default::default() }
}
