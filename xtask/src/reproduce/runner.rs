//! Runs one study's trials.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::ThreadPoolBuilder;
use svids_core::{Control, Progress};
use svids_report::printable;

use super::corpus::Library;
use super::journal::Journal;
use super::keys::describe;
use super::results::{Origin, Results};
use super::study::{Point, Study};
use super::trial::{Context, Outcome};
use crate::data::sha256;

/// A study, and what it runs with.
pub struct Runner<'a> {
    pub study: &'a Study,
    pub bundled: bool,
    pub library: &'a Library,
    /// The study's journal, if it resumes.
    pub journal: Option<&'a Journal>,
    /// Stands for the content of the study's data.
    pub fingerprint: String,
    /// The experiment's name, for the progress bar.
    pub experiment: &'a str,
}

impl Runner<'_> {
    /// Whether there are enough trials to give each a thread of its own. Otherwise each in turn gets them all.
    pub fn is_crowded(&self) -> bool {
        !self.study.timed && self.study.points.len() * self.study.seeds.len() >= 4 * rayon::current_num_threads()
    }

    /// Adds the study's measurements to `results`, in an order that no thread count changes.
    pub fn run(&self, results: &mut Results) -> Result<()> {
        let seeds = &self.study.seeds;
        let trials: Vec<_> =
            self.study.points.iter().flat_map(|point| seeds.iter().map(move |seed| (point, *seed))).collect();
        let earlier = |(point, seed): &(&Point, u64)| self.journal?.get(&self.key(point, *seed));
        let outcomes: Vec<OnceLock<Result<Outcome>>> = trials
            .iter()
            .map(|trial| earlier(trial).map_or_else(OnceLock::new, |outcome| Ok(outcome).into()))
            .collect();
        let pending: Vec<usize> = (0..trials.len()).filter(|index| outcomes[*index].get().is_none()).collect();
        let name = printable(&format!("{}/{}", self.experiment, self.study.name));
        if pending.len() < trials.len() {
            eprintln!(
                "{name}: resuming with {} of {} trials from the journal",
                trials.len() - pending.len(),
                trials.len()
            );
        }

        let bar = progress_bar(name, pending.len())?;
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(index) = pending.get(next.fetch_add(1, Ordering::Relaxed)) {
                let (point, seed) = trials[*index];
                if outcomes[*index].get_or_init(|| self.trial(point, seed, &bar)).is_err() {
                    next.store(pending.len(), Ordering::Relaxed);
                }
                bar.inc(1);
            }
        };
        if self.is_crowded() {
            // With a pool each, no trial's thread takes on part of another while it waits, so times stay true.
            let pool = |_| ThreadPoolBuilder::new().num_threads(1).stack_size(8 << 20).build();
            let pools = (0..rayon::current_num_threads()).map(pool).collect::<Result<Vec<_>, _>>()?;
            std::thread::scope(|scope| pools.iter().for_each(|pool| drop(scope.spawn(|| pool.install(work)))));
        } else {
            work();
        }

        // A trial is left without an outcome only after an earlier one has failed.
        for ((point, seed), outcome) in trials.into_iter().zip(outcomes.into_iter().filter_map(OnceLock::into_inner)) {
            let outcome =
                outcome.with_context(|| format!("{}: {}, seed {seed}", self.study.place, describe(&point.keys)))?;
            let (keys, notes, volatile) = (point.keys.clone(), point.notes.clone(), point.trial.is_volatile());
            results.add(Origin { keys, seed: Some(seed), notes, volatile }, outcome);
        }
        Ok(())
    }

    fn key(&self, point: &Point, seed: u64) -> String {
        sha256(format!("{} {} {seed}\n{}", env!("CARGO_PKG_VERSION"), self.fingerprint, point.settings).as_bytes())
    }

    fn trial(&self, point: &Point, seed: u64, bar: &ProgressBar) -> Result<Outcome> {
        let (bar, keys) = (bar.clone(), printable(&describe(&point.keys[1..].to_vec())));
        bar.set_message(keys.clone());
        let control = Control::default().on_progress(move |Progress { stage, done, total, .. }| {
            bar.set_message(format!(
                "{keys} {stage} {done}{}",
                total.map(|total| format!("/{total}")).unwrap_or_default()
            ));
        });
        let Self { bundled, library, .. } = *self;
        let context = Context { seed, bundled, alone: !self.is_crowded(), control, library, data: point.trial.data() };
        let mut outcome = Outcome::default();
        point.trial.run(&context, &mut outcome)?;
        self.journal.map_or(Ok(()), |journal| journal.put(&self.key(point, seed), &outcome))?;
        Ok(outcome)
    }
}

fn progress_bar(name: String, trials: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{prefix} {bar:24} {pos}/{len} {elapsed}, {eta} left  {wide_msg}")?;
    let bar = ProgressBar::new(trials as u64).with_style(style).with_prefix(name).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(250));
    Ok(bar)
}
