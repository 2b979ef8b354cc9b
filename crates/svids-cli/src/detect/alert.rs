//! Turns verdicts into lines of JSON.

use anyhow::Result;
use serde::Serialize;
use svids::{Batch, Detector, Reason, Scored, WindowVerdict};
use svids_datasets::Record;

use super::group::GroupedAlert;
use crate::json;

/// What is to be written.
#[derive(Clone, Copy)]
pub struct Style {
    pub all: bool,
    pub group: bool,
}

/// What came of one piece of input.
#[derive(Default)]
pub struct Findings {
    /// Lines ready to be written.
    pub text: Vec<u8>,
    /// Alerts to be folded first.
    pub grouped: Vec<GroupedAlert>,
    pub outcomes: Vec<Outcome>,
    pub faults: Vec<String>,
}

/// What the watch for drift needs to know of each verdict.
pub struct Outcome {
    pub alert: bool,
    pub unseen: bool,
}

#[derive(Default, Serialize)]
struct Line<'a> {
    source: &'a str,
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<u64>,
    score: f64,
    alert: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    family: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    reasons: &'a [Evidence<'a>],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Evidence<'a> {
    Field { field: &'a str, value: &'a str },
    Index { index: u32, value: f64 },
    Calls { kgram: &'a str },
}

impl<'a> Evidence<'a> {
    fn of(reason: &Reason<'a>, record: Record<'a>) -> Self {
        match *reason {
            Reason::Field { column, name } => {
                Self::Field { field: name, value: column.map_or("", |at| record.text(at)) }
            }
            Reason::Index(index) => {
                let (indices, values) = record.sparse();
                Self::Index { index, value: indices.binary_search(&index).map_or(0.0, |at| values[at]) }
            }
        }
    }
}

impl Findings {
    pub fn fault(error: &anyhow::Error) -> Self {
        Self { faults: vec![format!("{error:#}")], ..Self::default() }
    }
}

impl Style {
    pub fn records(self, detector: &Detector, batch: &Batch, scored: &Scored) -> Result<Findings> {
        let mut errors: Vec<_> = batch.errors().iter().chain(&scored.errors).collect();
        errors.sort_by_key(|error| error.line);
        let mut findings = Findings { faults: errors.iter().map(ToString::to_string).collect(), ..Findings::default() };
        let mut reasons = Vec::new();
        for (index, verdict) in scored.verdicts.iter().enumerate() {
            findings.outcomes.push(Outcome { alert: verdict.alert, unseen: verdict.unseen });
            if !(verdict.alert || self.all) {
                continue;
            }
            let record = batch.record(verdict.record);
            let field =
                |column: Option<usize>| column.map(|column| record.text(column)).filter(|text| !text.is_empty());
            reasons.clear();
            if verdict.alert {
                reasons.extend(detector.explain(scored, index).iter().map(|reason| Evidence::of(reason, record)));
            }
            let line = Line {
                source: batch.source(),
                line: record.line(),
                time: field(scored.time),
                id: field(scored.id),
                host: field(scored.host),
                score: verdict.score,
                alert: verdict.alert,
                reasons: &reasons,
                ..Line::default()
            };
            self.emit(&mut findings, &line, || line.host.unwrap_or(line.source).to_owned())?;
        }
        Ok(findings)
    }

    pub fn windows(self, source: &str, verdicts: &[WindowVerdict]) -> Result<Findings> {
        let outcomes =
            verdicts.iter().map(|verdict| Outcome { alert: verdict.alert, unseen: verdict.unseen }).collect();
        let mut findings = Findings { outcomes, ..Findings::default() };
        for verdict in verdicts.iter().filter(|verdict| verdict.alert || self.all) {
            let reasons: Vec<_> = verdict.grams.iter().map(|kgram| Evidence::Calls { kgram }).collect();
            let line = Line {
                source,
                line: verdict.line,
                pid: verdict.pid,
                time: verdict.time.as_deref(),
                calls: Some(verdict.calls),
                score: verdict.score,
                alert: verdict.alert,
                reasons: &reasons,
                ..Line::default()
            };
            self.emit(&mut findings, &line, || format!("{source}:{}", verdict.process))?;
        }
        Ok(findings)
    }

    /// `subject` names the host or process that the line is about.
    fn emit(self, findings: &mut Findings, line: &Line<'_>, subject: impl FnOnce() -> String) -> Result<()> {
        if !self.group {
            return Ok(json::push_line(&mut findings.text, line)?);
        }
        let mut text = Vec::new();
        json::push_line(&mut text, line)?;
        let time = line.time.map(str::to_owned);
        findings.grouped.push(GroupedAlert { subject: subject(), time, line: line.line, score: line.score, text });
        Ok(())
    }
}
