use svids::{Batch, Control, Detector, History, Inputs};

use crate::logs::*;

#[test]
fn a_stray_word_stops_training_but_costs_detection_one_record() {
    let mut rows = traffic(50, 1);
    let detector = train("", &dataset(&rows));
    rows[3][1] = "oops".into();
    let error = read(&csv(&rows), "").unwrap_err().to_string();
    assert!(error.contains("log:5") && error.contains("oops") && error.contains("duration"), "{error}");
    assert!(read(&csv(&rows), "columns.symbolic = ['duration']").unwrap().schema.fields[1].symbolic);
    let scored = score(&detector, &batch(&rows));
    assert_eq!((scored.errors.len(), scored.verdicts.len(), scored.verdicts[3].record), (1, 69, 4));
}

#[test]
fn columns_bind_by_name_and_a_missing_one_is_named() {
    let detector = train("", &dataset(&traffic(50, 1)));
    let scored = |names: &[&str], cells: &[&str]| {
        detector.score_batch(&Batch::from_cells("x", names, [cells]).unwrap(), &mut History::default())
    };
    let plain = scored(&COLUMNS[..5], &["1", "2", "3", "4", "tcp"]).unwrap();
    let names = [" Proto", "NOISE ", "ts", "failures", "duration", "bytes"];
    let mixed = scored(&names, &["TCP", "4", "9", "3", "2", "1"]).unwrap();
    assert_eq!((&plain.verdicts, mixed.time), (&mixed.verdicts, Some(2)));
    assert!(scored(&names[..5], &["tcp"; 5]).unwrap_err().to_string().contains("\"bytes\" is missing"));
    assert!(scored(&COLUMNS[..5], &["", "NaN", "Infinity", "-1e300", "new"]).unwrap().verdicts[0].score.is_finite());
}

#[test]
fn the_order_of_columns_does_not_change_the_model() {
    let text = csv(&traffic(100, 1));
    let reversed: String = text.lines().map(|line| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n").collect();
    let [plain, reversed] = [text, reversed].map(|text| train("", &read(&text, "").unwrap()).threshold());
    assert_eq!(plain, reversed);
}

#[test]
fn a_huge_libsvm_index_is_only_one_more_feature() {
    let text: String =
        (0..40).map(|i| if i % 2 == 0 { format!("-1 1:{i}\n") } else { format!("+1 1:{i} 2000000000:1\n") }).collect();
    let data = read(&text, "").unwrap();
    let detector = train("method.type = 'svm'", &data);
    assert_eq!((detector.summary().members[0].features, detector.evaluate(&data).unwrap().auc), (2, Some(1.0)));
    assert!(detector.to_bytes().unwrap().len() < 50_000);
}

/// Zeek's tab-separated form of a log whose fields are `name:type`.
fn zeek_log(fields: &str, rows: &[String]) -> String {
    let (names, types): (Vec<_>, Vec<_>) = fields.split(' ').filter_map(|field| field.split_once(':')).unzip();
    let rows = rows.join("\n").replace(' ', "\t");
    format!("#separator \\x09\n#fields\t{}\n#types\t{}\n{rows}\n", names.join("\t"), types.join("\t"))
}

#[test]
fn a_new_history_that_differs_only_in_case_is_unseen_but_a_protocol_is_not() {
    let folder = Folder::new();
    let fields = "ts:time proto:enum conn_state:string bytes:count history:string";
    let rows: Vec<String> = (0..300).map(|i| format!("{i} tcp SF {} {}", i % 17, ["ShADadFf", "Sad"][i % 2])).collect();
    let inputs = Inputs { normal: vec![folder.file("conn.log", &zeek_log(fields, &rows))], ..Inputs::default() };
    let detector = Detector::train_from(&spec(""), &inputs, &Control::default()).unwrap();
    let rows = [["tcp", "SF", "Sad"], ["TCP", "sf", "Sad"], ["tcp", "SF", "SAD"], ["tcp", "SF", "sHadADfF"]];
    let rows = rows.map(|[proto, state, history]| [proto, state, history, "5"]);
    let scored = score(&detector, &Batch::from_cells("x", ["proto", "conn_state", "history", "bytes"], rows).unwrap());
    assert_eq!(scored.verdicts.iter().map(|verdict| verdict.unseen).collect::<Vec<_>>(), [false, false, true, true]);
    assert_eq!(scored.verdicts[0].score, scored.verdicts[1].score);
}
