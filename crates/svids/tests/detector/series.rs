//! Time series of normal records.

use rand::RngExt;
use svids::{Control, Dataset, Detector, History};
use svids_core::seeded;

use crate::logs::*;

/// Normal flows with `factor` times the bytes. A factor of 1.5 is about two deviations.
fn grown(factor: f64, count: usize, seed: u64) -> Vec<Vec<String>> {
    let mut rows = flows("normal", count, seed);
    rows.iter_mut().for_each(|row| row[0] = (row[0].parse::<f64>().unwrap() * factor).to_string());
    rows
}

fn share_of_alerts(detector: &Detector, data: &Dataset, from: usize) -> f64 {
    let scores = &detector.scores(&data.samples).unwrap()[from..];
    scores.iter().filter(|score| **score > detector.threshold()).count() as f64 / scores.len() as f64
}

#[test]
fn a_series_scores_alike_however_it_is_cut() {
    let detector = train("series = true", &dataset(&flows("normal", 400, 1)));
    let (rows, mut history) = (flows("normal", 60, 2), History::default());
    let pieces = rows.chunks(7).flat_map(|piece| detector.score_batch(&batch(piece), &mut history).unwrap().verdicts);
    assert_eq!(pieces.map(|piece| piece.score).collect::<Vec<_>>(), detector.scores(&dataset(&rows).samples).unwrap());
}

#[test]
fn a_lasting_shift_alerts_and_then_becomes_normal_unless_the_baseline_is_off() {
    let (past, later) = (dataset(&flows("normal", 3000, 1)), grown(3.0, 5000, 2));
    let detector = train("series = true", &past);
    assert!(share_of_alerts(&detector, &dataset(&later[..300]), 0) > 0.9);
    assert!(share_of_alerts(&detector, &dataset(&later), 4000) < 0.03);
    assert!(share_of_alerts(&detector, &dataset(&[later.clone(), flows("slow", 100, 3)].concat()), 5000) > 0.99);
    assert!(share_of_alerts(&train("series = true\nbaseline = 0", &past), &dataset(&later), 4000) > 0.9);
}

#[test]
fn alerts_stop_when_a_long_incident_ends() {
    let detector = train("series = true", &dataset(&flows("normal", 3000, 1)));
    let later = dataset(&[grown(10.0, 3000, 2), flows("normal", 500, 3)].concat());
    let share = share_of_alerts(&detector, &later, 3000);
    assert!(share < 0.05, "{share}");
}

#[test]
fn after_an_update_each_input_starts_from_the_new_levels() {
    let detector = train("series = true", &dataset(&flows("normal", 3000, 1)));
    let (updated, _) = detector.updated(&dataset(&grown(3.0, 5000, 2)), &Control::default()).unwrap();
    let updated = Detector::from_bytes(&updated.to_bytes().unwrap()).unwrap();
    assert!(share_of_alerts(&updated, &dataset(&grown(3.0, 300, 3)), 0) < 0.05);
}

#[test]
fn whitening_catches_two_metrics_that_part_ways() {
    // Three fields follow one load, except that the last is `apart` from it.
    let loaded = |apart: f64, count: usize, seed: u64| {
        let (mut rng, mut rows) = (seeded(seed), flows("normal", count, seed));
        for row in &mut rows {
            let load = rng.random_range(100.0..200.0);
            for (cell, offset) in row.iter_mut().zip([0.0, 0.0, apart]) {
                *cell = (load + offset + rng.random_range(-2.0..2.0_f64)).to_string();
            }
        }
        dataset(&rows)
    };
    let (past, odd) = (loaded(0.0, 3000, 1), loaded(30.0, 200, 2));
    assert!(share_of_alerts(&train("series = true", &past), &odd, 0) > 0.95);
}

#[test]
fn the_first_rows_of_an_input_alert_no_more_than_others() {
    for toml in ["series = true", "series = true\nauto.whiten = false", "series = true\nmethod.type = 'svdd'"] {
        let detector = train(toml, &dataset(&flows("normal", 3000, 1)));
        let share = (0..100).map(|seed| alert_rate(&detector, &flows("normal", 3, 10 + seed))).sum::<f64>() / 100.0;
        assert!(share < 0.03, "{toml}: {share}");
    }
}

#[test]
fn the_threshold_follows_a_series_that_has_grown_noisier() {
    let detector = train("series = true", &dataset(&flows("normal", 3000, 1)));
    let mut rows = flows("normal", 6000, 2);
    rows.iter_mut().for_each(|row| row[3] = (3.0 * row[3].parse::<f64>().unwrap() - 100.0).to_string());
    rows.extend(flows("slow", 20, 3));
    let verdicts = score(&detector, &batch(&rows)).verdicts;
    assert!(verdicts[3000..6000].iter().filter(|verdict| verdict.alert).count() < 120);
    assert!(verdicts[6000..].iter().all(|verdict| verdict.alert && verdict.threshold > detector.threshold()));
    let counted = detector.evaluate(&dataset(&rows)).unwrap().confusion;
    assert_eq!(counted.true_positives + counted.false_positives, verdicts.iter().filter(|v| v.alert).count());
}
