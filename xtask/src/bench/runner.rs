//! Runs the contenders of a case one after another.

use std::collections::HashMap;
use std::process::Command;

use anyhow::{Context, Result};

use super::case::Program;
use super::measure::{REPEAT_VARIABLE, median};
use super::outcome::{Check, Entry};
use super::watch::Watch;
use super::{Args, Bench, Case, Contender, Measurement, Outcome, tables};

/// A peer has clearly lost once it has taken this many times as long as another.
const LOST: f64 = 1.25;
/// Stopping a peer sooner than this, in seconds, would save little and hide its figures.
const GRACE: f64 = 3.0;

pub(super) struct Runner<'a> {
    bench: &'a Bench,
    args: &'a Args,
    /// Results by command line, so that no peer runs twice.
    done: HashMap<String, Measurement>,
}

impl<'a> Runner<'a> {
    pub fn new(bench: &'a Bench, args: &'a Args) -> Self {
        Self { bench, args, done: HashMap::new() }
    }

    pub fn run(&mut self, case: &Case) -> Result<Outcome> {
        case.prepare.iter().try_for_each(|step| step(self.bench))?;
        case.ours.as_ref().context("the case has no contender of ours")?;
        let mut outcome = Outcome { about: case.about.clone(), target: case.target, ..Outcome::default() };
        for contender in case.contenders().take(if self.args.alone { 1 } else { usize::MAX }) {
            let rival = outcome.fastest_peer().filter(|_| !(self.args.patient || contender.to_the_end));
            let limit = match rival {
                Some(rival) if contender.timed_by.is_none() => (rival.measurement.seconds * LOST).max(GRACE),
                _ => f64::INFINITY,
            };
            let measurement = self.measure(case, contender, limit.min(self.args.limit));
            let entry =
                Entry { name: contender.name.clone(), measurement: measurement.context(contender.name.clone())? };
            eprintln!("  {}", tables::progress_line(&entry));
            outcome.entries.push(entry);
        }
        let checks = case.requirements.iter().map(|(what, met)| Check { what: what.clone(), met: met(&outcome) });
        outcome.checks = checks.collect();
        Ok(outcome)
    }

    fn measure(&mut self, case: &Case, contender: &Contender, limit: f64) -> Result<Measurement> {
        let command = self.command(case, contender)?;
        let key = format!("{command:?}");
        let reusable = self.done.get(&key).filter(|done| !done.stopped || done.seconds >= limit);
        let mut measurement = match reusable {
            Some(done) => done.clone(),
            None => self.launch(&command, !matches!(contender.program, Program::Command(_)), limit)?,
        };
        if let Some(judge) = case.judge.as_ref().filter(|_| measurement.evidence.is_some()) {
            measurement = Measurement { evidence: None, ..judge(self.bench, measurement)? };
        }
        self.done.insert(key, measurement.clone());
        if let Some(figure) = contender.timed_by {
            let seconds = measurement.figure(figure).with_context(|| format!("was stopped before `{figure}`"))?;
            return Ok(Measurement { seconds, ..Measurement::default() });
        }
        Ok(Measurement { evidence: None, ..measurement })
    }

    /// Runs a command. One that does not repeat its own call is repeated as a whole.
    fn launch(&self, command: &Command, reports: bool, limit: f64) -> Result<Measurement> {
        let mut times = Vec::new();
        loop {
            let measurement = Watch { limit, reports }.run(command, self.bench.scratch())?;
            if reports || measurement.stopped {
                return Ok(measurement);
            }
            times.push(measurement.seconds);
            if times.iter().sum::<f64>() >= self.args.repeat {
                return Ok(Measurement { seconds: median(times), ..measurement });
            }
        }
    }

    fn command(&self, case: &Case, contender: &Contender) -> Result<Command> {
        let mut command = match &contender.program {
            Program::Command(command) => command(self.bench)?,
            Program::Python(script, arguments) => {
                let mut command = self.bench.script(script)?;
                command.args(arguments(self.bench)?);
                command
            }
            Program::Rust(_) => {
                let mut command = Command::new(std::env::current_exe()?);
                command.args(["bench", &case.name, "--contender", &contender.name]);
                command.arg("--scratch").arg(self.bench.scratch());
                if let Some(data) = &self.args.data {
                    command.arg("--data").arg(data);
                }
                command
            }
        };
        command.env(REPEAT_VARIABLE, self.args.repeat.to_string()).envs(contender.environment.iter().copied());
        Ok(command)
    }
}
