//! Linux audit records: raw or enriched, printed by `ausearch` with or without `-i`, or passed on by syslog, journald
//! or the kernel's log.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use super::event::{Event, checked_name, is_exec, program_name};
use super::{call_names, syslog};
use crate::{Cause, limits};

/// How many processes' parents are remembered. Many logs never say that a process has ended.
const PARENTS: usize = 1 << 17;
/// How many records apart two copies of one record may be.
const DUPLICATE_DISTANCE: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Parser {
    pub legacy_call_names: bool,
    pub name_programs: bool,
    /// The upper half of the keys of each host's processes. A host gets a new one when it boots.
    hosts: HashMap<String, u32>,
    boots: u32,
    /// Each process's parent and a hash of its executable. The older half is dropped when the newer is full.
    parents: [HashMap<u64, (u32, u64)>; 2],
    /// Hashes of the latest records in a system log, each with the routes by which it has arrived.
    recent: VecDeque<(u64, u8)>,
}

/// How a record reached a system log. One record may take all three routes.
#[derive(Clone, Copy)]
enum Route {
    /// `type=SYSCALL msg=audit(TIME:SERIAL): FIELDS`
    Auditd = 1,
    /// `type=1300 audit(TIME:SERIAL): FIELDS`
    Kernel = 2,
    /// `SYSCALL FIELDS`
    Journald = 4,
}

struct Record<'t> {
    prefix: &'t str,
    route: Route,
    kind: &'t str,
    time: Option<&'t str>,
    fields: &'t str,
}

fn split(text: &str) -> Option<Record<'_>> {
    let typed = || {
        let (prefix, rest) = text.split_once("type=")?;
        let (kind, rest) = rest.split_once(' ')?;
        let (route, rest) = rest.strip_prefix("msg=").map_or((Route::Kernel, rest), |rest| (Route::Auditd, rest));
        let (stamp, fields) = rest.strip_prefix("audit(")?.split_once(')')?;
        Some(Record { prefix, route, kind, time: Some(stamp.rsplit_once(':')?.0), fields })
    };
    let from_journald = || {
        let (prefix, message) = match text.split_once(": ") {
            Some((prefix, message)) if prefix.rsplit(' ').next()?.split('[').next() == Some("audit") => {
                (prefix, message)
            }
            _ => ("", text),
        };
        let (kind, fields) = message.split_once(' ')?;
        let is_kind = kind.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_') && fields.contains('=');
        let prefix = &text[..prefix.len() + usize::from(!prefix.is_empty())];
        is_kind.then_some(Record { prefix, route: Route::Journald, kind, time: None, fields })
    };
    typed().or_else(from_journald)
}

pub(crate) fn looks_like(text: &str) -> bool {
    split(text).is_some_and(|record| {
        // A table or a trace may quote an audit record, and RFC 5424 has quotes in its prefix.
        let is_quoted = record.prefix.contains([',', ';', '\t', '"']) && !record.prefix.starts_with('<');
        !is_quoted && (record.time.is_some() || record.fields.starts_with("arch="))
    })
}

/// The first field of this name. The kernel writes its own fields before any text that a process controls.
fn field<'t>(fields: &'t str, name: &str) -> Option<&'t str> {
    let (bytes, is_gap) = (fields.as_bytes(), |byte: &u8| matches!(byte, b' ' | b'\x1d'));
    // The length rules out most fields before any text is compared.
    let follows_name = |at: &usize| {
        let Some(start) = at.checked_sub(name.len()) else { return false };
        bytes[..start].last().is_none_or(is_gap) && bytes[start..*at].iter().copied().eq(name.bytes())
    };
    let value = &fields[memchr::memchr_iter(b'=', bytes).find(follows_name)? + 1..];
    Some(&value[..value.as_bytes().iter().position(is_gap).unwrap_or(value.len())])
}

/// What ausearch and journalctl print between records, and the later lines of a message.
fn is_separator(raw: &str) -> bool {
    let text = raw.trim_ascii();
    text.starts_with("--") || text.starts_with("time->") || raw.starts_with("        ") && !text.contains("arch=")
}

impl Parser {
    pub fn new(&crate::Options { legacy_call_names, name_programs, .. }: &crate::Options) -> Self {
        Self { legacy_call_names, name_programs, ..Self::default() }
    }

    pub fn parse<'t>(&mut self, line: u64, raw: &'t str, emit: &mut impl FnMut(Event<'t>)) -> Result<(), Cause> {
        let text = raw.trim_ascii();
        let Some(record) = split(text) else {
            // A system log holds other messages too, and the kernel writes some records with no time stamp.
            let is_other = text.starts_with("type=") || text.starts_with("node=") || syslog::split(text).is_some();
            let is_cut = matches!(field(text, "type"), Some("SYSCALL" | "1300"));
            let is_harmless = is_other && !is_cut || is_separator(raw);
            return if is_harmless { Ok(()) } else { Err(Cause::expected("an audit record", text)) };
        };
        if !matches!(record.kind, "SYSCALL" | "1300" | "ANOM_ABEND" | "1701" | "SYSTEM_BOOT" | "1127") {
            return Ok(());
        }
        let message = syslog::split(record.prefix);
        let relayed_from = message.as_ref().map_or("", |message| message.host);
        let node =
            field(record.prefix, "node").filter(|node| relayed_from.is_empty() || !node.starts_with("localhost"));
        let host = checked_name(node.unwrap_or(relayed_from))?;
        if matches!(record.kind, "SYSTEM_BOOT" | "1127") {
            self.hosts.remove(host);
            return Ok(());
        }
        let pid = field(record.fields, "pid").and_then(|pid| pid.parse::<u32>().ok());
        let pid = pid.ok_or_else(|| Cause::Invalid(format!("the {} record has no numeric pid field", record.kind)))?;
        let process = u64::from(self.host_key(host)?) << 32 | u64::from(pid);
        let end = Event::end(line, process, Some(pid));
        if matches!(record.kind, "ANOM_ABEND" | "1701") {
            emit(end);
            return Ok(());
        }
        let call = self.call_name(record.fields)?;
        if message.is_some() && self.is_duplicate(relayed_from, &record) {
            return Ok(());
        }
        if self.is_reused(process, call, record.fields) {
            emit(end);
        }
        let started = self.name_programs && is_exec(call) && field(record.fields, "success") != Some("no");
        let program = field(record.fields, "exe").and_then(|path| program_name(path.trim_matches('"')));
        let parent = field(record.fields, "ppid").and_then(|parent| parent.parse().ok());
        let time = record.time.or(message.map(|message| message.time));
        emit(Event { time, call: program.filter(|_| started).or(Some(call)), program, parent, ..end });
        if call == "exit_group" {
            emit(end);
        }
        Ok(())
    }

    fn call_name<'t>(&self, fields: &'t str) -> Result<&'t str, Cause> {
        let call = field(fields, "syscall").filter(|call| !call.is_empty());
        let call = checked_name(call.ok_or("the SYSCALL record has no syscall field")?)?;
        let arch = field(fields, "arch").unwrap_or_default();
        if self.legacy_call_names {
            return Ok(call_names::legacy(arch, call));
        }
        // Older versions of ausearch write `unknown syscall(462)`.
        let spaced = || fields.split_once("=unknown ")?.1.split(' ').next();
        let call = if call == "unknown" { spaced().unwrap_or(call) } else { call };
        Ok(call_names::of_audit(arch, call, || field(fields, "a0")))
    }

    fn host_key(&mut self, host: &str) -> Result<u32, Cause> {
        if let Some(key) = self.hosts.get(host) {
            return Ok(*key);
        }
        Cause::check_limit("hosts", self.hosts.len() + 1, limits::SYMBOLS)?;
        let key = self.boots;
        self.boots = key.wrapping_add(1);
        self.hosts.insert(host.to_owned(), key);
        Ok(key)
    }

    /// Whether this record has just arrived by another route, as the journal has it from both the kernel and journald.
    fn is_duplicate(&mut self, host: &str, record: &Record<'_>) -> bool {
        let fields = record.fields.trim_start_matches([':', ' ']);
        let hash = FixedState::default().hash_one((host, fields.split(" comm=").next()));
        let route = record.route as u8;
        if let Some((_, routes)) = self.recent.iter_mut().find(|(other, routes)| *other == hash && routes & route == 0)
        {
            *routes |= route;
            return true;
        }
        if self.recent.len() == DUPLICATE_DISTANCE {
            self.recent.pop_front();
        }
        self.recent.push_back((hash, route));
        false
    }

    /// Whether the id now belongs to another process, although no exit was logged.
    ///
    /// An orphan also gets a new parent, but that is usually init, and the orphan goes on running the same program.
    fn is_reused(&mut self, process: u64, call: &str, fields: &str) -> bool {
        let Some(parent) = field(fields, "ppid").and_then(|parent| parent.parse().ok()) else { return false };
        let program = fields.split_once(" exe=").and_then(|(_, rest)| rest.split(' ').next());
        let program = FixedState::default().hash_one(program.map(|program| program.trim_matches('"')));
        let [newer, older] = &mut self.parents;
        if newer.len() == PARENTS {
            *older = std::mem::take(newer);
        }
        let before = newer.insert(process, (parent, program)).or_else(|| older.get(&process).copied());
        before.is_some_and(|(old_parent, old_program)| {
            parent != old_parent && parent != 1 && (program != old_program || call.starts_with("execve"))
        })
    }
}

#[test]
fn a_field_is_found_by_its_whole_name() {
    let fields = "ppid=1 a=pid=2 é=x pid=3\x1dPID=4 pid=5 key=";
    let found = ["ppid", "pid", "PID", "key", "id"].map(|name| field(fields, name));
    assert_eq!(found, [Some("1"), Some("3"), Some("4"), Some(""), None]);
}
