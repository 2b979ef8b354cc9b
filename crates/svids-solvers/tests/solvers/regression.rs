//! Epsilon-SVR and nu-SVR.

use ndarray::Array2;
use svids_solvers::*;

use crate::support::*;

/// Rows that are exact in `f32`. The last 20 repeat the first 20, targets included.
fn data() -> (Array2<f64>, Vec<f64>) {
    let x = |(row, column): (usize, usize)| {
        let row = row % 280;
        ((row * row * [31, 57, 83][column] + row * [7919, 104_729, 1_299_709][column]) % 8191) as f64 / 4096.0 - 1.0
    };
    let target = |row: usize| 3.0 * x((row, 0)) * x((row, 1)) + x((row, 2)) + ((row % 7) as f64 - 3.0) / 8.0 + 10.0;
    (Array2::from_shape_fn((300, 3), x), (0..300).map(target).collect())
}

/// The expected objective, bias, epsilon and first prediction are those of LIBSVM 3.24's `svm-train -e 1e-7`.
#[test]
fn both_formulations_match_libsvm() {
    let (rows, targets) = data();
    let polynomial = Kernel::Polynomial { gamma: 0.5, coef0: 1.0, degree: 3 };
    for (settings, tolerance) in [(Settings::default(), 5e-4), (tight(), 1e-5)] {
        let svr = |kernel, c, epsilon| Svr { kernel, c, epsilon, settings: settings.clone() }.fit(&rows, &targets);
        let nu_svr = |kernel, c, nu| NuSvr { kernel, c, nu, settings: settings.clone() }.fit(&rows, &targets);
        for (fit, expected) in [
            (svr(RBF, 4.0, 0.2), [-99.463222, 9.885467, 0.2, 11.572473]),
            (svr(Kernel::Linear, 1.0, 0.0), [-236.515144, 10.045806, 0.0, 8.906054]),
            (nu_svr(RBF, 4.0, 0.3), [-160.643567, 10.074536, 0.290125, 11.779457]),
            (nu_svr(polynomial, 2.0, 0.8), [-120.228155, 10.043677, 0.065706, 11.690705]),
        ] {
            let fit = fit.unwrap();
            let found = [fit.report.objective, fit.model.bias(), fit.epsilon, fit.predict(&rows).unwrap()[0]];
            assert_all_close(&found, &expected, tolerance);
        }
    }
}

#[test]
fn each_row_meets_the_kkt_conditions_within_its_own_bound() {
    let (rows, _) = clouds(21, 900, 3);
    // Some duplicates have the same target, and some have another.
    let rows = rows.select(&(0..1500).map(|row| row % 900).collect::<Vec<_>>());
    let targets: Vec<f64> =
        (0..1500).map(|row| f64::from(rows.row(row).values()[0].sin()) + (row % 8) as f64 / 9.0).collect();
    let weights: Vec<f64> = (0..1500).map(|row| f64::from(row % 7) / 3.0).collect();
    let svr = Svr::new(RBF).c(3.0).fit_weighted(&rows, &targets, Some(&weights)).unwrap();
    let nu_svr = NuSvr::new(RBF).c(3.0).fit_weighted(&rows, &targets, Some(&weights)).unwrap();
    assert_close(nu_svr.coefficients.iter().map(|a| a.abs()).sum(), 3.0 * 0.5 * weights.iter().sum::<f64>(), 1e-9);
    for fit in [svr, nu_svr] {
        assert_close(fit.coefficients.iter().sum(), 0.0, 1e-9);
        for (row, sum) in times_kernel(RBF, &rows, &fit.coefficients).into_iter().enumerate() {
            let (a, bound, error) = (fit.coefficients[row], 3.0 * weights[row], targets[row] - sum - fit.model.bias());
            assert!(a.abs() <= bound);
            assert!(a == 0.0 || error * a.signum() >= fit.epsilon - 1e-3);
            assert!(a.abs() == bound || error.abs() <= fit.epsilon + 1e-3);
        }
    }
}

#[test]
fn a_precomputed_kernel_gives_the_same_predictions() {
    let (rows, targets) = data();
    let (gram, svr) = (RBF.matrix(&rows, &rows).unwrap(), NuSvr::new(RBF).settings(tight()));
    let ((solution, epsilon), fit) =
        (svr.fit_gram(gram.view(), &targets, None).unwrap(), svr.fit(&rows, &targets).unwrap());
    let predictions = gram.dot(&ndarray::aview1(&solution.coefficients)) + solution.bias;
    assert_all_close(&predictions.to_vec(), &fit.predict(&rows).unwrap().to_vec(), 1e-6);
    assert_close(epsilon, fit.epsilon, 1e-6);
}

#[test]
fn targets_within_one_tube_give_a_constant_and_bad_input_is_refused() {
    let rows = ndarray::array![[0.0_f32], [1.0]];
    assert_eq!(Svr::new(RBF).epsilon(2.0).fit(&rows, &[4.0, 5.0]).unwrap().predict(&rows).unwrap().to_vec(), [4.5; 2]);
    assert_eq!(
        NuSvr::new(RBF).fit(&ndarray::array![[0.0]], &[7.0]).unwrap().predict(&rows).unwrap().to_vec(),
        [7.0; 2]
    );
    assert!(matches!(Svr::new(RBF).fit(&rows, &[1.0]), Err(Error::Data(DataError::Length { .. }))));
    for refused in [
        Svr::new(RBF).fit(&rows, &[1.0, f64::NAN]),
        Svr::new(RBF).epsilon(-1.0).fit(&rows, &[1.0, 2.0]),
        NuSvr::new(RBF).nu(0.0).fit(&rows, &[1.0, 2.0]),
        NuSvr::new(RBF).c(0.0).fit(&rows, &[1.0, 2.0]),
    ] {
        assert!(matches!(refused, Err(Error::Parameter { .. })));
    }
}
