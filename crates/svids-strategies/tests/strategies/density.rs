use svids_solvers::Svc;
use svids_strategies::Label::{Attack, Normal};
use svids_strategies::{DensityCosts, Kernel, Label};

use crate::{KERNEL, assert_same_function, line, set, squares, svm};

#[test]
fn the_sparser_class_costs_more_as_worked_by_hand() {
    // Four normal rows 1 from their centre have density 4; two attacks 3 from theirs have density 2/3.
    let (rows, labels) = (line(&[-1.0, -1.0, 1.0, 1.0, 7.0, 13.0]), [Normal, Normal, Normal, Normal, Attack, Attack]);
    let [normal, attack] = DensityCosts { a: 0.5 }.class_weights(Kernel::Linear, &set(&rows, &labels)).unwrap();
    assert!(normal == 1.0 && (attack - 3.0).abs() < 1e-6, "{normal} {attack}");
    let swapped =
        DensityCosts { a: 0.5 }.class_weights(Kernel::Linear, &set(&rows, &labels.map(Label::opposite))).unwrap();
    assert_eq!(swapped, [attack, normal]);
}

#[test]
fn classes_of_duplicates_get_finite_costs() {
    let weights =
        |values| DensityCosts::default().class_weights(KERNEL, &set(line(values), &[Normal, Normal, Attack])).unwrap();
    assert_eq!(weights(&[0.0, 0.0, 1.0]), [1.0, 2.0]);
    assert!((weights(&[0.0, 2.0, 1.0])[1] - 0.02).abs() < 1e-9);
}

#[test]
fn a_large_class_is_measured_well_from_its_sample() {
    let (rows, labels) = squares(12_000, 1);
    let [_, attack] = DensityCosts::default().class_weights(KERNEL, &set(&rows, &labels)).unwrap();
    assert!((attack - 2.0).abs() < 0.06, "classes of one shape differ only in number, but got {attack}");
}

#[test]
fn the_cost_sensitive_svm_is_the_svm_with_these_weights() {
    let (rows, labels) = squares(90, 1);
    let weights = DensityCosts::default().class_weights(KERNEL, &set(&rows, &labels)).unwrap();
    let found = DensityCosts::default().fit(&svm(KERNEL, 1.0), &set(&rows, &labels)).unwrap();
    assert_same_function(&found.model, &Svc::new(KERNEL).class_weights(weights).fit(&rows, &labels).unwrap().model);
}
