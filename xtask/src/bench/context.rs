//! What a case can ask the harness for: data, scratch files and programs.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Args;
use crate::workspace::root;
use svids_experiments::data::Store;

/// The surroundings of one invocation. The harness and its Rust contenders see the same files through it.
pub struct Bench {
    data: PathBuf,
    scratch: PathBuf,
    venv: PathBuf,
    python: OnceCell<PathBuf>,
    svids: OnceCell<PathBuf>,
    machine: OnceCell<String>,
}

pub(super) fn work_folder() -> PathBuf {
    root().join("target").join("bench")
}

/// The profile that `xtask` was built with, and so the one for the programs that it times.
const PROFILE: &str = if cfg!(debug_assertions) { "dev" } else { "release" };

impl Bench {
    pub(super) fn new(args: &Args, scratch: PathBuf) -> Result<Self> {
        let data = std::path::absolute(Store::new(args.data.clone())?.root())?;
        let venv = args.venv.clone().or_else(|| std::env::var_os("SVIDS_BENCH_VENV").map(PathBuf::from));
        let venv = venv.unwrap_or_else(|| work_folder().join("venv"));
        Ok(Self { data, scratch, venv, python: OnceCell::new(), svids: OnceCell::new(), machine: OnceCell::new() })
    }

    /// A file or folder of the data directory, which must exist.
    pub fn data(&self, relative: &str) -> Result<PathBuf> {
        let path = self.data.join(relative);
        let unpacked = svids_experiments::data::is_gzip(&path).then(|| path.with_extension(""));
        let found = [path.clone()].into_iter().chain(unpacked).find(|path| path.exists());
        found.with_context(|| format!("{} is missing; `cargo xtask fetch` gets it", path.display()))
    }

    /// A folder that lasts as long as this invocation.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// The scratch file or folder `name`, which `make` writes the first time that it is asked for.
    pub fn file(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.scratch.join(name);
        if !path.exists() {
            // The file is made under another name with the same extension, so that a later case never reads a partial
            // one.
            let partial = self.scratch.join(format!("partial-{name}"));
            make(&partial).with_context(|| format!("cannot prepare {name}"))?;
            fs::rename(partial, &path)?;
        }
        Ok(path)
    }

    /// The `svids` command, built from this checkout.
    pub fn svids(&self) -> Result<PathBuf> {
        once(&self.svids, || {
            let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
            output_of(cargo.current_dir(root()).args(["build", "--package", "svids-cli", "--profile", PROFILE]))?;
            Ok(std::env::current_exe()?.with_file_name(format!("svids{}", std::env::consts::EXE_SUFFIX)))
        })
    }

    /// The folder into which this checkout's Python package is installed for the invocation.
    pub fn python_package(&self) -> Result<PathBuf> {
        self.file("site-packages", |folder| {
            let mut pip = Command::new(self.python()?);
            pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--target"]).arg(folder).arg(root());
            output_of(pip.env("MATURIN_PEP517_ARGS", format!("--profile {PROFILE}"))).map(drop)
        })
    }

    /// The command that runs a script of `xtask/peers`.
    pub(super) fn script(&self, name: &str) -> Result<Command> {
        let mut command = Command::new(self.python()?);
        command.arg(root().join("xtask/peers").join(name)).env("PYTHONPATH", self.scratch.join("site-packages"));
        Ok(command)
    }

    /// The interpreter of the virtual environment, which is made and filled on first use.
    fn python(&self) -> Result<PathBuf> {
        once(&self.python, || {
            let python = self.venv.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
            if !python.exists() {
                let mut system = Command::new(if cfg!(windows) { "python" } else { "python3" });
                output_of(system.args(["-m", "venv"]).arg(&self.venv)).context("the peers need Python 3")?;
            }
            let requirements = root().join("xtask/peers/requirements.txt");
            let installed = self.venv.join("svids-peers.txt");
            if fs::read(&installed).ok() != Some(fs::read(&requirements)?) {
                eprintln!("installing the peers into {}", self.venv.display());
                output_of(Command::new(&python).args(["-m", "pip", "install", "--quiet", "-r"]).arg(&requirements))?;
                fs::copy(requirements, installed)?;
            }
            Ok(python)
        })
    }

    /// A line on the processor and the peers' versions.
    pub(super) fn machine(&self) -> Result<String> {
        once(&self.machine, || Ok(output_of(&mut self.script("machine.py")?)?.trim().to_owned()))
    }
}

fn once<T: Clone>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<T> {
    if let Some(value) = cell.get() {
        return Ok(value.clone());
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value).clone())
}

/// Runs `command` to a successful end, and returns its standard output.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
