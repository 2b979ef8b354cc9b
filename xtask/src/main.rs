//! Runs the experiments, downloads their data and benchmarks svids.

mod bench;
mod data;
mod fetch;
mod reproduce;
mod studies;

use clap::Parser;

/// Runs the experiments, downloads their data and benchmarks svids.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Reproduce(reproduce::Args),
    Results(reproduce::publish::Args),
    Fetch(fetch::Arguments),
    Bench(bench::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Reproduce(args) => reproduce::run(args),
        Task::Results(args) => reproduce::publish::run(args),
        Task::Fetch(arguments) => fetch::run(arguments),
        Task::Bench(arguments) => bench::run(arguments),
    }
}
