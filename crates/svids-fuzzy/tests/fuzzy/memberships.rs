use ndarray::{Array2, array};
use proptest::prelude::*;
use svids_fuzzy::Label::{Attack, Normal};
use svids_fuzzy::{Error, FuzzyParams, Kernel, Label, MembershipFunction, Position, Space};

use crate::{assert_close, clouds, every_method, seeded_cases, set, svc};

/// Each class is symmetric about its centre, (0, 0) or (10, 0). At nu = 0.4 the two farthest rows of each are at their
/// bound, and the next two hold the sphere: its radius is 2 for the normal class and 4 for the attacks.
fn worked_case() -> (Array2<f32>, Vec<Label>) {
    let normal = [[0.0, 0.0], [1.0, 1.0], [-1.0, -1.0], [2.0, 0.0], [-2.0, 0.0], [3.0, 4.0], [-3.0, -4.0]];
    let attack = normal.map(|[x, y]| [10.0 - 2.0 * x, 2.0 * y]);
    (Array2::from([normal, attack].concat()), [[Normal; 7], [Attack; 7]].concat())
}

fn worked_memberships(params: FuzzyParams) -> Vec<f64> {
    let (rows, labels) = worked_case();
    svc(Kernel::Linear, FuzzyParams { nu: 0.4, ..params }).memberships(&rows, &labels).unwrap()
}

#[test]
fn the_proposed_membership_matches_a_case_worked_by_hand() {
    // D/R is 0, 1/2 and 1 inside. Outside, d/R = 5/2 and D/d = 3/5.
    let outside = 0.4 / (3.1 * 3.1);
    let all = worked_memberships(FuzzyParams { preselect: false, ..FuzzyParams::proposed() });
    assert_close(&all, &[0.4, 0.7, 0.7, 1.0, 1.0, outside, outside].repeat(2), 1e-6);
    let between = worked_memberships(FuzzyParams { p: 3.0, preselect: true, ..FuzzyParams::proposed() });
    assert_close(&between, &[0.4, 0.7, 0.0, 1.0, 0.0, outside / 3.1, 0.0].repeat(2), 1e-6);
}

#[test]
fn the_centre_membership_matches_a_case_worked_by_hand() {
    let expected = [0.0, 2_f64.sqrt(), 2_f64.sqrt(), 2.0, 2.0, 5.0, 5.0].map(|distance| 1.0 - distance / 5.5);
    assert_close(&worked_memberships(FuzzyParams { delta: 0.1, ..FuzzyParams::fsvm1() }), &expected.repeat(2), 1e-6);
}

#[test]
fn the_affinity_membership_matches_a_case_worked_by_hand() {
    let near = (2.0 - 2_f64.sqrt()) / (2.0 + 2_f64.sqrt());
    let normal = [1.0, 0.4 + 0.6 * near, 0.4 + 0.6 * near, 0.4, 0.4, 0.4 / 4.0, 0.4 / 4.0];
    let attack = [1.0, 0.7 + 0.3 * near, 0.7 + 0.3 * near, 0.7, 0.7, 0.7 / 7.0, 0.7 / 7.0];
    let found = worked_memberships(FuzzyParams { theta: [0.4, 0.7], ..FuzzyParams::fsvm2() });
    assert_close(&found, &[normal, attack].concat(), 1e-6);
}

#[test]
fn a_callers_function_sees_each_position() {
    let (rows, labels) = worked_case();
    let own = |at: &Position| if at.outside { 0.25 } else { at.distance / 8.0 + 0.5 };
    let params = FuzzyParams { nu: 0.4, preselect: true, ..FuzzyParams::proposed() };
    let found = svc(Kernel::Linear, params).membership_function(&own).memberships(&rows, &labels).unwrap();
    assert_close(&found[..7], &[0.5, 0.5 + 2_f64.sqrt() / 8.0, 0.0, 0.75, 0.0, 0.25, 0.0], 1e-6);

    let refused = svc(Kernel::Linear, params).membership_function(&|_: &Position| f64::NAN).memberships(&rows, &labels);
    assert!(matches!(refused, Err(Error::Membership { row: 0, .. })));
}

#[test]
fn input_space_ignores_the_svms_kernel() {
    let (rows, labels) = clouds(60, 1);
    for params in every_method() {
        let input = svc(Kernel::Rbf { gamma: 2.0 }, FuzzyParams { space: Some(Space::Input), ..params });
        let linear = svc(Kernel::Linear, params);
        assert_eq!(input.memberships(&rows, &labels).unwrap(), linear.memberships(&rows, &labels).unwrap());
    }
}

#[test]
fn memberships_do_not_depend_on_the_datas_scale_or_offset() {
    let (rows, labels) = clouds(90, 2);
    let default_tolerance = svids_fuzzy::FuzzySvc::new(Kernel::Linear).params(FuzzyParams::proposed());
    let expected = svc(Kernel::Linear, FuzzyParams::proposed()).memberships(&rows, &labels).unwrap();
    for moved in [&rows / 1024.0, &rows * 1024.0, &rows + 100.0] {
        assert_close(&default_tolerance.memberships(&moved, &labels).unwrap(), &expected, 0.01);
    }
}

#[test]
fn the_default_drops_no_row() {
    assert!(worked_memberships(FuzzyParams::default()).iter().all(|membership| *membership > 0.0));
}

#[test]
fn degenerate_classes_get_full_membership() {
    let labels = [Normal, Normal, Attack, Attack];
    let points = array![[1.0_f32], [1.0], [3.0], [3.0]];
    let same_centre = array![[-1.0_f32], [1.0], [-2.0], [2.0]];
    for kernel in [Kernel::Linear, Kernel::Rbf { gamma: 0.5 }] {
        for params in every_method() {
            assert_eq!(svc(kernel, params).memberships(&points, labels).unwrap(), [1.0; 4]);
        }
    }
    assert_eq!(svc(Kernel::Linear, FuzzyParams::proposed()).memberships(&same_centre, labels).unwrap(), [1.0; 4]);
}

#[test]
fn a_class_with_no_row_between_the_planes_keeps_all_its_rows() {
    let rows = array![[-10.0_f32], [10.0], [1.0], [3.0]];
    let params = FuzzyParams { preselect: true, ..FuzzyParams::proposed() };
    let found = svc(Kernel::Linear, params).memberships(&rows, [Normal, Normal, Attack, Attack]).unwrap();
    assert_close(&found, &[1.0, 1.0, 1.0, 0.0], 1e-6);
}

#[test]
fn a_saved_membership_function_repeats_the_training_memberships() {
    let (rows, labels) = clouds(60, 3);
    for params in every_method() {
        let fuzzy = svc(Kernel::Rbf { gamma: 0.5 }, params).fit(&rows, &labels).unwrap();
        let saved: MembershipFunction =
            serde_json::from_str(&serde_json::to_string(&fuzzy.membership_function).unwrap()).unwrap();
        assert_eq!(saved.memberships(&rows, &labels).unwrap(), fuzzy.memberships);
    }
}

proptest! {
    #![proptest_config(seeded_cases())]

    #[test]
    fn positions_under_the_linear_kernel_match_explicit_coordinates(seed: u64, nu in 0.05..0.6) {
        let (rows, labels) = clouds(50, seed);
        let prepared = svc(Kernel::Linear, FuzzyParams { nu, ..FuzzyParams::proposed() }).prepare(set(&rows, &labels))?;
        let geometry = prepared.membership_function().geometry().unwrap();
        let centres = Label::BOTH.map(|label| {
            let centre = geometry.sphere(label).centre();
            let terms = || centre.vectors().iter().zip(centre.coefficients());
            [0, 1].map(|axis| terms().map(|(vector, share)| f64::from(vector.values()[axis]) * share).sum::<f64>())
        });
        let w = [centres[1][0] - centres[0][0], centres[1][1] - centres[0][1]];
        let mut outside = [0.0; 2];
        for (row, at) in rows.rows().into_iter().zip(geometry.positions(&rows, &labels)?) {
            let offsets = centres.map(|centre| [f64::from(row[0]) - centre[0], f64::from(row[1]) - centre[1]]);
            let heights = offsets.map(|[x, y]| (x * w[0] + y * w[1]) / w[0].hypot(w[1]));
            let own = at.label.index();
            let expected = [offsets[own][0].hypot(offsets[own][1]), heights[own].abs()];
            assert_close(&[at.distance, at.plane_distance.unwrap()], &expected, 1e-9);
            prop_assert_eq!(at.between, heights[0] >= 0.0 && heights[1] <= 0.0);
            prop_assert_eq!(at.outside, at.distance > at.radius + 1e-6);
            outside[own] += f64::from(at.outside);
        }
        prop_assert!(outside[0] <= nu * 33.0 && outside[1] <= nu * 17.0);
    }

    #[test]
    fn the_quadratic_kernel_matches_its_explicit_feature_map(seed: u64) {
        let (rows, labels) = clouds(50, seed);
        let mapped = Array2::from_shape_fn((50, 3), |(row, term)| {
            let (x, y) = (f64::from(rows[[row, 0]]), f64::from(rows[[row, 1]]));
            [x * x, 2_f64.sqrt() * x * y, y * y][term]
        });
        for params in every_method() {
            let params = FuzzyParams { space: Some(Space::Kernel), ..params };
            let quadratic = svc(Kernel::Polynomial { gamma: 1.0, coef0: 0.0, degree: 2 }, params);
            let explicit = svc(Kernel::Linear, params);
            assert_close(&quadratic.memberships(&rows, &labels)?, &explicit.memberships(&mapped, &labels)?, 1e-4);
        }
    }
}
