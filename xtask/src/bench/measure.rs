//! Timing a call inside a contender's process, and what the contender reports.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// The variable that tells a contender for how many seconds to repeat a short call.
pub(super) const REPEAT_VARIABLE: &str = "SVIDS_BENCH_REPEAT";
/// The line that a contender prints as its timed call begins. The time limit runs while it is the last line.
pub(super) const STARTED: &str = "started";

/// What one contender achieved on one case.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    /// The median time of the call, or a lower bound if `stopped`.
    pub seconds: f64,
    /// Whether the contender was stopped at its time limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stopped: bool,
    /// The peak resident memory of the whole process, data included, in units of 2^20 bytes; a lower bound
    /// if `stopped`.
    pub peak_mb: Option<f64>,
    /// Named results, such as `objective` or `accuracy`.
    pub figures: BTreeMap<String, f64>,
    /// What the case's judge needs, such as a model's coefficients. It is never recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<serde_json::Value>,
}

impl Measurement {
    /// Adds a named result.
    pub fn with(mut self, name: &str, value: f64) -> Self {
        self.figures.insert(name.to_owned(), value);
        self
    }

    /// A named result.
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.figures.get(name).copied()
    }
}

/// Times `call`, repeating it while it is short, and returns the median with the last result.
pub fn timed<T>(mut call: impl FnMut() -> Result<T>) -> Result<(Measurement, T)> {
    let budget = std::env::var(REPEAT_VARIABLE).map_or(Ok(0.0), |text| text.parse::<f64>())?;
    println!("{STARTED}");
    let (mut times, mut spent) = (Vec::new(), 0.0);
    loop {
        let start = Instant::now();
        let result = std::hint::black_box(call()?);
        let seconds = start.elapsed().as_secs_f64();
        if times.is_empty() {
            println!("finished");
        }
        times.push(seconds);
        spent += seconds;
        if spent >= budget {
            return Ok((Measurement { seconds: median(times), ..Measurement::default() }, result));
        }
    }
}

/// The lower median, so that of two runs the cold one does not count.
pub(super) fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2]
}
