//! Runs one study's trials.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rayon::ThreadPoolBuilder;
use svids_core::Control;

use super::event::{Event, Observer};
use super::journal::Journal;
use crate::config::{Point, Study};
use crate::data::{Loader, sha256};
use crate::error::Within;
use crate::keys::describe;
use crate::results::{Origin, Results};
use crate::trial::{Context, Outcome};
use crate::{Error, Result};

/// A study, and what it runs with.
pub struct Runner<'a> {
    pub study: &'a Study,
    pub bundled: bool,
    pub loader: &'a Loader,
    /// The study's journal, if it resumes.
    pub journal: Option<&'a Journal>,
    /// Stands for the content of the study's data.
    pub fingerprint: String,
    pub observer: &'a Observer,
}

impl Runner<'_> {
    /// Whether there are enough trials to give each a thread of its own. Otherwise each in turn gets them all.
    pub fn is_parallel(&self) -> bool {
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
        let resumed = trials.len() - pending.len();
        (self.observer)(Event::StudyStarted { study: &self.study.name, trials: trials.len(), resumed });

        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(index) = pending.get(next.fetch_add(1, Ordering::Relaxed)) {
                let (point, seed) = trials[*index];
                if outcomes[*index].get_or_init(|| self.trial(point, seed)).is_err() {
                    next.store(pending.len(), Ordering::Relaxed);
                }
                (self.observer)(Event::TrialFinished);
            }
        };
        if self.is_parallel() {
            // Each trial has its own pool, so that a waiting thread cannot steal another trial's work and distort its
            // time.
            let pool = |_| ThreadPoolBuilder::new().num_threads(1).stack_size(8 << 20).build();
            let pools =
                (0..rayon::current_num_threads()).map(pool).collect::<Result<Vec<_>, _>>().map_err(Error::other)?;
            std::thread::scope(|scope| pools.iter().for_each(|pool| drop(scope.spawn(|| pool.install(work)))));
        } else {
            work();
        }

        // A trial is left without an outcome only after an earlier one has failed.
        for ((point, seed), outcome) in trials.into_iter().zip(outcomes.into_iter().filter_map(OnceLock::into_inner)) {
            let outcome =
                outcome.within(format_args!("{}: {}, seed {seed}", self.study.place, describe(&point.keys)))?;
            let (keys, notes, volatile) = (point.keys.clone(), point.notes.clone(), point.trial.is_volatile());
            results.add(Origin { keys, seed: Some(seed), notes, volatile }, outcome);
        }
        Ok(())
    }

    fn key(&self, point: &Point, seed: u64) -> String {
        sha256(format!("{} {} {seed}\n{}", env!("CARGO_PKG_VERSION"), self.fingerprint, point.settings).as_bytes())
    }

    fn trial(&self, point: &Point, seed: u64) -> Result<Outcome> {
        let (observer, trial) = (Arc::clone(self.observer), describe(&point.keys[1..].to_vec()));
        observer(Event::Working { trial: &trial, progress: None });
        let control = Control::default()
            .on_progress(move |progress| observer(Event::Working { trial: &trial, progress: Some(progress) }));
        let Self { bundled, loader, .. } = *self;
        let context = Context { seed, bundled, alone: !self.is_parallel(), control, loader, data: point.trial.data() };
        let mut outcome = Outcome::default();
        point.trial.run(&context, &mut outcome)?;
        self.journal.map_or(Ok(()), |journal| journal.put(&self.key(point, seed), &outcome))?;
        Ok(outcome)
    }
}
