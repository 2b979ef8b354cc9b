//! `cargo xtask reproduce`: runs experiments from TOML. docs/experiments.md describes the files.
//!
//! A file's studies expand into trials, whose measurements fill one long table; tables, plots and claims are views on it.

mod corpus;
mod detection;
mod document;
mod experiment;
mod job;
mod journal;
mod keys;
mod metrics;
mod noise;
mod output;
mod provenance;
pub mod publish;
mod record;
mod results;
mod runner;
mod split;
mod study;
mod trial;
mod views;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use self::corpus::{Corpus, DataSource, Library};
pub use self::document::Node;
use self::experiment::Experiment;
use self::job::Job;
pub use self::noise::Noise;
pub use self::split::Split;
pub use self::trial::{Context, Outcome, Slot, Trial};
use crate::data::Store;

/// Runs experiments and judges their papers' claims.
#[derive(clap::Args)]
pub struct Args {
    /// Experiments of xtask/experiments, or paths of your own files [default: all of the former]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The folder of the real data [default: SVIDS_DATA, else the cache that `fetch` fills]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Where the results go [default: target/reproduce]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run the papers' whole grids and the full-size studies, which take hours
    #[arg(long)]
    full: bool,
    /// Only print the fingerprint of the data that each experiment would use
    #[arg(long)]
    fingerprint: bool,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

fn default_out() -> PathBuf {
    root().join("target/reproduce")
}

pub fn run(args: Args) -> Result<()> {
    let names = if args.names.is_empty() { experiment::built_in()? } else { results::distinct(args.names) };
    let experiments = names.iter().map(|name| Experiment::load(name, args.full)).collect::<Result<Vec<_>>>()?;
    let folders = results::distinct(experiments.iter().map(|experiment| &experiment.name));
    ensure!(folders.len() == experiments.len(), "two experiments have one name, and so would share a folder");
    let (store, out) = (Store::new(args.data)?, args.out.unwrap_or_else(default_out));
    let plan = |experiment| Job::plan(experiment, store.clone(), args.full);
    for job in experiments.iter().map(plan).collect::<Result<Vec<_>>>()? {
        if args.fingerprint {
            output::say(&job.fingerprint()?);
        } else {
            job.run(&out)?;
            output::write_index(&out)?;
        }
    }
    if !args.fingerprint {
        output::say(&format!("The page: {}", out.join("index.html").display()));
    }
    Ok(())
}
