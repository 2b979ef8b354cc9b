//! Turns `svm-train`'s problem into a model file, with LIBSVM's order of classes, its signs and its summary.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Result, bail, ensure};
use svids_datasets::libsvm::Libsvm;
use svids_solvers::libsvm::{ModelFile, SvmType};
use svids_solvers::{
    Error, Estimator, Inputs, Kernel, Label, MulticlassFit, NuSvc, NuSvr, OneAgainstOne, OneClass, RegressionFit,
    Report, Settings, Solution, Svc, Svr, TrainingSet,
};

use super::data;

const NO_MARGIN: &str = "the classes overlap too much for a margin at any nu";

/// What `svm-train` was asked to solve.
pub struct Problem {
    pub svm_type: SvmType,
    /// `None` where the rows hold kernel values.
    pub kernel: Option<Kernel>,
    pub c: f64,
    pub nu: f64,
    /// The half-width of epsilon-SVR's tube.
    pub epsilon: f64,
    /// Labels with their factors on C.
    pub class_weights: Vec<(f64, f64)>,
    pub probability: bool,
    pub settings: Settings,
}

/// A model that still lacks its vectors, the rows that they are, and the summary that `svm-train` prints.
type Solved = (ModelFile, Vec<usize>, String);

impl Problem {
    /// The model, and the summary that `svm-train` prints.
    pub fn train(&self, file: &Libsvm) -> Result<(ModelFile, String)> {
        let gram;
        let inputs = match self.kernel {
            Some(_) => Inputs::Rows(data::rows(file)?),
            None => {
                gram = data::kernel_values(file, &data::serial_numbers(file)?)?;
                Inputs::Precomputed(gram.view())
            }
        };
        let (model, support, summary) = match self.svm_type {
            SvmType::CSvc | SvmType::NuSvc => self.classify(inputs, &file.labels)?,
            SvmType::OneClass => self.one_class(inputs)?,
            SvmType::EpsilonSvr | SvmType::NuSvr => self.regress(inputs, &file.labels)?,
        };
        let entries = if self.kernel.is_some() { usize::MAX } else { 1 };
        let vectors = support.into_iter().map(|row| data::entries(file, row).take(entries).collect()).collect();
        Ok((ModelFile { vectors, ..model }, summary))
    }

    /// A solver that is given kernel values ignores its kernel.
    fn any_kernel(&self) -> Kernel {
        self.kernel.unwrap_or(Kernel::Linear)
    }

    fn one_class(&self, inputs: Inputs<'_>) -> Result<Solved> {
        let svm = OneClass::new(self.any_kernel()).nu(self.nu).settings(self.settings.clone());
        let (coefficients, rho, report) = match inputs {
            Inputs::Rows(rows) => {
                svm.fit_set(&TrainingSet::normal(rows)).map(|fit| (fit.coefficients, fit.model.bias(), fit.report))?
            }
            Inputs::Precomputed(gram) => {
                let fit = svm.fit_gram(gram, &TrainingSet::precomputed(vec![Label::Normal; gram.nrows()])?)?;
                (fit.coefficients, fit.bias, fit.report)
            }
        };
        let (model, support) = self.one_function(coefficients.iter().map(|value| -value), rho);
        warn_if_unconverged(&[report]);
        let summary = summary(&report, None, rho, &model.coefficients);
        Ok((model, support, summary))
    }

    fn regress(&self, inputs: Inputs<'_>, targets: &[f64]) -> Result<Solved> {
        let (kernel, settings) = (self.any_kernel(), self.settings.clone());
        let by_epsilon = Svr::new(kernel).c(self.c).epsilon(self.epsilon).settings(settings.clone());
        let by_nu = NuSvr::new(kernel).c(self.c).nu(self.nu).settings(settings);
        let solution = |RegressionFit { model, coefficients, epsilon, report }| {
            (Solution { coefficients, bias: model.bias(), report }, epsilon)
        };
        let (Solution { coefficients, bias, report }, epsilon) = match (self.svm_type, inputs) {
            (SvmType::NuSvr, Inputs::Rows(rows)) => solution(by_nu.fit(rows, targets)?),
            (SvmType::NuSvr, Inputs::Precomputed(gram)) => by_nu.fit_gram(gram, targets, None)?,
            (_, Inputs::Rows(rows)) => solution(by_epsilon.fit(rows, targets)?),
            (_, Inputs::Precomputed(gram)) => by_epsilon.fit_gram(gram, targets, None)?,
        };
        warn_if_unconverged(&[report]);
        let (model, support) = self.one_function(coefficients.into_iter(), 0.0 - bias);
        let shares: Vec<f64> = model.coefficients.iter().map(|value| value.abs() / self.c).collect();
        let equivalent = match self.svm_type {
            SvmType::NuSvr => ("epsilon", epsilon),
            _ => ("nu", shares.iter().sum::<f64>() / targets.len() as f64),
        };
        let summary = summary(&report, Some(equivalent), model.rho[0], &shares);
        Ok((model, support, summary))
    }

    /// A model without classes, from a coefficient for each row.
    fn one_function(&self, coefficients: impl Iterator<Item = f64>, rho: f64) -> (ModelFile, Vec<usize>) {
        let (support, coefficients) = coefficients.enumerate().filter(|(_, value)| *value != 0.0).unzip();
        (ModelFile { coefficients, ..ModelFile::new(self.svm_type, self.kernel, rho) }, support)
    }

    fn classify(&self, inputs: Inputs<'_>, labels: &[f64]) -> Result<Solved> {
        let (labels, classes) = number_classes(labels)?;
        let weight = |label: &i32| -> f64 {
            let given = self.class_weights.iter().filter(|(of, _)| *of == f64::from(*label));
            given.map(|(_, weight)| weight).product::<f64>().max(0.0)
        };
        let weights: Vec<f64> =
            labels.iter().map(|label| if self.svm_type == SvmType::CSvc { weight(label) } else { 1.0 }).collect();
        let mut model = ModelFile { labels, ..ModelFile::new(self.svm_type, self.kernel, 0.0) };
        if let [only] = (0..weights.len()).filter(|class| weights[*class] > 0.0).collect::<Vec<_>>()[..] {
            // A model without vectors always predicts its one label.
            (model.labels, model.counts, model.rho) = (vec![model.labels[only]], vec![0], Vec::new());
            (model.prob_a, model.prob_b) = (self.probability.then(Vec::new), self.probability.then(Vec::new));
            return Ok((model, Vec::new(), "WARNING: training data in only one class.\nTotal nSV = 0\n".to_owned()));
        }
        let fit = self.fit_pairs(&inputs, &classes, &weights)?;
        warn_if_unconverged(&fit.reports);
        model.set_pairwise(fit.model.pairwise());

        let mut sizes = vec![0.0; weights.len()];
        classes.iter().for_each(|class| sizes[*class] += 1.0);
        let mut text = String::new();
        for (pair, ([a, b], terms)) in fit.model.pairwise().machines().enumerate() {
            let mean = terms.iter().map(|(_, value)| value.abs()).sum::<f64>() / (sizes[a] + sizes[b]);
            let bounds = [a, b].map(|class| fit.costs[pair] * weights[class]);
            // Either form of the problem prints the parameter at which the other has the same solution.
            let equivalent = match self.svm_type {
                SvmType::NuSvc => Some(("C", fit.costs[pair])),
                _ => (bounds[0] == bounds[1]).then_some(("nu", mean / bounds[0])),
            };
            let shares: Vec<f64> =
                terms.iter().map(|(_, value)| value.abs() / bounds[usize::from(*value > 0.0)]).collect();
            text += &summary(&fit.reports[pair], equivalent, model.rho[pair], &shares);
        }
        writeln!(text, "Total nSV = {}", fit.support.len())?;
        Ok((model, fit.support, text))
    }

    fn fit_pairs(&self, inputs: &Inputs<'_>, classes: &[usize], weights: &[f64]) -> Result<MulticlassFit> {
        let (kernel, mut nu) = (self.any_kernel(), self.nu);
        loop {
            let settings = self.settings.clone();
            let estimator: OneAgainstOne = match self.svm_type {
                SvmType::NuSvc => NuSvc::new(kernel).nu(nu).settings(settings).into(),
                _ => Svc::new(kernel).c(self.c).class_weights(weights).settings(settings).into(),
            };
            let estimator = if self.probability { estimator.probability(0) } else { estimator };
            match estimator.fit(inputs.view(), classes, None) {
                // LIBSVM divides by the rounding error that stands for the margin here, and writes a model of noise.
                Err(Error::NoMargin { .. }) if nu < 1.0 => nu = (1.5 * nu).min(1.0),
                Err(Error::InfeasibleNu { largest, .. }) if nu != self.nu && nu / 1.5 < largest * (1.0 - 1e-9) => {
                    nu = largest
                }
                Err(Error::InfeasibleNu { .. }) if nu != self.nu => bail!(NO_MARGIN),
                Err(Error::NoMargin { .. }) => bail!(NO_MARGIN),
                Ok(fit) if nu != self.nu => {
                    eprintln!("WARNING: the classes overlap, so nu = {} leaves no margin; using {nu:.6}", self.nu);
                    return Ok(fit);
                }
                fit => return Ok(fit?),
            }
        }
    }
}

/// As in LIBSVM, a solve that stops early still gives a model, so that one hard setting does not end a grid search.
fn warn_if_unconverged(reports: &[Report]) {
    if let Some(worst) = reports.iter().filter(|report| !report.converged()).max_by(|a, b| a.gap.total_cmp(&b.gap)) {
        eprintln!("WARNING: {}", Error::NotConverged(*worst));
    }
}

/// The labels in LIBSVM's order, which is that of first appearance, and each row's place among them.
fn number_classes(targets: &[f64]) -> Result<(Vec<i32>, Vec<usize>)> {
    let (mut labels, mut places, mut classes) = (Vec::new(), HashMap::new(), Vec::with_capacity(targets.len()));
    for (row, label) in targets.iter().enumerate() {
        let whole = *label as i32;
        ensure!(f64::from(whole) == *label, "row {}: the label {label} is not a whole number of 32 bits", row + 1);
        classes.push(*places.entry(whole).or_insert_with(|| {
            labels.push(whole);
            labels.len() - 1
        }));
    }
    if labels == [-1, 1] {
        labels.reverse();
        classes.iter_mut().for_each(|class| *class = 1 - *class);
    }
    Ok((labels, classes))
}

/// The lines for one solve. `shares` are the support vectors' coefficients as shares of their bounds.
fn summary(report: &Report, parameter: Option<(&str, f64)>, rho: f64, shares: &[f64]) -> String {
    let parameter = parameter.map(|(name, value)| format!("{name} = {value:.6}\n")).unwrap_or_default();
    let (Report { steps, objective, .. }, all) = (report, shares.len());
    let bounded = shares.iter().filter(|share| **share >= 1.0 - 1e-9).count();
    format!(
        "*\noptimization finished, #iter = {steps}\n{parameter}obj = {objective:.6}, rho = {rho:.6}\nnSV = {all}, nBSV = {bounded}\n"
    )
}
