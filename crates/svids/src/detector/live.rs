//! Scores running processes over a sliding window, in bounded memory.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use svids_datasets::{Event, Symbols, limits};

use super::{DueWindows, Scorer};
use crate::{CallTraces, Detector, Error, Form, LiveSpec, Result};

/// The most processes that are followed at one time.
pub const LIVE_PROCESSES: usize = 250_000;
/// The number of processes that are ended to make room. Ending many at once keeps the cost of each event constant.
const EVICTED: usize = 10_000;
/// Many logs never say that a process has ended, so one that is silent for this many events is taken to have.
const SILENCE: u64 = 1_000_000;
/// A process that is silent for this many events has its latest calls scored without waiting for more.
const PAUSE: u64 = 10_000;
/// The names of calls that may gather before those that no process still holds are dropped.
const SPARE_NAMES: usize = 4096;

/// The detector's answer for one window of one process.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WindowVerdict {
    /// The process's id, if the log has ids.
    pub pid: Option<u32>,
    /// The reader's key for the process.
    pub process: u64,
    /// The line of the window's last call.
    pub line: u64,
    /// The time of that call, as the log writes it.
    pub time: Option<String>,
    /// The calls that the process has made so far.
    pub calls: u64,
    /// Whether the process ended with this window.
    pub exited: bool,
    /// A higher score is more suspicious.
    pub score: f64,
    /// The threshold for a process of this age.
    pub threshold: f64,
    /// Whether the score is above it.
    pub alert: bool,
    /// Whether the window holds a call that training did not.
    pub unseen: bool,
    /// For an alert, up to three runs of calls that most raised the score, with spaces between the calls.
    pub grams: Vec<String>,
    /// For each of those, the share of a sample of normal windows that hold it.
    pub usual_shares: Vec<f64>,
    /// For an alert, the calls of the window.
    pub window: Vec<String>,
    /// The path of the process's program, if the log has shown it. Arguments may hold secrets, and are never kept.
    pub program: Option<String>,
    /// The id of its parent, if the log has shown it.
    pub parent_pid: Option<u32>,
    /// The path of the parent's program.
    pub parent_program: Option<String>,
    /// For an alert, its family, as [`Scored::family`](crate::Scored::family) gives it.
    pub family: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Process {
    pid: Option<u32>,
    recent: VecDeque<u32>,
    calls: u64,
    /// Whether its latest call has been in a window.
    scored: bool,
    line: u64,
    time: Option<String>,
    last_event: u64,
    program: Option<String>,
    parent_pid: Option<u32>,
    parent_program: Option<String>,
}

impl Process {
    /// The window that ends with its latest call, unless that has been taken already.
    fn take_window(&mut self, key: u64, exited: bool) -> Option<(WindowVerdict, Vec<u32>)> {
        if std::mem::replace(&mut self.scored, true) {
            return None;
        }
        let Self { pid, calls, line, parent_pid, .. } = *self;
        let [time, program, parent_program] = [&self.time, &self.program, &self.parent_program].map(Clone::clone);
        let verdict = WindowVerdict {
            pid,
            process: key,
            line,
            time,
            calls,
            exited,
            program,
            parent_pid,
            parent_program,
            ..Default::default()
        };
        Some((verdict, self.recent.iter().copied().collect()))
    }
}

/// Notes the first parent that is seen, since an orphan's later one says nothing about who started it.
fn adopt<'p>(processes: &'p mut HashMap<u64, Process>, event: &Event<'_>, pid: u32) -> &'p mut Process {
    let parent =
        event.keys_of(pid).into_iter().filter_map(|key| processes.get(&key)).find(|parent| parent.pid == Some(pid));
    let program = parent.and_then(|parent| parent.program.clone());
    let process = processes.entry(event.process).or_default();
    // A child runs its parent's program until it starts another.
    process.program = process.program.take().or_else(|| program.clone());
    (process.parent_pid, process.parent_program) = (Some(pid), program);
    process
}

/// Follows the processes of one input.
#[derive(Debug)]
pub struct Live<'a> {
    scorer: &'a Scorer,
    windows: LiveSpec,
    state: LiveState,
}

/// What a [`Live`] remembers. It can be saved, and resumed by any detector of traces.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LiveState {
    names: Symbols,
    /// How many of them were in use when the rest were last dropped.
    names_kept: usize,
    processes: HashMap<u64, Process>,
    events: u64,
    /// The events up to the last [`Live::tick`].
    events_at_tick: u64,
    due: Vec<(WindowVerdict, Vec<u32>)>,
}

impl LiveState {
    /// Programs are among the names, and some hosts never stop running new ones. No window may be due.
    fn drop_unused_names(&mut self) {
        if self.names.len() > 2 * self.names_kept + SPARE_NAMES {
            let old = std::mem::take(&mut self.names);
            let calls = self.processes.values_mut().flat_map(|process| &mut process.recent);
            calls.for_each(|call| *call = self.names.intern(old.name(*call)));
            self.names_kept = self.names.len();
        }
    }
}

impl Detector {
    /// Starts to follow the processes of one input.
    pub fn live(&self) -> Result<Live<'_>> {
        self.resume(LiveState::default())
    }

    /// Goes on following the processes in `state`.
    pub fn resume(&self, state: LiveState) -> Result<Live<'_>> {
        if self.schema.form != Form::Traces {
            return Err(Error::Form { expected: self.schema.form, found: Form::Traces });
        }
        Ok(Live { scorer: self.stream_scorer(), windows: self.spec.live, state })
    }
}

impl<'a> Live<'a> {
    /// Stops, without ending any process.
    pub fn suspend(self) -> LiveState {
        self.state
    }

    /// Takes one call or exit. Past [`LIVE_PROCESSES`], those that have been silent longest are ended.
    pub fn push(&mut self, event: &Event<'_>) -> Result<()> {
        self.state.events += 1;
        if self.state.events.is_multiple_of(PAUSE) {
            self.sweep(PAUSE, SILENCE);
        }
        let Some(call) = event.call else {
            self.end(event.process);
            return Ok(());
        };
        if self.state.processes.len() >= LIVE_PROCESSES && !self.state.processes.contains_key(&event.process) {
            let mut last_events: Vec<u64> = self.state.processes.values().map(|process| process.last_event).collect();
            let silence = self.state.events - *last_events.select_nth_unstable(EVICTED - 1).1;
            self.sweep(silence, silence);
        }
        let call = self.state.names.intern(call);
        if self.state.names.len() > limits::SYMBOLS {
            return Err(Error::invalid_data(format!(
                "more than {} distinct calls, which is the limit",
                limits::SYMBOLS
            )));
        }
        let process = self.state.processes.entry(event.process).or_default();
        let process = match event.parent.filter(|_| process.parent_pid.is_none()) {
            Some(parent) => adopt(&mut self.state.processes, event, parent),
            None => process,
        };
        if let Some(path) = event.program_path() {
            (*path).clone_into(process.program.get_or_insert_default());
        }
        // Another detector's windows may have been longer.
        while process.recent.len() >= self.windows.length.max(1) {
            process.recent.pop_front();
        }
        process.recent.push_back(call);
        process.calls += 1;
        (process.pid, process.line, process.last_event, process.scored) =
            (event.pid, event.line, self.state.events, false);
        match event.time {
            Some(time) => time.clone_into(process.time.get_or_insert_default()),
            None => process.time = None,
        }
        if self.windows.is_due(process.calls) {
            self.state.due.extend(process.take_window(event.process, false));
        }
        Ok(())
    }

    /// Makes due the latest calls of each process that has been silent since the last tick. On a quiet host, the events
    /// that would do so may take days to come. Returns whether the state has changed.
    pub fn tick(&mut self) -> bool {
        let since = self.state.events - std::mem::replace(&mut self.state.events_at_tick, self.state.events);
        self.sweep(since, u64::MAX);
        since > 0 || !self.state.due.is_empty()
    }

    fn end(&mut self, key: u64) {
        self.state.due.extend(self.state.processes.remove(&key).and_then(|mut process| process.take_window(key, true)));
    }

    /// Takes the last window of processes that have been silent for `pause` events, and ends those silent for `end`.
    fn sweep(&mut self, pause: u64, end: u64) {
        let (now, mut windows) = (self.state.events, Vec::new());
        self.state.processes.retain(|key, process| {
            let silence = now - process.last_event;
            if silence >= pause {
                windows.extend(process.take_window(*key, silence >= end));
            }
            silence < end
        });
        windows.sort_unstable_by_key(|(verdict, _)| (verdict.line, verdict.process));
        self.state.due.extend(windows);
    }

    /// Takes the windows that have fallen due since the last call, so that another thread can score them.
    pub fn take_due(&mut self) -> DueWindows<'a> {
        let (verdicts, calls): (Vec<WindowVerdict>, _) = std::mem::take(&mut self.state.due).into_iter().unzip();
        let mut names = Vec::new();
        if !verdicts.is_empty() {
            names.extend(self.state.names.names().map(String::from));
            self.state.drop_unused_names();
        }
        DueWindows { scorer: self.scorer, verdicts, windows: CallTraces { names, calls } }
    }

    /// Scores the windows that have fallen due since the last call.
    pub fn score(&mut self) -> Result<Vec<WindowVerdict>> {
        self.take_due().score()
    }

    /// Ends every process, as at the end of the input, and scores what is left.
    pub fn finish(&mut self) -> Result<Vec<WindowVerdict>> {
        self.sweep(0, 0);
        self.score()
    }
}
