use proptest::prelude::*;
use svids_core::Label::{self, Attack, Normal};
use svids_eval::{ClassConfusion, Confusion, Error, KDD_CUP_COSTS, Roc, Tally, alerts_by_type};

use crate::{assert_near, seeded_cases};

#[test]
fn rates_match_a_hand_worked_matrix() {
    let confusion = Confusion { true_positives: 6, false_negatives: 4, false_positives: 2, true_negatives: 18 };
    assert_eq!(confusion.accuracy(), 0.8);
    assert_eq!((confusion.detection_rate(), confusion.miss_rate(), confusion.false_alarm_rate()), (0.6, 0.4, 0.1));
    assert_eq!((confusion.precision(Attack), confusion.precision(Normal)), (0.75, 18.0 / 22.0));
    assert_near(confusion.f_score(Attack), 2.0 * 0.75 * 0.6 / 1.35, 1e-15);
    assert_near(confusion.f_score(Normal), 6.0 / 7.0, 1e-15);
    assert_near(confusion.g_mean(), 0.54_f64.sqrt(), 1e-15);
    assert_near(confusion.comprehensive_detection_rate(), 0.54, 1e-15);
    assert_eq!(confusion.balanced_accuracy(), 0.75);
}

#[test]
fn a_score_on_the_threshold_is_no_alert_and_a_rate_of_nothing_is_nan() {
    let confusion = Confusion::from_scores(&[Normal, Normal], &[1.0, 1.5], 1.0).unwrap();
    assert_eq!(confusion, Confusion { true_positives: 0, false_negatives: 0, false_positives: 1, true_negatives: 1 });
    assert!(confusion.detection_rate().is_nan());
}

#[test]
fn bad_scores_are_errors() {
    assert_eq!(Roc::new(&[Normal, Attack], &[0.0, f64::NAN]), Err(Error::NotANumber { index: 1 }));
    assert_eq!(Roc::new(&[Normal], &[0.0]), Err(Error::MissingClass(Attack)));
    assert!(matches!(Confusion::from_scores(&[Normal], &[], 0.0), Err(Error::Data(_))));
}

#[test]
fn alerts_are_counted_by_type() {
    let tallies = alerts_by_type([("smurf", Attack), ("perl", Normal), ("smurf", Normal)]);
    assert_eq!((tallies["smurf"], tallies["perl"].rate()), (Tally { alerts: 1, rows: 2 }, 0.0));
}

#[test]
fn the_cup_winners_matrix_has_its_published_cost() {
    let counts = [
        [60262, 243, 78, 4, 6],
        [511, 3471, 184, 0, 0],
        [5299, 1328, 223226, 0, 0],
        [168, 20, 0, 30, 10],
        [14527, 294, 0, 8, 1360],
    ];
    let cells = (0..5).flat_map(|truth| (0..5).map(move |predicted| (truth, predicted)));
    let (truth, predicted): (Vec<usize>, Vec<usize>) =
        cells.flat_map(|cell| std::iter::repeat_n(cell, counts[cell.0][cell.1])).unzip();
    let confusion = ClassConfusion::new(&truth, &predicted).unwrap();
    assert_near(confusion.mean_cost(&KDD_CUP_COSTS).unwrap(), 0.2331, 5e-5);
    assert_near(confusion.recall(1), 0.833, 5e-4);
    assert_near(confusion.precision(0), 0.746, 5e-4);
    assert!(confusion.mean_cost(&[[0.0]]).is_err());
}

proptest! {
    #![proptest_config(seeded_cases())]

    #[test]
    fn the_curve_agrees_with_counting(rows in prop::collection::vec((any::<bool>(), -4..4_i8), 0..60), limit in 0.0..1.0) {
        let rows = rows.into_iter().chain([(true, 0), (false, 1)]);
        let (truth, scores): (Vec<Label>, Vec<f64>) = rows.map(|(a, s)| (Label::from(a), f64::from(s))).unzip();
        let of = |label| truth.iter().zip(&scores).filter(move |(l, _)| **l == label).map(|(_, s)| *s);
        let wins: Vec<f64> =
            of(Attack).flat_map(|a| of(Normal).map(move |n| if a == n { 0.5 } else { f64::from(a > n) })).collect();
        let roc = Roc::new(&truth, &scores).unwrap();
        assert_near(roc.auc(), wins.iter().sum::<f64>() / wins.len() as f64, 1e-12);

        let at = |threshold| Confusion::from_scores(&truth, &scores, threshold).unwrap();
        for point in roc.points() {
            let counted = at(point.threshold);
            prop_assert_eq!(counted.detection_rate(), point.detection_rate);
            prop_assert_eq!(counted.false_alarm_rate(), point.false_alarm_rate);
        }
        let allowed = (-5..5).map(|t| at(f64::from(t))).filter(|c| c.false_alarm_rate() <= limit);
        prop_assert_eq!(roc.detection_at(limit), allowed.map(Confusion::detection_rate).fold(0.0, f64::max));
        let thinned = roc.thinned(2);
        prop_assert!(thinned.len() <= 6);
        prop_assert_eq!((thinned.first(), thinned.last()), (roc.points().first(), roc.points().last()));
    }
}
