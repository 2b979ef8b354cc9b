use svids_core::{Cancelled, DataError, Label, Progress, Row, Rows};
use svids_solvers::{Expansion, Fit, Kernel, Settings, Svc};

use crate::Error;

/// The SVM that a strategy retrains.
#[derive(Debug, Clone)]
pub struct Svm {
    pub(crate) kernel: Kernel,
    pub(crate) c: f64,
    pub(crate) class_weights: [f64; 2],
    pub(crate) settings: Settings,
}

impl Svm {
    /// A C-SVC with equal class weights and the solver's default settings.
    pub fn new(kernel: Kernel, c: f64) -> Self {
        Self { kernel, c, class_weights: [1.0; 2], settings: Settings::default() }
    }

    /// Multiplies C by these, for normal and attack rows. Costs from class density take their place where used.
    pub fn class_weights(self, class_weights: [f64; 2]) -> Self {
        Self { class_weights, ..self }
    }

    /// The solver's settings. Their `control` cancels the strategy, and hears of its rounds under the stage `"round"`.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Whether a row with this `y f(x)` lies inside the margin by more than the solver's own imprecision.
    pub(crate) fn inside_margin(&self, margin: f64) -> bool {
        margin < 1.0 - self.settings.tolerance
    }

    pub(crate) fn begin_round(&self, done: usize, total: Option<usize>) -> Result<(), Cancelled> {
        let total = total.map(|total| total as u64);
        self.settings.control.report(Progress { stage: "round", done: done as u64, total, gap: None });
        self.settings.control.check()
    }
}

/// Training rows that come and go, with the last solution to start the next fit from.
#[derive(Debug, Clone)]
pub(crate) struct TrainingSet {
    pub rows: Rows<'static>,
    pub labels: Vec<Label>,
    pub weights: Vec<f64>,
    pub coefficients: Vec<f64>,
}

impl TrainingSet {
    pub fn new(rows: Rows<'_>, labels: &[Label]) -> Result<Self, Error> {
        check_labelled(&rows, labels)?;
        let (weights, coefficients) = (vec![1.0; labels.len()], vec![0.0; labels.len()]);
        Ok(Self { rows: rows.into_owned(), labels: labels.to_vec(), weights, coefficients })
    }

    pub fn push(&mut self, row: Row<'_>, label: Label, weight: f64) -> Result<(), DataError> {
        self.rows.push(row)?;
        self.labels.push(label);
        self.weights.push(weight);
        self.coefficients.push(0.0);
        Ok(())
    }

    pub fn select(&self, kept: &[usize]) -> Self {
        Self {
            rows: self.rows.select(kept),
            labels: pick(&self.labels, kept),
            weights: pick(&self.weights, kept),
            coefficients: pick(&self.coefficients, kept),
        }
    }

    /// The rows of one class.
    pub fn class(&self, label: Label) -> Vec<usize> {
        (0..self.labels.len()).filter(|row| self.labels[*row] == label).collect()
    }

    pub fn fit(&mut self, svm: &Svm, class_weights: [f64; 2]) -> Result<Fit, Error> {
        let settings = Settings { control: svm.settings.control.silent(), ..svm.settings.clone() };
        let svc = Svc::new(svm.kernel).c(svm.c).class_weights(class_weights).settings(settings);
        let fit = svc.weights(&self.weights).start(&self.coefficients).fit(&self.rows, &self.labels)?;
        self.coefficients.clone_from(&fit.coefficients);
        Ok(fit)
    }
}

pub(crate) fn check_labelled(rows: &Rows<'_>, labels: &[Label]) -> Result<(), Error> {
    DataError::check_length("labels", rows.len(), labels.len())?;
    rows.check_finite()?;
    Label::BOTH
        .into_iter()
        .find(|label| !labels.contains(label))
        .map_or(Ok(()), |label| Err(Error::MissingClass(label)))
}

pub(crate) fn support_vectors(model: &Expansion) -> usize {
    model.combination().vectors().len()
}

pub(crate) fn pick<T: Copy>(values: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|index| values[*index]).collect()
}
