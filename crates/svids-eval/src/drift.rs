//! Notices when live data is no longer like the training data.

use std::fmt;

/// The number of samples that are judged together.
const BLOCK: u64 = 1000;
/// A share has drifted once its odds are this many times those in training, and it is this much higher.
const ODDS: f64 = 5.0;
const LEAST_RISE: f64 = 0.05;
/// It must also be beyond chance, by this many standard errors.
const STANDARD_ERRORS: f64 = 4.0;
const FEWEST: u64 = 20;

/// The shares among recent samples that have risen far above those in training.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DriftNotice {
    /// The number of recent samples.
    pub samples: u64,
    /// The share of alerts, now and in training.
    pub alerts: Option<(f64, f64)>,
    /// The share of samples with a value that training lacked, now and in held-out training data.
    pub unseen: Option<(f64, f64)>,
}

impl fmt::Display for DriftNotice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "drift: of the last {} scored", self.samples)?;
        for (shares, what) in [(self.alerts, "are alerts"), (self.unseen, "hold unseen values")] {
            if let Some((now, usual)) = shares {
                write!(f, ", {:.1}% {what} ({:.1}% in training)", now * 100.0, usual * 100.0 + 0.0)?;
            }
        }
        f.write_str("; this is an attack, or normal behaviour has changed and the model needs an update")
    }
}

/// Watches the shares of alerts and of unseen values. While drift lasts, its notices grow ever further apart.
///
/// Only a rise counts: training data usually holds far more attacks than live data does.
#[derive(Debug, Clone)]
pub struct Drift {
    usual: [f64; 2],
    hits: [u64; 2],
    samples: u64,
    /// For each share, the drifted blocks less a tenth of the others, and the level at which the next notice is due.
    level: [f64; 2],
    next_notice: [f64; 2],
}

impl Drift {
    /// Starts to watch a stream, given the shares of alerts and of unseen values in data like the training data.
    pub fn new(usual: [f64; 2]) -> Self {
        Self { usual, hits: [0; 2], samples: 0, level: [0.0; 2], next_notice: [1.0; 2] }
    }

    /// Counts one verdict.
    #[inline]
    pub fn observe(&mut self, alert: bool, unseen: bool) -> Option<DriftNotice> {
        self.hits[0] += u64::from(alert);
        self.hits[1] += u64::from(unseen);
        self.samples += 1;
        if self.samples == BLOCK { self.finish() } else { None }
    }

    /// Judges the verdicts since the last full block, as at the end of the input.
    pub fn finish(&mut self) -> Option<DriftNotice> {
        let (samples, hits) = (std::mem::take(&mut self.samples), std::mem::take(&mut self.hits));
        if samples < FEWEST {
            return None;
        }
        let [alerts, unseen] = [0, 1].map(|share| {
            let (now, usual) = (hits[share] as f64 / samples as f64, self.usual[share]);
            let error = (usual.max(1.0 / samples as f64) * (1.0 - usual) / samples as f64).sqrt();
            let drifted = now * (1.0 - usual) > ODDS * usual * (1.0 - now)
                && now - usual > LEAST_RISE.max(STANDARD_ERRORS * error);
            self.is_notice_due(share, drifted).then_some((now, usual))
        });
        (alerts.is_some() || unseen.is_some()).then_some(DriftNotice { samples, alerts, unseen })
    }

    fn is_notice_due(&mut self, share: usize, drifted: bool) -> bool {
        let (level, next_notice) = (&mut self.level[share], &mut self.next_notice[share]);
        *level = if drifted { *level + 1.0 } else { (*level - 0.1).max(0.0) };
        if *level == 0.0 {
            *next_notice = 1.0;
        }
        let is_due = drifted && *level >= *next_notice;
        if is_due {
            *next_notice *= 100.0;
        }
        is_due
    }
}
