//! Linux audit logs: raw, enriched, relayed by syslog, or printed by `ausearch` with or without `-i`.

use super::{Event, Symbols, checked_name};
use crate::{Cause, limits};

#[derive(Default)]
pub(super) struct Parser {
    hosts: Symbols,
}

/// `[node=HOST] type=KIND msg=audit(TIME:SERIAL): FIELDS`
struct AuditRecord<'t> {
    prefix: &'t str,
    kind: &'t str,
    time: &'t str,
    fields: &'t str,
}

fn split(text: &str) -> Option<AuditRecord<'_>> {
    let (prefix, rest) = text.split_once("type=")?;
    let (kind, rest) = rest.split_once(' ')?;
    let (stamp, fields) = rest.strip_prefix("msg=").unwrap_or(rest).strip_prefix("audit(")?.split_once(')')?;
    Some(AuditRecord { prefix, kind, time: stamp.rsplit_once(':')?.0, fields })
}

pub(crate) fn looks_like(text: &str) -> bool {
    // A table or a trace may quote an audit record.
    split(text).is_some_and(|record| !record.prefix.contains([',', ';', '\t', '"']))
}

/// The first field of this name: the kernel writes its own before any text that a process controls.
fn field<'t>(fields: &'t str, name: &str) -> Option<&'t str> {
    fields.split([' ', '\x1d']).find_map(|field| field.strip_prefix(name)?.strip_prefix('='))
}

/// Names a call as strace does, so that logs of both kinds and of different processors agree.
fn call_name(architecture: &str, number: usize) -> Option<&'static str> {
    match architecture {
        "c000003e" => syscalls::x86_64::Sysno::new(number).map(|call| call.name()),
        "40000003" => syscalls::x86::Sysno::new(number).map(|call| call.name()),
        "c00000b7" => syscalls::aarch64::Sysno::new(number).map(|call| call.name()),
        _ => None,
    }
}

impl Parser {
    /// A call, and the end of its process if that is what the call does.
    pub fn parse<'t>(&mut self, line: u64, text: &'t str) -> Result<[Option<Event<'t>>; 2], Cause> {
        // The kernel writes some other records with no time stamp at all.
        let is_other =
            text.strip_prefix("type=").is_some_and(|rest| !rest.starts_with("SYSCALL") && !rest.starts_with("1300"));
        if is_other || text == "----" || text.starts_with("time->") {
            return Ok([None; 2]);
        }
        let record = split(text).ok_or_else(|| Cause::expected("an audit record", text))?;
        if record.kind != "SYSCALL" && record.kind != "1300" {
            return Ok([None; 2]);
        }
        let call = field(record.fields, "syscall").filter(|call| !call.is_empty());
        let call = checked_name(call.ok_or("the SYSCALL record has no syscall field")?)?;
        let pid = field(record.fields, "pid").and_then(|pid| pid.parse::<u32>().ok());
        let pid = pid.ok_or("the SYSCALL record has no numeric pid field")?;
        let architecture = field(record.fields, "arch").unwrap_or_default();
        let call = match call.parse().ok().and_then(|number| call_name(architecture, number)).unwrap_or(call) {
            // The audit tools drop the suffix that the kernel and strace give these two.
            "pread" => "pread64",
            "pwrite" => "pwrite64",
            call => call,
        };

        let host = checked_name(field(record.prefix, "node").unwrap_or_default())?;
        if self.hosts.id(host).is_none() {
            Cause::check_limit("hosts", self.hosts.len() + 1, limits::SYMBOLS)?;
        }
        let process = u64::from(self.hosts.intern(host)) << 32 | u64::from(pid);
        let event = Event { line, process, pid: Some(pid), time: Some(record.time), call: Some(call) };
        Ok([Some(event), (call == "exit_group").then_some(Event { call: None, ..event })])
    }
}
