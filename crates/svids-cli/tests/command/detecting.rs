use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{FLOW_HEADER, Ran, Sandbox, flow_rows, flows, follow, process};

/// Only there so that a failure does not hang.
const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn an_alert_says_which_record_and_why() {
    let sandbox = Sandbox::with_flow_model();
    let alerts = sandbox.ok("detect model test.csv").lines();
    let alert = alerts.iter().find(|alert| alert["line"] == 6).unwrap();
    let identity = ["source", "time", "id", "host", "alert"].map(|key| &alert[key]);
    assert_eq!(json!(identity), json!(["test.csv", "1700000004", "r4", "10.0.0.200", true]));
    let bytes = alert["reasons"].as_array().unwrap().iter().find(|reason| reason["field"] == "bytes").unwrap();
    assert_eq!(bytes["value"].as_str(), flow_rows(5, 2)[4].split(',').nth(4));
    assert!((200..2000).contains(&bytes["usual"].as_str().unwrap().parse().unwrap()), "{alert}");
}

#[test]
fn all_gives_one_line_for_each_row_in_order_and_agrees_with_eval() {
    let sandbox = Sandbox::with_flow_model();
    let all = sandbox.write("long.csv", flows(20_000, 3)).ok("detect model long.csv --all --threads 3");
    assert_eq!(all.column("line"), (2..20_002).map(Value::from).collect::<Vec<_>>());
    let counts = &sandbox.ok("eval model long.csv --json").object()["confusion"];
    let alerts = all.column("alert").iter().filter(|alert| **alert == true).count() as u64;
    assert_eq!(alerts, counts["caught"].as_u64().unwrap() + counts["false_alarms"].as_u64().unwrap());
}

#[test]
fn bad_records_and_inputs_are_reported_and_the_rest_is_scored() {
    let sandbox = Sandbox::with_flow_model();
    let good = "r,1,10.0.0.1,tcp,500,2,normal\n";
    sandbox.write("bad.csv", [FLOW_HEADER, good, "cut,short\n", &good.replace("500", "lots"), good, good].concat());
    sandbox.write("narrow.csv", "proto,bytes\ntcp,1\n");
    let causes =
        ["absent.csv", "narrow.csv: column \"seconds\" is missing", "bad.csv:3: expected 7", "bad.csv:4: \"lots\""];
    let ran = sandbox.fails("detect model absent.csv narrow.csv bad.csv --all", &causes);
    assert_eq!(ran.column("line"), [2, 5, 6]);
}

#[test]
fn one_cause_does_not_flood_the_errors_or_hide_another() {
    let sandbox = Sandbox::with_flow_model();
    sandbox.write("bad.csv", format!("proto,bytes,seconds\ntcp,1,1\n{}tcp,few,1\n", "tcp,lots,1\n".repeat(1200)));
    let causes = ["bad.csv:3: ", "(1000 such records", "bad.csv:1203: \"few\"", "1201 records"];
    assert_eq!(sandbox.fails("detect model bad.csv", &causes).stderr.matches("lots").count(), 12);
}

#[test]
fn gaps_infinities_and_unseen_categories_get_a_score() {
    let sandbox = Sandbox::with_flow_model();
    sandbox.write("odd.csv", "proto,bytes,seconds\nsctp,,NaN\n,Infinity,-inf\ntcp,1e308,1\n");
    let scores = sandbox.ok("detect model odd.csv --all").column("score");
    assert!(scores.len() == 3 && scores.iter().all(Value::is_f64), "{scores:?}");
}

#[test]
fn text_from_a_log_cannot_steer_the_terminal() {
    let sandbox = Sandbox::with_flow_model();
    let id = "\u{1b}[2J\u{9b}\u{202e}é😀\\";
    let ran =
        sandbox.write("odd.csv", format!("id,proto,bytes,seconds\n{id},tcp,1,1\n")).ok("detect model odd.csv --all");
    assert!(ran.stdout.trim_end().bytes().all(|byte| (b' '..=b'~').contains(&byte)));
    assert_eq!(ran.column("id"), [id]);
}

#[test]
fn each_record_on_a_pipe_is_answered_before_the_next_is_sent() {
    let sandbox = Sandbox::with_flow_model();
    let mut child = sandbox.spawn("detect model - --all");
    let (mut input, lines) = (child.stdin.take().unwrap(), follow(&mut child));
    input.write_all(FLOW_HEADER.as_bytes()).unwrap();
    for (line, row) in (2..).zip(flow_rows(10, 2)) {
        input.write_all(row.as_bytes()).unwrap();
        assert_eq!(lines.recv_timeout(PATIENCE).unwrap()["line"], line);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_it_quietly_even_while_the_input_stays_open() {
    let sandbox = Sandbox::with_flow_model();
    let mut child = sandbox.spawn("detect model - --all");
    drop(child.stdout.take());
    let mut input = child.stdin.take().unwrap();
    input.write_all(flows(10, 2).as_bytes()).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
}

#[test]
fn group_gives_one_line_for_each_incident_with_its_worst_record() {
    let sandbox = Sandbox::with_flow_model();
    let floods: String = flow_rows(100, 2).into_iter().filter(|row| row.contains("flood")).collect();
    sandbox.write("floods.csv", FLOW_HEADER.to_owned() + &floods);
    // Each of two hosts floods every ten seconds, ten times.
    let (alerts, groups) =
        (sandbox.ok("detect model floods.csv").lines(), sandbox.ok("detect model floods.csv --group"));
    assert_eq!(groups.column("count"), [10, 10]);
    assert_eq!(groups.column("host"), ["10.0.0.200", "10.0.0.201"]);
    assert_eq!([groups.column("first_line"), groups.column("last_line")], [[2, 3], [20, 21]]);
    for incident in groups.lines() {
        let own = alerts.iter().filter(|alert| alert["host"] == incident["host"]);
        let worst = own.map(|alert| alert["score"].as_f64().unwrap()).fold(f64::MIN, f64::max);
        assert!(incident["score"] == worst && incident["max_score"] == worst && incident["severity"] == "low");
    }
    assert_eq!(sandbox.ok("detect model floods.csv --group --group-window 5").column("count"), [1; 20]);
    assert_eq!(sandbox.ok("detect model floods.csv --group --min-severity medium").stdout, "");

    let mut child = sandbox.spawn("detect model - --group --group-window 0.1");
    let (mut input, lines) = (child.stdin.take().unwrap(), follow(&mut child));
    input.write_all(&sandbox.read("floods.csv")).unwrap();
    let count = |_| lines.recv_timeout(PATIENCE).expect("incidents end while the pipe is open")["count"].as_u64();
    assert_eq!((0..20).map(count).sum::<Option<u64>>(), Some(20));
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
#[cfg(unix)]
fn a_serious_incident_is_announced_on_a_pipe_and_written_on_a_signal() {
    let sandbox = Sandbox::with_flow_model();
    let flood = |n: u32| format!("{},192.0.2.{},10.0.0.9,tcp,950000,0.05\n", 1_700_000_000 + 30 * n, n % 200);
    let log = "timestamp,src_ip,dst_ip,proto,bytes,seconds\n".to_owned() + &(0..300).map(flood).collect::<String>();
    let whole = sandbox.write("flood.csv", &log).ok("detect model flood.csv --group").object();
    assert!(whole["count"] == 300 && whole["status"] == "closed" && whole["severity"] != "low", "{whole}");
    assert!(whole["sources"]["more"] == true && whole["destinations"]["top"][0] == "10.0.0.9", "{whole}");

    for signal in [None, Some("INT"), Some("TERM")] {
        let mut child = sandbox.spawn("detect model - --group --min-severity medium");
        let (mut input, lines) = (child.stdin.take().unwrap(), follow(&mut child));
        input.write_all(log.as_bytes()).unwrap();
        let early = lines.recv_timeout(PATIENCE).unwrap();
        assert!(early["status"] == "open" && early["incident"] == whole["incident"], "{early}");
        let Some(signal) = signal else {
            drop(input);
            let mut last = lines.iter().last().unwrap();
            last["source"] = whole["source"].clone();
            assert!(last == whole && child.wait().unwrap().success(), "{last}");
            continue;
        };
        sandbox.shell(&format!("kill -{signal} {}", child.id()));
        let last = lines.iter().last().unwrap();
        assert!(last["status"] == "closed" && last["incident"] == whole["incident"], "{last}");
        assert!(last["count"].as_u64() >= early["count"].as_u64() && child.wait().unwrap().code().is_none());
    }
}

#[test]
fn drift_is_reported_only_when_the_data_has_changed() {
    let sandbox = Sandbox::with_flow_model();
    assert_eq!(sandbox.write("same.csv", flows(3000, 5)).ok("detect model same.csv").stderr, "");
    let changed = sandbox.write("changed.csv", flows(3000, 5).replace("tcp", "quic")).ok("detect model changed.csv");
    assert!(changed.stderr.starts_with("warning: drift"), "{}", changed.stderr);
}

#[test]
fn a_daemon_alerts_before_it_exits_and_a_long_life_alone_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("normal.log", (100..300).map(|pid| process(pid, 60, false)).collect::<String>());
    sandbox.ok("train --normal normal.log -o model");
    let quiet = sandbox.write("long.log", process(7, 5000, false)).ok("detect model long.log --all").column("alert");
    assert!(quiet.len() > 100 && quiet.iter().filter(|alert| **alert == true).count() * 20 < quiet.len());

    let mut child = sandbox.spawn("detect model -");
    let (mut input, lines) = (child.stdin.take().unwrap(), follow(&mut child));
    input.write_all(process(9, 50, true).as_bytes()).unwrap();
    let alert = lines.recv_timeout(PATIENCE).unwrap();
    assert_eq!((&alert["pid"], &alert["time"]), (&json!(9), &json!("10:00:00")));
    assert!(alert["reasons"][0]["kgram"].is_string(), "{alert}");
    drop(input);
    assert!(child.wait().unwrap().success());

    let numbered = sandbox.write("numbered.int", "7 4\n7 5\n").fails("detect model numbered.int", &["numbered.int"]);
    assert_eq!(numbered.stdout, "");

    sandbox.write("hostile.log", process(5, 50, true) + &process(6, 50, true));
    assert_eq!(sandbox.ok("eval model --attack hostile.log --json").object()["confusion"]["caught"], 2);
    assert_eq!(sandbox.ok("detect model hostile.log --group").column("pid"), [5, 6]);
}

#[test]
fn a_huge_libsvm_index_is_just_another_feature() {
    let sandbox = Sandbox::new();
    let row = |row: usize| match row % 2 {
        0 => format!("-1 1:{row} 2:1\n"),
        _ => format!("+1 1:{row} 2000000000:1\n"),
    };
    sandbox.write("rows", (0..200).map(row).collect::<String>()).ok("train rows -o model");
    assert_eq!(sandbox.ok("eval model rows --json").object()["detection_rate"], 1.0);
    assert!(sandbox.ok("detect model rows").stdout.contains("{\"index\":2000000000,\"value\":1.0,\"usual\":0.0}"));
}

#[test]
fn copies_of_a_record_get_its_verdict_under_their_own_names() {
    let sandbox = Sandbox::with_flow_model();
    let rows = flow_rows(5, 2).concat();
    sandbox.write("once.csv", FLOW_HEADER.to_owned() + &rows);
    sandbox.write("twice.csv", [FLOW_HEADER, &rows, &rows.replace("10.0.0.", "10.9.9.")].concat());
    let (once, twice) = (sandbox.ok("detect model once.csv --all"), sandbox.ok("detect model twice.csv --all"));
    for key in ["score", "reasons"] {
        assert_eq!(twice.column(key), [once.column(key), once.column(key)].concat());
    }
    assert_eq!(twice.column("host")[9], "10.9.9.200");
    sandbox.write("bad.csv", FLOW_HEADER.to_owned() + &"r,1,10.0.0.1,tcp,lots,2,normal\n".repeat(3) + &rows);
    sandbox.fails("detect model bad.csv", &["bad.csv:2:", "bad.csv:3:", "bad.csv:4:"]);
}

#[test]
fn each_alert_of_a_flood_has_its_own_record() {
    let ids = ["a", "a", "b", "b", "b", "a", "\u{e9}\\", "a"];
    let flood = ids.map(|id| format!("{id},1,10.0.0.1,udp,900000,0,normal\n")).concat();
    let sandbox = Sandbox::with_flow_model();
    let all = sandbox.write("flood.csv", [FLOW_HEADER, &flood].concat()).ok("detect model flood.csv --all");
    let id_column = FLOW_HEADER.split(',').next().unwrap();
    assert_eq!(Vec::from_iter(all.column("record").iter().map(|record| record[id_column].clone())), ids);
}
