//! Runs the experiments, downloads their data and benchmarks svids.

use clap::Parser;

/// Runs the experiments, downloads their data and benchmarks svids.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {}

fn main() -> anyhow::Result<()> {
    Task::parse();
    Ok(())
}
