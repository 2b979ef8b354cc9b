//! The default detector stays right under dirty training data, low rates, odd values and many updates.

use svids::{Batch, Control, Dataset, Detector, Inputs, Reason};

use crate::logs::*;

fn as_normal(mut rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
    rows.iter_mut().for_each(|row| row[5] = "normal".into());
    rows
}

fn updated(detector: &Detector, rows: &[Vec<String>]) -> Detector {
    let updated = detector.updated(&dataset(rows), &Control::default()).unwrap().0;
    Detector::from_bytes(&updated.to_bytes().unwrap()).unwrap()
}

#[test]
fn stray_attacks_in_the_normal_data_are_listed_and_do_not_blind_it() {
    let (folder, rows) = (Folder::new(), [flows("normal", 5000, 1), as_normal(flows("slow", 5, 2))].concat());
    let inputs = Inputs { normal: vec![folder.file("dirty.csv", &csv(&rows))], ..Inputs::default() };
    let detector = Detector::train_from(&spec(""), &inputs, &Control::default()).unwrap();
    assert!(alert_rate(&detector, &flows("slow", 300, 3)) > 0.95);
    let mut lines: Vec<u64> = detector.summary().outliers.iter().take(5).map(|outlier| outlier.line).collect();
    lines.sort_unstable();
    assert_eq!(lines, [5002, 5003, 5004, 5005, 5006]);
}

#[test]
fn a_few_wild_records_do_not_set_the_threshold_of_a_low_rate() {
    let rows = [flows("normal", 3000, 1), as_normal(flows("flood", 2, 2))].concat();
    for seed in 0..4 {
        let detector = train(&format!("far = 0.001\nseed = {seed}"), &dataset(&rows));
        assert!(alert_rate(&detector, &flows("guess", 200, 3)) > 0.95, "seed {seed}");
        assert!(alert_rate(&detector, &flows("normal", 3000, 4)) < 0.004, "seed {seed}");
    }
}

#[test]
fn a_hole_in_the_data_is_not_normal() {
    let point =
        |step: u32, radius: f64| [f64::cos, f64::sin].map(|axis| (100.0 + radius * axis(step.into())).to_string());
    let ring =
        (0..2000).map(|step| [&point(step, 10.0 + f64::from(step % 11) / 10.0)[..], &["normal".into()]].concat());
    let log = Batch::from_cells("ring", ["x", "y", "label"], ring).unwrap();
    let detector = train("", &Dataset::from_batches(&[log], &spec("").columns).unwrap());
    let inside = Batch::from_cells("inside", ["x", "y"], (0..50).map(|step| point(step, 3.0))).unwrap();
    assert!(score(&detector, &inside).verdicts.iter().all(|verdict| verdict.alert));
}

#[test]
fn the_order_of_the_rows_changes_no_score() {
    let (rows, test) = (flows("normal", 600, 1), dataset(&traffic(20, 2)));
    let reversed: Vec<_> = rows.iter().rev().cloned().collect();
    let [forward, backward] = [rows, reversed].map(|rows| train("", &dataset(&rows)).scores(&test.samples).unwrap());
    assert_eq!(forward, backward);
}

#[test]
fn values_never_seen_alert_and_are_named() {
    let columns = ["size", "root_shell", "user", "label"];
    let row = |at: usize| [(at * 37 % 1009).to_string(), "0".into(), format!("u{}", at % 300), "normal".into()];
    let log = Batch::from_cells("log", columns, (0..3000).map(row)).unwrap();
    let odd = [["500", "Infinity", "u1"], ["500", "1", "u1"], ["500", "0", "intruder"], ["NA", "NA", "u1"]];
    let odd = Batch::from_cells("odd", ["size", "root_shell", "user"], odd).unwrap();
    for toml in ["", "method.type = 'svdd'"] {
        let detector = train(toml, &Dataset::from_batches(std::slice::from_ref(&log), &spec("").columns).unwrap());
        let scored = score(&detector, &odd);
        assert!(scored.verdicts.iter().all(|verdict| verdict.alert && verdict.unseen), "{:?}", scored.verdicts);
        assert_eq!(detector.explain(&scored, 2)[0], Reason::Field { column: Some(2), name: "user" });
    }
}

#[test]
fn false_alarms_that_are_fed_back_are_silenced_and_hide_nothing_else() {
    let (detector, live) = (train("", &dataset(&flows("normal", 2000, 1))), flows("normal", 8000, 2));
    let alerts = score(&detector, &batch(&live)).verdicts.into_iter().filter(|verdict| verdict.alert);
    let false_alarms: Vec<_> = alerts.map(|verdict| live[verdict.record].clone()).collect();
    assert!(false_alarms.len() > 20);
    let after = updated(&detector, &false_alarms);
    assert_eq!(alert_rate(&after, &false_alarms), 0.0);
    // These attacks are mild, so that any rise of the threshold would show.
    let mut mild = flows("normal", 500, 3);
    mild.iter_mut().for_each(|row| row[1] = "11".into());
    let [before, after] = [&detector, &after].map(|detector| alert_rate(detector, &mild));
    assert!(before > 0.3 && after > before - 0.02, "from {before} to {after}");
}

#[test]
fn updates_do_not_grow_a_model() {
    let mut detector = train("", &dataset(&flows("normal", 20_000, 1)));
    let size = detector.to_bytes().unwrap().len();
    for seed in 2..5 {
        detector = updated(&detector, &flows("normal", 10_000, seed));
    }
    assert!(detector.to_bytes().unwrap().len() < size * 11 / 10);
    assert!(alert_rate(&detector, &flows("normal", 5000, 9)) < 0.016);
}

#[test]
fn a_few_labelled_attacks_do_not_hide_other_kinds() {
    let detector = train("", &dataset(&flows("normal", 2000, 1)));
    for count in [1, 40] {
        assert!(alert_rate(&updated(&detector, &flows("flood", count, 2)), &flows("slow", 100, 3)) > 0.95, "{count}");
    }
}

#[test]
fn a_later_attack_label_undoes_a_correction() {
    let silenced = updated(&train("", &dataset(&flows("normal", 2000, 1))), &flows("backup", 300, 2));
    assert!(alert_rate(&silenced, &flows("slow", 100, 3)) < 0.1);
    assert!(alert_rate(&updated(&silenced, &flows("slow", 50, 4)), &flows("slow", 100, 3)) > 0.95);
}

#[test]
fn a_model_of_next_to_nothing_learns_from_an_update() {
    let detector = updated(&train("", &dataset(&flows("normal", 3, 1))), &flows("normal", 1000, 2));
    assert!(alert_rate(&detector, &flows("normal", 1000, 3)) < 0.03);
}
