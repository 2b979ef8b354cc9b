use serde_json::json;

use crate::sandbox::{Sandbox, flows};

#[test]
fn train_says_what_it_chose_and_left_out_and_inspect_says_it_again() {
    let sandbox = Sandbox::new();
    let trained = sandbox.write("train.csv", flows(500, 1)).ok("train train.csv -o model").stdout;
    for fact in [
        "400 normal, 100 attack",
        "id (an id)",
        "timestamp (a time)",
        "src_ip (an address)",
        "gamma = ",
        "it is set for a rate of",
    ] {
        assert!(trained.contains(fact), "{fact} is not in {trained}");
    }
    assert_eq!(sandbox.ok("inspect model").stdout, trained);
    assert_eq!(sandbox.ok("inspect model --json").object()["columns"], json!(["bytes", "proto", "seconds"]));
}

#[test]
fn every_method_trains_detects_and_updates() {
    let sandbox = Sandbox::new();
    sandbox.write("train.csv", flows(400, 1)).write("test.csv", flows(200, 2)).write("more.csv", flows(200, 3));
    for method in svids::Method::NAMES {
        let unlabelled = if method == "dc-tsvm" { " --unlabelled more.csv" } else { "" };
        sandbox.ok(&format!("train train.csv -o model --method {method}{unlabelled}"));
        sandbox.ok("update model more.csv");
        let rates = sandbox.ok("eval model test.csv --json").object();
        assert!(rates["detection_rate"].as_f64() > Some(0.95), "{method}: {rates}");
        assert!(rates["false_alarm_rate"].as_f64().unwrap() < 0.1, "{method}: {rates}");
    }
}

#[test]
fn normal_data_alone_is_enough() {
    let sandbox = Sandbox::new();
    let normal: String = flows(600, 1).split_inclusive('\n').filter(|row| !row.contains("flood")).collect();
    sandbox.write("normal.csv", normal).write("test.csv", flows(200, 2)).ok("train --normal normal.csv -o model");
    assert_eq!(sandbox.ok("eval model test.csv --json").object()["detection_rate"], 1.0);
}

#[test]
fn the_model_depends_on_neither_threads_nor_the_way_the_file_was_saved() {
    let sandbox = Sandbox::with_flow_model();
    let scores = |model: &str| sandbox.ok(&format!("detect {model} test.csv --all")).column("score");
    let european = |row: &str| {
        let mut fields: Vec<_> =
            row.split(',').map(|field| field.replace('.', if field.len() < 6 { "," } else { "." })).collect();
        fields.reverse();
        fields.join(";") + "\r\n"
    };
    let saved = flows(500, 1).replace("bytes", " BYTES ").lines().map(european).collect::<String>();
    sandbox.write("saved.csv", format!("\u{feff}Flows of March\r\n\r\n{saved}"));
    sandbox.ok("train saved.csv -o other --threads 1");
    assert_eq!(scores("other"), scores("model"));
}

#[test]
fn unclear_labels_are_an_error_that_offers_the_way_out() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", flows(200, 1).replace("label", "verdict").replace("normal", "fine"));
    sandbox.fails("train a.csv -o model", &["a.csv", "--label", "--normal"]);
    sandbox.fails("train a.csv -o model --label verdict", &["fine", "flood", "--normal-label"]);
    sandbox.fails("train a.csv -o model --label nowhere", &["nowhere"]);
    assert!(!sandbox.path("model").exists());
    sandbox.ok("train a.csv -o model --label verdict --normal-label fine --ignore proto");
    assert_eq!(sandbox.ok("eval model a.csv --json").object()["attack_types"]["flood"]["records"], 40);

    sandbox.write("b.csv", flows(200, 1).replace("normal", "-1").replace("flood", "0"));
    sandbox.fails("train b.csv -o model", &["--normal-label"]);
    sandbox.ok("train b.csv -o model --normal-label -1");
}

#[test]
fn options_override_the_config_file_and_its_faults_are_named() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.csv", flows(300, 1))
        .write("c.toml", "far = 0.2\nc = 3\ngamma = 0.5\nmethod = { type = \"svm\" }\n");
    let trained = sandbox.ok("train a.csv -o model --config c.toml --far 0.05").stdout;
    assert!(trained.contains("gamma = 0.5, C = 3") && trained.contains("aimed at 5%"), "{trained}");
    sandbox
        .write("c.toml", "seed = 1\ngama = 2\n")
        .fails("train a.csv -o model --config c.toml", &["c.toml", "gama", "line 2"]);
    sandbox.fails("train a.csv -o model --far 5", &["between 0 and 1"]);
}

#[test]
fn eval_prints_tables_and_writes_a_page_in_which_text_stays_text() {
    let sandbox = Sandbox::with_flow_model();
    sandbox.write("odd.csv", flows(100, 2).replace("flood", "<script>\u{1b}[2J"));
    let printed = sandbox.ok("eval model odd.csv --report page.html").stdout;
    assert!(printed.contains("Detection rate") && printed.contains("<script>") && !printed.contains('\u{1b}'));
    let page = String::from_utf8(sandbox.read("page.html")).unwrap();
    assert_eq!(page.matches("<svg").count(), 2);
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
}
