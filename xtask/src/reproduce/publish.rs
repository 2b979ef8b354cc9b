//! `cargo xtask results`: copies a run on the real data into the manual.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::output::{README, say, write};
use super::record::{RunRecord, overview};
use super::{default_out, experiment, root};

/// Duplicates the results of `reproduce` on the real data to docs/results.
#[derive(clap::Args)]
pub struct Args {
    /// The folder that `reproduce` wrote [default: target/reproduce]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Where the pages go [default: docs/results]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let (from, to) = (args.from.unwrap_or_else(default_out), args.to.unwrap_or_else(|| root().join("docs/results")));
    let mut records = Vec::new();
    for name in experiment::built_in()? {
        let again = format!("run `cargo xtask reproduce {name}` on the real data");
        let record = RunRecord::read(&from.join(&name))?.with_context(|| format!("{name} has no results; {again}"))?;
        ensure!(record.missing.is_empty(), "{name} ran without {}; {again}", record.missing.join(", "));
        ensure!(record.config == experiment::Experiment::load(&name, false)?.text, "{name} has changed; {again}");
        records.push(record);
    }
    fs::create_dir_all(&to).with_context(|| to.display().to_string())?;
    ensure!(fs::canonicalize(&from)? != fs::canonicalize(&to)?, "--from and --to are the same folder");

    let is_plot = |path: &std::path::Path| path.extension().is_some_and(|extension| extension == "svg");
    let mut index =
        "# Results on the real data\n\nWritten by `cargo xtask reproduce` and then `cargo xtask results`.\n\n"
            .to_owned();
    index += &(overview(&records).to_markdown() + "\n");
    for record in &records {
        let folder = to.join(&record.name);
        fs::create_dir_all(&folder)?;
        for entry in fs::read_dir(&folder)? {
            Some(entry?.path()).filter(|path| is_plot(path)).map_or(Ok(()), fs::remove_file)?;
        }
        for file in record.files().filter(|file| is_plot(file) || *file == README) {
            fs::copy(from.join(&record.name).join(file), folder.join(file))
                .with_context(|| file.display().to_string())?;
        }
        index += &format!("- [{}]({}/{README})\n", svids_report::markdown(&record.title), record.name);
    }
    write(&to.join(README), &index)?;
    say(&format!("Wrote {}", to.join(README).display()));
    Ok(())
}
