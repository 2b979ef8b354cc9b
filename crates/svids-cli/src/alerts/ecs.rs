//! Alerts and incidents in Elastic Common Schema. No field is used that the schema does not define.

use std::net::IpAddr;

use anyhow::Result;
use serde::Deserialize;
use svids_flows::Address;
use svids_flows::incidents::Severity;

use super::line::{HostList, Line};
use crate::json::Object;

const VERSION: &str = "9.4.0";

/// Lines in the keys of svids, as documents of the schema.
pub fn lines(text: &[u8]) -> Result<Vec<u8>> {
    let mut documents = Vec::with_capacity(2 * text.len());
    for original in str::from_utf8(text)?.lines() {
        let line = Line::parse(original)?;
        Object::write(&mut documents, |document| describe(document, &line, original))?;
        documents.push(b'\n');
    }
    Ok(documents)
}

/// The line that a document was made from. Indexing may have flattened its keys.
pub fn original(document: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Document {
        event: Option<Event>,
        #[serde(rename = "event.original")]
        original: Option<String>,
    }
    #[derive(Deserialize)]
    struct Event {
        original: Option<String>,
    }
    let Document { event, original } = serde_json::from_str(document).ok()?;
    event.and_then(|event| event.original).or(original)
}

fn describe(document: &mut Object<'_>, line: &Line, original: &str) -> serde_json::Result<()> {
    let is_flow = line.destination.is_some();
    let listed = [&line.sources, &line.destinations].into_iter().flatten().flat_map(|HostList { top, .. }| top);
    let mut hosts: Vec<&str> = line.host.iter().chain(&line.destination).chain(listed).map(String::as_str).collect();
    hosts.sort_unstable();
    hosts.dedup();
    let category = [Some("intrusion_detection"), is_flow.then_some("network"), line.calls.map(|_| "process")];
    document.value("@timestamp", &line.timestamp)?;
    document.object("destination", |end| endpoint(end, line.destination.as_deref(), line.port))?;
    document.object("ecs", |ecs| ecs.value("version", VERSION))?;
    document.object("event", |event| {
        event.value("category", Vec::from_iter(category.into_iter().flatten()))?;
        event.value("dataset", if line.incident.is_some() { "svids.incident" } else { "svids.alert" })?;
        event.value("end", &line.end)?;
        event.value("kind", if line.alert { "alert" } else { "event" })?;
        event.value("module", "svids")?;
        event.value("original", original)?;
        event.value("reason", Some(line.why()).filter(|why| !why.is_empty()))?;
        event.value("risk_score", line.score)?;
        event.value("severity", line.severity.map(severity))?;
        event.value("start", &line.start)?;
        event.value("type", ["info"])
    })?;
    document.object("host", |host| host.value("name", line.host.as_ref().filter(|_| !is_flow)))?;
    document.object("labels", |object| labels(object, line))?;
    document.object("log", |log| log.object("file", |file| file.value("path", &line.source)))?;
    document.value("message", message(line))?;
    document.object("observer", |observer| {
        observer.value("product", "svids")?;
        observer.value("type", "ids")?;
        observer.value("version", env!("CARGO_PKG_VERSION"))
    })?;
    document.object("process", |process| {
        program(process, line.program.as_deref())?;
        process.object("parent", |parent| {
            program(parent, line.parent_program.as_deref())?;
            parent.value("pid", line.parent_pid)
        })?;
        process.value("pid", line.pid)
    })?;
    document.object("related", |related| {
        related.value("hosts", Vec::from_iter(hosts.iter().filter(|host| ip(host).is_none())))?;
        related.value("ip", Vec::from_iter(hosts.iter().copied().filter_map(ip)))
    })?;
    document.object("source", |end| endpoint(end, line.host.as_deref().filter(|_| is_flow), None))
}

/// The schema stores every label as a keyword.
fn labels(labels: &mut Object<'_>, line: &Line) -> serde_json::Result<()> {
    let number = |number: Option<f64>| number.as_ref().map(serde_json::to_string).transpose();
    labels.value("count", line.count.map(|count| count.to_string()))?;
    labels.value("family", &line.family)?;
    labels.value("incident", line.incident.map(|id| id.to_string()))?;
    labels.value("kind", &line.kind)?;
    labels.value("line", line.line.to_string())?;
    labels.value("p_value", number(line.p_value)?)?;
    labels.value("record_id", &line.id)?;
    labels.value("severity", line.severity)?;
    labels.value("silenced", &line.silenced)?;
    labels.value("status", &line.status)?;
    labels.value("threshold", number(line.threshold)?)
}

fn message(line: &Line) -> String {
    let target = line.destination.as_ref().map_or(String::new(), |destination| format!(" to {destination}"));
    let what = match (line.severity, line.count) {
        (Some(severity), Some(count)) => {
            format!("Incident of {severity} severity, {}", svids_report::counted(count, "alert"))
        }
        _ => if line.alert { "Alert" } else { "No alert" }.into(),
    };
    format!("{what}: {}{target}", line.subject())
}

/// The numbers that Elastic Security gives its own three levels.
fn severity(severity: Severity) -> u8 {
    match severity {
        Severity::Low => 21,
        Severity::Medium => 47,
        Severity::High => 73,
    }
}

/// A field of the type `ip` refuses a whole document for a name or a padded address.
fn ip(host: &str) -> Option<IpAddr> {
    if let Address::Ip(address) = host.into() { Some(address) } else { None }
}

fn endpoint(end: &mut Object<'_>, host: Option<&str>, port: Option<u16>) -> serde_json::Result<()> {
    end.value("address", host)?;
    end.value("ip", host.and_then(ip))?;
    end.value("port", port)
}

fn program(process: &mut Object<'_>, path: Option<&str>) -> serde_json::Result<()> {
    process.value("executable", path)?;
    process.value("name", path.and_then(|path| path.rsplit('/').next()))
}
