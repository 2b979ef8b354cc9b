//! What the front ends cost: Python against the crate, and `svids svm-train` against LIBSVM's command.

use std::process::Command;

use anyhow::{Context, Result};

use crate::bench::fitting::{NSL_KDD, PREDICTION, same_optimum};
use crate::bench::outcome::OBJECTIVE;
use crate::bench::{Bench, Case, Contender, Data, Measurement};

pub fn cases() -> Vec<Case> {
    let through_python =
        |name, about| NSL_KDD.empty_case(name, about).prepare(|bench| bench.python_package().map(drop)).target(0.91);
    vec![
        same_optimum(through_python("python-fit", "nsl-kdd, within 10% of the crate"))
            .ours(NSL_KDD.python())
            .peer(NSL_KDD.svids()),
        through_python("python-predict", "KDDTest+, within 10% of the crate")
            .ours(NSL_KDD.python().timed_by(PREDICTION))
            .peer(NSL_KDD.svids().timed_by(PREDICTION)),
        same_optimum(Case::new("svm-train", "nsl-kdd as text, the whole process"))
            .target(30.0)
            .judge(read_objective)
            .ours(Contender::command("svids svm-train", |bench| {
                let mut command = Command::new(bench.svids()?);
                command.arg("svm-train");
                training(bench, command)
            }))
            .peer(Contender::command("svm-train", |bench| training(bench, Command::new("svm-train")))),
    ]
}

fn training(bench: &Bench, mut command: Command) -> Result<Command> {
    command.args(["-c", "10", "-g", "1"]).arg(bench.shuffled_text(Data::NslKdd)?).arg(bench.scratch().join("model"));
    Ok(command)
}

/// The objective that the command printed.
fn read_objective(_: &Bench, measurement: Measurement) -> Result<Measurement> {
    let output = measurement.evidence.as_ref().and_then(|output| output.as_str()).unwrap_or_default();
    let (objective, _) =
        output.split_once("obj = ").and_then(|(_, rest)| rest.split_once(',')).context("no summary")?;
    let objective = objective.parse()?;
    Ok(measurement.with(OBJECTIVE, objective))
}
