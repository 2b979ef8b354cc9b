//! `svids svm-train`

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use svids_datasets::libsvm::Libsvm;
use svids_eval::Splitter;
use svids_solvers::libsvm::SvmType;
use svids_solvers::libsvm::number::{BadNumber, real, short, whole};
use svids_solvers::{DensityMarks, Kernel, Settings, laplace_scale};

use super::apply::{count_right, decision_values, laplace_note, predict, regression_scores};
use super::data;
use super::files::{check_output, write_file};
use super::fit::Problem;

/// Train an SVM, with the flags and the model file of LIBSVM's svm-train
#[derive(Debug, Parser)]
#[command(bin_name = "svids svm-train", disable_help_flag = true, args_override_self = true)]
pub struct Args {
    /// 0: C-SVC, 1: nu-SVC, 2: one-class SVM, 3: epsilon-SVR, 4: nu-SVR
    #[arg(short = 's', default_value_t = 0, value_parser = whole::<usize>)]
    svm_type: usize,
    /// 0: linear, 1: polynomial, 2: radial basis function, 3: sigmoid, 4: precomputed
    #[arg(short = 't', default_value_t = 2, value_parser = whole::<u8>)]
    kernel_type: u8,
    /// The polynomial's degree
    #[arg(short, default_value_t = 3, value_parser = whole::<i32>, allow_hyphen_values = true)]
    degree: i32,
    /// The kernel's gamma; 0 stands for 1 / the largest index
    #[arg(short, default_value_t = 0.0, value_parser = real, allow_hyphen_values = true)]
    gamma: f64,
    /// The offset in the polynomial and sigmoid kernels
    #[arg(short = 'r', default_value_t = 0.0, value_parser = real, allow_hyphen_values = true)]
    coef0: f64,
    /// C; inf asks for the hard margin
    #[arg(short, default_value_t = 1.0, value_parser = unlimited, allow_hyphen_values = true)]
    cost: f64,
    /// nu, for nu-SVC, the one-class SVM and nu-SVR
    #[arg(short, default_value_t = 0.5, value_parser = real, allow_hyphen_values = true)]
    nu: f64,
    /// The half-width of epsilon-SVR's tube, within which an error costs nothing
    #[arg(short = 'p', value_name = "EPSILON", default_value_t = 0.1, value_parser = real, allow_hyphen_values = true)]
    tube: f64,
    /// The solver's memory in MB
    #[arg(short = 'm', value_name = "MB", value_parser = unlimited, allow_hyphen_values = true)]
    memory: Option<f64>,
    /// The tolerance at which the solver stops
    #[arg(short, default_value_t = 0.001, value_parser = unlimited, allow_hyphen_values = true)]
    epsilon: f64,
    /// Accepted; the solver chooses its own working sets
    #[arg(short = 'h', value_name = "0|1", default_value_t = 1, value_parser = whole::<u8>)]
    shrinking: u8,
    /// 1 fits probability estimates too
    #[arg(short = 'b', value_name = "0|1", default_value_t = 0, value_parser = whole::<u8>)]
    probability: u8,
    /// Multiplies C for one class, as in `-w1 5` or `-w-1 0.2`
    #[arg(short, num_args = 2, value_names = ["LABEL", "WEIGHT"], value_parser = unlimited, allow_hyphen_values = true)]
    weights: Vec<f64>,
    /// Print the accuracy or error of this many folds of cross-validation, and write no model
    #[arg(short = 'v', value_parser = whole::<usize>)]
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

/// A limit, which may be infinite. One that nothing reaches has the same effect.
fn unlimited(word: &str) -> Result<f64, BadNumber> {
    real(word).map(|value| if value == f64::INFINITY { 1e30 } else { value })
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

    /// Checks the flags before any data is read.
    fn svm_type(&self) -> Result<SvmType> {
        let known = SvmType::ALL.get(self.svm_type);
        let (svm_type, _) = *known.with_context(|| format!("unknown SVM type -s {}", self.svm_type))?;
        ensure!(self.kernel_type <= 4, "unknown kernel type -t {}", self.kernel_type);
        ensure!(self.kernel_type != 1 || self.degree >= 0, "-d must not be negative");
        ensure!(self.probability <= 1 && self.shrinking <= 1, "-b and -h must be 0 or 1");
        ensure!(self.memory.is_none_or(|mb| mb > 0.0), "-m must be above 0");
        ensure!(self.folds.is_none_or(|folds| folds >= 2), "-v needs at least 2 folds");
        Ok(svm_type)
    }

    fn problem(&self, svm_type: SvmType, rows: &Libsvm) -> Problem {
        let gamma = if self.gamma == 0.0 { 1.0 / f64::from(data::largest_index(rows).max(1)) } else { self.gamma };
        let (coef0, degree) = (self.coef0, self.degree.unsigned_abs());
        let kernel = match self.kernel_type {
            0 => Some(Kernel::Linear),
            1 => Some(Kernel::Polynomial { gamma, coef0, degree }),
            2 => Some(Kernel::Rbf { gamma }),
            3 => Some(Kernel::Sigmoid { gamma, coef0 }),
            _ => None,
        };
        let mut settings = Settings { tolerance: self.epsilon, accept_unconverged: true, ..Settings::default() };
        let bytes = |mb: f64| (mb.min(1e6) * f64::from(1 << 20)) as usize;
        settings.memory_bytes = self.memory.map_or(settings.memory_bytes, bytes);
        let class_weights = self.weights.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect();
        let probability = self.probability == 1;
        Problem {
            svm_type,
            kernel,
            c: self.cost,
            nu: self.nu,
            epsilon: self.tube,
            class_weights,
            probability,
            settings,
        }
    }

    fn model_path(&self) -> PathBuf {
        let beside =
            || PathBuf::from(self.training_set_file.file_name().unwrap_or_default()).with_added_extension("model");
        self.model_file.clone().unwrap_or_else(beside)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (svm_type, source) = (args.svm_type()?, &args.training_set_file);
    check_output(&args.model_path(), &[source])?;
    let rows = data::read(source)?;
    ensure!(!rows.labels.is_empty(), "{} has no rows", source.display());
    let problem = args.problem(svm_type, &rows);
    for (label, _) in problem.class_weights.iter().filter(|(label, _)| !rows.labels.contains(label)) {
        eprintln!("WARNING: class label {label} specified in weight is not found");
    }
    let in_source = || source.display().to_string();
    if let Some(folds) = args.folds {
        if folds > rows.labels.len() {
            eprintln!("WARNING: there are more folds than rows, so each row is left out in turn");
        }
        let predicted = cross_validate(&problem, &rows, folds).with_context(in_source)?;
        return Ok(print_cross_validation(svm_type, &predicted, &rows.labels)?);
    }
    let (mut model, mut summary) = problem.train(&rows).with_context(in_source)?;
    if problem.probability && svm_type.is_regression() {
        let predicted = cross_validate(&problem, &rows, 5).with_context(in_source)?;
        let residuals: Vec<f64> = predicted.iter().zip(&rows.labels).map(|(value, target)| target - value).collect();
        let scale = laplace_scale(&residuals);
        summary += &laplace_note(scale);
        model.prob_a = Some(vec![scale]);
    }
    if problem.probability && svm_type == SvmType::OneClass {
        model.prob_density_marks = DensityMarks::fit(&decision_values(&model, &rows).with_context(in_source)?);
        if model.prob_density_marks.is_none() {
            eprintln!("WARNING: probability estimates need five inliers and five outliers, so the model has none");
        }
    }
    write_file(&args.model_path(), |out| write!(out, "{model}"))?;
    Ok(if args.quiet { Ok(()) } else { io::stdout().write_all(summary.as_bytes()) }?)
}

/// Each row's prediction by the model that was trained without its fold.
fn cross_validate(problem: &Problem, rows: &Libsvm, folds: usize) -> Result<Vec<f64>> {
    let stratum = |label: &f64| if problem.svm_type.is_regression() { 0 } else { *label as i64 };
    let strata: Vec<i64> = rows.labels.iter().map(stratum).collect();
    let mut predicted = vec![0.0; strata.len()];
    for split in Splitter::new(&strata, 0).folds(folds.min(strata.len()))? {
        let (model, _) = problem.train(&data::select(rows, &split.train))?;
        let (values, _) = predict(&model, &data::select(rows, &split.test), problem.probability)?;
        split.test.iter().zip(values).for_each(|(row, value)| predicted[*row] = value);
    }
    Ok(predicted)
}

fn print_cross_validation(svm_type: SvmType, predicted: &[f64], labels: &[f64]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if svm_type.is_regression() {
        let (error, correlation) = regression_scores(predicted, labels);
        writeln!(out, "Cross Validation Mean squared error = {}", short(error))?;
        return writeln!(out, "Cross Validation Squared correlation coefficient = {}", short(correlation));
    }
    let percent = 100.0 * count_right(predicted, labels) as f64 / labels.len() as f64;
    writeln!(out, "Cross Validation Accuracy = {}%", short(percent))
}
