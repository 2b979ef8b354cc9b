//! The pages that cover several experiments.

use std::fs;
use std::path::Path;

use svids_report::{Block, Cell, Page, Section, Table, markdown};

use super::files::{HEADLINE, README, SECTION, write};
use super::record::RunRecord;
use crate::Result;
use crate::config::Experiment;
use crate::error::{Within, ensure, invalid};
use crate::views::Verdict;

const METHOD: &str = "A claim holds if the whole 95% interval of the paired differences over the seeds agrees with it, \
    and fails if none of it does. A single run gets no verdict. Bands and whiskers in plots are 95% intervals.";

/// Each experiment's verdict, and how its claims fared.
fn verdicts(records: &[RunRecord]) -> Table {
    let headers =
        ["Experiment", "Verdict on the real data", "This run's data", "Hold", "Fail", "Inconclusive", "No verdict"];
    let row = |record: &RunRecord| {
        let data = match (record.missing.is_empty(), record.data.is_empty()) {
            (true, false) => "real",
            (true, true) => "none",
            (false, false) => "partly bundled",
            (false, true) => "bundled",
        };
        let data = if record.full { format!("{data}, full run") } else { data.to_owned() };
        let verdicts = [Some(Verdict::Holds), Some(Verdict::Fails), Some(Verdict::Inconclusive), None];
        let counts = verdicts.map(|verdict| record.claims.iter().filter(|claim| claim.verdict == verdict).count());
        let verdict = record.verdict.clone().map_or(Cell::Missing, Cell::Text);
        [record.title.as_str().into(), verdict, data.into()].into_iter().chain(counts.map(Cell::from))
    };
    let table = Table::new("", headers)
        .note(format!("The sentences sum up the recorded results; the counts are this run's claims. {METHOD}"));
    records.iter().map(row).fold(table, Table::row)
}

/// Writes `index.html`, with every experiment that has results in `out`.
pub fn write_index(out: &Path) -> Result<()> {
    let mut records = RunRecord::read_all(out)?;
    records.retain(|record| out.join(&record.name).join(SECTION).is_file());
    let (mut opening, mut sections) = (Section::new("Verdicts").table(verdicts(&records)), Vec::new());
    for record in &records {
        let read = |file| fs::read_to_string(out.join(&record.name).join(file)).map(Block::Rendered).within(file);
        if record.files().any(|file| file == HEADLINE) {
            opening = opening.block(read(HEADLINE)?);
        }
        sections.push(Section::new(&record.title).link(&record.name).block(read(SECTION)?));
    }
    let page = Page::new("svids: the experiments").section(opening);
    write(&out.join("index.html"), &sections.into_iter().fold(page, Page::section).to_html()?)
}

/// Copies the Markdown pages and plots of `experiments` from the results in `from` to the folder `to`, under an index.
/// Each must have run on the real data, and its file may since have changed only in comments and its `verdict`.
pub fn publish(experiments: &[Experiment], from: &Path, to: &Path) -> Result<Vec<RunRecord>> {
    let settings = |text: &str| text.parse().ok().map(|mut table: toml::Table| (drop(table.remove("verdict")), table));
    let mut records = Vec::new();
    for Experiment { name, text, header, .. } in experiments {
        let again = "run it on the real data";
        let record = RunRecord::read(&from.join(name))?.ok_or_else(|| invalid!("{name} has no results; {again}"))?;
        ensure!(record.missing.is_empty(), "{name} ran without {}; {again}", record.missing.join(", "));
        ensure!(settings(&record.config) == settings(text), "{name} has changed; {again}");
        records.push(RunRecord { verdict: header.verdict.clone(), ..record });
    }
    fs::create_dir_all(to).within(to.display())?;
    ensure!(fs::canonicalize(from)? != fs::canonicalize(to)?, "the results cannot be copied into their own folder");

    let is_plot = |path: &Path| path.extension().is_some_and(|extension| extension == "svg");
    let mut index = format!("# Results on the real data\n\n{}\n", verdicts(&records).to_markdown());
    for record in &records {
        let folder = to.join(&record.name);
        fs::create_dir_all(&folder)?;
        for entry in fs::read_dir(&folder)? {
            Some(entry?.path()).filter(|path| is_plot(path)).map_or(Ok(()), fs::remove_file)?;
        }
        for file in record.files().filter(|file| is_plot(file) || *file == README) {
            fs::copy(from.join(&record.name).join(file), folder.join(file)).within(file.display())?;
        }
        index += &format!("- [{}]({}/{README})\n", markdown(&record.title), record.name);
    }
    for (record, experiment) in records.iter().zip(experiments) {
        let is_headline = |file: &&Path| {
            let stem = file.file_stem().and_then(|stem| stem.to_str()).map(|stem| stem.trim_end_matches(".1"));
            is_plot(file) && stem == experiment.header.headline.as_deref()
        };
        let image = |file: &Path| format!("\n![{}]({}/{})\n", markdown(&record.title), record.name, file.display());
        index.extend(record.files().find(is_headline).map(image));
    }
    write(&to.join(README), &index)?;
    Ok(records)
}
