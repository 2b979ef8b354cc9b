//! `cargo xtask reproduce` and `cargo xtask results`: the command line of `svids-experiments`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use svids_experiments::data::Store;
use svids_experiments::{Event, Experiment, Kinds, Run};
use svids_report::printable;

use crate::bench::Recorded;
use crate::workspace::root;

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
    /// Run the papers' whole grids and the full-size studies, which take up to half an hour each
    #[arg(long)]
    full: bool,
    /// Only print the fingerprint of the data that each experiment would use
    #[arg(long)]
    fingerprint: bool,
}

/// Copies the results of `reproduce` on the real data to docs/results.
#[derive(clap::Args)]
pub struct ResultsArgs {
    /// The folder that `reproduce` wrote [default: target/reproduce]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Where the pages go [default: docs/results]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// Also accept the run's tables as the real-data snapshots of xtask/tests/snapshots
    #[arg(long)]
    snapshots: bool,
}

pub fn run(args: Args) -> Result<()> {
    let experiments = load(&args.names, args.full)?;
    let (store, out) = (Store::new(args.data)?, args.out.unwrap_or_else(default_out));
    let runs = experiments.iter().map(|experiment| Run::plan(experiment, store.clone()));
    for (run, experiment) in runs.collect::<Result<Vec<_>, _>>()?.into_iter().zip(&experiments) {
        if args.fingerprint {
            say(&run.fingerprint()?);
        } else {
            say(&run.on_event(progress(experiment.name().to_owned())?).execute(&out)?.text);
        }
    }
    if !args.fingerprint {
        say(&format!("The page: {}", out.join("index.html").display()));
    }
    Ok(())
}

pub fn publish(args: ResultsArgs) -> Result<()> {
    let (from, to) = (args.from.unwrap_or_else(default_out), args.to.unwrap_or_else(|| root().join("docs/results")));
    let records = svids_experiments::publish(&load(&[], false)?, &from, &to)?;
    say(&format!("Wrote {}", to.join("README.md").display()));
    for record in records.iter().filter(|_| args.snapshots) {
        ensure!(!record.full, "{} ran with --full, and a snapshot is of the default run", record.name);
        let path = root().join(format!("xtask/tests/snapshots/{}-real.snap", record.name));
        let snapshot = format!("---\nsource: xtask/tests/snapshots.rs\n---\n{}", record.snapshot(&from)?);
        fs::write(&path, snapshot).with_context(|| path.display().to_string())?;
    }
    Ok(())
}

fn default_out() -> PathBuf {
    root().join("target/reproduce")
}

/// The project's experiments or the files that `names` give; with no names, all of the former.
fn load(names: &[String], full: bool) -> Result<Vec<Experiment>> {
    let entries = fs::read_dir(root().join("xtask/experiments"))?;
    let mut ours = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    ours.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    ours.sort();
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();

    let mut paths = if names.is_empty() { ours.clone() } else { Vec::new() };
    for name in names {
        let path = ours.iter().find(|path| stem(path) == *name).cloned().unwrap_or_else(|| name.into());
        let known = || ours.iter().map(|path| stem(path)).collect::<Vec<_>>().join(", ");
        ensure!(path.is_file(), "`{name}` is neither a file nor one of the experiments {}", known());
        if !paths.contains(&path) {
            let is_new = paths.iter().all(|other| stem(other) != stem(&path));
            ensure!(is_new, "two experiments have one name, and so would share a folder");
            paths.push(path);
        }
    }
    let kinds = Kinds::default().with_trial::<Recorded>("recorded");
    Ok(paths.iter().map(|path| Experiment::load(path, &kinds, full)).collect::<Result<_, _>>()?)
}

/// Prints a line. The files are the result, so a closed pipe does not stop the run.
fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// Shows a bar for each study of `experiment`.
fn progress(experiment: String) -> Result<impl Fn(Event) + Send + Sync> {
    let style = ProgressStyle::with_template("{prefix} {bar:24} {pos}/{len} {elapsed}, {eta} left  {wide_msg}")?;
    let bar = Mutex::new(ProgressBar::hidden());
    Ok(move |event: Event| {
        let mut bar = bar.lock().unwrap_or_else(PoisonError::into_inner);
        let name = |study| printable(&format!("{experiment}/{study}"));
        match event {
            Event::StudyStarted { study, trials, resumed } => {
                if resumed > 0 {
                    eprintln!("{}: resuming with {resumed} of {trials} trials from the journal", name(study));
                }
                let fresh = ProgressBar::new((trials - resumed) as u64).with_style(style.clone());
                *bar = fresh.with_prefix(name(study)).with_finish(ProgressFinish::AndClear);
                bar.enable_steady_tick(Duration::from_millis(250));
            }
            Event::Working { trial, progress } => {
                let step = progress.map(|progress| {
                    let total = progress.total.map(|total| format!("/{total}")).unwrap_or_default();
                    format!(" {} {}{total}", progress.stage, progress.done)
                });
                bar.set_message(printable(trial) + &step.unwrap_or_default());
            }
            Event::TrialFinished => bar.inc(1),
            Event::StudyFinished { study, elapsed } => {
                bar.finish_and_clear();
                eprintln!("{}: {elapsed:.1?}", name(study));
            }
        }
    })
}
