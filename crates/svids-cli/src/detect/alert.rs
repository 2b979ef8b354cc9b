//! Turns verdicts into lines of JSON.

use anyhow::Result;
use serde::Serialize;
use svids::{Batch, Detector, Reason, Scored, Verdict, WindowVerdict};
use svids_datasets::Record;
use svids_flows::incidents::{self, Alert};
use svids_flows::{Binding, DateOrder, NamedColumns, parse_time};

use super::group::Events;
use crate::{hint, json};

/// What is to be written.
#[derive(Clone, Copy)]
pub struct Style {
    pub all: bool,
    /// With `--group`, the p-value that each alert is given.
    pub group: Option<f64>,
    pub is_series: bool,
}

/// What came of one piece of input.
#[derive(Default)]
pub struct Findings {
    /// Lines ready to be written.
    pub text: Vec<u8>,
    /// Alerts to be folded first, and the records between them.
    pub grouped: Events,
    pub outcomes: Vec<Outcome>,
    pub faults: Vec<String>,
}

/// What the watch for drift needs to know of each verdict.
pub struct Outcome {
    pub alert: bool,
    pub unseen: bool,
}

/// The second part of a line, after its source: what it is about.
#[derive(Default, Serialize)]
struct Place<'a> {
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
}

/// The rest of a line, which duplicates of a record share.
#[derive(Serialize)]
struct Judgement<'a> {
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

    fn field(&self) -> Option<&'a str> {
        if let Self::Field { field, .. } = self { Some(field) } else { None }
    }
}

impl Findings {
    pub fn fault(error: &anyhow::Error) -> Self {
        Self { faults: vec![hint::of_any(error)], ..Self::default() }
    }
}

/// The first part of each line about one input.
fn opening(source: &str) -> serde_json::Result<Vec<u8>> {
    json::line(&serde_json::json!({ "source": source }))
}

impl Style {
    /// `verdict_of` pairs each sound record of `batch` with the position of its verdict in `scored`.
    pub fn records(
        self,
        detector: &Detector,
        batch: &Batch,
        scored: &Scored,
        verdict_of: impl Iterator<Item = (usize, usize)>,
    ) -> Result<Findings> {
        let mut errors: Vec<_> = batch.errors().iter().chain(&scored.errors).collect();
        errors.sort_by_key(|error| error.line);
        let mut findings = Findings { faults: errors.into_iter().map(hint::of_input).collect(), ..Findings::default() };
        let (source, opening) = (batch.source(), opening(batch.source())?);
        let mut judgements = vec![Vec::new(); scored.verdicts.len()];
        findings.outcomes.reserve(batch.len());
        findings.text.reserve(if self.group.is_some() { 0 } else { 256 * batch.len() });
        let names = batch.columns().iter().map(|column| &column.name);
        let hosts =
            self.group.and_then(|_| Binding::new(names, &NamedColumns::default()).ok()).map(|flow| flow.hosts());
        let mut kinds = vec![String::new(); self.group.map_or(0, |_| scored.verdicts.len())];
        for (record, index) in verdict_of {
            let (record, Verdict { score, alert, unseen, .. }) = (batch.record(record), scored.verdicts[index]);
            findings.outcomes.push(Outcome { alert, unseen });
            let text = |column: Option<usize>| column.map(|column| record.text(column)).filter(|text| !text.is_empty());
            let subject = || text(scored.host.or(hosts.map(|hosts| hosts[0]))).unwrap_or(source);
            let destination = || text(hosts.map(|hosts| hosts[1]));
            if !(alert || self.all) {
                if self.group.is_some() {
                    findings.grouped.quiet(subject(), destination());
                }
                continue;
            }
            if judgements[index].is_empty() {
                let reasons = if alert { detector.explain(scored, index) } else { Vec::new() };
                let reasons: Vec<_> = reasons.iter().map(|reason| Evidence::of(reason, record)).collect();
                if let Some(kind) = kinds.get_mut(index) {
                    // One fault moves many of a series' columns, so its alerts are all of one kind.
                    let field = reasons.first().and_then(Evidence::field).filter(|_| !self.is_series);
                    let family = scored.family(index).filter(|family| *family != svids::UNKNOWN_FAMILY);
                    family.or(field).unwrap_or_default().clone_into(kind);
                }
                judgements[index] =
                    json::line(&Judgement { score, alert, family: scored.family(index), reasons: &reasons })?;
            }
            let [time, id, host] = [scored.time, scored.id, scored.host].map(text);
            let place = Place { line: record.line(), time, id, host, ..Place::default() };
            self.emit(&mut findings, &opening, &place, &judgements[index], score, || {
                (subject().to_owned(), destination().map(str::to_owned), kinds[index].clone())
            })?;
        }
        Ok(findings)
    }

    pub fn windows(self, source: &str, verdicts: &[WindowVerdict]) -> Result<Findings> {
        let (mut findings, opening) = (Findings::default(), opening(source)?);
        for verdict in verdicts {
            let WindowVerdict { line, pid, calls, process, score, alert, unseen, .. } = *verdict;
            findings.outcomes.push(Outcome { alert, unseen });
            let subject = || format!("{source}:{process}");
            if alert || self.all {
                let reasons: Vec<_> = verdict.grams.iter().map(|kgram| Evidence::Calls { kgram }).collect();
                let judgement =
                    json::line(&Judgement { score, alert, family: verdict.family.as_deref(), reasons: &reasons })?;
                let time = verdict.time.as_deref();
                let place = Place { line, pid, time, calls: Some(calls), ..Place::default() };
                let kind = || verdict.family.clone().unwrap_or_default();
                self.emit(&mut findings, &opening, &place, &judgement, score, || (subject(), None, kind()))?;
            } else if self.group.is_some() {
                findings.grouped.quiet(&subject(), None);
            }
        }
        Ok(findings)
    }

    /// `subject` gives the host or process that the line is about, its destination, and the kind of alert.
    fn emit(
        self,
        findings: &mut Findings,
        opening: &[u8],
        place: &Place<'_>,
        judgement: &[u8],
        score: f64,
        subject: impl FnOnce() -> (String, Option<String>, String),
    ) -> Result<()> {
        findings.text.extend_from_slice(opening);
        json::extend(&mut findings.text, place)?;
        json::extend_with_line(&mut findings.text, judgement);
        if let Some(p_value) = self.group {
            let ((source, destination, kind), record) = (subject(), std::mem::take(&mut findings.text));
            let time = place.time.and_then(|stamp| parse_time(stamp, DateOrder::default()));
            // A series without times is taken to have a row a minute, so that its incidents can end.
            let time = time.or(self.is_series.then_some(60.0 * place.line as f64));
            let place = incidents::Place { line: place.line, stamp: place.time.map(str::to_owned) };
            findings.grouped.alert(Alert { time, place, source, destination, kind, p_value, score, record });
        }
        Ok(())
    }
}
