//! How time and memory grow, and whether a memory budget holds.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rand::RngExt;
use svids_core::seeded;
use svids_datasets::{Options, read_traces};
use svids_solvers::Settings;

use crate::bench::context::output_of;
use crate::bench::fitting::Task;
use crate::bench::{Bench, Case, Contender, Data};

/// The share of calls that are swapped for another of their trace, so that no two traces are alike.
const MUTATED: f64 = 0.01;

const MANY: Task = Task::rbf(Data::KddJittered(5_000_000), 256.0, 1.0);
const TENTH: Task = Task::rbf(Data::KddJittered(500_000), 256.0, 1.0);

pub fn cases() -> Vec<Case> {
    let hard = Task::rbf(Data::A9a, 32.0, 0.1);
    let budget = Settings { memory_bytes: 32 << 20, ..Settings::default() };
    vec![
        tenfold(TENTH.svids()).memory_limit(1024.0),
        hard.empty_case("budget", "a9a-hard in a budget of 32 MB, beside 16 MB of rows and the program itself")
            .ours(Contender::rust("svids", move |bench| hard.fit(bench, &budget)))
            .memory_limit(64.0),
        learning(2),
        learning(20),
        watching(2),
        watching(20),
    ]
}

pub fn python_cases() -> Vec<Case> {
    vec![tenfold(TENTH.python()).through_python(MANY.python())]
}

fn tenfold(tenth: Contender) -> Case {
    let about = "synthetic, 5 million distinct KDD-like rows (782 MB), beside a tenth of them";
    // The two solve different problems, so no judge compares them.
    let sets = |bench: &Bench| [MANY, TENTH].iter().try_for_each(|task| bench.dataset_path(task.train).map(drop));
    let case = Case::new("rows-5m", about).prepare(sets).target(0.084).ours(MANY.svids());
    case.peer(Contender { name: "a tenth of it".into(), ..tenth })
}

fn learning(millions: usize) -> Case {
    let ours = move |bench: &Bench| training(bench, millions, &bench.scratch().join("calls.svids"));
    Case::new(
        format!("train-{millions}m-calls"),
        format!("synthetic, svids train on {millions} million ADFA-like calls"),
    )
    .ours(Contender::command("svids train", ours))
}

fn watching(millions: usize) -> Case {
    let ours = move |bench: &Bench| {
        let model = bench.file("watch.svids", |path| output_of(&mut training(bench, 2, path)?).map(drop))?;
        let mut command = Command::new(bench.svids()?);
        command.arg("detect").arg(model).arg(calls(bench, millions)?);
        Ok(command)
    };
    Case::new(
        format!("detect-{millions}m-calls"),
        format!("svids detect on the {millions} million, with the smaller model"),
    )
    .ours(Contender::command("svids detect", ours))
}

fn training(bench: &Bench, millions: usize, model: &Path) -> Result<Command> {
    let mut command = Command::new(bench.svids()?);
    command.args(["train", "--normal"]).arg(calls(bench, millions)?).arg("-o").arg(model);
    Ok(command)
}

/// A log in UNM's format, of random traces of ADFA-LD with some calls changed.
fn calls(bench: &Bench, millions: usize) -> Result<PathBuf> {
    bench.file(&format!("{millions}m.int"), |path| {
        let real = read_traces(bench.data("adfa-ld/ADFA-LD.zip")?, &Options::default())?;
        let (mut rng, mut text, mut written) = (seeded(millions as u64), String::new(), 0);
        for process in 1.. {
            if written >= millions * 1_000_000 {
                break;
            }
            let calls = &real.traces[rng.random_range(0..real.traces.len())].calls;
            for call in calls {
                let call = if rng.random_bool(MUTATED) { calls[rng.random_range(0..calls.len())] } else { *call };
                writeln!(text, "{process} {}", real.symbols.name(call))?;
            }
            written += calls.len();
        }
        Ok(std::fs::write(path, text)?)
    })
}
