//! Writes an experiment's folder and the page above it, and prints its tables.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use svids_report::{Block, Page, Plot, Section, Table, markdown, printable};

use super::experiment::Header;
use super::provenance::fingerprint;
use super::record::{self, RunRecord, overview};
use super::views::{Shown, Verdict, claims_table, evidence_table};

pub const README: &str = "README.md";
/// The experiment's part of `index.html`, kept so that a later run of another experiment leaves it on the page.
const SECTION: &str = "section.html";

/// One experiment's results in every format at once.
struct Writer {
    blocks: Vec<Block>,
    readme: String,
    files: Vec<(String, String)>,
}

/// Prints a line. The files are the result, so a closed pipe does not stop the run.
pub fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// Writes a file whole or not at all.
pub fn write(path: &Path, content: &str) -> Result<()> {
    let partial = path.with_added_extension("partial");
    fs::write(&partial, content).and_then(|()| fs::rename(&partial, path)).with_context(|| path.display().to_string())
}

impl Writer {
    fn text(&mut self, text: &str) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        self.readme += &format!("\n{}\n", markdown(&text));
        self.blocks.push(Block::Text(text));
    }

    fn notice(&mut self, text: &str) {
        say(&format!("{}\n", printable(text)));
        self.readme += &format!("\n> {}\n", markdown(text));
        self.blocks.push(Block::Notice(text.to_owned()));
    }

    fn table(&mut self, name: &str, table: Table) -> Result<()> {
        self.readme += &format!("\n{}", table.to_markdown());
        self.files.extend([(format!("{name}.md"), table.to_markdown()), (format!("{name}.csv"), table.to_csv()?)]);
        self.blocks.push(Block::Table(table));
        Ok(())
    }

    fn plot(&mut self, name: &str, plot: Plot) -> Result<()> {
        self.readme += &format!("\n![{}]({name}.svg)\n", markdown(plot.title()));
        self.readme.extend(plot.notes().iter().map(|note| format!("\n{}\n", markdown(note))));
        self.files.push((format!("{name}.svg"), plot.to_svg()?));
        self.blocks.push(Block::Plot(plot));
        Ok(())
    }
}

/// Replaces what an earlier run left in `folder`.
pub fn write_experiment(
    folder: &Path,
    header: &Header,
    notices: &[String],
    shown: Vec<Shown>,
    mut record: RunRecord,
) -> Result<()> {
    say(&format!("== {} ==\n", printable(&header.title)));
    let mut writer =
        Writer { blocks: Vec::new(), readme: format!("# {}\n", markdown(&header.title)), files: Vec::new() };
    header.paper.iter().chain(&header.about).for_each(|text| writer.text(text));
    notices.iter().for_each(|notice| writer.notice(notice));

    let judgement = |shown: &Shown| if let Shown::Claim(judgement) = shown { Some(judgement.clone()) } else { None };
    record.claims = shown.iter().filter_map(judgement).collect();
    let claims = (!record.claims.is_empty()).then(|| claims_table(&record.claims));
    claims.clone().map_or(Ok(()), |claims| writer.table("claims", claims))?;
    let mut snapshot = format!("data: {}\n", fingerprint(&record.data));
    for shown in shown {
        match shown {
            Shown::Table { name, table, stable } => {
                say(&table.to_text());
                snapshot.extend(stable.map(|stable| format!("\n{}", stable.to_markdown())));
                writer.table(&name, table)?;
            }
            Shown::Plot { name, plot } => writer.plot(&name, plot)?,
            Shown::Claim(claim) if claim.volatile || claim.verdict.is_none() => {}
            Shown::Claim(claim) => snapshot += &format!("\n{}: {}\n", Verdict::cell(claim.verdict), claim.claim),
        }
    }
    claims.inspect(|claims| say(&claims.to_text()));
    evidence_table(&record.claims).map_or(Ok(()), |evidence| writer.table("evidence", evidence))?;
    record.data.iter().for_each(|data| writer.text(&format!("Data: {}", data.credit)));

    let details = |summary: &str, text| Block::Details { summary: summary.to_owned(), text };
    let Writer { mut blocks, readme, mut files } = writer;
    blocks.extend([
        details("Seeds and checksums", record.details()),
        details("The experiment's file", record.config.clone()),
    ]);
    let section = blocks.into_iter().fold(Section::new(""), Section::block).body()?;
    files.extend([(README.to_owned(), readme), (SECTION.to_owned(), section), ("snapshot.md".to_owned(), snapshot)]);

    for stale in RunRecord::read(folder)?.iter().flat_map(RunRecord::files).map(|file| folder.join(file)) {
        if stale.is_file() {
            fs::remove_file(&stale).with_context(|| stale.display().to_string())?;
        }
    }
    record.files = files.iter().map(|(name, _)| name.clone()).collect();
    write(&folder.join(record::FILE), &serde_json::to_string_pretty(&record)?)?;
    files.iter().try_for_each(|(name, content)| write(&folder.join(name), content))
}

/// Writes `index.html`, with every experiment that has results in `out`.
pub fn write_index(out: &Path) -> Result<()> {
    let mut records = RunRecord::read_all(out)?;
    records.retain(|record| out.join(&record.name).join(SECTION).is_file());
    let mut page = Page::new("svids: the experiments")
        .subtitle("Each claim stands beside our measurement, with a verdict computed from it.")
        .section(Section::new("Overview").table(overview(&records)));
    for record in &records {
        let body = fs::read_to_string(out.join(&record.name).join(SECTION))?;
        page = page.section(Section::new(&record.title).block(Block::Rendered(body)));
    }
    write(&out.join("index.html"), &page.to_html()?)
}
