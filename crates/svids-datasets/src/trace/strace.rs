//! The output of strace. A call counts where it starts, so one that is resumed later counts once.

use foldhash::HashSet;

use super::{Event, checked_name, is_whole_number};
use crate::Cause;

/// The key of the process that strace started, whose id it may print late or never.
const FIRST_PROCESS: u64 = u64::MAX;
/// Linux's own ceiling on process ids, which bounds the set of children.
const LARGEST_PID: u32 = 1 << 22;

/// On standard error strace prints a process id only while it follows several processes, so lines without one have
/// to be matched up with the lines that have one.
#[derive(Default)]
pub(super) struct Parser {
    first_pid: Option<u32>,
    /// Whether the first process has made a call without an id and has not ended.
    first_is_live: bool,
    /// The other live processes.
    children: HashSet<u32>,
    /// Whether a message or the program's own output broke the last line, so that the rest of it is still to come.
    broken: bool,
    /// Whether the last call was a fork whose result is still to come.
    forking: bool,
    /// Whether the first process is inside a fork, so that a call under a new id can only be its child's.
    first_is_forking: bool,
}

/// A line, split after the columns that options put before the call.
struct Line<'t> {
    pid: Option<u32>,
    time: Option<&'t str>,
    body: &'t str,
}

fn split(text: &str) -> Line<'_> {
    let mut line = Line { pid: None, time: None, body: text };
    let pid_start = text.strip_prefix("[pid").map_or(text, str::trim_ascii_start);
    let (digits, mut rest) = pid_start.split_at(pid_start.bytes().take_while(u8::is_ascii_digit).count());
    if rest.starts_with('<') {
        // -Y adds the name of the command.
        rest = rest.split_once('>').map_or(rest, |(_, rest)| rest);
    }
    let pid = digits.parse().ok().filter(|pid| *pid <= LARGEST_PID);
    if let (Some(pid), Some(rest)) = (pid, rest.strip_prefix([' ', '\t', ']'])) {
        (line.pid, line.body) = (Some(pid), rest.trim_ascii_start());
    }
    let is_time = |word: &str| word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'));
    if let Some((time, rest)) = line.body.split_once([' ', '\t']).filter(|(word, _)| is_time(word)) {
        (line.time, line.body) = (Some(time), rest.trim_ascii_start());
    }
    // -r beside -t, then -n and -i.
    for (open, close) in [("(+", ')'), ("[", ']'), ("[", ']')] {
        let column = line.body.strip_prefix(open).and_then(|rest| rest.split_once(close));
        if let Some((_, rest)) = column.filter(|(inside, _)| !inside.contains("Process")) {
            line.body = rest.trim_ascii_start();
        }
    }
    line
}

fn call_name(body: &str) -> Option<&str> {
    let length = body.bytes().position(|byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'?'))?;
    (length > 0 && body.as_bytes()[length] == b'(').then(|| &body[..length])
}

/// What the call returned, if the line goes that far.
fn result(body: &str) -> Option<&str> {
    let (before, after) = body.rsplit_once(" = ")?;
    before.trim_ascii_end().ends_with(')').then_some(after)
}

fn is_finished(body: &str) -> bool {
    body.ends_with("...>") || result(body).is_some()
}

/// The process named by `strace: Process 12 attached` at the end of a line.
fn attached(text: &str) -> Option<u32> {
    let rest =
        text.strip_suffix(" attached").or_else(|| Some(text.strip_suffix(" threads")?.rsplit_once(" attached")?.0))?;
    rest.rsplit_once("Process ")?.1.parse().ok().filter(|pid| *pid <= LARGEST_PID)
}

fn is_message(body: &str) -> bool {
    let program = body.split_once(": ").map_or("", |(program, _)| program);
    program == "strace"
        || program.starts_with('/') && program.ends_with("/strace")
        || body.starts_with("[ Process ")
        || body.starts_with("Process ") && body.contains("tached")
}

/// Signals, the stacks of -k, the dumps of -e read, and the table of -C.
fn is_remark(text: &str, body: &str) -> bool {
    let is_table_row = || {
        let mut words = text.split_ascii_whitespace();
        words.by_ref().take(3).all(|word| word.parse::<f64>().is_ok()) && words.next().is_some()
    };
    ["---", "> ", "| ", "* ", "% time", "System call usage"].iter().any(|start| body.starts_with(start))
        || is_table_row()
}

pub(crate) fn looks_like(text: &str) -> bool {
    let body = split(text).body;
    (call_name(body).is_some() || body.starts_with("<... ")) && is_finished(body)
        || body.starts_with("+++ ") && body.ends_with(" +++")
        || is_message(body)
}

impl Parser {
    /// With -ff the process id is the end of the file's name.
    pub fn new(source: &str) -> Self {
        let suffix = source.trim_end_matches(".gz").rsplit_once('.').map(|(_, suffix)| suffix);
        Self {
            first_pid: suffix.filter(|suffix| is_whole_number(suffix)).and_then(|pid| pid.parse().ok()),
            ..Self::default()
        }
    }

    /// A call, the end of a process, or both: with -qq a call to exit is the only sign of the end.
    pub fn parse<'t>(&mut self, line: u64, text: &'t str) -> Result<[Option<Event<'t>>; 2], Cause> {
        let Line { pid, time, body } = split(text);
        let mut event = None;
        if let Some(call) = call_name(body) {
            let (process, pid) = self.identify(pid);
            event = Some(Event { line, process, pid, time, call: Some(checked_name(call)?) });
            (self.broken, self.forking) = (!is_finished(body), matches!(call, "clone" | "clone3" | "fork" | "vfork"));
            if process == FIRST_PROCESS {
                self.first_is_forking = self.forking;
            }
        } else if let Some(rest) = body.strip_prefix("+++ ") {
            // After an execve in a thread, the thread ends and its leader's id goes on.
            let thread = rest.strip_prefix("superseded by execve in pid ").and_then(|rest| rest.split(' ').next());
            let (process, pid) = self.identify(thread.and_then(|pid| pid.parse().ok()).or(pid));
            self.forget(process);
            (event, self.broken) = (Some(Event { line, process, pid, time, call: None }), false);
        } else if body.starts_with("<... ") {
            (self.broken, self.forking) = (!is_finished(body), false);
            if self.first_is_forking && pid.is_none_or(|pid| !self.children.contains(&pid)) {
                (self.first_is_forking, self.first_pid) = (false, self.first_pid.or(pid));
            }
        } else if self.broken {
            self.broken = !is_finished(body) && !body.starts_with("= ");
        } else if is_message(body) || is_remark(text, body) {
            self.forking = false;
        } else {
            return Err(Cause::expected("a line of strace output", text));
        }

        if let Some(pid) = attached(text) {
            if self.first_is_live || !self.children.is_empty() {
                self.children.insert(pid);
            } else {
                (self.first_pid, self.first_is_live) = (Some(pid), true);
            }
        }
        // With -q a fork's result is the only news of the child.
        if let Some(child) = result(body).filter(|_| self.forking && self.first_is_forking) {
            self.children.extend(child.parse::<u32>().ok().filter(|pid| *pid <= LARGEST_PID));
            self.first_is_forking = false;
        }
        let exit = event.filter(|event| matches!(event.call, Some("exit" | "exit_group")));
        Ok([event, exit.map(|event| Event { call: None, ..event })])
    }

    /// The key and the id of the process that a line belongs to.
    fn identify(&mut self, printed: Option<u32>) -> (u64, Option<u32>) {
        let pid = match printed {
            None if !self.first_is_live && self.children.len() == 1 => self.children.iter().next().copied(),
            printed => printed,
        };
        let Some(pid) = pid else {
            self.first_is_live = true;
            return (FIRST_PROCESS, self.first_pid);
        };
        let may_be_first = || !self.first_is_forking && !self.children.contains(&pid);
        if self.first_is_live && self.first_pid.map_or_else(may_be_first, |first| first == pid) {
            self.first_pid = Some(pid);
            return (FIRST_PROCESS, Some(pid));
        }
        self.children.insert(pid);
        (pid.into(), Some(pid))
    }

    fn forget(&mut self, process: u64) {
        match u32::try_from(process) {
            Ok(pid) => drop(self.children.remove(&pid)),
            Err(_) => (self.first_is_live, self.first_is_forking, self.first_pid) = (false, false, None),
        }
    }
}
