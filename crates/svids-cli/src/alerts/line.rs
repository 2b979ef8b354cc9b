//! Reads alert and incident lines back, in either format.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use svids::Evidence;
use svids_datasets::{Options, for_each_stream};
use svids_flows::incidents::Severity;

use super::ecs;

/// No record that the readers accept gives a longer line.
const LONGEST: u64 = 256 << 20;

/// An alert or an incident. `R` is the type of its record, which by default is passed over.
#[derive(Deserialize)]
pub struct Line<R = IgnoredAny> {
    pub source: String,
    pub line: u64,
    pub time: Option<String>,
    pub timestamp: Option<String>,
    pub id: Option<String>,
    pub host: Option<String>,
    pub destination: Option<String>,
    pub port: Option<u16>,
    pub pid: Option<u32>,
    pub calls: Option<u64>,
    pub program: Option<String>,
    pub parent_pid: Option<u32>,
    pub parent_program: Option<String>,
    pub score: f64,
    pub alert: bool,
    pub silenced: Option<String>,
    pub threshold: Option<f64>,
    pub far: Option<f64>,
    pub p_value: Option<f64>,
    pub family: Option<String>,
    #[serde(default)]
    pub reasons: Vec<Evidence<'static>>,
    pub behaviour: Option<BTreeMap<String, f32>>,
    pub record: Option<R>,

    pub incident: Option<u64>,
    pub status: Option<String>,
    pub severity: Option<Severity>,
    pub kind: Option<String>,
    pub count: Option<u64>,
    pub first_line: Option<u64>,
    pub last_line: Option<u64>,
    pub first_time: Option<String>,
    pub last_time: Option<String>,
    pub start: Option<String>,
    pub end: Option<String>,
    pub sources: Option<HostList>,
    pub destinations: Option<HostList>,
}

#[derive(Clone, Default, Deserialize)]
pub struct HostList {
    pub top: Vec<String>,
    pub more: bool,
}

impl<R: DeserializeOwned> Line<R> {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let parsed = serde_json::from_str(text)
            .or_else(|error| ecs::original(text).map_or(Err(error), |original| serde_json::from_str(&original)));
        parsed.map_err(|error| anyhow!("expected an alert line ({})", error.to_string().replace("at line 1 ", "at ")))
    }
}

impl<R> Line<R> {
    /// The host, process or file that it is about.
    pub fn subject(&self) -> String {
        match (&self.host, self.pid, &self.program) {
            (Some(host), ..) => host.clone(),
            (None, Some(pid), Some(program)) => format!("{program} [{pid}]"),
            (None, Some(pid), None) => format!("process {pid}"),
            (None, None, _) => self.source.clone(),
        }
    }

    /// Its reasons as one phrase.
    pub fn why(&self) -> String {
        self.reasons.iter().map(Evidence::phrase).collect::<Vec<_>>().join("; ")
    }
}

/// One line of a file of alerts.
pub struct Text<'a> {
    pub file: &'a str,
    pub number: u64,
    pub text: &'a str,
}

impl Text<'_> {
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.number)
    }
}

/// Passes on each line that is not blank, from a file, a folder, an archive or `-`. A last line that a running writer
/// has not finished is left out.
pub fn for_each_line(path: &Path, mut visit: impl FnMut(Text<'_>) -> Result<()>) -> Result<()> {
    for_each_stream(path, &Options::default(), |file, stream| {
        let (mut reader, mut bytes) = (BufReader::with_capacity(1 << 16, stream), Vec::new());
        for number in 1.. {
            bytes.clear();
            let read = reader.by_ref().take(LONGEST).read_until(b'\n', &mut bytes);
            let length = read.map_err(|error| anyhow!("{file}:{number}: {error}"))?;
            ensure!((length as u64) < LONGEST, "{file}:{number}: the line is too long for an alert");
            let is_last = !bytes.ends_with(b"\n");
            // The strict check is many times faster than the lossy one.
            let trimmed = bytes.trim_ascii();
            let text = str::from_utf8(trimmed).map_or_else(|_| String::from_utf8_lossy(trimmed), Into::into);
            let is_cut =
                || text.starts_with('{') && serde_json::from_str::<IgnoredAny>(&text).is_err_and(|e| e.is_eof());
            if is_last && is_cut() {
                crate::terminal::say(
                    "warning",
                    format_args!("{file}:{number}: the last line is unfinished, and is left out"),
                );
            } else if !text.is_empty() {
                visit(Text { file, number, text: &text })?;
            }
            if is_last {
                break;
            }
        }
        Ok(())
    })
}
