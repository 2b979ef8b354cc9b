//! Figures that `cargo xtask bench --record` committed, for programs that `reproduce` does not run.

use anyhow::Result;
use serde::Deserialize;

use crate::bench::Record;
use crate::reproduce::{Context, DataSource, Outcome, Trial};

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

    fn run(&self, _: &Context, out: &mut Outcome) -> Result<()> {
        let record = Record::committed()?;
        out.note("As recorded on the real data by cargo xtask bench, each program in its own process; see docs/benchmarks.md.");
        let Some(measurement) = record.measurement(&self.case, &self.contender) else {
            out.note(format!("{} has no record on {}.", self.contender, self.case));
            return Ok(());
        };
        out.put("seconds", measurement.seconds);
        out.put("peak_mb", measurement.peak_mb.unwrap_or(f64::NAN));
        measurement.figures.iter().for_each(|(name, value)| out.put(&name.to_lowercase().replace(' ', "_"), *value));
        let baseline = self.baseline.as_ref().and_then(|case| record.measurement(case, &self.contender));
        out.put("relative_time", baseline.map_or(f64::NAN, |baseline| measurement.seconds / baseline.seconds));
        Ok(())
    }
}
