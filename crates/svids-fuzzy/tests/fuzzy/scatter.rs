use ndarray::{Array2, Axis, aview1};
use proptest::prelude::*;
use svids_fuzzy::{Error, Estimator, FuzzyParams, Kernel, Label, SCATTER_ROW_LIMIT, TrainingSet};
use svids_solvers::Svc;

use crate::{assert_close, clouds, exact, seeded_cases, set, svc};

const RBF: Kernel = Kernel::Rbf { gamma: 0.5 };

#[test]
fn beta_zero_is_the_plain_fuzzy_svm_and_small_betas_approach_it() {
    let (rows, labels) = clouds(80, 1);
    let scores =
        |params| svc(RBF, params).c(4.0).fit(&rows, &labels).unwrap().fit.model.decision_values(&rows).unwrap();
    let plain = scores(FuzzyParams::fsvm2());
    assert_eq!(scores(FuzzyParams::fsvm3(0.0)), plain);
    for beta in [1e-6, 1e-8, 1e-15] {
        assert_close(&scores(FuzzyParams::fsvm3(beta)), &plain, 1e-4);
    }
    assert!(scores(FuzzyParams::fsvm3(1.0)).iter().zip(&plain).any(|(a, b)| (a - b).abs() > 0.1));
}

#[test]
fn a_large_beta_draws_each_class_onto_one_score() {
    let (rows, labels) = clouds(40, 2);
    let fit = svc(Kernel::Rbf { gamma: 20.0 }, FuzzyParams::fsvm3(1e6)).c(1e3).fit(&rows, &labels).unwrap().fit;
    let signs: Vec<f64> = labels.iter().map(|label| label.sign()).collect();
    assert_close(&fit.model.decision_values(&rows).unwrap(), &signs, 1e-2);
}

#[test]
fn the_size_limit_counts_distinct_rows() {
    let (rows, labels) = clouds(SCATTER_ROW_LIMIT + 1, 3);
    let fsvm3 = svc(RBF, FuzzyParams::fsvm3(1.0));
    assert!(matches!(fsvm3.fit(&rows, &labels), Err(Error::TooManyRows { rows: 5001, limit: 5000 })));
    let duplicates = rows.select(Axis(0), &(0..rows.nrows()).map(|row| row % 30).collect::<Vec<_>>());
    assert_eq!(fsvm3.fit(&duplicates, &labels).unwrap().fit.model.combination().vectors().len(), 30);
}

#[test]
fn the_models_coefficients_on_the_callers_rows_give_its_decision_values() {
    let (rows, labels) = clouds(40, 6);
    let order: Vec<usize> = (0..10).chain(0..40).collect();
    let (rows, labels) = (rows.select(Axis(0), &order), Vec::from_iter(order.iter().map(|row| labels[*row])));
    let weights: Vec<f64> = (0..50).map(|row| f64::from(row % 4)).collect();
    for beta in [0.0, 1e-15, 0.5] {
        let prepared = svc(RBF, FuzzyParams::fsvm3(beta)).prepare(set(&rows, &labels).weights(&weights)).unwrap();
        let fit = prepared.fit(4.0, None).unwrap();
        let sums = RBF.matrix(&rows, &rows).unwrap().dot(&aview1(&prepared.model_coefficients(&fit)));
        assert_close(&(sums + fit.model.bias()).to_vec(), &fit.model.decision_values(&rows).unwrap(), 1e-4);
    }
}

#[test]
fn an_indefinite_kernel_is_refused() {
    let (rows, labels) = clouds(40, 4);
    let sigmoid = svc(Kernel::Sigmoid { gamma: 2.0, coef0: -1.0 }, FuzzyParams::fsvm3(100.0));
    assert!(matches!(sigmoid.prepare_given(set(&rows, &labels), &[1.0; 40]), Err(Error::Factorisation)));
}

/// The kernel's matrix has a low rank at the first gamma, and falls into blocks at the last.
#[test]
fn the_normal_vector_solves_its_equation_at_any_width_of_the_kernel() {
    let (rows, labels) = clouds(120, 5);
    let weights: Vec<f64> = (0..120).map(|row| f64::from(1 + row % 4)).collect();
    for (gamma, beta) in [(1e-4, 300.0), (0.5, 0.3), (3000.0, 0.3), (3000.0, 1e4)] {
        let kernel = Kernel::Rbf { gamma };
        let fuzzy = svc(kernel, FuzzyParams::fsvm3(beta)).c(20.0);
        let fit = fuzzy.fit_set(&set(&rows, &labels).weights(&weights)).unwrap().fit;
        let (gram, normal) = (kernel.matrix(&rows, &rows).unwrap(), fit.model.combination().coefficients());
        let projections = gram.dot(&aview1(normal));
        // `w + beta S w` is the dual's sum. A row's coefficient in `S w` is its weight times its centred projection.
        let centred = |row: usize| {
            let class = (0..120).filter(|other| labels[*other] == labels[row]);
            let sum: f64 = class.clone().map(|other| weights[other] * projections[other]).sum();
            projections[row] - sum / class.map(|other| weights[other]).sum::<f64>()
        };
        let dual: Vec<f64> = (0..120).map(|row| normal[row] + beta * weights[row] * centred(row)).collect();
        assert_close(&dual, &fit.coefficients, 1e-4);
        assert_close(&(projections + fit.model.bias()).to_vec(), &fit.decision_values, 1e-6);
    }
}

/// The rows times `L^-1`, where `L L' = I + beta S`: the coordinates in which the scatter term is a plain SVM.
fn whitened(rows: &Array2<f32>, labels: &[Label], beta: f64) -> Array2<f64> {
    let rows = rows.mapv(f64::from);
    let mut metric = Array2::<f64>::eye(2);
    for label in Label::BOTH {
        let class = rows.select(Axis(0), &(0..labels.len()).filter(|row| labels[*row] == label).collect::<Vec<_>>());
        let deviations = &class - &class.mean_axis(Axis(0)).unwrap();
        metric.scaled_add(beta, &deviations.t().dot(&deviations));
    }
    let first = metric[[0, 0]].sqrt();
    let below = metric[[1, 0]] / first;
    let last = (metric[[1, 1]] - below * below).sqrt();
    rows.dot(&ndarray::array![[1.0 / first, -below / (first * last)], [0.0, 1.0 / last]])
}

proptest! {
    #![proptest_config(seeded_cases())]

    #[test]
    fn the_kernel_form_matches_explicit_coordinates(seed: u64, beta in 0.01..2.0) {
        // The last 20 rows repeat the first, so that merged duplicates are covered too.
        let (rows, labels) = clouds(60, seed);
        let (rows, labels) = (rows.select(Axis(0), &(0..60).chain(0..20).collect::<Vec<_>>()), [&labels, &labels[..20]].concat());
        let fuzzy = svc(Kernel::Linear, FuzzyParams::fsvm3(beta)).c(50.0).fit(&rows, &labels)?;
        let explicit = Svc::new(Kernel::Linear).c(50.0).settings(exact());
        let explicit = explicit.fit_set(&TrainingSet::new(&whitened(&rows, &labels, beta), &labels)?.weights(&fuzzy.memberships))?;
        assert_close(&fuzzy.fit.model.decision_values(&rows)?, &explicit.decision_values, 1e-4);
        assert_close(&fuzzy.fit.decision_values, &explicit.decision_values, 1e-4);
        assert_close(&[fuzzy.fit.report.objective / explicit.report.objective], &[1.0], 1e-6);
    }
}
