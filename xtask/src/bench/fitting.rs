//! Cases that fit one SVM: the task, the contenders that can do it, and its judge.

use std::hint::black_box;

use anyhow::{Context, Result};
use ndarray::{Array2, s};
use serde::Serialize;
use svids_core::{Duplicates, Rows};
use svids_solvers::{Inputs, Kernel, NuSvc, OneAgainstOne, OneClass, Settings, Svc};

use super::dataset::Dataset;
use super::model::Machine;
use super::outcome::{OBJECTIVE, SAME_OPTIMUM};
use super::{Bench, Case, Contender, Data, Measurement, timed};

/// The figure that holds the time to predict a task's whole test set.
pub(super) const PREDICTION: &str = "prediction seconds";
/// The figure that holds the time to predict one row.
pub(super) const ONE_ROW: &str = "one row seconds";
/// The figure that holds by what share a linear model's primal objective exceeds its dual, which bounds its error.
pub(super) const DUALITY_GAP: &str = "duality gap";
/// The peers' kernel cache, in MB.
pub(super) const LARGE_CACHE: u32 = 2000;
/// Rows that are predicted one call at a time; `svm.py` uses as many.
const SINGLE_ROWS: usize = 100;

pub(super) const KDD_793K: Task = Task::rbf(Data::Kdd793k, 256.0, 1.0).scored_on(Data::KddCorrected);
pub(super) const KDD_50K: Task = Task::rbf(Data::Kdd50k, 256.0, 1.0);
pub(super) const NSL_KDD: Task =
    Task { timed_prediction: true, ..Task::rbf(Data::NslKdd, 10.0, 1.0).scored_on(Data::NslKddTest) };

/// One LIBSVM fit on NSL-KDD, against which other long jobs are measured.
pub fn reference_fit() -> Contender {
    NSL_KDD.libsvm().run_to_the_end()
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Formulation {
    C(f64),
    Nu(f64),
    OneClass(f64),
}

/// An SVM to fit, at a tolerance of 0.001. Its serialised fields are what `svm.py` reads.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Task {
    pub formulation: Formulation,
    pub kernel: Kernel,
    /// Whether contenders are given the kernel's values in place of the rows.
    pub precomputed: bool,
    /// Whether the model is fitted for probabilities, and predicts them.
    pub probability: bool,
    /// Whether estimators are given `float64`, which some would otherwise convert to within the timed call.
    pub float64: bool,
    #[serde(skip)]
    pub train: Data,
    #[serde(skip)]
    pub test: Option<Data>,
    #[serde(skip)]
    pub timed_prediction: bool,
}

impl Task {
    pub const fn new(train: Data, formulation: Formulation, kernel: Kernel) -> Self {
        let (precomputed, probability, float64) = (false, false, false);
        Self { formulation, kernel, precomputed, probability, float64, train, test: None, timed_prediction: false }
    }

    pub const fn rbf(train: Data, c: f64, gamma: f64) -> Self {
        Self::new(train, Formulation::C(c), Kernel::Rbf { gamma })
    }

    pub const fn scored_on(self, test: Data) -> Self {
        Self { test: Some(test), ..self }
    }

    /// A case on this task's data and with its judge, but no contenders yet.
    pub fn empty_case(self, name: &str, about: &str) -> Case {
        let sets = move |bench: &Bench| {
            self.test.into_iter().chain([self.train]).try_for_each(|data| bench.dataset_path(data).map(drop))
        };
        Case::new(name, about).prepare(sets).judge(move |bench, measurement| self.judge(bench, measurement))
    }

    /// The crate against the usual peers, at the same optimum.
    pub fn case(self, name: &str, about: &str) -> Case {
        self.case_against(name, about, self.intelex().into_iter().chain([self.libsvm()]))
    }

    pub fn case_against(self, name: &str, about: &str, peers: impl IntoIterator<Item = Contender>) -> Case {
        peers.into_iter().fold(same_optimum(self.empty_case(name, about)).ours(self.svids()), Case::peer)
    }

    /// scikit-learn-intelex at a small and a large cache, as each wins some cases. It runs on x86-64 only.
    pub fn intelex(self) -> Vec<Contender> {
        let offered = cfg!(target_arch = "x86_64") && !matches!(self.formulation, Formulation::OneClass(_));
        let caches = [LARGE_CACHE, 200].into_iter().filter(|_| offered);
        caches.map(|cache| self.script(format!("intelex, {cache} MB"), "sklearnex", cache)).collect()
    }

    /// LIBSVM's own package, which uses OpenMP, with the large cache.
    pub fn libsvm(self) -> Contender {
        self.script("LIBSVM", "libsvm", LARGE_CACHE)
    }

    /// `library` as `svm.py` knows it. A cache of 0 leaves its default.
    pub fn script(self, name: impl Into<String>, library: &'static str, cache_mb: u32) -> Contender {
        Contender::python(name, "svm.py", move |bench| {
            let mut arguments = vec![library.into(), cache_mb.to_string().into(), serde_json::to_string(&self)?.into()];
            for data in [self.train].into_iter().chain(self.test.filter(|_| self.timed_prediction)) {
                arguments.push(bench.dataset_path(data)?.into());
            }
            Ok(arguments)
        })
    }

    /// The Python package with its default settings.
    pub fn python(self) -> Contender {
        self.script("svids.SVC", "svids", 0)
    }

    /// The solver crate with its default settings.
    pub fn svids(self) -> Contender {
        Contender::rust("svids", move |bench| self.fit(bench, &Settings::default()))
    }

    pub fn fit(self, bench: &Bench, settings: &Settings) -> Result<Measurement> {
        let train = bench.dataset(self.train)?;
        if train.classes.iter().any(|class| *class > 1) {
            return self.fit_classes(bench, &train, settings);
        }
        let (rows, labels) = (&train.rows, train.labels());
        let (mut measurement, fit) = timed(|| {
            Ok(match self.formulation {
                Formulation::C(c) => Svc::new(self.kernel).c(c).settings(settings.clone()).fit(rows, &labels),
                Formulation::Nu(nu) => NuSvc::new(self.kernel).nu(nu).settings(settings.clone()).fit(rows, &labels),
                Formulation::OneClass(nu) => OneClass::new(self.kernel).nu(nu).settings(settings.clone()).fit(rows),
            }?)
        })?;
        if let Some(test) = self.test.filter(|_| self.timed_prediction) {
            let test = bench.dataset(test)?.rows;
            let (whole, _) = timed(|| Ok(fit.model.predict(&test)?))?;
            let (singly, ()) = timed(|| {
                Ok(test
                    .iter()
                    .take(SINGLE_ROWS)
                    .try_for_each(|row| fit.model.decision_value(row).map(|score| _ = black_box(score)))?)
            })?;
            measurement = with_predictions(measurement, &whole, &singly);
        }
        let machine = Machine::new(fit.coefficients.iter().copied().enumerate(), fit.model.bias());
        Ok(Measurement { evidence: Some(serde_json::to_value([machine])?), ..measurement })
    }

    fn fit_classes(self, bench: &Bench, train: &Dataset, settings: &Settings) -> Result<Measurement> {
        let Formulation::C(c) = self.formulation else { anyhow::bail!("only C-SVC is timed on many classes") };
        let svc = Svc::new(self.kernel).c(c).settings(settings.clone());
        let svc = if self.probability { OneAgainstOne::from(svc).probability(0) } else { svc.into() };
        let values = |rows: &Rows<'_>| self.precomputed.then(|| self.kernel.matrix(rows, &train.rows)).transpose();
        let gram = values(&train.rows)?;
        let (mut measurement, fit) = timed(|| Ok(svc.fit(inputs(&train.rows, &gram), &train.classes, None)?))?;
        if let Some(test) = self.test.filter(|_| self.timed_prediction) {
            let predict = |(rows, values): &(Rows<'_>, Option<Array2<f64>>)| match self.probability {
                true => fit.model.probabilities(inputs(rows, values)).map(|table| _ = black_box(table)),
                false => fit.model.predict(inputs(rows, values)).map(|classes| _ = black_box(classes)),
            };
            let test = bench.dataset(test)?.rows;
            let all = (test.view(), values(&test)?);
            let one =
                |row: usize| (test.select(&[row]), all.1.as_ref().map(|all| all.slice(s![row..=row, ..]).to_owned()));
            let singles: Vec<_> = (0..SINGLE_ROWS).map(one).collect();
            let (whole, singly) = (timed(|| Ok(predict(&all)?))?, timed(|| Ok(singles.iter().try_for_each(predict)?))?);
            measurement = with_predictions(measurement, &whole.0, &singly.0);
        }
        let machine = |((_, terms), bias): ((_, Vec<(usize, f64)>), &f64)| {
            Machine::new(terms.into_iter().map(|(vector, value)| (fit.support[vector], value)), *bias)
        };
        let pairwise = fit.model.pairwise();
        let machines: Vec<Machine> = pairwise.machines().zip(pairwise.biases()).map(machine).collect();
        Ok(Measurement { evidence: Some(serde_json::to_value(machines)?), ..measurement })
    }

    /// Works out a model's objective in LIBSVM's scale, its support vectors and its accuracy.
    pub fn judge(self, bench: &Bench, mut measurement: Measurement) -> Result<Measurement> {
        let machines: Vec<Machine> = serde_json::from_value(measurement.evidence.take().context("no model")?)?;
        let train = bench.dataset(self.train)?;
        let mut objective = 0.0;
        for machine in &machines {
            let half_norm = machine.squared_norm(self.kernel, &train)? / 2.0;
            objective += match self.formulation {
                Formulation::C(_) => half_norm - machine.mass(),
                // Programs scale these coefficients as they like; the problem fixes their sum.
                Formulation::Nu(nu) | Formulation::OneClass(nu) => {
                    half_norm * (nu * train.rows.len() as f64 / machine.mass()).powi(2)
                }
            };
        }
        if let (Kernel::Linear, Formulation::C(c), [machine]) = (self.kernel, self.formulation, &machines[..]) {
            let scores = machine.model(self.kernel, &train)?.decision_values(&train.rows)?;
            let losses =
                train.labels().into_iter().zip(scores).map(|(label, score)| (1.0 - label.sign() * score).max(0.0));
            let primal = objective + machine.mass() + c * losses.sum::<f64>();
            measurement = measurement.with(DUALITY_GAP, (primal + objective) / primal);
        }
        let mut support: Vec<usize> = machines.iter().flat_map(|machine| &machine.rows).copied().collect();
        support.sort_unstable();
        support.dedup();
        if let (Some(test), [machine]) = (self.test, &machines[..]) {
            let test = bench.dataset(test)?;
            let predicted = machine.model(self.kernel, &train)?.predict(&test.rows)?;
            measurement = measurement.with("accuracy", test.accuracy(&predicted)?);
        }
        Ok(measurement
            .with(OBJECTIVE, objective)
            .with("support vectors", support.len() as f64)
            .with("distinct support vectors", Duplicates::find(&train.rows.select(&support)).len() as f64))
    }
}

fn inputs<'a>(rows: &'a Rows<'_>, kernel_values: &'a Option<Array2<f64>>) -> Inputs<'a> {
    kernel_values.as_ref().map_or(rows.into(), |values| Inputs::Precomputed(values.view()))
}

/// Adds the times to predict a `whole` test set, and its first rows `singly`.
fn with_predictions(fit: Measurement, whole: &Measurement, singly: &Measurement) -> Measurement {
    fit.with(PREDICTION, whole.seconds).with(ONE_ROW, singly.seconds / SINGLE_ROWS as f64)
}

/// Requires our objective to be within 1e-4 of the best that any contender reached.
pub(super) fn same_optimum(case: Case) -> Case {
    case.require(SAME_OPTIMUM, |outcome| Some(outcome.shortfall(outcome.ours())? <= 1e-4))
}
