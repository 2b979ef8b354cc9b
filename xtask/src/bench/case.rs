//! What a suite is made of: cases, their contenders and their requirements.

use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use super::{Bench, Measurement, Outcome};

type Step<T> = Box<dyn Fn(&Bench) -> Result<T>>;
type Judge = Box<dyn Fn(&Bench, Measurement) -> Result<Measurement>>;
type Requirement = Box<dyn Fn(&Outcome) -> Option<bool>>;

/// One job, done by svids and by its peers.
pub struct Case {
    pub(super) name: String,
    pub(super) about: String,
    pub(super) target: Option<f64>,
    pub(super) prepare: Vec<Step<()>>,
    pub(super) judge: Option<Judge>,
    pub(super) ours: Option<Contender>,
    pub(super) peers: Vec<Contender>,
    pub(super) requirements: Vec<(String, Requirement)>,
}

impl Case {
    /// A case with a name that is unique among all suites, and a line that describes it in the tables.
    pub fn new(name: impl Into<String>, about: impl Into<String>) -> Self {
        let (name, about) = (name.into(), about.into());
        Self {
            name,
            about,
            target: None,
            prepare: vec![],
            judge: None,
            ours: None,
            peers: vec![],
            requirements: vec![],
        }
    }

    /// The least ratio of the fastest peer's time to ours.
    pub fn target(mut self, ratio: f64) -> Self {
        self.target = Some(ratio);
        self
    }

    /// Adds untimed work that is done before any contender starts, outside its process.
    pub fn prepare(mut self, step: impl Fn(&Bench) -> Result<()> + 'static) -> Self {
        self.prepare.push(Box::new(step));
        self
    }

    /// Turns each finished contender's evidence into figures, so that all are judged by the same code.
    pub fn judge(mut self, judge: impl Fn(&Bench, Measurement) -> Result<Measurement> + 'static) -> Self {
        self.judge = Some(Box::new(judge));
        self
    }

    /// Our side of the comparison.
    pub fn ours(mut self, contender: Contender) -> Self {
        self.ours = Some(contender);
        self
    }

    /// The same case, with our side done by `contender` through the Python package.
    pub fn through_python(self, contender: Contender) -> Self {
        let case = Self { name: format!("python-{}", self.name), ..self };
        case.ours(contender).prepare(|bench| bench.python_package().map(drop))
    }

    /// Adds a peer. List the likely fastest first, as the others are stopped once they have clearly lost to it.
    pub fn peer(mut self, contender: Contender) -> Self {
        self.peers.push(contender);
        self
    }

    /// Adds a condition beside the time ratio; `met` gives `None` where a figure that it needs was not measured.
    pub fn require(mut self, what: impl Into<String>, met: impl Fn(&Outcome) -> Option<bool> + 'static) -> Self {
        self.requirements.push((what.into(), Box::new(met)));
        self
    }

    /// Requires our figure `name` to equal the fastest peer's, which shows that both did the same job.
    pub fn same(self, name: &'static str) -> Self {
        self.require(format!("same {name}"), move |outcome| {
            Some(outcome.fastest_peer()?.measurement.figure(name)? == outcome.ours().figure(name)?)
        })
    }

    /// Requires our process to peak under `mb`.
    pub fn memory_limit(self, mb: f64) -> Self {
        self.require(format!("peak under {mb} MB"), move |outcome| Some(outcome.ours().peak_mb? < mb))
    }

    pub(super) fn contenders(&self) -> impl Iterator<Item = &Contender> {
        self.ours.iter().chain(&self.peers)
    }
}

/// One program's way of doing a case. Each runs in a process of its own, and equal command lines run only once.
pub struct Contender {
    pub(super) name: String,
    pub(super) program: Program,
    pub(super) to_the_end: bool,
    pub(super) timed_by: Option<&'static str>,
    pub(super) environment: Vec<(&'static str, &'static str)>,
}

pub(super) enum Program {
    Rust(Step<Measurement>),
    Python(&'static str, Step<Vec<OsString>>),
    Command(Step<Command>),
}

impl Contender {
    fn new(name: impl Into<String>, program: Program) -> Self {
        Self { name: name.into(), program, to_the_end: false, timed_by: None, environment: Vec::new() }
    }

    /// Rust code, which times its call with [`super::timed`].
    pub fn rust(name: impl Into<String>, run: impl Fn(&Bench) -> Result<Measurement> + 'static) -> Self {
        Self::new(name, Program::Rust(Box::new(run)))
    }

    /// A script of `xtask/peers`, which uses `timed` and `report` from `harness.py`.
    pub fn python(
        name: impl Into<String>,
        script: &'static str,
        arguments: impl Fn(&Bench) -> Result<Vec<OsString>> + 'static,
    ) -> Self {
        Self::new(name, Program::Python(script, Box::new(arguments)))
    }

    /// A whole process, timed from start to exit. Its output goes to a file, and the start of that is its evidence.
    pub fn command(name: impl Into<String>, command: impl Fn(&Bench) -> Result<Command> + 'static) -> Self {
        Self::new(name, Program::Command(Box::new(command)))
    }

    /// Renames the contender and sets a variable in its environment.
    pub fn variant(mut self, name: &str, variable: &'static str, value: &'static str) -> Self {
        self.environment.push((variable, value));
        Self { name: name.to_owned(), ..self }
    }

    /// Lets this peer finish even after it has lost to another, because its figures are wanted.
    pub fn run_to_the_end(mut self) -> Self {
        self.to_the_end = true;
        self
    }

    /// Takes the time from the figure `name`, so that one process serves both a fit and a prediction case.
    pub fn timed_by(mut self, name: &'static str) -> Self {
        self.timed_by = Some(name);
        self
    }
}
