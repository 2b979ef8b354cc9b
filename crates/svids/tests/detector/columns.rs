use svids::{Batch, Control, Dataset, Detector, History, Inputs, Label, Why};

use crate::logs::*;

/// Sixty records under `header`, the last third of them attacks.
fn table(header: &str, row: impl Fn(usize, bool) -> String) -> String {
    (0..60).fold(format!("{header}\n"), |text, i| text + &row(i, i >= 40) + "\n")
}

fn left_out(data: &Dataset) -> Vec<(&str, Why)> {
    data.schema.left_out.iter().map(|column| (column.name.as_str(), column.reason)).collect()
}

fn features(data: &Dataset) -> Vec<&str> {
    data.schema.fields.iter().map(|field| field.name.as_str()).collect()
}

#[test]
fn ids_times_addresses_and_second_labels_are_left_out_by_name() {
    let header = "id,Timestamp,Source IP,sport,dport,orig_ip_bytes,response_time,dst_host_count,attack_cat,Label";
    let text = table(header, |i, attack| {
        format!("{0},{0},{0},{0},80,{0},{0},{0},{1},{2}", i % 7, if attack { "Worms" } else { "x" }, u8::from(attack))
    });
    let data = read(&text, "").unwrap();
    assert_eq!(features(&data), ["dport", "dst_host_count", "orig_ip_bytes", "response_time"]);
    let address = Why::Address;
    let expected = [
        ("id", Why::Id),
        ("Timestamp", Why::Time),
        ("Source IP", address),
        ("sport", address),
        ("attack_cat", Why::Label),
    ];
    assert_eq!(left_out(&data), expected);
    assert_eq!((data.types.get(0), data.types.get(59)), ("normal", "Worms"));
    let asked = read(&text, "columns = { keep = ['SPORT'], ignore = ['dport'] }").unwrap();
    assert!(features(&asked).contains(&"sport") && left_out(&asked).contains(&("dport", Why::Ignored)));
    assert!(read(&text, "columns.ignore = ['dprot']").unwrap_err().to_string().contains("dprot"));
}

#[test]
fn they_are_left_out_by_content_too() {
    let text = table("a,b,c,d,e,f,g,h,size,label", |i, attack| {
        let (kind, label) = if attack { (["dos", "scan"][i % 2], "bad") } else { ("none", "benign") };
        let (epoch, flag) = (1_700_000_000 + 17 * i, u8::from(attack));
        format!("{i},{epoch},03/02/2024 10:{i:02},10.0.0.{},k{i}x,{kind},{flag},,{},{label}", i % 3, i % 5)
    });
    let data = read(&text, "").unwrap();
    assert_eq!(features(&data), ["size"]);
    let mut reasons = left_out(&data);
    reasons.sort_by_key(|(name, _)| *name);
    let reasons: Vec<Why> = reasons.into_iter().map(|(_, reason)| reason).collect();
    assert_eq!(reasons, [Why::Id, Why::Time, Why::Time, Why::Address, Why::Id, Why::Label, Why::Label, Why::Empty]);
    assert_eq!(data.types.get(59), "scan");
}

fn labels(words: &[&str], toml: &str) -> svids::Result<Vec<Option<Label>>> {
    read(&words.iter().fold("x,label\n".to_owned(), |text, word| text + "1," + word + "\n"), toml)
        .map(|data| data.labels)
}

#[test]
fn the_normal_label_is_found_or_asked_for() {
    let (normal, attack) = (Some(Label::Normal), Some(Label::Attack));
    for words in [["normal.", "smurf."], ["BENIGN", "DDoS"], ["0", "1"], ["-1", "+1"], ["0.0", "2.0"]] {
        assert_eq!(labels(&words, "").unwrap(), [normal, attack]);
    }
    assert_eq!(labels(&["Normal", "", "Unknown", "normal", "x"], "").unwrap(), [normal, None, None, normal, attack]);
    for words in [["good", "bad"], ["0", "-1"], ["normal", "benign"]] {
        let error = labels(&words, "").unwrap_err().to_string();
        assert!(words.iter().all(|word| error.contains(word)) && error.contains("--normal-label"), "{error}");
    }
    assert_eq!(labels(&["0", "1"], "columns.normal_label = '1'").unwrap(), [attack, normal]);
    assert!(labels(&["good", "bad"], "columns.normal_label = 'god'").is_err());
}

#[test]
fn a_table_without_labels_offers_the_options() {
    let error = read("x,verdict\n1,ok\n2,no\n", "").unwrap_err().to_string();
    assert!(error.contains("--label") && error.contains("--normal"), "{error}");
    assert_eq!(read("x,verdict\n1,0\n2,1\n", "columns.label = 'Verdict'").unwrap().counts().attack, 1);
    assert_eq!(read("1,2,normal\n3,4,dos\n5,6,dos\n", "").unwrap().counts().attack, 2);
    assert_eq!(read("1,2,0\n3,4,1\n5,6,1\n", "columns.label = '3'").unwrap().counts().attack, 2);
}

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
fn a_table_with_no_header_must_keep_its_width() {
    let folder = Folder::new();
    let normal = |text: &str| Inputs { normal: vec![folder.file("metrics", text)], ..Inputs::default() };
    let data = Dataset::read(&normal("1,2\n3,4\n"), &Default::default()).unwrap();
    let error = Dataset::read_as(&data.schema, &normal("0,1,2\n0,3,4\n"), &Default::default()).unwrap_err();
    assert!(error.to_string().contains("3 columns"), "{error}");
    let labelled = Inputs::labelled([folder.file("labelled", "1,2,0\n3,4,1\n")]);
    assert_eq!(
        Dataset::read_as(&data.schema, &labelled, &spec("columns.label = '3'").columns).unwrap().counts().attack,
        1
    );
}

#[test]
fn an_absent_json_key_is_zeeks_unset_value() {
    let folder = Folder::new();
    let header =
        "#separator \\x09\n#unset_field\t-\n#path\tconn\n#fields\tts\tuid\tid.orig_h\tproto\tservice\tduration";
    let tsv = table(&format!("{header}\n#types\ttime\tstring\taddr\tenum\tstring\tinterval"), |i, _| {
        format!("{i}.5\tC{i}\t10.0.0.1\tudp\t{}", if i == 0 { "-\t-".into() } else { format!("dns\t0.{i}") })
    });
    let json = r#"{"ts":0.5,"uid":"C0","id.orig_h":"10.0.0.1","id.orig_p":1,"id.resp_h":"10.0.0.2","proto":"udp"}"#;
    let [tsv, json] = [("a", &*tsv), ("b", json)]
        .map(|(name, text)| Inputs { normal: vec![folder.file(name, text)], ..Inputs::default() });
    let detector = Detector::train_from(&spec(""), &tsv, &Control::default()).unwrap();
    let first = |inputs| detector.evaluate_from(inputs, &Default::default(), &Control::default()).unwrap().scores[0];
    assert_eq!(first(&tsv), first(&json));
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

#[test]
fn later_input_keeps_a_named_normal_label_but_may_swap_the_usual_ones() {
    let folder = Folder::new();
    let later = |first: &str, toml: &str, then: &str| {
        let inputs = Inputs::labelled([folder.file("later", then)]);
        Dataset::read_as(&read(first, toml).unwrap().schema, &inputs, &Default::default()).unwrap().labels
    };
    let expected = [Some(Label::Normal), Some(Label::Attack)];
    assert_eq!(later("x,label\n1,0\n2,-1\n", "columns.normal_label = '-1'", "x,label\n1,-1\n2,0\n"), expected);
    assert_eq!(later("x,label\n1,benign\n2,dos\n", "", "x,class\n1,0\n2,1\n"), expected);
}

#[test]
fn spellings_of_one_category_are_merged_but_codes_keep_their_case() {
    let words = ["tcp", "TCP", "Tcp", "-", "", "D", "d", "ShR", "SHr"];
    let data = read(&words.iter().fold("x,label\n".to_owned(), |text, word| text + word + ",0\n"), "").unwrap();
    assert_eq!(data.samples.copies().group_of, [0, 0, 0, 1, 1, 2, 3, 4, 5]);
}

#[test]
fn input_that_cannot_be_meant_is_refused_by_name() {
    let folder = Folder::new();
    let error = |normal: &str, attack: &str| {
        let inputs = Inputs {
            normal: vec![folder.file("first", normal)],
            attack: vec![folder.file("second", attack)],
            ..Inputs::default()
        };
        Dataset::read(&inputs, &Default::default()).unwrap_err().to_string()
    };
    let empty = error("a,b\n1,2\n", "a,b\n");
    assert!(empty.contains("second") && empty.contains("no records"), "{empty}");
    let mixed = error("close(3) = 0\nclose(4) = 0\n", "100 5\n100 3\n100 6\n");
    assert!(mixed.contains("second") && mixed.contains("numbered system calls"), "{mixed}");
    let keys: String = (0..10_000).map(|key| format!("{{\"key{key}\":1}}\n")).collect();
    assert!(error(&keys, "{\"key0\":1}\n").contains("limit"));
}
