//! A model in LIBSVM's terms, and the translation of its classes and signs to and from the solver's.
//!
//! LIBSVM orders classes by first appearance, and its decision values are positive for the earlier class of a pair and
//! for an inlier. The solver's are positive for the later class and for an outlier.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use svids_core::Rows;
use svids_datasets::libsvm::Libsvm;
use svids_solvers::{Combination, Kernel, KernelModel, Multiclass, NuSvc, OneClass, Report, Settings, Svc};

use super::data;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    C,
    Nu,
    OneClass,
}

/// What `svm-train` was asked to solve.
pub struct Problem {
    pub kind: Kind,
    pub kernel: Kernel,
    pub c: f64,
    pub nu: f64,
    /// Labels with their factors on C.
    pub class_weights: Vec<(f64, f64)>,
    pub settings: Settings,
}

/// The contents of a model file.
pub struct Model {
    pub kind: Kind,
    pub kernel: Kernel,
    /// Each class's label and number of support vectors; none in a one-class model.
    pub labels: Vec<i32>,
    pub counts: Vec<usize>,
    /// What is taken off each pair's decision value.
    pub rho: Vec<f64>,
    /// Vector after vector, its coefficient against each other class.
    pub coefficients: Vec<f64>,
    pub vectors: Libsvm,
}

impl Model {
    /// The model, and the summary that `svm-train` prints.
    pub fn train(problem: &Problem, file: &Libsvm) -> Result<(Self, String)> {
        let rows = problem.kernel.narrow(data::rows(file)?);
        let mut model = Self {
            kind: problem.kind,
            kernel: problem.kernel,
            labels: Vec::new(),
            counts: Vec::new(),
            rho: Vec::new(),
            coefficients: Vec::new(),
            vectors: data::empty(),
        };
        let (support, summary) = match problem.kind {
            Kind::OneClass => model.enclose(problem, &rows)?,
            Kind::C | Kind::Nu => model.separate(problem, &rows, &file.labels)?,
        };
        Ok((Self { vectors: data::select(file, &support), ..model }, summary))
    }

    /// The number of classes as the file gives it.
    pub fn classes(&self) -> usize {
        if self.kind == Kind::OneClass { 2 } else { self.labels.len() }
    }

    pub fn predict(&self, file: &Libsvm) -> Result<Vec<f64>> {
        if let [only] = self.labels[..] {
            return Ok(vec![f64::from(only); file.labels.len()]);
        }
        let (vectors, rows) = (data::rows(&self.vectors)?.into_owned(), data::rows(file)?);
        let coefficients = opposite(&self.coefficients);
        if self.kind == Kind::OneClass {
            let model = KernelModel::new(Combination::new(self.kernel, vectors, coefficients)?, self.rho[0]);
            return Ok(model
                .decision_values(&rows)?
                .into_iter()
                .map(|score| if score < 0.0 { 1.0 } else { -1.0 })
                .collect());
        }
        // LIBSVM gives a pair's vote to the later class at exactly zero too, as for a row far from every vector.
        let biases = self.rho.iter().map(|rho| if *rho == 0.0 { f64::MIN_POSITIVE } else { *rho }).collect();
        let model = Multiclass::new(self.kernel, vectors, self.counts.clone(), coefficients, biases)?;
        Ok(model.predict(&rows)?.into_iter().map(|class| f64::from(self.labels[class])).collect())
    }

    fn enclose(&mut self, problem: &Problem, rows: &Rows<'_>) -> Result<(Vec<usize>, String)> {
        let fit = OneClass::new(self.kernel).nu(problem.nu).settings(problem.settings.clone()).fit(rows)?;
        let support: Vec<usize> = (0..rows.len()).filter(|row| fit.coefficients[*row] != 0.0).collect();
        self.coefficients = support.iter().map(|row| -fit.coefficients[*row]).collect();
        self.rho = vec![fit.model.bias()];
        Ok((support, summary(&fit.report, None, self.rho[0], &self.coefficients)))
    }

    fn separate(&mut self, problem: &Problem, rows: &Rows<'_>, labels: &[f64]) -> Result<(Vec<usize>, String)> {
        let classes = self.number_classes(labels)?;
        if self.labels.len() == 1 {
            self.counts = vec![0];
            return Ok((Vec::new(), "WARNING: training data in only one class.\nTotal nSV = 0\n".to_owned()));
        }
        let weight = |label: &i32| -> f64 {
            problem.class_weights.iter().filter(|(of, _)| *of == f64::from(*label)).map(|(_, weight)| weight).product()
        };
        let (weights, settings): (Vec<f64>, _) = (self.labels.iter().map(weight).collect(), problem.settings.clone());
        let fit = match self.kind {
            Kind::Nu => NuSvc::new(self.kernel).nu(problem.nu).settings(settings).fit_multiclass(rows, &classes, None),
            _ => Svc::new(self.kernel)
                .c(problem.c)
                .class_weights(&weights[..])
                .settings(settings)
                .fit_multiclass(rows, &classes, None),
        }?;
        (self.counts, self.rho) = (fit.model.counts().to_vec(), fit.model.biases().to_vec());
        self.coefficients = opposite(fit.model.coefficients());

        let mut sizes = vec![0.0; self.labels.len()];
        classes.iter().for_each(|class| sizes[*class] += 1.0);
        let mut text = String::new();
        for (pair, ([a, b], terms)) in fit.model.machines().enumerate() {
            let mean = terms.iter().map(|(_, value)| value.abs()).sum::<f64>() / (sizes[a] + sizes[b]);
            // Either form of the problem prints the parameter at which the other has the same solution.
            let (bounds, twin) = match self.kind {
                Kind::Nu => ([fit.costs[pair]; 2], Some(("C", fit.costs[pair]))),
                _ => {
                    let bounds = [a, b].map(|class| problem.c * weights[class]);
                    (bounds, (bounds[0] == bounds[1]).then_some(("nu", mean / bounds[0])))
                }
            };
            let shares: Vec<f64> =
                terms.iter().map(|(_, value)| value.abs() / bounds[usize::from(*value > 0.0)]).collect();
            text += &summary(&fit.reports[pair], twin, self.rho[pair], &shares);
        }
        writeln!(text, "Total nSV = {}", fit.support.len())?;
        Ok((fit.support, text))
    }

    /// Lists the labels in LIBSVM's order, and returns each row's place in the list.
    fn number_classes(&mut self, labels: &[f64]) -> Result<Vec<usize>> {
        let (mut places, mut classes) = (HashMap::new(), Vec::with_capacity(labels.len()));
        for (row, label) in labels.iter().enumerate() {
            let whole = *label as i32;
            ensure!(f64::from(whole) == *label, "row {}: the label {label} is not a whole number of 32 bits", row + 1);
            classes.push(*places.entry(whole).or_insert_with(|| {
                self.labels.push(whole);
                self.labels.len() - 1
            }));
        }
        if self.labels == [-1, 1] {
            self.labels.reverse();
            classes.iter_mut().for_each(|class| *class = 1 - *class);
        }
        Ok(classes)
    }
}

fn opposite(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| 0.0 - value).collect()
}

/// The lines for one solve. `shares` are the support vectors' coefficients as shares of their bounds.
fn summary(report: &Report, twin: Option<(&str, f64)>, rho: f64, shares: &[f64]) -> String {
    let twin = twin.map(|(name, value)| format!("{name} = {value:.6}\n")).unwrap_or_default();
    let (Report { steps, objective, .. }, all) = (report, shares.len());
    let bounded = shares.iter().filter(|share| **share >= 1.0 - 1e-9).count();
    format!(
        "*\noptimization finished, #iter = {steps}\n{twin}obj = {objective:.6}, rho = {rho:.6}\nnSV = {all}, nBSV = {bounded}\n"
    )
}
