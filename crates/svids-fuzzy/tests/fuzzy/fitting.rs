use proptest::prelude::*;
use svids_core::Control;
use svids_fuzzy::{
    Error, Estimator, FuzzyParams, FuzzySvc, Kernel, Label, Membership, Rows, Settings, Space, Variants,
};
use svids_solvers::{Coefficients, Svc};

use crate::{assert_close, clouds, every_method, exact, seeded_cases, set, svc};

const RBF: Kernel = Kernel::Rbf { gamma: 0.5 };

#[test]
fn uniform_or_given_memberships_are_the_weighted_svm() {
    let (rows, labels) = clouds(60, 1);
    let plain = Svc::new(RBF).settings(exact());
    let uniform = svc(RBF, FuzzyParams { membership: Membership::Uniform, ..FuzzyParams::default() });
    assert_eq!(uniform.fit(&rows, &labels).unwrap().fit.coefficients, plain.fit(&rows, &labels).unwrap().coefficients);
    let given = [0.0, 0.3, 1.0, 0.6].repeat(15);
    let fuzzy = svc(RBF, FuzzyParams::default()).prepare_given(set(&rows, &labels), &given).unwrap();
    assert_eq!(
        fuzzy.fit(1.0, None).unwrap().coefficients,
        plain.fit_set(&set(&rows, &labels).weights(&given)).unwrap().coefficients
    );
}

#[test]
fn a_warm_path_of_c_ends_where_a_cold_fit_does() {
    let (rows, labels) = clouds(90, 2);
    for params in every_method() {
        let prepared = svc(RBF, params).prepare(set(&rows, &labels)).unwrap();
        let warm = prepared.fit(8.0, Some(&prepared.fit(2.0, None).unwrap().coefficients)).unwrap();
        let cold = svc(RBF, params).c(8.0).fit(&rows, &labels).unwrap().fit;
        assert_close(&warm.model.decision_values(&rows).unwrap(), &cold.model.decision_values(&rows).unwrap(), 1e-4);
        assert!(prepared.fit(8.0, Some(&warm.coefficients)).unwrap().report.steps * 4 <= cold.report.steps);
    }
}

#[test]
fn variants_that_share_their_work_reach_the_models_of_separate_fits() {
    let (rows, labels) = clouds(45, 6);
    // The last 15 rows repeat the first.
    let picks: Vec<usize> = (0..45).chain(0..15).collect();
    let (rows, labels) =
        (rows.select(ndarray::Axis(0), &picks), picks.iter().map(|row| labels[*row]).collect::<Vec<_>>());
    let (training, kernel) = (set(&rows, &labels), RBF.matrix(&rows, &rows).unwrap());
    // Each differs from the one before in one thing that the shared work depends on.
    let others = [
        FuzzyParams { theta: [0.1, 0.7], ..FuzzyParams::fsvm3(0.3) },
        FuzzyParams::fsvm3(2.0),
        FuzzyParams { beta: 2.0, ..FuzzyParams::proposed() },
        FuzzyParams { nu: 0.5, ..FuzzyParams::default() },
        FuzzyParams { nu: 0.5, space: Some(Space::Input), ..FuzzyParams::default() },
    ];
    for gram in [None, Some(kernel.to_shared())] {
        let mut variants = Variants::new(Svc::new(RBF).settings(exact()), &training, gram).unwrap();
        for params in every_method().into_iter().chain(others) {
            let mut path = variants.prepare(params).unwrap().into_path().unwrap();
            let (mut sums, mut scaled) = (ndarray::Array1::zeros(0), 0);
            for c in [0.1, 4.0, 4.0, 50.0, 1.0] {
                let step = path.step(c).unwrap();
                match step.coefficients {
                    Coefficients::New(coefficients) => sums = kernel.dot(&ndarray::aview1(&coefficients)),
                    Coefficients::Scaled(factor) => (sums, scaled) = (sums * factor, scaled + 1),
                }
                let separate = svc(RBF, params).c(c).fit(&rows, &labels).unwrap().fit.model;
                assert_close(&(&sums + step.bias).to_vec(), &separate.decision_values(&rows).unwrap(), 1e-3);
            }
            assert!(scaled > 0, "a repeated C needs no new coefficients");
        }
    }
    assert!(Variants::new(Svc::new(RBF), &training, Some(ndarray::ArcArray2::zeros((60, 3)))).is_err());
}

#[test]
fn sparse_rows_give_the_dense_rows_model() {
    let (rows, labels) = clouds(60, 3);
    let mut sparse = Rows::new_sparse(2);
    sparse.append(&Rows::from(&rows)).unwrap();
    for params in every_method() {
        let scores =
            |train: Rows<'_>| svc(RBF, params).fit(train, &labels).unwrap().fit.model.decision_values(&rows).unwrap();
        assert_close(&scores(sparse.view()), &scores((&rows).into()), 1e-4);
    }
}

#[test]
fn bad_input_is_named() {
    let (mut rows, labels) = clouds(6, 4);
    let message = |svc: FuzzySvc, labels: &[Label]| svc.fit(&rows, labels).unwrap_err().to_string();
    let default = FuzzySvc::new(RBF);
    assert!(message(default.clone(), &[Label::Normal; 6]).contains("no attack rows"));
    let attacks_only = default.fit_set(&set(&rows, &labels).weights([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]));
    assert!(attacks_only.unwrap_err().to_string().contains("no normal rows"));
    assert!(message(default.clone(), &labels[..5]).contains("expected 6 labels"));
    let given = |memberships| default.prepare_given(set(&rows, &labels), memberships).unwrap_err().to_string();
    assert!(given(&[1.0]).contains("expected 6 memberships"));
    assert!(given(&[1.5; 6]).contains("membership of row 0"));
    assert!(message(default.clone().c(0.0), &labels).starts_with("C must"));
    for (name, value) in [("nu", "0"), ("p", "-2"), ("theta", "[0.4, 2]"), ("delta", "0"), ("beta", "-1")] {
        let params = serde_json::from_str(&format!(r#"{{"{name}": {value}}}"#)).unwrap();
        assert!(message(default.clone().params(params), &labels).starts_with(name));
    }
    rows[[4, 1]] = f32::NAN;
    assert!(default.fit(&rows, &labels).unwrap_err().to_string().contains("row 4, column 1"));
}

#[test]
fn a_cancelled_fit_stops() {
    let (rows, labels) = clouds(30, 5);
    let control = Control::default();
    control.cancel();
    for params in every_method() {
        let result = svc(RBF, params).settings(Settings { control: control.clone(), ..exact() }).fit(&rows, &labels);
        assert!(matches!(result, Err(Error::Solver(svids_solvers::Error::Cancelled(_)))));
    }
}

proptest! {
    #![proptest_config(seeded_cases())]

    #[test]
    fn a_fit_meets_the_optimality_conditions_of_its_memberships(seed: u64, c in 0.5..50.0, gamma in 0.05..5.0) {
        let (rows, labels) = clouds(60, seed);
        for params in every_method() {
            let fuzzy = svc(Kernel::Rbf { gamma }, params).c(c).class_weights([1.0, 2.0]).fit(&rows, &labels)?;
            let scores = fuzzy.fit.model.decision_values(&rows)?;
            prop_assert!(fuzzy.fit.coefficients.iter().sum::<f64>().abs() < 1e-8);
            for (row, label) in labels.iter().enumerate() {
                let (alpha, margin) = (label.sign() * fuzzy.fit.coefficients[row], label.sign() * scores[row]);
                let bound = c * [1.0, 2.0][label.index()] * fuzzy.memberships[row];
                prop_assert!((0.0..=bound + 1e-9).contains(&alpha));
                prop_assert!(alpha < 1e-9 || margin < 1.001);
                prop_assert!(alpha > bound - 1e-9 || margin > 0.999);
            }
        }
    }
}
