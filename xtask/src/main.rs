//! Runs the experiments, downloads their data and benchmarks svids.

mod bench;
mod fetch;
mod reproduce;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Runs the experiments, downloads their data and benchmarks svids.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Reproduce(reproduce::Args),
    Results(reproduce::ResultsArgs),
    Fetch(fetch::Arguments),
    Bench(bench::Args),
}

fn main() -> ExitCode {
    let done = match Task::parse() {
        Task::Reproduce(args) => reproduce::run(args),
        Task::Results(args) => reproduce::publish(args),
        Task::Fetch(arguments) => fetch::run(arguments),
        Task::Bench(arguments) => bench::run(arguments),
    };
    done.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
