//! Scores paths and DataFrames, and gathers the verdicts in columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use serde_json::json;
use svids::{Batch, Control, Detector, Drift, Evidence, Prepared, Rarity, Scored, Shape, Verdict, WindowVerdict};
use svids_datasets::{Error, Options, Pipeline, TableReader, TraceReader, for_each_input};

use super::sources::{Frame, View, explained};
use crate::error::invalid;
use crate::matrix::NewArray;

/// What a sequential detector remembers of the records so far: a series' latest rows, or what each host has done.
#[pyclass(module = "svids._native")]
#[derive(Default)]
pub struct History(svids::History);

#[pymethods]
impl History {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __copy__(&self) -> Self {
        Self(self.0.clone())
    }

    fn __getstate__(&self) -> PyResult<Vec<u8>> {
        rmp_serde::to_vec(&self.0).map_err(invalid)
    }

    fn __setstate__(&mut self, state: &[u8]) -> PyResult<()> {
        rmp_serde::from_slice(state).map(|history| self.0 = history).map_err(invalid)
    }
}

/// A row for each verdict.
#[derive(Default)]
pub struct Table {
    /// Each source's name, with the number of its rows.
    sources: Vec<(Arc<str>, usize)>,
    lines: Vec<u64>,
    /// The scores, the thresholds and the p-values.
    numbers: [Vec<f64>; 3],
    /// The row of each alert, and what else is known of it as JSON.
    alerts: Vec<(usize, String)>,
}

pub type Columns<'py> = (Vec<(String, usize)>, NewArray<'py, u64>, [NewArray<'py, f64>; 3], Vec<(usize, String)>);

impl Table {
    pub fn into_columns(self, py: Python<'_>) -> Columns<'_> {
        let sources = self.sources.into_iter().map(|(name, rows)| (name.to_string(), rows)).collect();
        (sources, self.lines.into_pyarray(py), self.numbers.map(|numbers| numbers.into_pyarray(py)), self.alerts)
    }
}

pub struct Detection<'a> {
    pub detector: &'a Detector,
    pub rarity: Option<Rarity>,
    /// Whether p-values, reasons and notices of drift are wanted beside the scores.
    pub explains: bool,
    pub control: &'a Control,
}

struct Progress<'a> {
    table: Table,
    history: &'a mut svids::History,
    options: Options,
    drift: Drift,
    notes: Vec<String>,
    /// The number of a file's records that could not be scored, and the first.
    faults: (usize, Option<Error>),
}

impl Progress<'_> {
    fn fault(&mut self, error: &Error) {
        self.faults.0 += 1;
        self.faults.1.get_or_insert_with(|| error.clone());
    }
}

impl Detection<'_> {
    /// The verdicts and the notes. A bad row of a DataFrame is an error; a bad line of a file is left out and noted,
    /// unless no line is left.
    pub fn run(&self, sources: &[View<'_>], options: Options, history: &mut History) -> Result<(Table, Vec<String>)> {
        let (options, drift) = (self.detector.schema().reading(options), self.detector.drift());
        let (table, notes, faults) = Default::default();
        let mut progress = Progress { table, history: &mut history.0, options: options.clone(), drift, notes, faults };
        let mut is_first = true;
        // Each input is a series of its own, whereas all are flows of one network.
        let mut begin = |progress: &mut Progress<'_>| {
            if !std::mem::take(&mut is_first) && !self.detector.scores_behaviour() {
                *progress.history = svids::History::default();
            }
        };
        for source in sources {
            let scored = match source {
                View::Frame(frame) => {
                    begin(&mut progress);
                    self.frame(frame, &mut progress)
                }
                View::Path(path) => for_each_input(path, &options, |input| {
                    begin(&mut progress);
                    match self.detector.shape() {
                        Shape::Table => self.records(input.into_table()?, &mut progress),
                        Shape::Traces => self.traces(input.into_traces()?, &mut progress),
                    }
                }),
            };
            scored.map_err(explained)?;
        }
        let Progress { table, mut drift, mut notes, faults: (count, first), .. } = progress;
        if let Some(first) = first.as_ref().filter(|_| table.lines.is_empty()) {
            // An empty result would pass for a log without alerts.
            return Err(explained(first.clone()));
        }
        notes.extend(drift.finish().iter().map(ToString::to_string).chain(options.skipped.notes()));
        notes.extend(
            first.map(|first| format!("{count} records could not be scored; the first is {}", explained(first))),
        );
        Ok((table, notes))
    }

    fn frame(&self, frame: &Frame<'_>, progress: &mut Progress<'_>) -> svids::Result<()> {
        let name = &Frame::name(0);
        Pipeline::run(
            |jobs| frame.parts().try_for_each(|rows| jobs.spawn(move || self.prepare(frame.batch(name, rows)?))),
            |prepared| {
                self.score(prepared?, progress)?;
                progress.faults.1.take().map_or(Ok(()), |error| Err(error.into()))
            },
        )
    }

    fn records(&self, mut reader: TableReader<'_>, progress: &mut Progress<'_>) -> svids::Result<()> {
        self.detector.schema().prepare(&mut reader);
        Pipeline::run(
            |jobs| {
                while let Some(chunk) = reader.next_chunk()? {
                    jobs.spawn(|| self.prepare(chunk.parse()))?;
                }
                Ok(())
            },
            |prepared| self.score(prepared?, progress),
        )
    }

    fn prepare(&self, batch: Batch) -> svids::Result<(Prepared, Batch)> {
        self.control.check()?;
        Ok((self.detector.prepare(&batch)?, batch))
    }

    fn score(&self, (prepared, batch): (Prepared, Batch), progress: &mut Progress<'_>) -> svids::Result<()> {
        let scored = self.detector.score_prepared(prepared, progress.history)?;
        batch.errors().iter().chain(&scored.errors).for_each(|error| progress.fault(error));
        progress.options.skipped.add(&scored.skipped);
        for (at, &Verdict { record, score, threshold, unseen, .. }) in scored.verdicts.iter().enumerate() {
            let place = (batch.source(), batch.record(record).line());
            self.push(progress, place, [score, threshold], unseen, || self.describe(&batch, &scored, at));
        }
        Ok(())
    }

    fn describe(&self, batch: &Batch, scored: &Scored, verdict: usize) -> serde_json::Value {
        let record = batch.record(scored.verdicts[verdict].record);
        let text = |column: Option<usize>| column.map(|column| record.text(column)).filter(|text| !text.is_empty());
        let [source, destination] = [0, 1].map(|side| text(scored.hosts.map(|hosts| hosts[side])));
        let counts = BTreeMap::from_iter(scored.unusual_behaviour(verdict));
        let behaviour = json!({"source": source, "destination": destination, "counts": counts});
        json!({
            "time": text(scored.time),
            "id": text(scored.id),
            "host": text(scored.host),
            "destination": destination,
            "port": scored.flow(verdict).and_then(|flow| flow.service_port()),
            "family": scored.family(verdict),
            "kind": Some(self.detector.kind_of_alert(scored, verdict)).filter(|kind| !kind.is_empty()),
            "behaviour": (!counts.is_empty()).then_some(behaviour),
            "reasons": Evidence::of_record(self.detector, scored, verdict, record),
        })
    }

    fn traces(&self, mut reader: TraceReader<'_>, progress: &mut Progress<'_>) -> svids::Result<()> {
        let (source, mut live) = (reader.source().clone(), self.detector.live()?);
        self.detector.schema().check_format(reader.format())?;
        while let Some(events) = reader.next_events()? {
            self.control.check()?;
            for event in events {
                match event {
                    Ok(event) => live.push(&event)?,
                    Err(error) => progress.fault(&error),
                }
            }
            live.score()?.iter().for_each(|window| self.window(&source, window, progress));
        }
        live.finish()?.iter().for_each(|window| self.window(&source, window, progress));
        Ok(())
    }

    fn window(&self, source: &Arc<str>, window: &WindowVerdict, progress: &mut Progress<'_>) {
        let WindowVerdict { line, score, threshold, unseen, pid, time, calls, program, family, .. } = window;
        self.push(progress, (source, *line), [*score, *threshold], *unseen, || {
            let reasons: Vec<_> = window.grams.iter().zip(&window.usual_shares).map(Evidence::of_calls).collect();
            json!({
                "time": time, "pid": pid, "program": program, "calls": calls,
                "family": family, "kind": family, "reasons": reasons,
            })
        });
    }

    fn push(
        &self,
        Progress { table, drift, notes, .. }: &mut Progress<'_>,
        (source, line): (&Arc<str>, u64),
        [score, threshold]: [f64; 2],
        unseen: bool,
        describe: impl FnOnce() -> serde_json::Value,
    ) {
        match table.sources.last_mut() {
            Some((last, rows)) if last == source => *rows += 1,
            _ => table.sources.push((source.clone(), 1)),
        }
        if self.explains {
            table.alerts.extend((score > threshold).then(|| (table.lines.len(), describe().to_string())));
            notes.extend(drift.observe(score > threshold, unseen).map(|notice| notice.to_string()));
        }
        let rarity = self.rarity.as_ref().filter(|_| self.explains);
        let p_value = rarity.map_or(f64::NAN, |rarity| rarity.p_value(score, threshold));
        table.numbers.iter_mut().zip([score, threshold, p_value]).for_each(|(column, value)| column.push(value));
        table.lines.push(line);
    }
}
