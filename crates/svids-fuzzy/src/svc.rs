use svids_core::{DataError, Label, Rows, check_weights};
use svids_kernels::Kernel;
use svids_solvers::{Expansion, Fit, Settings, Svc};

use crate::distinct::Distinct;
use crate::scatter::Scatter;
use crate::{Error, FuzzyParams, Membership, Position, Weigher};

/// A fuzzy SVM: the bound on a row's coefficient is C times its class's weight, its own weight and its membership.
#[derive(Clone)]
pub struct FuzzySvc<'a> {
    kernel: Kernel,
    params: FuzzyParams,
    source: Source<'a>,
    c: f64,
    class_weights: [f64; 2],
    weights: Option<&'a [f64]>,
    start: Option<&'a [f64]>,
    settings: Settings,
}

/// Where the memberships come from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Params,
    Function(&'a (dyn Fn(&Position) -> f64 + Sync)),
    Given(&'a [f64]),
}

/// A fitted fuzzy SVM.
#[derive(Debug, Clone)]
pub struct FuzzyFit {
    /// The model and its dual. Its `scores` mean nothing for a row of membership 0.
    pub fit: Fit,
    /// The membership of each row; 0 for one that was dropped.
    pub memberships: Vec<f64>,
    /// See [`Prepared::weigher`].
    pub weigher: Weigher,
}

impl<'a> FuzzySvc<'a> {
    /// The default [`FuzzyParams`], with C = 1.
    pub fn new(kernel: Kernel) -> Self {
        let (params, settings) = (FuzzyParams::default(), Settings::default());
        Self {
            kernel,
            params,
            source: Source::Params,
            c: 1.0,
            class_weights: [1.0; 2],
            weights: None,
            start: None,
            settings,
        }
    }

    /// Chooses the method.
    pub fn params(self, params: FuzzyParams) -> Self {
        Self { params, ..self }
    }

    /// Uses the caller's function, which must return 0 to 1. The spheres and pre-selection still follow the parameters.
    pub fn membership_function(self, function: &'a (dyn Fn(&Position) -> f64 + Sync)) -> Self {
        Self { source: Source::Function(function), ..self }
    }

    /// Uses the caller's memberships, from 0 to 1 for each row. No sphere is fitted.
    pub fn given_memberships(self, memberships: &'a [f64]) -> Self {
        Self { source: Source::Given(memberships), ..self }
    }

    /// The cost of a margin violation by a row of membership 1.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Multiplies the cost for the normal class and for the attack class.
    pub fn class_weights(self, class_weights: [f64; 2]) -> Self {
        Self { class_weights, ..self }
    }

    /// A row of weight k counts as k copies, in the spheres and the scatter too.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Starts from an earlier fit's coefficients, one for each row.
    pub fn start(self, coefficients: &'a [f64]) -> Self {
        Self { start: Some(coefficients), ..self }
    }

    /// The solver's settings, for the spheres and the SVM.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// The membership of each row, with no SVM fitted. It is 0 for a row that pre-selection drops.
    pub fn memberships<'r>(&self, rows: impl Into<Rows<'r>>, labels: &[Label]) -> Result<Vec<f64>, Error> {
        let without_scatter = self.clone().params(FuzzyParams { beta: 0.0, ..self.params });
        Ok(without_scatter.prepare(rows, labels)?.memberships)
    }

    /// Finds the memberships and fits the SVM.
    pub fn fit<'r>(&self, rows: impl Into<Rows<'r>>, labels: &[Label]) -> Result<FuzzyFit, Error> {
        svids_kernels::Error::check_positive("C", self.c)?;
        let prepared = self.prepare(rows, labels)?;
        let fit = prepared.fit(self.c, self.start)?;
        Ok(FuzzyFit { fit, memberships: prepared.memberships, weigher: prepared.weigher })
    }

    /// Does all the work that does not depend on C, so that a path of C can share it.
    pub fn prepare<'r>(&self, rows: impl Into<Rows<'r>>, labels: &[Label]) -> Result<Prepared<'r>, Error> {
        self.prepare_rows(rows.into(), labels)
    }

    fn prepare_rows<'r>(&self, rows: Rows<'r>, labels: &[Label]) -> Result<Prepared<'r>, Error> {
        self.kernel.check()?;
        self.params.check()?;
        rows.check_finite()?;
        DataError::check_length("labels", rows.len(), labels.len())?;
        let weights = self.weights.map_or_else(|| vec![1.0; rows.len()], <[f64]>::to_vec);
        check_weights(&weights, rows.len())?;
        let training = Distinct::of(&rows, labels, &weights)?;
        let has_scatter = self.params.beta > 0.0;
        if has_scatter {
            Scatter::check_size(&training)?;
        }

        let (weigher, memberships) = self.weigh(&training)?;
        if let Some(row) = memberships.iter().position(|value| !(0.0..=1.0).contains(value)) {
            return Err(Error::Membership { row, value: memberships[row] });
        }
        let mut scatter = None;
        if has_scatter {
            let kept: Vec<f64> =
                weights.iter().zip(&memberships).map(|(w, s)| if *s > 0.0 { *w } else { 0.0 }).collect();
            let kept = Distinct::of(&rows, labels, &kept)?;
            scatter = Scatter::new(self.kernel, kept, self.params.beta, &self.settings.control)?;
        }
        Ok(Prepared {
            kernel: self.kernel,
            class_weights: self.class_weights,
            settings: self.settings.clone(),
            costs: weights.iter().zip(&memberships).map(|(weight, membership)| weight * membership).collect(),
            labels: labels.to_vec(),
            rows,
            memberships,
            weigher,
            scatter,
        })
    }

    fn weigh(&self, training: &Distinct) -> Result<(Weigher, Vec<f64>), Error> {
        let function = match self.source {
            Source::Given(given) => {
                DataError::check_length("memberships", training.merged_row.len(), given.len())?;
                return Ok((Weigher::uniform(), training.spread(|row, _| given[row])));
            }
            Source::Params if self.params.membership == Membership::Uniform => {
                return Ok((Weigher::uniform(), training.spread(|_, _| 1.0)));
            }
            Source::Params => &|position: &Position| self.params.membership_at(position),
            Source::Function(function) => function,
        };
        let (weigher, positions) = Weigher::fit(self.params, self.kernel, training, &self.settings)?;
        let memberships: Vec<f64> =
            positions.iter().map(|at| if weigher.keeps(at) { function(at) } else { 0.0 }).collect();
        Ok((weigher, training.spread(|_, merged| memberships[merged])))
    }
}

/// A training set with its memberships and scatter worked out, ready to be fitted at any C.
#[derive(Debug)]
pub struct Prepared<'r> {
    kernel: Kernel,
    class_weights: [f64; 2],
    settings: Settings,
    rows: Rows<'r>,
    labels: Vec<Label>,
    memberships: Vec<f64>,
    /// Each row's weight times its membership.
    costs: Vec<f64>,
    weigher: Weigher,
    scatter: Option<Scatter>,
}

impl Prepared<'_> {
    /// The membership of each row; 0 for one that is dropped.
    pub fn memberships(&self) -> &[f64] {
        &self.memberships
    }

    /// The number of rows that the SVM is trained on.
    pub fn kept_rows(&self) -> usize {
        self.costs.iter().filter(|cost| **cost > 0.0).count()
    }

    /// The spheres, and the memberships of new rows. It does not hold a function or memberships of the caller's.
    pub fn weigher(&self) -> &Weigher {
        &self.weigher
    }

    /// Fits the SVM at cost `c`, from an earlier fit's coefficients if there are any.
    ///
    /// With a scatter term, the fit's coefficients are still the dual's, but its model has one for every distinct row.
    pub fn fit(&self, c: f64, start: Option<&[f64]>) -> Result<Fit, Error> {
        let svc = Svc::new(self.kernel).c(c).class_weights(self.class_weights).settings(self.settings.clone());
        let Some(scatter) = &self.scatter else {
            return Ok(started(svc.weights(&self.costs), start).fit(&self.rows, &self.labels)?);
        };
        let training = &scatter.training;
        start.map_or(Ok(()), |start| DataError::check_length("coefficients", self.rows.len(), start.len()))?;
        let (costs, start) = (training.gather(&self.costs), start.map(|start| training.gather(start)));
        let dual = started(svc.weights(&costs), start.as_deref()).fit_gram(scatter.gram.view(), &training.labels)?;
        let scores = scatter.gram.dot(&ndarray::aview1(&dual.coefficients));
        Ok(Fit {
            model: Expansion::new(scatter.normal_vector(&dual.coefficients)?, dual.bias),
            coefficients: training.spread(|row, merged| dual.coefficients[merged] * (self.costs[row] / costs[merged])),
            scores: training.spread(|_, merged| scores[merged] + dual.bias),
            report: dual.report,
        })
    }
}

fn started<'a>(svc: Svc<'a>, start: Option<&'a [f64]>) -> Svc<'a> {
    match start {
        Some(start) => svc.start(start),
        None => svc,
    }
}
