//! How a solve ended.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a solver stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// The gap is within the tolerance.
    Converged,
    /// It ran out of steps, epochs or labels.
    StepLimit,
    /// Rounding in `f64` is larger than the tolerance.
    Precision,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::StepLimit => "reached the step limit",
            Self::Precision => "reached the limit of floating-point precision",
        })
    }
}

/// How a solve ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The dual objective as LIBSVM prints it: lower is better.
    pub objective: f64,
    /// The largest violation of the KKT conditions by a pair of rows.
    pub gap: f64,
    /// The reason for stopping.
    pub stop: Stop,
    /// SMO steps taken.
    pub steps: u64,
}

impl Report {
    /// Whether the gap is within the tolerance.
    pub fn converged(&self) -> bool {
        self.stop == Stop::Converged
    }
}
