//! Nothing is lost: not the model, not an update, not an input.

use std::io::Write;

use crate::sandbox::{Sandbox, flows};

#[test]
fn a_bad_record_stops_train_and_update_and_nothing_is_written() {
    let sandbox = Sandbox::with_flow_model();
    let before = sandbox.read("model");
    sandbox.write("bad.csv", flows(100, 3) + "r,1,10.0.0.1,tcp,lots,2,normal\n");
    for command in ["train bad.csv -o model", "update model bad.csv", "train bad.csv -o new --method lasvm"] {
        sandbox.fails(command, &["bad.csv:102", "lots"]);
    }
    assert!(sandbox.read("model") == before && !sandbox.path("new").exists());
}

#[test]
fn an_output_never_replaces_an_input() {
    let sandbox = Sandbox::with_flow_model();
    for command in [
        "train train.csv -o ./train.csv",
        "train --normal . -o train.csv",
        "update model train.csv -o train.csv",
        "eval model test.csv --report model",
    ] {
        sandbox.fails(command, &["among the inputs"]);
    }
    sandbox.fails("train train.csv -o nowhere/model", &["no folder nowhere"]);
    assert_eq!(sandbox.read("train.csv"), flows(500, 1).as_bytes());
}

#[test]
fn a_damaged_model_is_a_clear_error() {
    let sandbox = Sandbox::with_flow_model();
    let whole = sandbox.read("model");
    let mut flipped = whole.clone();
    flipped[whole.len() - 9] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &flipped, b"", b"a,b\n1,2\n"] {
        sandbox.write("damaged", damaged).fails("detect damaged test.csv", &["damaged: not a svids model"]);
    }
}

#[test]
fn update_needs_no_old_file_and_with_o_leaves_the_model_alone() {
    let sandbox = Sandbox::with_flow_model();
    std::fs::remove_file(sandbox.path("train.csv")).unwrap();
    let before = sandbox.read("model");
    let printed = sandbox.ok("update model test.csv -o new").stdout;
    assert!(printed.contains("Before") && printed.contains("False-alarm rate"), "{printed}");
    assert_eq!(sandbox.read("model"), before);
    assert_eq!(sandbox.ok("inspect new --json").object()["updates"], 1);
}

#[test]
fn an_update_that_ruins_the_model_needs_force() {
    let sandbox = Sandbox::with_flow_model();
    let before = sandbox.read("model");
    sandbox.write("wrong.csv", flows(2000, 3).replace("normal", "scan").replace("flood", "normal"));
    assert!(sandbox.fails("update model wrong.csv", &["--force"]).stdout.contains("Before"));
    assert_eq!(sandbox.read("model"), before);
    sandbox.ok("update model wrong.csv --force");
    assert_ne!(sandbox.read("model"), before);
}

#[test]
fn updates_at_once_lose_none() {
    let sandbox = Sandbox::with_flow_model();
    let start =
        |seed| sandbox.write(&format!("{seed}.csv"), flows(100, seed)).spawn(&format!("update model {seed}.csv"));
    for child in [3, 4, 5].map(start) {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    let summary = sandbox.ok("inspect model --json").object();
    assert_eq!((summary["updates"].as_u64(), summary["counts"]["attack"].as_u64()), (Some(3), Some(160)));
}

#[test]
fn a_killed_update_leaves_the_model_whole_and_unlocked() {
    let sandbox = Sandbox::with_flow_model();
    let before = sandbox.read("model");
    let mut child = sandbox.spawn("update model -");
    // More than a pipe holds, so the update is under way when this returns.
    child.stdin.as_mut().unwrap().write_all(flows(5000, 3).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(sandbox.read("model"), before);
    sandbox.ok("update model test.csv");
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_midway_leaves_the_old_model_and_no_litter() {
    let sandbox = Sandbox::with_flow_model();
    let (before, files) = (sandbox.read("model"), sandbox.shell("ls -A").stdout);
    for command in ["train test.csv -o model", "update model test.csv"] {
        // A limit on the size of files stands in for a full disk.
        let ran = sandbox.shell(&format!("trap '' XFSZ; ulimit -f 1; svids {command}"));
        assert!(ran.code == Some(1) && ran.stderr.contains("model: "), "{ran:?}");
    }
    assert_eq!((sandbox.read("model"), sandbox.shell("ls -A").stdout), (before, files));
}

#[cfg(unix)]
#[test]
fn only_its_owner_may_read_a_model() {
    let sandbox = Sandbox::with_flow_model();
    let listed = sandbox.shell("umask 0; chmod 666 model; svids update model test.csv -o new >log; svids train test.csv -o model >log; ls -l model new");
    assert_eq!(listed.stdout.matches("-rw-------").count(), 2, "{listed:?}");
}
