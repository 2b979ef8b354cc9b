use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::counts::windows;
use crate::error::require;
use crate::profile::Model;
use crate::{Error, Profile};

/// Sequence time-delay embedding (Forrest, Hofmeyr, Warrender): the share of a trace's windows not seen in training.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Stide {
    /// Symbols in a window; 6 by default. A shorter trace is one window.
    pub length: usize,
    /// The locality frame: if set, the score is the share in the worst run of this many windows.
    pub frame: Option<usize>,
}

impl Default for Stide {
    fn default() -> Self {
        Self { length: 6, frame: None }
    }
}

impl Stide {
    pub(crate) fn fit(self, history: &[&[u32]]) -> Result<Profile, Error> {
        require(self.length >= 1, "length", "at least 1")?;
        require(self.frame != Some(0), "frame", "at least 1")?;
        Ok(Profile::from_history(Database { method: self, known: HashSet::default() }, history))
    }
}

#[derive(Debug)]
struct Database {
    method: Stide,
    known: HashSet<Box<[u32]>>,
}

impl Model for Database {
    fn score(&self, trace: &[u32]) -> f64 {
        let unknown: Vec<bool> = windows(trace, self.method.length).map(|w| !self.known.contains(w)).collect();
        let frame = self.method.frame.unwrap_or(usize::MAX).min(unknown.len());
        let mut in_frame = unknown[..frame].iter().filter(|unknown| **unknown).count();
        let mut worst = in_frame;
        for (leaving, entering) in unknown.iter().zip(&unknown[frame..]) {
            in_frame = in_frame + usize::from(*entering) - usize::from(*leaving);
            worst = worst.max(in_frame);
        }
        worst as f64 / frame as f64
    }

    fn learn(&mut self, trace: &[u32]) {
        for window in windows(trace, self.method.length) {
            if !self.known.contains(window) {
                self.known.insert(window.into());
            }
        }
    }
}
