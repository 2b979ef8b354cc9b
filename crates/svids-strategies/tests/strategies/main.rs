//! Checks the strategies against hand-worked cases, plain restatements of the papers' steps, and the batch SVM.

mod conformance;
mod density;
mod incremental;
mod termination;
mod transductive;

use rand::RngExt;
use svids_strategies::{Kernel, KernelModel, Label, Rows, Settings, Svc, TrainingSet};

const KERNEL: Kernel = Kernel::Rbf { gamma: 0.5 };

/// Solved tightly, so that results can be compared.
fn svm(kernel: Kernel, c: f64) -> Svc {
    Svc::new(kernel).c(c).settings(Settings { tolerance: 1e-5, ..Settings::default() })
}

fn set<'a>(rows: impl Into<Rows<'a>>, labels: &[Label]) -> TrainingSet<'a> {
    TrainingSet::new(rows, labels).unwrap()
}

/// Rows of one column.
fn line(values: &[f32]) -> Rows<'static> {
    Rows::dense(values.len(), 1, values.to_vec()).unwrap()
}

/// Two overlapping squares in the plane; every third row is an attack.
fn squares(count: usize, seed: u64) -> (Rows<'static>, Vec<Label>) {
    let mut rng = svids_core::seeded(seed);
    let labels: Vec<Label> = (0..count).map(|row| Label::from(row % 3 == 0)).collect();
    let centres = labels.iter().flat_map(|label| [label.sign() as f32 * 0.8, 0.0]);
    let values: Vec<f32> = centres.map(|centre| centre + rng.random_range(-1.0..1.0)).collect();
    (Rows::dense(count, 2, values).unwrap(), labels)
}

#[track_caller]
fn assert_same_function(found: &KernelModel, expected: &KernelModel) {
    let (probes, _) = squares(100, 99);
    for (a, b) in found.decision_values(&probes).unwrap().into_iter().zip(expected.decision_values(&probes).unwrap()) {
        assert!((a - b).abs() < 5e-3, "found {a}, expected {b}");
    }
}
