//! The small process that stands between the harness and a contender.
//!
//! A child's peak memory starts from its parent's, and the harness holds data sets. So contenders are started by a
//! fresh process, which also keeps the time limit.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wait_timeout::ChildExt;

use super::Measurement;
use super::measure::STARTED;

/// How to watch a command.
#[derive(Serialize, Deserialize)]
pub(super) struct Watch {
    /// The command is stopped once its timed part has taken this many seconds.
    pub limit: f64,
    /// Whether the command times its own call and prints a [`Measurement`] last; if not, all of it is timed.
    pub reports: bool,
}

impl Watch {
    /// Runs `command` under a watcher, with its output in `scratch`.
    pub fn run(&self, command: &Command, scratch: &Path) -> Result<Measurement> {
        let mut watcher = Command::new(std::env::current_exe()?);
        watcher.args(["bench", "--watch", &serde_json::to_string(self)?, "--scratch"]).arg(scratch).arg("--");
        watcher.arg(command.get_program()).args(command.get_args());
        watcher.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        if let Some(folder) = command.get_current_dir() {
            watcher.current_dir(folder);
        }
        let output = watcher.output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// The watcher's own work.
    pub fn watch(&self, line: &[OsString], scratch: &Path) -> Result<Measurement> {
        let (program, arguments) = line.split_first().context("no command to watch")?;
        let output = scratch.join("output");
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null()).stdout(File::create(&output)?);
        let start = Instant::now();
        let mut child = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let mut measurement = loop {
            if let Some(status) = child.wait_timeout(Duration::from_millis(250))? {
                let seconds = start.elapsed().as_secs_f64();
                ensure!(status.success(), "{} ended with {status}", program.display());
                break if self.reports {
                    read_report(&output)?
                } else {
                    Measurement { seconds, evidence: Some(read_start(&output)?.into()), ..Default::default() }
                };
            }
            let seconds = if self.reports { in_timed_call(&output)? } else { start.elapsed() }.as_secs_f64();
            if seconds > self.limit {
                child.kill()?;
                child.wait()?;
                break Measurement { seconds, stopped: true, ..Measurement::default() };
            }
        };
        measurement.peak_mb = children_peak_mb();
        Ok(measurement)
    }
}

/// For how long the call that is being timed has run, or zero outside it.
fn in_timed_call(output: &Path) -> Result<Duration> {
    let running = fs::read_to_string(output)?.lines().last() == Some(STARTED);
    Ok(if running { fs::metadata(output)?.modified()?.elapsed().unwrap_or_default() } else { Duration::ZERO })
}

/// The start of a command's output, for its judge.
fn read_start(output: &Path) -> Result<String> {
    let mut start = Vec::new();
    File::open(output)?.take(1 << 16).read_to_end(&mut start)?;
    Ok(String::from_utf8_lossy(&start).into_owned())
}

fn read_report(output: &Path) -> Result<Measurement> {
    let text = fs::read_to_string(output)?;
    serde_json::from_str(text.lines().last().unwrap_or_default()).context("the contender's last line is no report")
}

#[cfg(unix)]
fn children_peak_mb() -> Option<f64> {
    use nix::sys::resource::{UsageWho, getrusage};
    let units_in_mb = if cfg!(target_vendor = "apple") { 1 << 20 } else { 1 << 10 };
    Some(getrusage(UsageWho::RUSAGE_CHILDREN).ok()?.max_rss() as f64 / f64::from(units_in_mb))
}

#[cfg(not(unix))]
fn children_peak_mb() -> Option<f64> {
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn watch(reports: bool, limit: f64, script: &str) -> Result<Measurement> {
        let scratch = tempfile::tempdir()?;
        Watch { limit, reports }.watch(&["sh".into(), "-c".into(), script.into()], scratch.path())
    }

    #[test]
    fn a_call_past_its_limit_is_stopped_with_a_lower_bound() {
        let measurement = watch(true, 0.1, "echo started; exec sleep 60").unwrap();
        assert!(measurement.stopped && measurement.seconds > 0.1);
    }

    #[test]
    fn work_outside_the_call_does_not_count_against_the_limit() {
        let measurement = watch(true, 0.0, r#"sleep 0.4; echo '{"seconds": 7, "figures": {"auc": 0.5}}'"#).unwrap();
        assert_eq!((measurement.stopped, measurement.seconds, measurement.figure("auc")), (false, 7.0, Some(0.5)));
    }

    #[test]
    fn a_failed_command_is_an_error_and_no_time() {
        assert!(watch(false, 60.0, "exit 3").unwrap_err().to_string().contains("exit status: 3"));
    }
}
