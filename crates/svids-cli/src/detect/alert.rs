//! Turns verdicts into lines of JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use svids::{Batch, Detector, Evidence, Rarity, Scored, Verdict, WindowVerdict};
use svids_flows::incidents::{self, Alert};
use svids_flows::{Binding, DateOrder, NamedColumns, parse_time};

use super::group::Events;
use crate::alerts::allow::{AllowList, Subject};
use crate::alerts::record::{CALLS, Layout};
use crate::alerts::time::{moment, timestamp};
use crate::alerts::{Alerting, OutputFormat};
use crate::inspect::brief;
use crate::{hint, json};

/// The most bytes that are set aside for the lines of a batch on the evidence of its first.
const MOST_RESERVED: usize = 8 << 20;

/// What is to be written.
pub struct Style {
    all: bool,
    group: bool,
    pub format: OutputFormat,
    allow: AllowList,
    far: f64,
    rarity: Option<Rarity>,
    is_series: bool,
}

/// What came of one piece of input.
#[derive(Default)]
pub struct Findings {
    /// Lines ready to be written.
    pub text: Vec<u8>,
    /// Alerts to be folded first, and the records between them.
    pub grouped: Events,
    pub outcomes: Vec<Outcome>,
    /// The rule's reason for each alert that was silenced.
    pub silenced: Vec<Arc<str>>,
    pub faults: Vec<String>,
}

/// What the watch for drift needs to know of each verdict.
pub struct Outcome {
    pub alert: bool,
    pub unseen: bool,
}

/// Declares a part of a line, whose optional keys are left out where they have no value.
macro_rules! keys {
    ($(#[$doc:meta])* $name:ident { $($key:ident: $type:ty),* ; $($optional:ident: $inner:ty),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Default, Serialize)]
        struct $name<'a> {
            $($key: $type,)*
            $(#[serde(skip_serializing_if = "Option::is_none")] $optional: Option<$inner>,)*
        }
    };
}

keys! {
    /// The first part of a line: what it is about.
    Place {
        source: &'a str, line: u64;
        pid: u32, time: &'a str, timestamp: String, id: &'a str, host: &'a str, destination: &'a str, port: u16,
        calls: u64, program: &'a str, parent_pid: u32, parent_program: &'a str,
    }
}

keys! {
    /// The second part: how it was judged, and why.
    Judgement {
        score: f64, alert: bool, threshold: f64;
        far: f64, p_value: f64, silenced: &'a str, family: &'a str, kind: &'a str, reasons: Vec<Evidence<'a>>,
        behaviour: BTreeMap<&'a str, f32>,
    }
}

/// A judgement that is ready to be written. The duplicates of a record share one.
struct Judged<'a> {
    judgement: Judgement<'a>,
    kind: &'a str,
    line: Vec<u8>,
}

impl Findings {
    pub fn fault(error: &anyhow::Error) -> Self {
        Self { faults: vec![hint::of_any(error)], ..Self::default() }
    }
}

fn seconds(time: Option<&str>) -> Option<f64> {
    parse_time(time?, DateOrder::default())
}

impl Style {
    /// Reads the allow file, if there is one.
    pub fn new(options: &Alerting, detector: &Detector, all: bool, group: bool) -> Result<Self> {
        Ok(Self {
            all,
            group,
            format: options.output_format,
            allow: options.allow.as_deref().map(AllowList::read).transpose()?.unwrap_or_default(),
            far: detector.spec().far,
            rarity: detector.rarity()?,
            is_series: detector.is_series(),
        })
    }

    fn judgement<'a>(&self, score: f64, threshold: f64, family: Option<&'a str>) -> Judgement<'a> {
        let p_value = self.rarity.as_ref().map(|rarity| brief(rarity.p_value(score, threshold)));
        let (alert, far) = (score > threshold, p_value.map(|_| self.far));
        Judgement { score, alert, threshold, far, p_value, family, ..Judgement::default() }
    }

    fn judged<'a>(&self, mut judgement: Judgement<'a>) -> Result<Judged<'a>> {
        judgement.reasons.take_if(|reasons| reasons.is_empty());
        // An incident gives its kind itself.
        let kind = judgement.kind.take_if(|kind| self.group || kind.is_empty()).unwrap_or_default();
        Ok(Judged { line: json::line(&judgement)?, judgement, kind })
    }

    pub fn records(&self, detector: &Detector, batch: &Batch, scored: &Scored) -> Result<Findings> {
        let mut errors: Vec<_> = batch.errors().iter().chain(&scored.errors).collect();
        errors.sort_by_key(|error| error.line);
        let mut findings = Findings { faults: errors.into_iter().map(hint::of_input).collect(), ..Findings::default() };
        let (source, mut layout) = (&**batch.source(), Layout::new(detector.schema(), batch)?);
        findings.outcomes.reserve(batch.len());
        // A model that was not trained on flows may still be given their hosts.
        let names = batch.columns().iter().map(|column| &column.name);
        let binding = scored.hosts.is_none().then(|| Binding::new(names, &NamedColumns::default()).ok()).flatten();
        let hosts = scored.hosts.or(binding.as_ref().map(Binding::hosts));
        // The first place is for a record that shares its judgement with no other.
        let mut judgements: Vec<Option<Judged<'_>>> = Vec::new();
        for (index, &Verdict { record, score, threshold, alert, unseen }) in scored.verdicts.iter().enumerate() {
            let record = batch.record(record);
            findings.outcomes.push(Outcome { alert, unseen });
            if !(alert || self.all || self.group) {
                continue;
            }
            let text = |column: Option<usize>| column.map(|column| record.text(column)).filter(|text| !text.is_empty());
            let [time, host, destination] =
                [scored.time, scored.host.or(hosts.map(|hosts| hosts[0])), hosts.map(|hosts| hosts[1])].map(text);
            let seconds = scored.flow(index).map(|flow| flow.time).or_else(|| seconds(time.filter(|_| self.group)));
            if !(alert || self.all) {
                seconds.into_iter().for_each(|time| findings.grouped.advance(time));
                findings.grouped.quiet(host.unwrap_or(source), destination);
                continue;
            }
            let group = scored.duplicate_group(index).map_or(0, |group| group + 1);
            judgements.resize_with(judgements.len().max(group + 1), || None);
            let judged = match &mut judgements[group] {
                Some(judged) if group > 0 => judged,
                slot => {
                    let mut judgement = self.judgement(score, threshold, scored.family(index));
                    if alert {
                        judgement.reasons = Some(Evidence::of_record(detector, scored, index, record));
                        judgement.kind = Some(detector.kind_of_alert(scored, index));
                        let counts = BTreeMap::from_iter(scored.unusual_behaviour(index));
                        judgement.behaviour = Some(counts).filter(|counts| !counts.is_empty());
                    }
                    slot.insert(self.judged(judgement)?)
                }
            };
            let flow = scored.flow(index).copied().or_else(|| binding.as_ref()?.flow(|at| record.text(at)).ok());
            let (id, port) = (text(scored.id), flow.and_then(|flow| flow.service_port()));
            let place = Place { source, line: record.line(), time, id, host, destination, port, ..Place::default() };
            let has_value =
                |name: &str, value: &str| batch.columns().position(name).is_some_and(|at| record.text(at) == value);
            let is_first = findings.text.is_empty();
            self.emit(&mut findings, place, judged, Some(layout.object(record)?), &has_value, || {
                (host.unwrap_or(source).into(), seconds)
            })?;
            if is_first && !findings.text.is_empty() {
                // The lines of a batch are much alike in length, and growing the text would copy them all.
                let lines = scored.verdicts[index..].iter().filter(|verdict| verdict.alert || self.all).count();
                findings.text.reserve((lines * findings.text.len() * 9 / 8).min(MOST_RESERVED));
            }
        }
        Ok(Findings { text: self.format.convert(findings.text)?, ..findings })
    }

    pub fn windows(&self, source: &str, verdicts: &[WindowVerdict]) -> Result<Findings> {
        let mut findings = Findings::default();
        for verdict in verdicts {
            let WindowVerdict { line, pid, calls, process, parent_pid, score, threshold, alert, unseen, .. } = *verdict;
            findings.outcomes.push(Outcome { alert, unseen });
            let subject = || format!("{source}:{process}");
            if alert || self.all {
                let reasons = verdict.grams.iter().zip(&verdict.usual_shares).map(Evidence::of_calls).collect();
                let family = verdict.family.as_deref();
                let judgement =
                    Judgement { kind: family, reasons: Some(reasons), ..self.judgement(score, threshold, family) };
                let [time, program, parent_program] =
                    [&verdict.time, &verdict.program, &verdict.parent_program].map(Option::as_deref);
                let calls = Some(calls);
                let place =
                    Place { source, line, pid, time, calls, program, parent_pid, parent_program, ..Place::default() };
                let mut record = Vec::new();
                json::write(&mut record, &BTreeMap::from([(CALLS, &verdict.window)]))?;
                self.emit(
                    &mut findings,
                    place,
                    &self.judged(judgement)?,
                    alert.then_some(&record[..]),
                    &|_, _| false,
                    || (subject(), seconds(time)),
                )?;
            } else if self.group {
                seconds(verdict.time.as_deref()).into_iter().for_each(|time| findings.grouped.advance(time));
                findings.grouped.quiet(&subject(), None);
            }
        }
        Ok(Findings { text: self.format.convert(findings.text)?, ..findings })
    }

    /// Writes, groups or silences the latest of the outcomes. `has_value` says whether a field of the record has a
    /// value, and `subject` gives the host or process that it is about, with the time.
    fn emit(
        &self,
        findings: &mut Findings,
        mut place: Place<'_>,
        Judged { judgement, kind, line }: &Judged<'_>,
        record: Option<&[u8]>,
        has_value: &dyn Fn(&str, &str) -> bool,
        subject: impl FnOnce() -> (String, Option<f64>),
    ) -> Result<()> {
        let time = place.time.and_then(moment);
        let first_reason = judgement.reasons.iter().flatten().next().and_then(Evidence::field);
        let Place { host: source, destination, port, program, .. } = place;
        let asked = Subject { time, source, destination, port, program, first_reason, has_value };
        let silenced = judgement.alert.then(|| self.allow.reason_for(&asked)).flatten();
        if let Some(reason) = silenced {
            findings.silenced.push(reason.clone());
            findings.outcomes.last_mut().into_iter().for_each(|outcome| outcome.alert = false);
            if !self.all {
                return Ok(());
            }
        }

        place.timestamp = time.and_then(timestamp);
        json::append(&mut findings.text, &place)?;
        match silenced {
            Some(reason) => json::extend(
                &mut findings.text,
                &Judgement { alert: false, silenced: Some(reason), ..judgement.clone() },
            )?,
            None => json::extend_with_line(&mut findings.text, line),
        }
        record.map_or(Ok(()), |record| json::extend_with_key(&mut findings.text, "record", record))?;

        if self.group {
            let (source, time) = subject();
            findings.grouped.alert(Alert {
                // A series without times is taken to have a row a minute, so that its incidents can end.
                time: time.or(self.is_series.then_some(60.0 * place.line as f64)),
                place: incidents::Place { line: place.line, stamp: place.time.map(str::to_owned) },
                source,
                destination: destination.map(str::to_owned),
                kind: (*kind).to_owned(),
                // Without held-out data, all that is known is that the score is above the threshold.
                p_value: judgement.p_value.unwrap_or(self.far),
                score: judgement.score,
                record: findings.text.clone(),
            });
            findings.text.clear();
        }
        Ok(())
    }
}
