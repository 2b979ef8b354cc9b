//! `svids detect`. One thread reads, the pool scores chunks side by side, and this thread writes them in order.

mod alert;
mod faults;
mod group;
mod score;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use alert::{Findings, Style};
use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueHint;
use faults::Faults;
use group::{Groups, TICK};
use score::{Pending, Scorer};
use svids::Detector;
use svids_flows::incidents::{Rules, Severity};

use crate::options::Reading;
use crate::signal::Stop;
use crate::terminal::{self, Progress};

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
    /// Fold alerts into incidents: one line for each activity of a host or process, with its severity
    #[arg(long, conflicts_with = "all")]
    group: bool,
    /// The time without an alert that ends an incident
    #[arg(long, value_name = "SECONDS", default_value = "900", requires = "group", value_parser = seconds)]
    group_window: Duration,
    /// Write only incidents of at least this severity: low, medium or high
    #[arg(long, value_name = "SEVERITY", default_value = "low", requires = "group")]
    min_severity: Severity,
    #[command(flatten)]
    reading: Reading,
}

fn seconds(text: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(text.parse()?).ok().filter(|span| !span.is_zero()).context("expected a positive number")
}

/// The bound keeps memory flat when the output is slower than the input.
fn queue_length() -> usize {
    2 * rayon::current_num_threads()
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let progress = Progress::default();
        let options = self.reading.start(&progress)?;
        let detector = Arc::new(Detector::load(&self.model)?);
        if !io::stdout().is_terminal() && self.inputs.iter().all(|input| input != "-") {
            progress.show("score");
        }
        let (queue, pending) = mpsc::sync_channel(queue_length());
        let options = detector.schema().reading(options);
        let rules = Rules { gap: self.group_window.as_secs_f64(), ..Rules::new(detector.spec().far) };
        let is_stream = |input: &PathBuf| input == "-" || input.exists() && !input.is_file() && !input.is_dir();
        let groups = Groups::new(rules, self.min_severity, self.inputs.iter().any(is_stream));
        // Without incidents nothing is held back, so a signal may end the process at once.
        let stop = self.group.then(Stop::watch).transpose()?;
        // All that is known of an alert's score is that normal records reach it no more often than this.
        let group = self.group.then_some(rules.false_alarm_rate);
        let scorer = Scorer {
            detector: detector.clone(),
            style: Style { all: self.all, group, is_series: detector.is_series() },
            queue,
        };
        // Not joined on an error: it may be waiting on a pipe for ever.
        let reader = thread::spawn(move || scorer.read(&self.inputs, &options));
        let faults = write(&detector, &pending, groups, stop.as_ref())?;
        stop.as_ref().map_or(Ok(()), Stop::obey)?;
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
fn write(detector: &Detector, pending: &Receiver<Pending>, mut groups: Groups, stop: Option<&Stop>) -> Result<usize> {
    let mut drift = detector.drift();
    let mut faults = Faults::default();
    // After a signal, only the results that may already be on their way are awaited.
    let mut left = queue_length() + 1;
    while left > 0 {
        let is_stopping = stop.is_some_and(Stop::is_asked);
        left -= usize::from(is_stopping);
        let findings = match pending.recv_timeout(TICK) {
            Ok(result) => result.recv()?,
            Err(RecvTimeoutError::Timeout) if !is_stopping => Findings::default(),
            Err(_) => break,
        };
        terminal::print(&findings.text)?;
        terminal::print(groups.add(findings.grouped)?)?;
        findings.faults.iter().for_each(|fault| faults.report(fault));
        let notices = findings.outcomes.iter().filter_map(|outcome| drift.observe(outcome.alert, outcome.unseen));
        notices.for_each(|notice| terminal::say("warning", notice));
    }
    terminal::print(groups.finish()?)?;
    drift.finish().into_iter().for_each(|notice| terminal::say("warning", notice));
    Ok(faults.count)
}
