//! LIBSVM's three commands, with its flags, its messages and its files.

mod data;
mod model;
mod model_file;
mod number;
mod predict;
mod scale;
mod train;

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// The commands that stand in for LIBSVM's.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Train an SVM, with the flags and the model file of LIBSVM's svm-train
    #[command(name = "svm-train", disable_help_flag = true)]
    Train {
        /// Flags and files; see `svids svm-train --help`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
        arguments: Vec<OsString>,
    },
    /// Predict with a LIBSVM model file, like svm-predict
    #[command(name = "svm-predict")]
    Predict(predict::Args),
    /// Scale the features of a LIBSVM text file, like svm-scale
    #[command(name = "svm-scale")]
    Scale(scale::Args),
}

impl Command {
    /// Runs the command.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Train { arguments } => train::run(&train::Args::from_libsvm(arguments)),
            Self::Predict(args) => predict::run(&args),
            Self::Scale(args) => scale::run(&args),
        }
    }
}

/// Refuses an output that would overwrite one of `inputs`.
fn check_output(output: &Path, inputs: &[&Path]) -> Result<()> {
    let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) else { return Ok(()) };
    let clash = inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target));
    anyhow::ensure!(!clash, "{} is an input too; writing to it would destroy it", output.display());
    Ok(())
}

/// Writes a finished result. The path is opened as it is, since scripts pass pipes and `/dev/null`.
fn write_file(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
    let written = File::create(path).map(BufWriter::new).and_then(|mut out| write(&mut out).and_then(|()| out.flush()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// The lines of a model or range file that are not blank, each with its place for messages.
fn numbered_lines<'a>(path: &'a Path, text: &'a str) -> impl Iterator<Item = (Place<'a>, &'a str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    lines.filter(|(line, _)| !line.is_empty()).map(move |(line, number)| (Place(path, number), line))
}

fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// A file and a line number.
#[derive(Clone, Copy)]
struct Place<'a>(&'a Path, usize);

impl std::fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.0.display(), self.1)
    }
}
