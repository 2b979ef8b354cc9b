//! The committed results, from which the manual's tables are written.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::context::root;
use super::{Measurement, Outcome, suites, tables};

const RECORD: &str = "docs/benchmarks.json";
const PAGE: &str = "docs/benchmarks.md";
/// The page is generated between these two lines, and written by hand outside them.
const MARKERS: [&str; 2] = ["<!-- tables: written by `cargo xtask bench --record` -->", "<!-- end of tables -->"];

/// The latest outcome of each case.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Record {
    cases: BTreeMap<String, Outcome>,
}

impl Record {
    /// The record in this checkout, which is empty until `bench --record` has run.
    pub fn committed() -> Result<Self> {
        read(RECORD)?.map_or_else(|| Ok(Self::default()), |text| serde_json::from_str(&text).context(RECORD))
    }

    /// What `contender` achieved on `case`, if it ran to the end.
    pub fn measurement(&self, case: &str, contender: &str) -> Option<&Measurement> {
        self.outcome(case)?.of(contender).filter(|measurement| !measurement.stopped)
    }

    pub(super) fn outcome(&self, case: &str) -> Option<&Outcome> {
        self.cases.get(case)
    }

    /// Replaces one case as a whole, so that every ratio comes from a single run.
    pub(super) fn with(mut self, case: &str, outcome: Outcome) -> Self {
        self.cases.insert(case.to_owned(), outcome);
        self
    }

    /// Writes the record, without cases that no longer exist, and the page's tables.
    pub(super) fn save(mut self) -> Result<()> {
        let suites = suites::all();
        self.cases.retain(|name, _| suites.iter().flat_map(|suite| &suite.cases).any(|case| case.name == *name));
        fs::write(root().join(RECORD), serde_json::to_string_pretty(&self)? + "\n").context(RECORD)?;
        let page = read(PAGE)?.unwrap_or_else(|| "# Benchmarks\n".to_owned());
        fs::write(root().join(PAGE), splice(&page, &tables::page(&suites, &self))).context(PAGE)
    }
}

fn read(path: &'static str) -> Result<Option<String>> {
    match fs::read_to_string(root().join(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).context(path),
    }
}

/// Puts `tables` between the markers of `page`, adding them at the end if it has none.
fn splice(page: &str, tables: &str) -> String {
    let [start, end] = MARKERS;
    let (before, rest) = page.split_once(start).unwrap_or((page, "\n"));
    let after = rest.split_once(end).map_or(rest, |(_, after)| after);
    format!("{}\n\n{start}\n\n{}\n\n{end}{after}", before.trim_end(), tables.trim())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::outcome::tests::outcome;

    #[test]
    fn new_tables_replace_the_old_and_leave_the_prose() {
        let first = splice("# Title\n", "old") + "\nClosing words.\n";
        let second = splice(&first, "new");
        assert_eq!(second, first.replace("old", "new"));
        assert!(second.starts_with("# Title\n\n<!--") && second.ends_with("-->\n\nClosing words.\n"));
    }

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

    #[test]
    fn the_page_shows_the_committed_record() {
        if let Some(page) = read(PAGE).unwrap().filter(|page| page.contains(MARKERS[0])) {
            let tables = tables::page(&suites::all(), &Record::committed().unwrap());
            assert!(page == splice(&page, &tables), "run `cargo xtask bench --tables`");
        } else {
            assert!(Record::committed().unwrap().cases.is_empty(), "{PAGE} lacks its tables");
        }
    }
}
