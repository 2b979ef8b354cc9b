//! `update` from alert lines.

use crate::alerts::{HEADER, normal, trained, trained_on_processes};
use crate::sandbox::{Sandbox, flows};

#[test]
fn false_alarms_fed_back_in_any_form_teach_what_the_log_itself_would() {
    let sandbox = trained();
    let scores = |model: &str| sandbox.ok(&format!("detect {model} odd.csv --all")).column("score");
    sandbox.ok("update model --normal odd.csv -o from-log");
    for options in ["", " --group", " --output-format ecs", " --group --output-format ecs"] {
        sandbox.write("alerts.jsonl", sandbox.ok(&format!("detect model odd.csv{options}")).stdout.repeat(2));
        assert!(sandbox.ok("update model --normal alerts.jsonl -o taught").stdout.contains("3 normal"));
        assert_eq!(sandbox.ok("detect taught odd.csv").stdout, "", "{options}");
        assert_eq!(scores("taught"), scores("from-log"), "{options}");
    }
    assert_eq!(sandbox.ok("inspect taught --json").object()["sources"][1], "alerts.jsonl");
    // The name of the alerts' temporary copy differs from run to run, and must not be saved.
    sandbox.ok("update model --normal alerts.jsonl -o again");
    assert!(std::fs::read(sandbox.path("taught")).unwrap() == std::fs::read(sandbox.path("again")).unwrap());
    sandbox.fails("update model alerts.jsonl", &["alerts.jsonl", "--normal or --attack"]);
    #[cfg(unix)]
    assert_eq!(
        sandbox
            .shell("svids detect model odd.csv | svids update model --normal - >&2; svids detect model odd.csv")
            .stdout,
        ""
    );
}

#[test]
fn the_users_word_overrules_the_logs_label_and_decimal_commas_survive() {
    let sandbox = Sandbox::with_flow_model();
    sandbox.write("odd.csv", "proto;bytes;seconds;label\nicmp;70.000;50,5;normal\nicmp;71.000;51,5;normal\n");
    let ran = sandbox.ok("detect model odd.csv --all");
    assert_eq!([&ran.lines()[0]["record"]["bytes"], &ran.lines()[0]["record"]["seconds"]], ["70000", "50.5"]);
    sandbox.write("tunnel.jsonl", &ran.stdout).ok("update model --attack tunnel.jsonl");
    assert_eq!(sandbox.ok("inspect model --json").object()["attack_types"]["tunnel"], 2);
    assert_eq!(sandbox.ok("detect model odd.csv").column("line"), [2, 3]);
}

#[test]
fn a_bad_line_is_named_and_the_model_stays() {
    let sandbox = trained();
    let (alerts, model) = (sandbox.ok("detect model odd.csv").stdout, sandbox.read("model"));
    let update = |text: String, words| sandbox.write("a.jsonl", text).fails("update model --normal a.jsonl", words);
    update(format!("{alerts}\nrubbish\n"), &["error: a.jsonl:5", "expected an alert"]);
    update(format!("\n{}", alerts.replace("950000", "lots")), &["error: a.jsonl:3", "lots"]);
    update(alerts.replace("\"record\"", "\"other\""), &["error: a.jsonl:1", "no record"]);
    update(alerts.replace("\"bytes\":", "\"octets\":"), &["error: a.jsonl:1", "\"bytes\" is missing"]);
    assert_eq!(sandbox.read("model"), model);
}

#[test]
fn windows_of_processes_are_fed_back() {
    let sandbox = trained_on_processes();
    let alerts = sandbox.ok("detect model odd.log").stdout;
    sandbox.write("alerts.jsonl", &alerts).ok("update model --normal alerts.jsonl");
    assert_eq!((alerts.is_empty(), &*sandbox.ok("detect model odd.log").stdout), (false, ""));
    sandbox.write("flows.csv", flows(200, 1)).ok("train flows.csv -o other");
    sandbox.fails("update other --normal alerts.jsonl", &["alerts.jsonl:1", "a table"]);
}

#[test]
fn many_alerts_of_a_series_do_not_hide_its_other_faults() {
    let log = |rows: usize, fault: &dyn Fn(usize) -> (usize, usize)| {
        let row = |n: usize| format!("{},{}\n", 20 + n * n % 7 + fault(n).0, 50 + n * n % 11 + fault(n).1);
        format!("cpu,disk\n{}", String::from_iter((0..rows).map(row)))
    };
    let sandbox = Sandbox::new();
    sandbox.write("load.csv", log(3000, &|_| (0, 0))).ok("train --series --normal load.csv -o model");
    sandbox.write("backups.csv", log(12_000, &|n| (0, if n % 50 == 49 { 300 + n % 900 } else { 0 })));
    sandbox.write("overload.csv", log(300, &|n| (if n >= 290 { 40 } else { 0 }, 0)));
    let alerts = sandbox.ok("detect model backups.csv");
    assert!(alerts.lines().len() >= 200);
    let before = sandbox.ok("detect model overload.csv").lines().len();
    sandbox.write("alerts.jsonl", alerts.stdout).ok("update model --normal alerts.jsonl");
    assert!(before >= 10 && sandbox.ok("detect model overload.csv").lines().len() >= 10);
}

#[test]
fn alerts_of_a_series_are_said_to_teach_less_than_its_log() {
    let sandbox = Sandbox::new();
    let rows: String = (0..600).map(|row| format!("{},{}\n", 40 + row * 7 % 11, 60 + row * 5 % 13)).collect();
    sandbox.write("load.csv", format!("cpu,disk\n{rows}")).ok("train --series --normal load.csv -o model");
    let alerts = sandbox.write("odd.csv", "cpu,disk\n45,65\n900,65\n").ok("detect model odd.csv").stdout;
    let update = |input: &str| sandbox.ok(&format!("update model --normal {input} -o new --force")).stdout;
    sandbox.write("alerts.jsonl", alerts);
    assert!(update("alerts.jsonl").contains("may alert again") && !update("load.csv").contains("may alert again"));
}

#[test]
fn libsvm_rows_are_fed_back() {
    let sandbox = Sandbox::new();
    sandbox.write("rows", (0..400).map(|row| format!("-1 2:{row} 10:{}\n", row % 9)).collect::<String>());
    sandbox.write("odd", "1 2:9000 10:700\n").ok("train --normal rows -o model");
    let ran = sandbox.ok("detect model odd");
    assert_eq!(ran.object()["record"], serde_json::json!({"2": 9000.0, "10": 700.0}));
    sandbox.write("alerts.jsonl", ran.stdout).ok("update model --normal alerts.jsonl");
    assert_eq!(sandbox.ok("detect model odd").stdout, "");
}

#[test]
#[cfg(unix)]
fn the_page_on_alerts_works() {
    let text = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/alerts.md")).unwrap();
    let block = |opening: &str| text.split(opening).nth(1).unwrap().split("```").next().unwrap();
    let sandbox = trained();
    let ran =
        sandbox.write("conn.log", sandbox.read("odd.csv")).write("allow.toml", block("```toml")).shell(block("```sh"));
    assert!(ran.code == Some(0) && sandbox.path("day.html").exists(), "{ran:?}");
    assert!(!sandbox.ok("detect model conn.log").stdout.contains("10.0.0.5"));
    sandbox.write("example.jsonl", block("```json")).ok("report example.jsonl -o day.html");
}

#[test]
fn harmless_behaviour_is_shown_and_one_incident_line_ends_it_for_its_hosts_alone() {
    let sandbox = Sandbox::new();
    let renamed = |log: String| log.replace("timestamp,src_ip,dst_ip,dst_port", "when,from,to,door");
    let burst = |host: u8| {
        let row = |n: u32| {
            format!("{}.{:02},10.0.0.{host},10.0.1.1,443,tcp,{},4.5\n", 1_700_100_000 + n / 50, n % 50, 900 + n)
        };
        renamed(HEADER.to_owned() + &(0..300).map(row).collect::<String>())
    };
    sandbox.write("normal.csv", renamed(normal(2000, 1))).write("ours.csv", burst(3)).write("theirs.csv", burst(99));
    let trained =
        sandbox.ok("train --normal normal.csv -o model --time when --source from --destination to --port door");
    assert!(
        trained.stdout.contains("cover 6 hours") && trained.stdout.contains("about 86 a day"),
        "{}",
        trained.stdout
    );

    let alerts = sandbox.ok("detect model ours.csv").lines();
    let last = alerts.last().unwrap();
    assert!(last["kind"] == "flood" && last["port"] == 443 && last["behaviour"].is_object(), "{last}");
    assert!(last["reasons"][0]["text"].as_str().unwrap().contains("; usually"), "{last}");
    sandbox.write("a.jsonl", sandbox.ok("detect model ours.csv --group").stdout).ok("report a.jsonl -o day.html");
    assert!(String::from_utf8(sandbox.read("day.html")).unwrap().contains(">at most "));
    sandbox.ok("update model --normal a.jsonl");
    let count = |log: &str| sandbox.ok(&format!("detect model {log}")).lines().len();
    assert!(alerts.len() > 250 && count("ours.csv") < 15 && count("theirs.csv") > 250, "{}", count("ours.csv"));
}

#[test]
#[cfg(unix)]
fn false_alarms_that_are_fed_back_twice_do_not_hide_another_host() {
    let (sandbox, network) = (Sandbox::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/network"));
    let ran = sandbox.shell(&format!(
        "svids train --normal '{network}/monday' -o model
         gunzip < '{network}/tuesday/conn.log.gz' > conn.log
         svids detect model conn.log | grep -E 'DNS flood|sweep|guessing' > alerts.jsonl
         svids update model --normal alerts.jsonl && svids update model --normal alerts.jsonl
         sed s/10.0.0.25/10.0.0.26/ conn.log > other.log"
    ));
    assert_eq!(ran.code, Some(0), "{ran:?}");
    let floods = |log: &str| sandbox.ok(&format!("detect model {log}")).stdout.matches("DNS flood").count();
    assert!(floods("conn.log") == 0 && floods("other.log") > 450, "{}", floods("other.log"));
}
