//! `detect`'s reading thread: opens each input and has its records prepared.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use svids_datasets::{Options, Pipeline, Shape, TableReader, TraceReader, for_each_input};

use super::score::{Part, Scorer, Work};
use crate::terminal;

type Jobs<'p, 's> = Pipeline<'p, 's, Work, anyhow::Error>;

/// An input that cannot be read is reported, and the rest are still scored.
pub fn inputs<'s>(scorer: &'s Scorer, paths: &[PathBuf], options: &Options, jobs: &mut Jobs<'_, 's>) -> Result<()> {
    for path in paths {
        let mut is_empty = true;
        let walked = for_each_input(path, options, |input| {
            is_empty = false;
            let read = || match scorer.detector.shape() {
                Shape::Table => table(scorer, input.into_table()?, jobs),
                Shape::Traces => traces(scorer, input.into_traces()?, jobs),
            };
            read().or_else(|error| jobs.push(Work::Failed(Part::failed(&error, 0))))
        });
        if walked.as_ref().is_ok_and(|()| is_empty) {
            terminal::say("warning", format_args!("{} is empty", path.display()));
        }
        walked.or_else(|error| jobs.push(Work::Failed(Part::failed(&error, 0))))?;
    }
    Ok(())
}

fn table<'s>(scorer: &'s Scorer, mut reader: TableReader<'_>, jobs: &mut Jobs<'_, 's>) -> Result<()> {
    scorer.detector.schema().prepare(&mut reader);
    jobs.push(Work::Table)?;
    let (failed, mut is_first) = (Arc::new(AtomicBool::new(false)), true);
    while !failed.load(Ordering::Relaxed)
        && let Some(chunk) = reader.next_chunk()?
    {
        let failed = failed.clone();
        let job = move || {
            let work = scorer.prepare(chunk);
            failed.fetch_or(matches!(work, Work::Failed(_)), Ordering::Relaxed);
            work
        };
        // The first chunk is prepared here, so that a missing column ends the input at once and is told once.
        if std::mem::take(&mut is_first) { jobs.push(job()) } else { jobs.spawn(job) }?;
    }
    Ok(())
}

fn traces<'s>(scorer: &'s Scorer, mut reader: TraceReader<'_>, jobs: &mut Jobs<'_, 's>) -> Result<()> {
    let source = reader.source().clone();
    scorer.detector.schema().check_format(reader.format()).with_context(|| source.to_string())?;
    let mut live = scorer.detector.live()?;
    let mut follow = || -> Result<()> {
        while let Some(events) = reader.next_events()? {
            let job = scorer.calls(&source, events, &mut live)?;
            jobs.spawn(|| Work::Done(job()))?;
        }
        Ok(())
    };
    let followed = follow();
    // The calls read before a failure are still judged.
    let findings = scorer.style.windows(&source, &live.finish()?)?;
    jobs.push(Work::Done(Part { findings, ..Part::default() }))?;
    followed
}
