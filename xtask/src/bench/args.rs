//! The command line of `cargo xtask bench`.

use std::ffi::OsString;
use std::path::PathBuf;

/// Times svids beside its peers, and prints time, peak memory, objective and ratio.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Suites or cases to run [default: all]
    pub(super) names: Vec<String>,
    /// The data directory [default: SVIDS_DATA, else the download cache]
    #[arg(long, value_name = "DIR")]
    pub(super) data: Option<PathBuf>,
    /// List the suites and their cases, and run nothing
    #[arg(long)]
    pub(super) list: bool,
    /// Run svids without its peers
    #[arg(long)]
    pub(super) alone: bool,
    /// Repeat a short call for this long, and take the median
    #[arg(long, value_name = "SECONDS", default_value_t = 1.0)]
    pub(super) repeat: f64,
    /// Stop any contender whose call takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 600.0)]
    pub(super) limit: f64,
    /// Let peers finish even after they have lost to another peer
    #[arg(long)]
    pub(super) patient: bool,
    /// Merge the results into docs/benchmarks.json, and write the tables of docs/benchmarks.md from it
    #[arg(long, conflicts_with = "alone")]
    pub(super) record: bool,
    /// Only write the tables of docs/benchmarks.md from docs/benchmarks.json
    #[arg(long, exclusive = true)]
    pub(super) tables: bool,
    /// The virtual environment for the peers [default: SVIDS_BENCH_VENV, else target/bench/venv]
    #[arg(long, value_name = "DIR")]
    pub(super) venv: Option<PathBuf>,

    // The harness starts itself again with these.
    #[arg(long, hide = true)]
    pub(super) scratch: Option<PathBuf>,
    #[arg(long, hide = true, requires = "scratch")]
    pub(super) contender: Option<String>,
    #[arg(long, hide = true, requires = "scratch")]
    pub(super) watch: Option<String>,
    #[arg(last = true, hide = true, requires = "watch")]
    pub(super) watched: Vec<OsString>,
}
