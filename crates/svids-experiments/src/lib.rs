#![doc = include_str!("../README.md")]

mod config;
pub mod data;
mod detection;
mod document;
mod error;
mod keys;
mod kinds;
mod metrics;
mod output;
mod registry;
mod results;
mod run;
mod trial;
mod views;

pub use config::Experiment;
pub use detection::scores_and_alerts;
pub use error::{Error, Result};
pub use output::{Report, RunRecord, publish};
pub use registry::Kinds;
pub use run::{Event, Run};
pub use trial::{Context, Outcome, Recorder, Trial};
pub use views::{Comparison, Judgement, Verdict};

#[test]
fn the_readme_shows_the_file_that_it_runs() {
    assert!(include_str!("../README.md").contains(include_str!("../examples/parzen.toml")));
}
