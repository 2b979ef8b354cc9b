//! `svids svm-train`

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use svids_datasets::libsvm::Libsvm;
use svids_eval::{Split, Splitter};
use svids_solvers::{Kernel, Settings};

use super::model::{Kind, Model, Problem};
use super::number::{parse, short};
use super::predict::count_right;
use super::{check_output, data, write_file};

/// Train an SVM, with the flags and the model file of LIBSVM's svm-train
#[derive(Debug, Parser)]
#[command(
    bin_name = "svids svm-train",
    disable_help_flag = true,
    allow_negative_numbers = true,
    args_override_self = true
)]
pub struct Args {
    /// 0: C-SVC, 1: nu-SVC, 2: one-class SVM
    #[arg(short = 's', default_value_t = 0)]
    svm_type: u8,
    /// 0: linear, 1: polynomial, 2: radial basis function, 3: sigmoid
    #[arg(short = 't', default_value_t = 2)]
    kernel_type: u8,
    /// The polynomial's degree
    #[arg(short, default_value_t = 3)]
    degree: u32,
    /// The kernel's gamma; 0 stands for 1 / the largest index
    #[arg(short, default_value_t = 0.0)]
    gamma: f64,
    /// The offset in the polynomial and sigmoid kernels
    #[arg(short = 'r', default_value_t = 0.0)]
    coef0: f64,
    /// C, for C-SVC
    #[arg(short, default_value_t = 1.0)]
    cost: f64,
    /// nu, for nu-SVC and the one-class SVM
    #[arg(short, default_value_t = 0.5)]
    nu: f64,
    /// Has no effect on classification
    #[arg(short = 'p', hide = true)]
    _regression_epsilon: Option<f64>,
    /// The solver's memory in MB
    #[arg(short = 'm', value_name = "MB", value_parser = parse::<f64>)]
    memory: Option<f64>,
    /// The tolerance at which the solver stops
    #[arg(short, default_value_t = 0.001)]
    epsilon: f64,
    /// Accepted; the solver chooses its own working sets
    #[arg(short = 'h', value_name = "0|1", value_parser = clap::value_parser!(u8).range(0..=1))]
    _shrinking: Option<u8>,
    /// Probability estimates; only 0 is supported
    #[arg(short = 'b', default_value_t = 0)]
    probability: u8,
    /// Multiplies C for one class, as in `-w1 5` or `-w-1 0.2`
    #[arg(short, num_args = 2, value_names = ["LABEL", "WEIGHT"], value_parser = parse::<f64>)]
    weights: Vec<f64>,
    /// Print the accuracy of this many folds of cross-validation, and write no model
    #[arg(short = 'v')]
    folds: Option<usize>,
    /// Print no summary
    #[arg(short)]
    quiet: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    /// The rows to train on, as LIBSVM text
    training_set_file: PathBuf,
    /// [default: the training file's name with `.model`, in the current folder]
    model_file: Option<PathBuf>,
}

impl Args {
    /// Parses LIBSVM's spelling, in which a class is joined to `-w` and its weight is the next word.
    pub fn from_libsvm(arguments: Vec<OsString>) -> Self {
        let split = |argument: OsString| match argument.to_str().and_then(|text| text.strip_prefix("-w")) {
            Some(label) if !label.is_empty() => vec!["-w".into(), label.into()],
            _ => vec![argument],
        };
        Self::parse_from(["svm-train".into()].into_iter().chain(arguments.into_iter().flat_map(split)))
    }

    /// Refuses what svids does not do, before any data is read.
    fn kind(&self) -> Result<Kind> {
        ensure!(self.probability == 0, "probability estimates (-b 1) are not supported");
        ensure!(self.kernel_type != 4, "a precomputed kernel (-t 4) is not supported");
        ensure!(self.kernel_type < 4, "unknown kernel type -t {}", self.kernel_type);
        ensure!(self.memory.is_none_or(|mb| mb > 0.0), "-m must be above 0");
        ensure!(self.folds.is_none_or(|folds| folds >= 2), "-v needs at least 2 folds");
        Ok(match self.svm_type {
            0 => Kind::C,
            1 => Kind::Nu,
            2 => Kind::OneClass,
            3 => bail!("regression (-s 3, epsilon-SVR) is not supported"),
            4 => bail!("regression (-s 4, nu-SVR) is not supported"),
            other => bail!("unknown SVM type -s {other}"),
        })
    }

    fn problem(&self, kind: Kind, rows: &Libsvm) -> Problem {
        let gamma = if self.gamma == 0.0 { 1.0 / f64::from(data::largest_index(rows).max(1)) } else { self.gamma };
        let (coef0, degree) = (self.coef0, self.degree);
        let kernel = match self.kernel_type {
            0 => Kernel::Linear,
            1 => Kernel::Polynomial { gamma, coef0, degree },
            2 => Kernel::Rbf { gamma },
            _ => Kernel::Sigmoid { gamma, coef0 },
        };
        let mut settings = Settings { tolerance: self.epsilon, ..Settings::default() };
        settings.memory_bytes = self.memory.map_or(settings.memory_bytes, |mb| (mb * f64::from(1 << 20)) as usize);
        let class_weights = self.weights.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        Problem { kind, kernel, c: self.cost, nu: self.nu, class_weights, settings }
    }

    fn model_path(&self) -> PathBuf {
        let beside =
            || PathBuf::from(self.training_set_file.file_name().unwrap_or_default()).with_added_extension("model");
        self.model_file.clone().unwrap_or_else(beside)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (kind, source) = (args.kind()?, &args.training_set_file);
    check_output(&args.model_path(), &[source])?;
    let rows = data::read(source)?;
    let problem = args.problem(kind, &rows);
    for (label, _) in problem.class_weights.iter().filter(|(label, _)| !rows.labels.contains(label)) {
        eprintln!("WARNING: class label {label} specified in weight is not found");
    }
    let in_source = || source.display().to_string();
    if let Some(folds) = args.folds {
        let percent = 100.0 * cross_validate(&problem, &rows, folds).with_context(in_source)?;
        return Ok(writeln!(io::stdout(), "Cross Validation Accuracy = {}%", short(percent))?);
    }
    let (model, summary) = Model::train(&problem, &rows).with_context(in_source)?;
    write_file(&args.model_path(), |out| model.write(out))?;
    Ok(if args.quiet { Ok(()) } else { io::stdout().write_all(summary.as_bytes()) }?)
}

/// The share of rows that are predicted rightly when their fold is left out.
fn cross_validate(problem: &Problem, rows: &Libsvm, folds: usize) -> Result<f64> {
    if folds > rows.labels.len() {
        eprintln!("WARNING: there are more folds than rows, so each row is left out in turn");
    }
    let classes: Vec<i64> = rows.labels.iter().map(|label| *label as i64).collect();
    let splits = Splitter::new(&classes, 0).folds(folds.min(classes.len()))?;
    let right = |split: &Split| -> Result<usize> {
        let (model, _) = Model::train(problem, &data::select(rows, &split.train))?;
        let test = data::select(rows, &split.test);
        Ok(count_right(&model.predict(&test)?, &test.labels))
    };
    Ok(splits.iter().map(right).sum::<Result<usize>>()? as f64 / classes.len() as f64)
}
