use proptest::prelude::*;
use svids_features::{Baseline, Column, Shifts, Table};

/// A series whose logarithms are `logs`.
fn series(logs: impl IntoIterator<Item = f64>) -> Table {
    Table::new(vec![("x".into(), Column::Numbers(logs.into_iter().map(f64::exp_m1).collect()))]).unwrap()
}

fn steady_logs(baseline: &Baseline, table: &Table, shifts: &mut Shifts) -> Vec<f64> {
    let Column::Numbers(values) = baseline.steady(table, shifts).unwrap().into_columns().remove(0).1 else { panic!() };
    values.into_iter().map(f64::ln_1p).collect()
}

/// Mean 5, and a deviation of 1 widened by 0.5% of the range.
fn baseline() -> Baseline {
    Baseline::fit(&series([4.0, 6.0]), 100).unwrap()
}

#[test]
fn a_shift_fades_by_one_deviation_a_span() {
    let logs = steady_logs(&baseline(), &series([9.0; 1200]), &mut Shifts::default());
    for (at, expected) in [(0, 9.0), (100, 7.99), (200, 6.98), (1199, 5.0)] {
        assert!((logs[at] - expected).abs() < 1e-3, "{} at {at}", logs[at]);
    }
}

#[test]
fn spikes_and_gaps_hardly_move_the_level() {
    let logs = steady_logs(&baseline(), &series([200.0, f64::NAN, f64::INFINITY, 6.0]), &mut Shifts::default());
    assert!(logs[1].is_nan() && logs[2] == f64::INFINITY && (logs[3] - (6.0 - 0.0101)).abs() < 1e-9, "{logs:?}");
}

#[test]
fn a_return_to_the_level_of_training_or_of_a_recent_span_is_no_shift() {
    // A harmless level of 8 is learnt, and then comes an incident that lifts the level by six deviations.
    let after = |incident: usize, log: f64| {
        let logs = [vec![8.0; 1500], vec![30.0; incident], vec![log]].concat();
        *steady_logs(&baseline(), &series(logs), &mut Shifts::default()).last().unwrap()
    };
    assert!((after(600, 8.0) - 5.0).abs() < 1e-3 && (after(600, 5.0) - 5.0).abs() < 1e-9);
    // After 11 spans only the level of training is left.
    assert!((after(1700, 8.0) - 8.0).abs() < 1e-9);
}

#[test]
fn all_columns_of_a_record_are_set_against_the_same_moment() {
    let table = |rows: &[[f64; 3]]| {
        let column = |at: usize| Column::Numbers(rows.iter().map(|row| row[at].exp_m1()).collect());
        Table::new((0..3).map(|at| (at.to_string(), column(at))).collect()).unwrap()
    };
    let (baseline, mut shifts) = (Baseline::fit(&table(&[[4.0; 3], [6.0; 3]]), 10).unwrap(), Shifts::default());
    baseline.steady(&table(&[[9.0; 3]; 500]), &mut shifts).unwrap();
    // One metric that falls back to its old level alone has dropped by four.
    let logs = steady_logs(&baseline, &table(&[[5.0, 9.0, 9.0]]), &mut shifts);
    assert!((logs[0] - 1.0).abs() < 1e-6, "{logs:?}");
}

#[test]
fn a_constant_column_keeps_its_bits() {
    let table = series([0.1; 999]);
    let steady = Baseline::fit(&table, 7).unwrap().steady(&table, &mut Shifts::default()).unwrap();
    assert!(matches!(&steady.columns()[0].1, Column::Numbers(values) if *values == [0.1_f64.exp_m1(); 999]));
}

proptest! {
    #[test]
    fn where_a_series_is_cut_changes_nothing(logs in prop::collection::vec(0.0..20.0, 1..300), piece in 1..90_usize) {
        let (baseline, mut shifts) = (baseline(), Shifts::default());
        let pieces = logs.chunks(piece).flat_map(|logs| steady_logs(&baseline, &series(logs.to_vec()), &mut shifts));
        prop_assert_eq!(pieces.collect::<Vec<_>>(), steady_logs(&baseline, &series(logs.clone()), &mut Shifts::default()));
    }
}
