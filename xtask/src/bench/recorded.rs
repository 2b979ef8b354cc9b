//! The kind of trial `recorded`: figures that `cargo xtask bench --record` committed, for programs that `reproduce`
//! does not run.

use serde::Deserialize;
use svids_experiments::data::DataSource;
use svids_experiments::{Context, Error, Outcome, Trial};

use super::record::Record;

/// The settings of such a trial.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recorded {
    case: String,
    contender: String,
    /// Another case, whose time is the unit of `relative_time`.
    baseline: Option<String>,
}

impl Trial for Recorded {
    fn data(&self) -> Option<&DataSource> {
        None
    }

    fn is_volatile(&self) -> bool {
        true
    }

    fn run(&self, _: &Context, out: &mut Outcome) -> Result<(), Error> {
        let record = Record::committed().map_err(Error::other)?;
        out.note(
            "Figures of LIBSVM, and ours beside them, were recorded by cargo xtask bench; see docs/benchmarks.md.",
        );
        let Some(measurement) = record.measurement(&self.case, &self.contender) else {
            out.note(format!("{} has no record on {}.", self.contender, self.case));
            return Ok(());
        };
        out.put("peak_mb", measurement.peak_mb.unwrap_or(f64::NAN));
        if measurement.stopped {
            out.note(format!("{} was stopped early, so its peak memory is a lower bound.", self.contender));
            return Ok(());
        }
        out.put("seconds", measurement.seconds);
        measurement.figures.iter().for_each(|(name, value)| out.put(&name.to_lowercase().replace(' ', "_"), *value));
        let baseline = self.baseline.as_ref().and_then(|case| record.measurement(case, &self.contender));
        let baseline = baseline.filter(|baseline| !baseline.stopped);
        out.put("relative_time", baseline.map_or(f64::NAN, |baseline| measurement.seconds / baseline.seconds));
        Ok(())
    }
}
