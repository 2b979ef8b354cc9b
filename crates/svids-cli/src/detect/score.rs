//! The reading thread: opens each input and has its records scored.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::{Context, Result};
use svids::{Detector, Form, History};
use svids_datasets::{Chunk, Options, Shape, TableReader, TraceReader, for_each_input};

use super::alert::{Findings, Style};
use crate::terminal;

/// A place in the order of output, filled when its findings are ready.
pub type Pending = Receiver<Findings>;

pub struct Scorer {
    pub detector: Arc<Detector>,
    pub style: Style,
    pub queue: SyncSender<Pending>,
}

impl Scorer {
    /// An input that cannot be read is reported, and the rest are still scored.
    pub fn read(&self, paths: &[PathBuf], options: &Options) {
        for path in paths {
            let mut is_empty = true;
            let walked = for_each_input(path, options, |input| {
                is_empty = false;
                let scored = || match self.detector.shape() {
                    Shape::Table => self.table(input.into_table()?),
                    Shape::Traces => self.traces(input.into_traces()?),
                };
                scored().or_else(|error| self.deliver(Findings::fault(&error)))
            });
            if walked.as_ref().is_ok_and(|()| is_empty) {
                terminal::say("warning", format_args!("{} is empty", path.display()));
            }
            if walked.or_else(|error| self.deliver(Findings::fault(&error))).is_err() {
                return;
            }
        }
    }

    fn reserve(&self) -> Result<SyncSender<Findings>> {
        let (place, pending) = mpsc::sync_channel(1);
        self.queue.send(pending).ok().context("the output is closed")?;
        Ok(place)
    }

    fn deliver(&self, findings: Findings) -> Result<()> {
        self.reserve()?.send(findings).ok().context("the output is closed")
    }

    fn table(&self, mut reader: TableReader<'_>) -> Result<()> {
        let mut history = History::default();
        let mut is_first = true;
        self.detector.schema().prepare(&mut reader);
        let failed = Arc::new(AtomicBool::new(false));
        while let Some(chunk) = reader.next_chunk()?.filter(|_| !failed.load(Ordering::Relaxed)) {
            // The first chunk is scored here, so that a missing column ends the input at once and is told once.
            if std::mem::take(&mut is_first) || self.detector.is_series() {
                self.deliver(score(&self.detector, self.style, chunk, &mut history)?)?;
                continue;
            }
            let (detector, style, failed, place) = (self.detector.clone(), self.style, failed.clone(), self.reserve()?);
            rayon::spawn(move || {
                let findings = score(&detector, style, chunk, &mut History::default()).unwrap_or_else(|error| {
                    failed.store(true, Ordering::Relaxed);
                    Findings::fault(&error)
                });
                let _ = place.send(findings);
            });
        }
        Ok(())
    }

    fn traces(&self, mut reader: TraceReader<'_>) -> Result<()> {
        let source = reader.source().clone();
        self.detector.schema().check_format(reader.format()).with_context(|| source.to_string())?;
        let mut live = self.detector.live()?;
        let mut follow = || -> Result<()> {
            while let Some(events) = reader.next_events()? {
                let mut faults = Vec::new();
                for event in events {
                    match event {
                        Ok(event) => live.push(&event).with_context(|| format!("{source}:{}", event.line))?,
                        Err(fault) => faults.push(fault.to_string()),
                    }
                }
                self.deliver(Findings { faults, ..self.style.windows(&source, &live.score()?)? })?;
            }
            Ok(())
        };
        let followed = follow();
        // The calls read before a failure are still judged.
        self.deliver(self.style.windows(&source, &live.finish()?)?)?;
        followed
    }
}

/// A flood repeats one record, so each distinct record is scored and explained once.
fn score(detector: &Detector, style: Style, chunk: Chunk, history: &mut History) -> Result<Findings> {
    let (batch, schema) = (chunk.parse(), detector.schema());
    if schema.form == Form::Table && !detector.is_series() {
        let columns: Vec<_> = schema.fields.iter().filter_map(|field| batch.columns().position(&field.name)).collect();
        let duplicates = batch.duplicates(&columns);
        if 10 * duplicates.len() < 9 * batch.len() {
            let scored = detector.score_batch(&batch.select(&duplicates.first_row), history)?;
            // Otherwise all are scored after all, so that each copy of a bad record is reported.
            if scored.errors.is_empty() {
                return style.records(detector, &batch, &scored, duplicates.group_of.into_iter().enumerate());
            }
        }
    }
    let scored = detector.score_batch(&batch, history)?;
    style.records(detector, &batch, &scored, scored.verdicts.iter().map(|verdict| verdict.record).zip(0..))
}
