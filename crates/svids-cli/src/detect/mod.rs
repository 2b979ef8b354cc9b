//! `svids detect`. One thread reads, the pool scores chunks side by side, and this thread writes them in order.

mod alert;
mod group;
mod score;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use alert::{Findings, Style};
use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueHint;
use group::Groups;
use score::{Pending, Scorer};
use svids::Detector;

use crate::options::Reading;
use crate::terminal::{self, Progress};

/// How often a quiet stream's groups are checked for age.
const TICK: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Arguments {
    /// The model to score with
    model: PathBuf,
    /// Files, folders, archives, or - for standard input
    #[arg(value_name = "INPUT", required = true, value_hint = ValueHint::AnyPath)]
    inputs: Vec<PathBuf>,
    /// Write a line for every record or window of calls, not only for alerts
    #[arg(long)]
    all: bool,
    /// Fold the alerts on one host or process within a time window into one line with a count
    #[arg(long, conflicts_with = "all")]
    group: bool,
    /// The length of that window
    #[arg(long, value_name = "SECONDS", default_value = "60", requires = "group", value_parser = seconds)]
    group_window: Duration,
    #[command(flatten)]
    reading: Reading,
}

fn seconds(text: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(text.parse()?).ok().filter(|span| !span.is_zero()).context("expected a positive number")
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let progress = Progress::default();
        let options = self.reading.start(&progress)?;
        let detector = Arc::new(Detector::load(&self.model)?);
        if !io::stdout().is_terminal() && self.inputs.iter().all(|input| input != "-") {
            progress.show("score");
        }
        // The bound keeps memory flat when the output is slower than the input.
        let (queue, pending) = mpsc::sync_channel(2 * rayon::current_num_threads());
        let options = detector.schema().reading(options);
        let scorer = Scorer { detector: detector.clone(), style: Style { all: self.all, group: self.group }, queue };
        // Not joined on an error: it may be waiting on a pipe for ever.
        let reader = thread::spawn(move || scorer.read(&self.inputs, &options));
        let faults = write(&detector, &pending, Groups::new(self.group_window))?;
        reader.join().map_err(|_| anyhow!("reading stopped early"))?;
        ensure!(
            faults == 0,
            "{faults} {} could not be scored",
            if faults == 1 { "record or input" } else { "records or inputs" }
        );
        Ok(())
    }
}

/// Writes each result as soon as those before it are out. Returns the number of faults in the input.
fn write(detector: &Detector, pending: &Receiver<Pending>, mut groups: Groups) -> Result<usize> {
    let mut drift = detector.drift();
    let mut faults = 0;
    loop {
        let findings = match pending.recv_timeout(TICK) {
            Ok(result) => result.recv()?,
            Err(RecvTimeoutError::Timeout) => Findings::default(),
            Err(RecvTimeoutError::Disconnected) => break,
        };
        terminal::print(&findings.text)?;
        findings.grouped.into_iter().for_each(|alert| groups.add(alert, Instant::now()));
        terminal::print(groups.close(Some(Instant::now()))?)?;
        faults += findings.faults.len();
        findings.faults.iter().for_each(|fault| terminal::say("error", fault));
        let notices = findings.outcomes.iter().filter_map(|outcome| drift.observe(outcome.alert, outcome.unseen));
        notices.for_each(|notice| terminal::say("warning", notice));
    }
    terminal::print(groups.close(None)?)?;
    drift.finish().into_iter().for_each(|notice| terminal::say("warning", notice));
    Ok(faults)
}
