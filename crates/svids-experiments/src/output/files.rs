//! The names of an experiment's files, and how one is written.

use std::fs;
use std::path::Path;

use crate::Result;
use crate::error::Within;

pub const README: &str = "README.md";
pub const RECORD: &str = "run.json";
pub const SNAPSHOT: &str = "snapshot.md";
/// The experiment's part of `index.html`, kept so that a later run of another experiment leaves it on the page.
pub const SECTION: &str = "section.html";
/// Its plot at the top of that page.
pub const HEADLINE: &str = "headline.html";

/// Writes a file atomically.
pub fn write(path: &Path, content: &str) -> Result<()> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, content).and_then(|()| fs::rename(&partial, path)).within(path.display())
}
