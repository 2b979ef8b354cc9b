//! One input gives one set of values, in any spelling and however a pipe cuts it up.

use std::io::Read;

use proptest::prelude::*;
use svids_core::Column;
use svids_datasets::{Input, Options, Remedy, Samples, Schema, Shape};

use crate::Trickle;
use crate::streaming::Quiet;
use crate::tables::{features, read_normal};

/// Each record's values between spaces, or its error, in the order of the lines.
fn bind_from(schema: &Schema, bytes: impl Read, batches: usize) -> Vec<String> {
    let options = Options { expect: Some(Shape::Table), ..Options::default() };
    let mut reader = Input::from_reader("f", bytes, &options).unwrap().unwrap().into_table().unwrap();
    schema.prepare(&mut reader);
    let mut lines = Vec::new();
    for batch in std::iter::from_fn(|| reader.next_batch().transpose()).take(batches) {
        let Ok(batch) = batch.map_err(|error| lines.push((error.line, error.to_string()))) else { break };
        let bound = schema.bind(&batch).unwrap();
        let Samples::Table(table) = &bound.samples else { panic!("not a table") };
        for (row, record) in bound.records.iter().enumerate() {
            let values = table.columns().iter().map(|(_, column)| match column {
                Column::Numbers(numbers) => numbers[row].to_string(),
                Column::Symbols(words) => words.get(row).to_owned(),
            });
            lines.push((Some(batch.record(*record).line()), values.collect::<Vec<_>>().join(" ")));
        }
        lines.extend(batch.errors().iter().chain(&bound.errors).map(|error| (error.line, error.to_string())));
    }
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

/// Binds `text` as a file and as a slow pipe, which must agree.
#[track_caller]
fn bind(schema: &Schema, text: impl AsRef<[u8]>) -> Vec<String> {
    let whole = bind_from(schema, text.as_ref(), usize::MAX);
    assert_eq!(whole, bind_from(schema, Trickle(text.as_ref(), 3), usize::MAX));
    whole
}

fn schema(text: &str, settings: &str) -> Schema {
    read_normal(text, settings).unwrap().schema
}

const HTTP_LOG: &str = "#separator \\x09\n\
    #fields\tts\tuid\tid.orig_h\tid.resp_p\tversion\tok\tttls\ttags\tpath\trtt\tuntil\n\
    #types\ttime\tstring\taddr\tport\tstring\tbool\tvector[interval]\tset[string]\tstring\tinterval\ttime\n\
    1700000000.000000\tC1\t10.0.0.1\t80\t-\tT\t-\t(empty)\t-\t-\t0.000000\n\
    1700000001.000000\tC2\t10.0.0.1\t443\t1.1\tF\t300.000000,0.000010\ta,-,b\t\\\\\\\\nas\\x09\t0.500000\t1800000000.000000\n";
const HTTP_JSON: &str = r#"{"ts":"2023-11-14T22:13:20Z","uid":"C1","id.orig_h":"10.0.0.1","id.resp_p":80,"ok":true,"tags":[],"until":0.0}
{"ts":"2023-11-14T22:13:21Z","uid":"C2","id.orig_h":"10.0.0.1","id.resp_p":443,"version":"1.1","ok":false,"ttls":[300.0,1e-5],"tags":["a",null,"b"],"path":"\\\\nas\\x09","rtt":0.5,"until":1800000000.0}
"#;

#[test]
fn every_form_of_a_zeek_log_trains_and_binds_alike() {
    let forms = [HTTP_LOG.to_owned(), HTTP_JSON.to_owned(), HTTP_JSON.replace("\"id.", "\"id_")];
    let expected = ["80 T  NaN   ", "443 F \\\\nas\t 0.5 A,,B 300,0.00001 1.1"];
    for (training, input) in forms.iter().flat_map(|a| forms.iter().map(move |b| (a, b))) {
        assert_eq!(bind(&schema(training, ""), input), expected, "{training}{input}");
    }
}

#[test]
fn a_record_of_another_zeek_log_is_refused_but_one_with_unset_fields_is_not() {
    let key = r#""ts":1.5,"id.orig_h":"10.0.0.1","id.resp_p":53,"proto":"udp""#;
    let record = |rest: &str| format!("{{{key},{rest}}}\n");
    let schema = schema(&record(r#""duration":1,"conn_state":"SF","history":"Dd","service":"dns""#), "");
    let dns = record(r#""query":"a.example","rtt":0.1"#);
    let files = record(r#""duration":1,"source":"HTTP","depth":0"#);
    let lines = bind(&schema, record(r#""conn_state":"S0","history":"D","ip_proto":17"#) + &dns + &files);
    assert_eq!(lines[0], "S0 NaN D 53 udp ");
    assert!(lines[1..].iter().all(|line| line.contains("another kind of log")) && lines.len() == 3, "{lines:?}");
}

#[test]
fn other_json_must_have_the_keys_that_every_training_record_had() {
    let schema = schema("{\"a\":1,\"b\":2}\n{\"a\":1,\"b\":2,\"c\":3}\n", "");
    let lines = bind(&schema, "{\"a\":1}\n{\"a\":1,\"b\":null}\n");
    assert_eq!(lines, ["f:1: column \"b\" is missing", "1 NaN NaN"]);
}

#[test]
fn spellings_of_one_value_are_one_category() {
    let schema = schema("code,flag,proto,state\n200,true,tcp,SF\n", "symbolic=code");
    let text = "code,flag,proto,state\n200,T,TCP,sf\n200.0,True,Tcp,Sf\n200.00,1,tCp,SF\n007,FALSE,(empty),-\n";
    assert_eq!(bind(&schema, text), ["200 T tcp SF", "200 T tcp SF", "200 T tcp SF", "007 F  "]);
}

#[test]
fn case_is_kept_where_the_values_show_that_it_has_a_meaning() {
    for (words, distinct) in [("tcp TCP Tcp DoS dos", 2), ("D d", 2), ("ShR SHr shR", 3)] {
        let text: String = words.split(' ').map(|word| format!("{word},1\n")).collect();
        let keys = read_normal(&format!("x,y\n{text}"), "").unwrap().samples.keys();
        assert_eq!(keys.iter().collect::<std::collections::BTreeSet<_>>().len(), distinct, "{words}");
    }
}

#[test]
fn infinite_values_stay_infinite() {
    let schema = schema("a,b\n1,2\n", "");
    assert_eq!(bind(&schema, "a,b\nInfinity,-1e999\n\u{221e},-INF\n"), ["inf -inf"; 2]);
    assert_eq!(bind(&schema, "{\"a\":1e999,\"b\":-Infinity}\n{\"a\":\"Infinity\",\"b\":-1E+999}\n"), ["inf -inf"; 2]);
}

#[test]
fn a_category_whose_bytes_did_not_decode_is_a_bad_record() {
    let (clean, western) = ("n,state\n1,r\u{e9}ussi\n2,\u{fffd}\n", b"n,state\n1,r\xe9ussi\n2,ok\n");
    let lines = bind(&schema(clean, ""), western);
    assert!(lines[0].starts_with("f:2: ") && lines[0].ends_with("did not decode") && lines[1] == "2 OK", "{lines:?}");
    assert_eq!(read_normal(western, "").unwrap_err().remedy(), Some(Remedy::Encoding));
    assert_eq!(features(&read_normal(western, "ignore=state").unwrap()), ["n"]);
}

#[test]
fn the_model_settles_a_doubtful_point_without_waiting_for_more_records() {
    let schema = schema("size,wait\n1400,1.25\n", "");
    for (text, values) in [
        ("size;wait\n1.500;1\n", "1500 1"),
        ("size;wait\n1500;1.250\n", "1500 1.25"),
        ("size\twait\n1500\t1,250\n", "1500 1.25"),
        ("size,wait\n\"1,500\",1\n", "1500 1"),
        ("size,wait\n1.500,1\n", "1.5 1"),
    ] {
        assert_eq!(bind_from(&schema, text.as_bytes().chain(Quiet), 1), [values]);
    }
    assert_eq!(bind(&schema, "size;wait\n7;1\n2.000;1\n3;1,5\n"), ["7 1", "2000 1", "3 1.5"]);
}

#[test]
fn the_summary_that_nfdump_ends_with_is_no_record() {
    let text = "ts,te,td,pr,ipkt,ibyt,opkt\n1,2,3,TCP,4,5,6\nSummary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n1,5,4,0,0,1\n";
    assert_eq!(read_normal(text, "").unwrap().len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_slow_pipe_reads_numbers_as_the_file_does(
        cells in prop::collection::vec(prop::sample::select(&["7", "2500", "1.500", "2.000", "3,000", "0,5", "0.5", ""][..]), 2..30),
        separator in prop::sample::select(&[";", "\t", "|"][..]),
        training in prop::sample::select(&["a,b\n1,2\n", "a,b\n0.5,2000.5\n"][..]),
        ending in prop::sample::select(&["", "Total"][..]),
    ) {
        let rows = cells.chunks_exact(2).map(|pair| ["x", pair[0], pair[1], "1"]).chain([[ending, "1", "2", "3"]]);
        let rows: Vec<String> = [["name", "a", "b", "c"]].into_iter().chain(rows).map(|row| row.join(separator)).collect();
        prop_assert!(!bind(&schema(training, ""), rows.join("\n")).is_empty());
    }
}

#[test]
fn zeek_json_with_its_numbers_in_quotes_still_has_numbers() {
    let schema = schema(r#"{"ts":"1.5","id.orig_h":"10.0.0.1","id.resp_p":"53","rtt":"0.5"}"#, "");
    assert_eq!(schema.fields.iter().map(|field| field.symbolic).collect::<Vec<_>>(), [false, false]);
}
