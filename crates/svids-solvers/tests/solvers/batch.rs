//! The batch formulations reach their optimum.

use ndarray::array;
use proptest::prelude::*;
use svids_solvers::{Estimator, Kernel, Label, NuSvc, OneClass, Rows, Settings, Svc, Svdd, TrainingSet};

use crate::support::*;

#[test]
fn two_points_give_the_hand_worked_hyperplane() {
    let fit = Svc::new(Kernel::Linear).c(10.0).fit(&array![[3.0_f32], [1.0]], [1, -1]).unwrap();
    assert_all_close(&fit.coefficients, &[0.5, -0.5], 1e-12);
    assert_all_close(&[fit.model.bias(), fit.report.objective], &[-2.0, -0.5], 1e-12);
}

#[test]
fn the_bias_is_the_middle_of_its_interval_when_every_coefficient_is_bounded() {
    for count in 40..60 {
        let (rows, labels) = clouds(3, count, 4);
        let positives = labels.iter().filter(|label| label.sign() > 0.0).count() as f64;
        let balanced = [1.0 / (count as f64 - positives), 1.0 / positives];
        let fit = Svc::new(Kernel::Linear).c(1e-3).class_weights(balanced).fit_set(&set(&rows, &labels)).unwrap();
        let sums = times_kernel(Kernel::Linear, &rows, &fit.coefficients);
        let furthest = |sign: f64| {
            let own = sums.iter().zip(&labels).filter(|(_, label)| label.sign() == sign);
            own.map(|(sum, _)| sign * sum).fold(f64::MIN, f64::max)
        };
        assert_close(fit.model.bias(), (furthest(-1.0) - furthest(1.0)) / 2.0, 1e-6);
    }
}

#[test]
fn svdd_finds_the_hand_worked_circle() {
    let rows = array![[0.0_f32, 0.0], [6.0, 0.0], [0.0, 8.0], [2.0, 2.0]];
    let fit = Svdd::new(Kernel::Linear).nu(0.1).settings(tight()).fit(&rows).unwrap();
    let (centre, squared_radius) = fit.model.as_sphere().unwrap();
    assert_all_close(&centre.project(&array![[1.0_f32, 0.0], [0.0, 1.0]]).unwrap(), &[3.0, 4.0], 1e-7);
    assert_all_close(&[squared_radius, fit.report.objective], &[25.0, -25.0], 1e-7);
    assert_all_close(&fit.model.decision_values(&rows).unwrap(), &[0.0, 0.0, 0.0, -20.0], 1e-6);
    assert_all_close(&fit.decision_values, &[0.0, 0.0, 0.0, -20.0], 1e-6);
}

#[test]
fn rows_on_the_boundary_are_inliers() {
    let polynomial = Kernel::Polynomial { gamma: 0.1, coef0: 1.0, degree: 3 };
    for (seed, others, idle) in
        (0..24).map(|seed| (seed, [0, 3, 100, 400][seed as usize % 4], [400, 40_000][seed as usize / 20]))
    {
        // One row is most of the data, and lies at the edge of the rest.
        let mut rows = clouds(seed, others, 2).0;
        (0..idle).for_each(|_| rows.push([1.7, -1.1][..].into()).unwrap());
        for (kernel, nu) in [(RBF, 0.05), (RBF, 0.5), (Kernel::Linear, 0.05), (polynomial, 0.2)] {
            for fit in [OneClass::new(kernel).nu(nu).fit(&rows), Svdd::new(kernel).nu(nu).fit(&rows)] {
                let outliers = fit.unwrap().model.predict(&rows).unwrap().into_iter().filter(|label| label.is_attack());
                assert!(outliers.count() as f64 <= nu * rows.len() as f64, "seed {seed}, {kernel:?}, nu {nu}");
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: prop::test_runner::RngSeed::Fixed(3), ..Default::default() })]

    /// Few distinct values give duplicates, and duplicates with opposite labels; the start is seldom feasible.
    #[test]
    fn any_small_problem_is_solved_from_any_start(
        table in prop::collection::vec((prop::array::uniform2(-2..3_i8), any::<bool>(), 0..4_u8, -9.0..9.0), 2..60),
        c in prop::sample::select(vec![1e-3, 0.7, 50.0, 1e5]),
        kernel in prop::sample::select(vec![
            Kernel::Linear, RBF, Kernel::Polynomial { gamma: 0.5, coef0: 1.0, degree: 2 }, Kernel::Sigmoid { gamma: 0.3, coef0: -1.0 },
        ]),
        nu in 0.01..1.0,
    ) {
        let values: Vec<f32> = table.iter().flat_map(|row| row.0.map(f32::from)).collect();
        let rows = Rows::dense(table.len(), 2, values).unwrap();
        let labels: Vec<Label> = table.iter().map(|row| row.1.into()).collect();
        let (weights, start): (Vec<f64>, Vec<f64>) = table.iter().map(|row| (f64::from(row.2) / 2.0, row.3)).unzip();
        prop_assume!([false, true].iter().all(|class| table.iter().any(|row| row.1 == *class && row.2 > 0)));

        let machine = Svc::new(kernel).c(c).class_weights([1.0, 3.0]);
        let (labelled, normal) = (set(&rows, &labels).weights(&weights), TrainingSet::normal(&rows).weights(&weights));
        let costs: Vec<f64> = labels.iter().zip(&weights).map(|(label, w)| c * [1.0, 3.0][label.index()] * w).collect();
        assert_optimal(&machine.fit_set(&labelled).unwrap(), &rows, &labels, &costs);
        assert_optimal(&machine.fit_set(&labelled.start(&start)).unwrap(), &rows, &labels, &costs);

        let fit = OneClass::new(kernel).nu(nu).fit_set(&normal.view().start(&start)).unwrap();
        let total = nu * weights.iter().sum::<f64>();
        assert_close(fit.coefficients.iter().sum(), -total, 1e-9);
        let gradient: Vec<f64> = times_kernel(kernel, &rows, &fit.coefficients).iter().map(|sum| -sum).collect();
        prop_assert!(gap(&fit.coefficients, &weights.iter().map(|w| -w).collect::<Vec<_>>(), &gradient) <= 1.001e-3);

        let fit = Svdd::new(kernel).nu(nu).fit_set(&normal).unwrap();
        assert_close(fit.coefficients.iter().sum(), -1.0, 1e-9);
        let gradient: Vec<f64> = fit.model.decision_values(&rows).unwrap().iter().map(|score| -score).collect();
        prop_assert!(gap(&fit.coefficients, &weights.iter().map(|w| -w / total).collect::<Vec<_>>(), &gradient) <= 2.01e-3);
    }
}

#[test]
fn nested_working_sets_reach_the_optimum_within_any_memory_budget() {
    let (rows, labels) = clouds(1, 9000, 6);
    for (c, memory_bytes) in [(1.0, 256 << 20), (300.0, 256 << 20), (1.0, 0)] {
        let fit = Svc::new(RBF).c(c).settings(Settings { memory_bytes, ..Settings::default() }).fit(&rows, &labels);
        assert_optimal(&fit.unwrap(), &rows, &labels, &vec![c; rows.len()]);
    }
}

#[test]
fn wide_rows_that_nearly_all_become_support_vectors_reach_the_optimum() {
    let (rows, _) = clouds(8, 1100, 130);
    let labels: Vec<Label> = (0..1100).map(|row| Label::from(row % 2 == 0)).collect();
    let machine = Svc::new(Kernel::Rbf { gamma: 0.03 }).c(5.0);
    let cold = machine.fit(&rows, &labels).unwrap();
    assert_optimal(&cold, &rows, &labels, &[5.0; 1100]);
    let warm = machine.c(1.5).fit_set(&set(&rows, &labels).start(&cold.coefficients)).unwrap();
    assert_optimal(&warm, &rows, &labels, &[1.5; 1100]);
}

#[test]
fn the_fit_is_bit_identical_at_any_thread_count() {
    let (rows, labels) = clouds(2, 8000, 8);
    let classes: Vec<usize> = labels.iter().enumerate().map(|(row, label)| label.index() * (1 + row % 2)).collect();
    let fits = [1, 2, 7].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let (machine, few) = (Svc::new(RBF).c(4.0), (0..1500).collect::<Vec<_>>());
            let (fit, multi) =
                (machine.fit(&rows, &labels), machine.fit_multiclass(rows.select(&few), &classes[..1500], None));
            (
                fit.map(|fit| (fit.coefficients, fit.decision_values, fit.report)).unwrap(),
                multi.unwrap().model.pairwise().clone(),
            )
        })
    });
    assert!(fits[0] == fits[1] && fits[0] == fits[2]);
}

#[test]
fn a_warm_start_survives_lost_rows_and_smaller_bounds_and_saves_steps() {
    let (rows, labels) = clouds(4, 3000, 5);
    let first = Svc::new(RBF).c(8.0).fit(&rows, &labels).unwrap();
    let again = Svc::new(RBF).c(8.0).fit_set(&set(&rows, &labels).start(&first.coefficients)).unwrap();
    assert!(again.report.steps < first.report.steps / 10);
    let kept = rows.select(&(0..2000).collect::<Vec<_>>());
    let warm = Svc::new(RBF).c(2.0).fit_set(&set(&kept, &labels[..2000]).start(&first.coefficients[..2000])).unwrap();
    assert_optimal(&warm, &kept, &labels[..2000], &[2.0; 2000]);
}

#[test]
fn a_path_is_optimal_at_each_cost_in_any_order_and_after_an_error() {
    let (rows, labels) = clouds(7, 1500, 5);
    let mut path = Svc::new(RBF).path(set(&rows, &labels)).unwrap();
    for c in [0.01, 0.3, 10.0, 10.0, 300.0, 3e4, 2.0, -1.0, 5.0] {
        match path.fit(c) {
            Ok(fit) => assert_optimal(&fit, &rows, &labels, &[c; 1500]),
            Err(error) => assert!(c < 0.0, "{error}"),
        }
    }
}

#[test]
fn a_path_leaps_to_the_hard_margin() {
    let (rows, labels) = clouds(7, 200, 5);
    let mut path = Svc::new(Kernel::Rbf { gamma: 4.0 }).path(set(&rows, &labels)).unwrap();
    for c in [0.1, 1e30, 0.1] {
        assert_optimal(&path.fit(c).unwrap(), &rows, &labels, &[c; 200]);
    }
}

#[test]
fn a_gram_matrix_and_sparse_rows_give_the_dense_rows_optimum() {
    let (rows, labels) = clouds(5, 1500, 4);
    let machine = Svc::new(RBF).c(3.0).settings(tight());
    let dense = machine.fit(&rows, &labels).unwrap();
    let gram = RBF.matrix(&rows, &rows).unwrap();
    let solution = machine.fit_gram(gram.view(), &TrainingSet::precomputed(&labels).unwrap()).unwrap();
    assert_all_close(&[solution.report.objective, solution.bias], &[dense.report.objective, dense.model.bias()], 1e-6);
    let one_class = OneClass::new(RBF).nu(0.1);
    assert_close(
        one_class.fit_gram(gram.view(), &TrainingSet::normal(&rows)).unwrap().report.objective,
        one_class.fit(&rows).unwrap().report.objective,
        1e-6,
    );

    let offsets: Vec<usize> = (0..=1500).map(|row| 4 * row).collect();
    let wide =
        Rows::sparse(2_000_000_001, offsets, [0, 900, 70_000, 2_000_000_000].repeat(1500), rows.values()).unwrap();
    assert_close(machine.fit(&wide, &labels).unwrap().report.objective, dense.report.objective, 1e-9);
}

#[test]
fn nu_svc_equals_c_svc_at_its_own_cost_and_bounds_the_shares() {
    let (rows, labels) = clouds(6, 2500, 3);
    let fit = NuSvc::new(RBF).nu(0.45).settings(tight()).fit(&rows, &labels).unwrap();
    let c = fit.coefficients.iter().fold(0.0_f64, |largest, a| largest.max(a.abs()));
    let share = |test: &dyn Fn(f64) -> bool| fit.coefficients.iter().filter(|a| test(a.abs())).count() as f64 / 2500.0;
    assert!(share(&|a| a >= c) <= 0.45 && 0.45 <= share(&|a| a > 0.0));
    assert_all_close(
        &fit.decision_values,
        &Svc::new(RBF).c(c).settings(tight()).fit(&rows, &labels).unwrap().decision_values,
        1e-4,
    );
}
