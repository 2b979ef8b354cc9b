//! The stages of scoring: records are prepared side by side, scored in order, and made into lines side by side.

use anyhow::{Context, Result};
use svids::{Batch, Detector, Event, History, Live, Prepared, Scored};
use svids_datasets::{Chunk, Pipeline, Skipped};

use super::alert::{Findings, Style};

pub struct Scorer {
    pub detector: Detector,
    pub style: Style,
}

/// A piece of input on its way to the stage that keeps the order.
pub enum Work {
    /// Another table begins.
    Table,
    Records(Box<(Batch, Prepared)>),
    /// Input of which nothing can be scored, as when a column is missing.
    Failed(Part),
    Done(Part),
}

/// What came of a piece of input, and of how many of its records or calls.
#[derive(Default)]
pub struct Part {
    pub findings: Findings,
    pub skipped: Skipped,
    pub good: usize,
    pub bad: usize,
    /// The bad ones after the last good one.
    pub bad_at_end: usize,
}

impl Part {
    pub fn failed(error: &anyhow::Error, records: usize) -> Self {
        Self { findings: Findings::fault(error), bad: records, bad_at_end: records, ..Self::default() }
    }

    fn of_failed_batch(error: impl Into<anyhow::Error>, batch: &Batch) -> Self {
        Self::failed(&error.into(), batch.len() + batch.errors().len())
    }
}

impl Scorer {
    /// Runs on any thread.
    pub fn prepare(&self, chunk: Chunk) -> Work {
        let batch = chunk.parse();
        match self.detector.prepare(&batch) {
            Ok(prepared) => Work::Records(Box::new((batch, prepared))),
            Err(error) => Work::Failed(Part::of_failed_batch(error, &batch)),
        }
    }

    /// Runs in the order of the input.
    pub fn score<'s>(
        &'s self,
        work: Work,
        history: &mut History,
        output: &mut Pipeline<'_, 's, Part, anyhow::Error>,
    ) -> Result<()> {
        let (batch, prepared) = match work {
            Work::Records(records) => *records,
            Work::Failed(part) | Work::Done(part) => return output.push(part),
            // Each table is a series of its own, but hosts go on from one table of flows to the next.
            Work::Table => {
                if !self.detector.scores_behaviour() {
                    *history = History::default();
                }
                return Ok(());
            }
        };
        let scored = self.detector.score_prepared(prepared, history);
        output.spawn(move || {
            let part = scored.map_err(Into::into).and_then(|scored| self.lines(&batch, scored));
            part.unwrap_or_else(|error| Part::of_failed_batch(error, &batch))
        })
    }

    fn lines(&self, batch: &Batch, scored: Scored) -> Result<Part> {
        let findings = self.style.records(&self.detector, batch, &scored)?;
        let last_good = scored.verdicts.last().map(|verdict| batch.record(verdict.record).line());
        let errors = batch.errors().iter().chain(&scored.errors);
        let (bad, bad_at_end) = (errors.clone().count(), errors.filter(|error| error.line > last_good).count());
        Ok(Part { findings, good: scored.verdicts.len(), bad, bad_at_end, skipped: scored.skipped })
    }

    /// Follows `events`, and gives the job that scores the windows which they complete. That runs on any thread.
    pub fn calls<'s>(
        &'s self,
        source: &str,
        events: Vec<Result<Event<'_>, svids_datasets::Error>>,
        live: &mut Live<'s>,
    ) -> Result<impl FnOnce() -> Part + Send + use<'s>> {
        let (mut part, mut faults) = (Part::default(), Vec::new());
        for event in events {
            match event {
                Ok(event) => {
                    live.push(&event).with_context(|| format!("{source}:{}", event.line))?;
                    (part.good, part.bad_at_end) = (part.good + usize::from(event.call.is_some()), 0);
                }
                Err(fault) => {
                    faults.push(fault.to_string());
                    part.bad_at_end += 1;
                }
            }
        }
        let (source, due) = (source.to_owned(), live.take_due());
        Ok(move || match due.score().map_err(Into::into).and_then(|verdicts| self.style.windows(&source, &verdicts)) {
            Ok(findings) => Part { bad: faults.len(), findings: Findings { faults, ..findings }, ..part },
            Err(error) => Part::failed(&error, part.good + faults.len()),
        })
    }
}
