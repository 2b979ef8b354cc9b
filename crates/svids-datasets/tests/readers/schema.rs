//! Which columns become features, and what the labels mean.

use svids_core::Label;
use svids_datasets::{Dataset, Error, ExclusionReason, Inputs, Remedy};

use crate::tables::{Folder, features, read, read_normal, spec};

/// Sixty records under `header`, the last third of them attacks.
fn table(header: &str, row: impl Fn(usize, bool) -> String) -> String {
    (0..60).fold(format!("{header}\n"), |text, i| text + &row(i, i >= 40) + "\n")
}

fn left_out(data: &Dataset) -> Vec<(&str, ExclusionReason)> {
    data.schema.left_out.iter().map(|column| (column.name.as_str(), column.reason)).collect()
}

#[test]
fn ids_times_addresses_and_second_labels_are_left_out_by_name() {
    let header = "id,Timestamp,Source IP,sport,dport,orig_ip_bytes,response_time,dst_host_count,attack_cat,Label";
    let text = table(header, |i, attack| {
        format!("{0},{0},{0},{0},80,{0},{0},{0},{1},{2}", i % 7, if attack { "Worms" } else { "x" }, u8::from(attack))
    });
    let data = read(&text, "").unwrap();
    assert_eq!(features(&data), ["dport", "dst_host_count", "orig_ip_bytes", "response_time"]);
    let address = ExclusionReason::Address;
    let expected = [
        ("id", ExclusionReason::Id),
        ("Timestamp", ExclusionReason::Time),
        ("Source IP", address),
        ("sport", address),
        ("attack_cat", ExclusionReason::Label),
    ];
    assert_eq!(left_out(&data), expected);
    assert_eq!((data.types.get(0), data.types.get(59)), ("normal", "Worms"));
    let asked = read(&text, "keep=SPORT ignore=dport").unwrap();
    assert!(features(&asked).contains(&"sport") && left_out(&asked).contains(&("dport", ExclusionReason::Ignored)));
    assert!(read(&text, "ignore=dprot").unwrap_err().to_string().contains("dprot"));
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
    let reasons: Vec<ExclusionReason> = reasons.into_iter().map(|(_, reason)| reason).collect();
    assert_eq!(
        reasons,
        [
            ExclusionReason::Id,
            ExclusionReason::Time,
            ExclusionReason::Time,
            ExclusionReason::Address,
            ExclusionReason::Id,
            ExclusionReason::Label,
            ExclusionReason::Label,
            ExclusionReason::Empty
        ]
    );
    assert_eq!(data.types.get(59), "scan");
}

fn labels(words: &[&str], settings: &str) -> Result<Vec<Option<Label>>, Error> {
    read(&words.iter().fold("x,label\n".to_owned(), |text, word| text + "1," + word + "\n"), settings)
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
        let error = labels(&words, "").unwrap_err();
        assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
        assert_eq!(error.remedy(), Some(Remedy::NormalLabel));
    }
    assert_eq!(labels(&["0", "1"], "normal_label=1").unwrap(), [attack, normal]);
    assert!(labels(&["good", "bad"], "normal_label=god").is_err());
}

#[test]
fn a_table_without_labels_offers_the_options() {
    assert_eq!(read("x,verdict\n1,ok\n2,no\n", "").unwrap_err().remedy(), Some(Remedy::Label));
    assert_eq!(read("x,verdict\n1,0\n2,1\n", "label=Verdict").unwrap().counts().attack, 1);
    assert_eq!(read("1,2,normal\n3,4,dos\n5,6,dos\n", "").unwrap().counts().attack, 2);
    assert_eq!(read("1,2,0\n3,4,1\n5,6,1\n", "label=3").unwrap().counts().attack, 2);
}

#[test]
fn a_table_with_no_header_must_keep_its_width() {
    let folder = Folder::new();
    let normal = |text: &str| Inputs { normal: vec![folder.file("metrics", text)], ..Inputs::default() };
    let data = Dataset::read(&normal("1,2\n3,4\n"), &Default::default()).unwrap();
    let error = Dataset::read_as(&data.schema, &normal("0,1,2\n0,3,4\n"), &Default::default()).unwrap_err();
    assert!(error.to_string().contains("3 columns"), "{error}");
    let labelled = Inputs::labelled([folder.file("labelled", "1,2,0\n3,4,1\n")]);
    assert_eq!(Dataset::read_as(&data.schema, &labelled, &spec("label=3")).unwrap().counts().attack, 1);
}

#[test]
fn later_input_keeps_a_named_normal_label_but_may_swap_the_usual_ones() {
    let folder = Folder::new();
    let later = |first: &str, settings: &str, then: &str| {
        let inputs = Inputs::labelled([folder.file("later", then)]);
        Dataset::read_as(&read(first, settings).unwrap().schema, &inputs, &Default::default()).unwrap().labels
    };
    let expected = [Some(Label::Normal), Some(Label::Attack)];
    assert_eq!(later("x,label\n1,0\n2,-1\n", "normal_label=-1", "x,label\n1,-1\n2,0\n"), expected);
    assert_eq!(later("x,label\n1,benign\n2,dos\n", "", "x,class\n1,0\n2,1\n"), expected);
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

#[test]
fn under_a_given_class_a_column_is_the_label_only_if_it_holds_the_normal_one() {
    for (name, word) in [("outcome", "success"), ("class", "7"), ("label", "web")] {
        let data = read_normal(&table(&format!("x,{name}"), |i, _| format!("{},{word}", i % 5)), "").unwrap();
        assert_eq!((features(&data), &data.schema.label), (vec![name, "x"], &None));
    }
    let data = read_normal("x,label,detailedlabel\n1,Benign,DHCP\n2,Unknown,\n3,Background,\n", "").unwrap();
    assert_eq!((features(&data), left_out(&data)), (vec!["x"], vec![("detailedlabel", ExclusionReason::Label)]));
    assert_eq!((data.schema.label.as_deref(), data.schema.normal_label.as_deref()), (Some("label"), Some("benign")));
    assert_eq!(features(&read_normal("x,Activity,Stage\n1,Normal,Benign\n", "").unwrap()), ["x"]);
    assert_eq!(features(&read_normal("x,status\n1,normal\n", "").unwrap()), ["status", "x"]);
}

#[test]
fn labels_that_contradict_the_given_class_are_an_error() {
    for (text, settings) in [
        ("x,label\n1,normal\n2,smurf\n", ""),
        ("x,Stage\n1,Benign\n2,Exfiltration\n", ""),
        ("x,NST_B_Label\n1,0\n2,1\n", ""),
        ("x,verdict\n1,ok\n2,bad\n", "label=verdict normal_label=ok"),
        ("0,1,normal\n1,2,normal\n3,4,dos\n", ""),
    ] {
        let error = read_normal(text, settings).unwrap_err();
        assert_eq!((error.line, error.remedy()), (Some(3), Some(Remedy::Class)), "{error}");
    }
    assert_eq!(features(&read_normal("x,outcome\n1,0\n2,1\n", "keep=outcome").unwrap()), ["outcome", "x"]);
    assert_eq!(features(&read_normal("x,label\n1,0\n2,1\n", "ignore=label").unwrap()), ["x"]);

    let folder = Folder::new();
    let schema = read("x,label\n1,normal\n2,dos\n", "").unwrap().schema;
    let later = |normal: &str, attack: &str| {
        let [normal, attack] = [("n", normal), ("a", attack)]
            .map(|(name, label)| vec![folder.file(name, &format!("x,label\n1,{label}\n"))]);
        Dataset::read_as(&schema, &Inputs { normal, attack, ..Inputs::default() }, &spec("")).is_ok()
    };
    assert_eq!([later("normal", "scan"), later("dos", "scan"), later("normal", "normal")], [true, false, false]);
}

#[test]
fn a_second_label_is_found_under_any_name_but_a_feature_that_separates_the_classes_stays() {
    let text = table("note,flag,class,state,outcome,label", |i, attack| {
        let (note, state) = if attack { ("External-Attack", "S0") } else { (["ESET", "Dropbox"][i % 2], "SF") };
        let (flag, class) = if attack { (1, 3 + i % 2) } else { (-1, 2) };
        format!("{note},{flag},{class},{state},{},{}", ["success", "failure"][i % 2], u8::from(attack))
    });
    assert_eq!(features(&read(&text, "").unwrap()), ["outcome", "state"]);
    let text = table("x,verdict,flagged,attack_id,label", |i, attack| match attack {
        true => format!("{},drop,Y,{},attack", i % 7, 1 + i % 4),
        false => format!("{},pass,N,0,normal", i % 7),
    });
    assert_eq!(features(&read(&text, "").unwrap()), ["x"]);
}

#[test]
fn counters_and_offsets_are_left_out_but_trending_metrics_stay() {
    let header =
        "start,from_first,endOffset,rx_packets,logins_per_ip,heap_bytes,queue,disk,sawtooth,sorted,time,peer_ip";
    let rows = (0..600_u64).map(|i| {
        // Flows are written when they end, so their starts are out of order.
        let (noise, offset) = (i * 7919 % 13, (3 * i + i * 7919 % 13) as f64 + 0.5);
        let (start, packets, heap) = (1.7e9 + offset, 5000 + 20 * i + noise, 1_000_000_000 + 4096 * i + noise);
        let (queue, disk, sawtooth, sorted) =
            (i + 3 * noise, 40.0 + i as f64 / 100.0, 7 * (i % 50), 60_000 / (600 - i));
        let (end, address) = (offset + (i % 4) as f64, 3_232_235_520 + noise);
        format!(
            "{start},{offset},{end},{packets},{noise},{heap},{queue},{disk},{sawtooth},{sorted},0.{noise},{address}\n"
        )
    });
    let data = read_normal(&format!("{header}\n{}", rows.collect::<String>()), "").unwrap();
    assert_eq!(features(&data), ["disk", "heap_bytes", "logins_per_ip", "queue", "sawtooth", "sorted", "time"]);
    let reasons: Vec<_> = left_out(&data).into_iter().map(|(_, reason)| reason).collect();
    let counter = ExclusionReason::Counter;
    assert_eq!(reasons, [ExclusionReason::Time, counter, counter, counter, ExclusionReason::Address]);
}

#[test]
fn counters_are_left_out_when_the_records_of_hosts_take_turns() {
    let rows = (0..600_u64).map(|i| {
        let (host, noise) = (i % 3, i * 7919 % 13);
        let (packets, heap) = (90_000 * host + 20 * i + noise, 1_000_000 * host + 64 * i);
        format!("web{host},{packets},{heap},{},{}\n", i + 3 * noise, 60_000 / (600 - i))
    });
    let data = read_normal(&format!("host,rx_packets,heap_bytes,queue,sorted\n{}", rows.collect::<String>()), "");
    assert_eq!(features(&data.unwrap()), ["heap_bytes", "queue", "sorted"]);
}

#[test]
fn codes_among_numbers_make_a_column_of_categories() {
    let text = table("flags,url", |i, attack| if attack { format!("1b,host/{}", i % 6) } else { "02,0".into() });
    assert!(read_normal(&text, "").unwrap().schema.fields.iter().all(|field| field.symbolic));
}
