//! Saves the record, and writes the manual's tables from it.

use std::fs;

use anyhow::{Context, Result};

use super::record::{RECORD, Record};
use super::suites::{self, Suite};
use super::tables;
use crate::workspace::root;

const PAGE: &str = "docs/benchmarks.md";
/// The page is generated between these two lines, and kept as it is outside them.
const MARKERS: [&str; 2] = ["<!-- tables: written by `cargo xtask bench --record` -->", "<!-- end of tables -->"];

/// Writes the record, without cases that no longer exist, and the page's tables.
pub(super) fn save(mut record: Record) -> Result<()> {
    let suites = suites::all();
    record.cases.retain(|name, _| suites.iter().flat_map(|suite| &suite.cases).any(|case| case.name == *name));
    fs::write(root().join(RECORD), serde_json::to_string_pretty(&record)? + "\n").context(RECORD)?;
    let page = fs::read_to_string(root().join(PAGE)).context(PAGE)?;
    fs::write(root().join(PAGE), splice(&page, &generated(&suites, &record))).context(PAGE)
}

/// The tables of the main suites. A machine is named where it differs from that of the table before.
fn generated(suites: &[Suite], record: &Record) -> String {
    let (mut text, mut last) = (String::new(), Vec::new());
    for suite in suites.iter().filter(|suite| suite.is_on_page) {
        let Some(table) = tables::summary(suite, record, false) else { continue };
        let mut machines: Vec<&str> =
            tables::outcomes(suite, record).map(|(_, found)| found.machine.as_str()).collect();
        machines.sort_unstable();
        machines.dedup();
        let on = if machines == last { String::new() } else { format!(" on {}", machines.join(", and on ")) };
        let grid = table.titled("").to_markdown();
        text += &format!("## {}\n\n`cargo xtask bench {}`{on}.\n\n{grid}\n", suite.title, suite.name);
        last = machines;
    }
    text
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

    #[test]
    fn new_tables_replace_the_old_and_leave_the_prose() {
        let first = splice("# Title\n", "old") + "\nClosing words.\n";
        let second = splice(&first, "new");
        assert_eq!(second, first.replace("old", "new"));
        assert!(second.starts_with("# Title\n\n<!--") && second.ends_with("-->\n\nClosing words.\n"));
    }

    #[test]
    fn the_page_shows_the_committed_record() {
        let page = fs::read_to_string(root().join(PAGE)).unwrap();
        let tables = generated(&suites::all(), &Record::committed().unwrap());
        assert!(page == splice(&page, &tables), "run `cargo xtask bench --tables`");
    }
}
