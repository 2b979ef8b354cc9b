use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use svids_core::{DataError, Estimator, Rows, ToLabel, TrainingSet, Update};
use svids_kernels::Kernel;
use svids_solvers::{Fit, Settings, Svc};

use crate::scatter::Scatter;
use crate::shared::Shared;
use crate::{Error, FuzzyParams, Membership, MembershipFunction, Position, Prepared};

/// A fuzzy SVM: the bound on a row's coefficient is C times its class's weight, its own weight and its membership.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FuzzySvc {
    /// The SVM. Its settings apply to the spheres too.
    pub svc: Svc,
    /// The membership function and the scatter term.
    #[serde(default)]
    pub params: FuzzyParams,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    custom: Option<Custom>,
}

/// A membership formula of the caller's.
#[derive(Clone)]
struct Custom(Arc<dyn Fn(&Position) -> f64 + Send + Sync>);

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Custom")
    }
}

impl Serialize for Custom {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(serde::ser::Error::custom("a custom membership function cannot be saved"))
    }
}

/// A fitted fuzzy SVM.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FuzzyFit {
    /// The model and its dual. Its `decision_values` mean nothing for a row of membership 0.
    pub fit: Fit,
    /// The membership of each row, or after an update of each row of the batch; 0 for one that was dropped.
    pub memberships: Vec<f64>,
    /// See [`Prepared::membership_function`].
    pub membership_function: MembershipFunction,
    /// The distinct training rows, if `beta > 0`: an update needs them all for the scatter term.
    scatter_rows: Option<TrainingSet<'static>>,
}

svids_solvers::impl_decision_function!(FuzzyFit, fit.model);

impl FuzzySvc {
    /// The default [`FuzzyParams`], with C = 1.
    pub fn new(kernel: Kernel) -> Self {
        Svc::new(kernel).into()
    }

    /// Chooses the method.
    pub fn params(self, params: FuzzyParams) -> Self {
        Self { params, ..self }
    }

    /// Uses a copy of the caller's function, which must return 0 to 1. The spheres and pre-selection still follow the
    /// parameters. Saving these parameters then fails.
    pub fn membership_function(self, function: &(impl Fn(&Position) -> f64 + Clone + Send + Sync + 'static)) -> Self {
        Self { custom: Some(Custom(Arc::new(function.clone()))), ..self }
    }

    /// Sets the cost of a margin error by a row of membership 1.
    pub fn c(self, c: f64) -> Self {
        Self { svc: self.svc.c(c), ..self }
    }

    /// Sets the class weights, `[normal, attack]`.
    pub fn class_weights(self, class_weights: [f64; 2]) -> Self {
        Self { svc: self.svc.class_weights(class_weights), ..self }
    }

    /// Sets the solver's settings.
    pub fn settings(self, settings: Settings) -> Self {
        Self { svc: self.svc.settings(settings), ..self }
    }

    /// [`Estimator::fit`], without the need to import the trait.
    pub fn fit<'r>(
        &self,
        rows: impl Into<Rows<'r>>,
        labels: impl IntoIterator<Item: ToLabel>,
    ) -> Result<FuzzyFit, Error> {
        Estimator::fit(self, rows, labels)
    }

    /// The membership of each row, with no SVM fitted. It is 0 for a row that pre-selection drops.
    pub fn memberships<'r>(
        &self,
        rows: impl Into<Rows<'r>>,
        labels: impl IntoIterator<Item: ToLabel>,
    ) -> Result<Vec<f64>, Error> {
        let without_scatter = self.clone().params(FuzzyParams { beta: 0.0, ..self.params });
        Ok(without_scatter.prepare(TrainingSet::new(rows, labels)?)?.memberships)
    }

    /// Does all the work that does not depend on C, so that a path of C can share it.
    pub fn prepare<'r>(&self, set: TrainingSet<'r>) -> Result<Prepared<'r>, Error> {
        let mut shared = Shared::new(&self.svc, &set)?;
        self.prepare_with(set, &mut shared)
    }

    /// As [`FuzzySvc::prepare`], with the caller's `memberships`, from 0 to 1 for each row. No sphere is fitted.
    pub fn prepare_given<'r>(&self, set: TrainingSet<'r>, memberships: &[f64]) -> Result<Prepared<'r>, Error> {
        let mut shared = Shared::new(&self.svc, &set)?;
        self.check(&shared)?;
        DataError::check_length("memberships", set.len(), memberships.len())?;
        let memberships = shared.training.spread(|row, _| memberships[row]);
        self.prepared(set, MembershipFunction::uniform(), memberships, &mut shared)
    }

    /// `shared` must be that of this SVM and `set`.
    pub(crate) fn prepare_with<'r>(&self, set: TrainingSet<'r>, shared: &mut Shared) -> Result<Prepared<'r>, Error> {
        self.check(shared)?;
        if self.custom.is_none() && self.params.membership == Membership::Uniform {
            return self.prepared(set, MembershipFunction::uniform(), shared.training.spread(|_, _| 1.0), shared);
        }
        let (geometry, positions) = shared.geometry(&self.svc, &self.params)?;
        let function = MembershipFunction::new(self.params, geometry.clone(), positions);
        let memberships: Vec<f64> =
            positions.iter().map(|at| if function.keeps(at) { self.membership_at(at) } else { 0.0 }).collect();
        self.prepared(set, function, shared.training.spread(|_, merged| memberships[merged]), shared)
    }

    fn membership_at(&self, position: &Position) -> f64 {
        self.custom.as_ref().map_or_else(|| self.params.membership_at(position), |custom| custom.0(position))
    }

    fn check(&self, shared: &Shared) -> Result<(), Error> {
        self.params.check()?;
        if self.params.beta > 0.0 { Scatter::check_size(&shared.training) } else { Ok(()) }
    }

    fn prepared<'r>(
        &self,
        set: TrainingSet<'r>,
        membership_function: MembershipFunction,
        memberships: Vec<f64>,
        shared: &mut Shared,
    ) -> Result<Prepared<'r>, Error> {
        let costs = costs(&set, &memberships)?;
        let scatter = shared.scatter(&self.svc, self.params.beta, &set, &costs)?;
        let (svc, set) = (self.svc.clone(), TrainingSet { weights: Some(costs), ..set });
        Ok(Prepared { svc, set, memberships, membership_function, scatter, gram: shared.gram.clone() })
    }
}

/// Each row's weight times its membership.
fn costs(set: &TrainingSet<'_>, memberships: &[f64]) -> Result<Vec<f64>, Error> {
    match memberships.iter().position(|value| !(0.0..=1.0).contains(value)) {
        Some(row) => Err(Error::Membership { row, value: memberships[row] }),
        None => Ok(memberships.iter().enumerate().map(|(row, membership)| set.weight(row) * membership).collect()),
    }
}

impl From<Svc> for FuzzySvc {
    fn from(svc: Svc) -> Self {
        Self { svc, params: FuzzyParams::default(), custom: None }
    }
}

impl Estimator for FuzzySvc {
    type Fitted = FuzzyFit;
    type Error = Error;

    fn fit_set(&self, set: &TrainingSet<'_>) -> Result<FuzzyFit, Error> {
        let prepared = self.prepare(set.view())?;
        let fit = prepared.fit(self.svc.c, set.start.as_deref())?;
        let weights = || (0..set.len()).map(|row| set.weight(row)).collect::<Vec<_>>();
        let scatter_rows =
            (self.params.beta > 0.0).then(|| TrainingSet { start: None, ..set.support_vectors(&weights()) });
        let Prepared { memberships, membership_function, .. } = prepared;
        Ok(FuzzyFit { fit, memberships, membership_function, scatter_rows })
    }
}

impl Update for FuzzySvc {
    /// Gives the batch its memberships from the earlier spheres, and retrains on it and the support vectors. With a
    /// scatter term, everything is fitted again on all the rows.
    fn update(&self, earlier: FuzzyFit, batch: &TrainingSet<'_>) -> Result<FuzzyFit, Error> {
        if let Some(mut all) = earlier.scatter_rows {
            all.check()?;
            all.append(batch)?;
            let mut fitted = self.fit_set(&all)?;
            fitted.memberships.drain(..all.len() - batch.len());
            return Ok(fitted);
        }
        batch.check()?;
        let memberships =
            earlier.membership_function.apply(&batch.rows, &batch.labels, &|at| self.membership_at(at))?;
        let fit = self.svc.update(earlier.fit, &batch.view().weights(costs(batch, &memberships)?))?;
        Ok(FuzzyFit { fit, memberships, ..earlier })
    }
}
