//! Writes an experiment's folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use svids_report::{Block, Plot, Section, Table, markdown, printable};

use super::files::{HEADLINE, README, RECORD, SECTION, SNAPSHOT, write};
use super::record::{RunRecord, fingerprint};
use crate::Result;
use crate::config::Header;
use crate::error::Within;
use crate::results::distinct;
use crate::views::{BUNDLED, Content, Judgement, Shown, Verdict, claims_table, evidence_table};

/// What a run found.
#[derive(Debug, Clone)]
pub struct Report {
    /// The claims, in the order of the file.
    pub claims: Vec<Judgement>,
    /// The title, notices and tables, for a terminal.
    pub text: String,
    /// The tables rounded and without timings, and the verdicts, for a regression test.
    pub snapshot: String,
}

/// One experiment's results in every format at once.
#[derive(Default)]
struct Writer {
    blocks: Vec<Block>,
    readme: String,
    files: Vec<(String, String)>,
    /// The notes that the page already has.
    noted: BTreeSet<String>,
}

impl Writer {
    fn text(&mut self, text: &str) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        self.readme += &format!("\n{}\n", markdown(&text));
        self.blocks.push(Block::Text(text));
    }

    fn notice(&mut self, text: &str) {
        self.readme += &format!("\n> {}\n", markdown(text));
        self.blocks.push(Block::Notice(text.to_owned()));
    }

    fn new_notes(&mut self, mut notes: Vec<String>) -> Vec<String> {
        notes.retain(|note| self.noted.insert(note.clone()));
        notes
    }

    /// Adds a table, and returns it as text. The page shows each note once, but the table's own file has all its notes.
    fn table(&mut self, name: &str, table: Table, notes: Vec<String>) -> Result<String> {
        let alone = notes.iter().fold(table.clone(), Table::note);
        self.files.extend([(format!("{name}.md"), alone.to_markdown()), (format!("{name}.csv"), alone.to_csv()?)]);
        let table = self.new_notes(notes).into_iter().fold(table, Table::note);
        self.readme += &format!("\n{}", table.to_markdown());
        let text = table.to_text() + "\n";
        self.blocks.push(Block::Table(table));
        Ok(text)
    }

    fn plot(&mut self, name: &str, plot: Plot, notes: Vec<String>) -> Result<()> {
        let plot = self.new_notes(notes).into_iter().fold(plot, Plot::note);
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
) -> Result<Report> {
    let mut writer = Writer { readme: format!("# {}\n", markdown(&header.title)), ..Writer::default() };
    header.paper.iter().chain(&header.about).for_each(|text| writer.text(text));
    notices.iter().for_each(|notice| writer.notice(notice));
    let mut text = format!("== {} ==\n\n", printable(&header.title));
    text.extend(notices.iter().map(|notice| printable(notice) + "\n\n"));

    let mut claim_notes = Vec::new();
    for Shown { content, notes, .. } in &shown {
        if let Content::Claim(judgement) = content {
            record.claims.push(judgement.clone());
            claim_notes.extend(notes.iter().cloned());
        }
    }
    let claims = claims_table(&record.claims).map(|table| writer.table("claims", table, distinct(claim_notes)));
    let mut snapshot = format!("data: {}\n", fingerprint(&record.data));
    for Shown { name, content, mut notes } in shown {
        match content {
            Content::Table(table, stable) => {
                snapshot.extend(stable.map(|stable| format!("\n{}", stable.to_markdown())));
                // The notices at the top name all the data that was replaced.
                writer.noted.extend(notes.iter().filter(|note| note.starts_with(BUNDLED)).cloned());
                text += &writer.table(&name, table, notes)?;
            }
            Content::Plot(plot) => {
                // A plot of several panels has a file for each, as in `NAME.1`, and the first is the headline.
                if header.headline.as_deref() == Some(name.trim_end_matches(".1")) {
                    let titled = plot.clone().note(format!("From \"{}\".", header.title));
                    writer.files.push((HEADLINE.to_owned(), Section::new("").plot(titled).body()?));
                }
                notes.retain(|note| !note.starts_with(BUNDLED));
                writer.plot(&name, plot, notes)?;
            }
            Content::Claim(claim) if claim.volatile || claim.verdict.is_none() => {}
            Content::Claim(claim) => snapshot += &format!("\n{}: {}\n", Verdict::cell(claim.verdict), claim.claim),
        }
    }
    text.extend(claims.transpose()?);
    evidence_table(&record.claims).map(|table| writer.table("evidence", table, Vec::new())).transpose()?;
    distinct(record.data.iter().map(|data| &data.credit))
        .iter()
        .for_each(|credit| writer.text(&format!("Data: {credit}")));

    let details = |summary: &str, text| Block::Details { summary: summary.to_owned(), text };
    let Writer { mut blocks, readme, mut files, .. } = writer;
    blocks.extend([
        details("Seeds and checksums", record.details()),
        details("The experiment's file", record.config.clone()),
    ]);
    let section = blocks.into_iter().fold(Section::new(""), Section::block).body()?;
    files.extend(
        [(README, readme), (SECTION, section), (SNAPSHOT, snapshot.clone())]
            .map(|(name, text)| (name.to_owned(), text)),
    );

    for stale in RunRecord::read(folder)?.iter().flat_map(RunRecord::files).map(|file| folder.join(file)) {
        if stale.is_file() {
            fs::remove_file(&stale).within(stale.display())?;
        }
    }
    record.files = files.iter().map(|(name, _)| name.clone()).collect();
    write(&folder.join(RECORD), &serde_json::to_string_pretty(&record)?)?;
    files.iter().try_for_each(|(name, content)| write(&folder.join(name), content))?;
    Ok(Report { claims: record.claims, text, snapshot })
}
