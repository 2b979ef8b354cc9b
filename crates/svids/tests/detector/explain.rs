use svids::{Batch, Detector, Reason};

use crate::logs::*;

/// The share of records whose first reason is `field`.
fn share_naming(detector: &Detector, batch: &Batch, field: &str) -> f64 {
    let scored = score(detector, batch);
    let expected = Reason::Field { column: batch.columns().position(field), name: field };
    (0..batch.len()).filter(|row| detector.explain(&scored, *row)[0] == expected).count() as f64 / batch.len() as f64
}

#[test]
fn the_first_reason_is_the_field_that_makes_the_attack() {
    for (name, detector) in every_method() {
        for (kind, field) in [("flood", "bytes"), ("guess", "failures")] {
            assert!(share_naming(&detector, &batch(&flows(kind, 100, 7)), field) > 0.95, "{name} on {kind}");
        }
    }
}

#[test]
fn a_model_of_normal_records_names_an_unseen_category() {
    let detector = train("", &dataset(&flows("normal", 500, 1)));
    let mut rows = flows("normal", 20, 2);
    rows.iter_mut().for_each(|flow| flow[4] = "gre".into());
    assert_eq!(share_naming(&detector, &batch(&rows), "proto"), 1.0);
}

#[test]
fn libsvm_alerts_name_the_index_as_written() {
    let text: String =
        (0..40).map(|i| format!("{} 3:1 9:{i}{}\n", i % 2, if i % 2 == 1 { " 700:1" } else { "" })).collect();
    let folder = Folder::new();
    let batch = &svids_datasets::read_table(folder.file("rows", &text), &Default::default()).unwrap()[0];
    let detector = train("", &read(&text, "").unwrap());
    assert_eq!(detector.explain(&score(&detector, batch), 1)[0], Reason::Index(700));
}
