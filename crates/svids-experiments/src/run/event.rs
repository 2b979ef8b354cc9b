//! What a run tells its observer.

use std::sync::Arc;
use std::time::Duration;

use svids_core::Progress;

/// A step of a [`Run`](crate::Run), for a progress display.
#[derive(Debug, Clone)]
pub enum Event<'a> {
    /// A study begins.
    StudyStarted {
        /// Its name.
        study: &'a str,
        /// The number of its trials.
        trials: usize,
        /// Those of them that the journal already has.
        resumed: usize,
    },
    /// A trial begins, or has made progress.
    Working {
        /// The values of its axes.
        trial: &'a str,
        /// What its learner reports.
        progress: Option<Progress>,
    },
    /// A trial has ended.
    TrialFinished,
    /// A study has ended.
    StudyFinished {
        /// Its name.
        study: &'a str,
        /// The time that it took.
        elapsed: Duration,
    },
}

pub type Observer = Arc<dyn Fn(Event) + Send + Sync>;
