//! The same optimum as LIBSVM 3.37, whose results record_libsvm.py wrote to libsvm.json.

use std::collections::BTreeMap;

use ndarray::Array2;
use serde::Deserialize;
use svids_solvers::{Estimator, Kernel, Label, NuSvc, OneClass, Rows, Settings, Svc};

use crate::support::*;

#[derive(Deserialize)]
struct Case {
    kernel: Kernel,
    c: Option<f64>,
    nu: Option<f64>,
    rows: Option<usize>,
    attack_weight: Option<f64>,
    skip_every: Option<usize>,
    contradicted: Option<usize>,
    #[serde(default)]
    unscaled: bool,
    #[serde(default)]
    lone_attack: bool,
    #[serde(default)]
    one_class: bool,
    objective: f64,
    scores: Vec<f64>,
}

/// Rows that are exact in `f32`, so that both programs see the same numbers.
fn data(case: &Case) -> (Rows<'static>, Vec<Label>) {
    let count = case.rows.unwrap_or(400);
    let x = |row: usize, column: usize| {
        let mixed = row * row * [31, 57, 83, 101][column] + row * [7919, 104_729, 1_299_709, 611_953][column];
        (mixed % 8191) as f64 / 4096.0 - 1.0
    };
    let attack = |row: usize| match case.lone_attack {
        true => row == 5,
        false => x(row, 0) + x(row, 1) * x(row, 2) + ((row % 7) as f64 - 3.0) / 8.0 > 0.25,
    };
    let (scale, offset) = if case.unscaled { ([1., 16., 128., 2.], [0., 0., 256., 64.]) } else { ([1.; 4], [0.; 4]) };
    let total = count + case.contradicted.unwrap_or(0);
    let table =
        Array2::from_shape_fn((total, 4), |(row, column)| x(row % count, column) * scale[column] + offset[column]);
    (Rows::from(table), (0..total).map(|row| Label::from(attack(row % count) != (row >= count))).collect())
}

#[test]
fn objectives_and_scores_match_libsvm() {
    let cases: BTreeMap<String, Case> = serde_json::from_str(include_str!("libsvm.json")).unwrap();
    assert_eq!(cases.len(), 15);
    for (name, case) in cases {
        let (rows, labels) = data(&case);
        let weight = |row: usize| f64::from(case.skip_every.is_none_or(|every| !(row + 1).is_multiple_of(every)));
        let weights: Vec<f64> = (0..rows.len()).map(weight).collect();
        let fit = match (case.c, case.nu.unwrap_or_default()) {
            (Some(c), _) => {
                let class_weights = [1.0, case.attack_weight.unwrap_or(1.0)];
                let machine = Svc::new(case.kernel).c(c).class_weights(class_weights);
                let costs: Vec<f64> =
                    labels.iter().zip(&weights).map(|(l, w)| c * class_weights[l.index()] * w).collect();
                machine
                    .fit_set(&set(&rows, &labels).weights(&weights))
                    .inspect(|fit| assert_optimal(fit, &rows, &labels, &costs))
            }
            (None, nu) if case.one_class => OneClass::new(case.kernel).nu(nu).fit(&rows),
            // The objective is scaled by the margin, which a gap of 0.001 leaves less exact.
            (None, nu) => {
                let settings = Settings { tolerance: 1e-5, ..Settings::default() };
                NuSvc::new(case.kernel).nu(nu).settings(settings).fit(&rows, &labels)
            }
        };
        let fit = fit.unwrap();
        assert!((fit.report.objective / case.objective - 1.0).abs() < 1e-4, "{name}: {:?}", fit.report);
        // At C = 1e5 LIBSVM's own f32 kernel values move its scores.
        assert_all_close(&fit.decision_values[..2], &case.scores, if name == "large C" { 0.1 } else { 0.01 });
    }
}
