//! Runs the experiments, downloads their data and benchmarks svids.

mod data;
mod fetch;

use clap::Parser;

/// Runs the experiments, downloads their data and benchmarks svids.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Fetch(fetch::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Fetch(arguments) => fetch::run(arguments),
    }
}
