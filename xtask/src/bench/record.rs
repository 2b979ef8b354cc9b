//! The committed results, from which the manual's tables are written.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Measurement, Outcome};
use crate::workspace::root;

pub(super) const RECORD: &str = "docs/benchmarks.json";

/// The latest outcome of each case.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Record {
    pub(super) cases: BTreeMap<String, Outcome>,
}

impl Record {
    /// The record in this checkout.
    pub fn committed() -> Result<Self> {
        serde_json::from_slice(&fs::read(root().join(RECORD)).context(RECORD)?).context(RECORD)
    }

    /// What `contender` achieved on `case`.
    pub fn measurement(&self, case: &str, contender: &str) -> Option<&Measurement> {
        self.outcome(case)?.of(contender)
    }

    pub(super) fn outcome(&self, case: &str) -> Option<&Outcome> {
        self.cases.get(case)
    }

    /// Replaces one case as a whole, so that every ratio comes from a single run.
    pub(super) fn with(mut self, case: &str, outcome: Outcome) -> Self {
        self.cases.insert(case.to_owned(), outcome);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::outcome::tests::outcome;

    #[test]
    fn a_new_run_replaces_only_its_own_case() {
        let record = Record::default()
            .with("a9a", outcome(&[("svids", 2.0, -1.0), ("LIBSVM", 30.0, -1.0)]))
            .with("w8a", outcome(&[("svids", 3.0, -1.0)]))
            .with("a9a", outcome(&[("svids", 1.0, -1.0)]));
        let record: Record = serde_json::from_str(&serde_json::to_string(&record).unwrap()).unwrap();
        let seconds = |case, contender| record.measurement(case, contender).map(|measurement| measurement.seconds);
        assert_eq!(
            [seconds("a9a", "svids"), seconds("a9a", "LIBSVM"), seconds("w8a", "svids")],
            [Some(1.0), None, Some(3.0)]
        );
    }
}
