use std::sync::Arc;

use ndarray::ArcArray2;
use svids_core::{Estimator, TrainingSet};
use svids_kernels::Combination;
use svids_solvers::{Coefficients, CostPath, Fit, KernelModel, PathStep, Svc};

use crate::scatter::Scatter;
use crate::{Error, MembershipFunction};

/// A training set with its memberships and scatter worked out, ready to be fitted at any C.
#[derive(Debug)]
pub struct Prepared<'r> {
    pub(crate) svc: Svc,
    /// The rows, each with its weight times its membership.
    pub(crate) set: TrainingSet<'r>,
    pub(crate) memberships: Vec<f64>,
    pub(crate) membership_function: MembershipFunction,
    pub(crate) scatter: Option<Arc<Scatter>>,
    /// The kernel's values among the rows, if the caller has them.
    pub(crate) gram: Option<ArcArray2<f64>>,
}

impl<'r> Prepared<'r> {
    /// The membership of each row; 0 for one that is dropped.
    pub fn memberships(&self) -> &[f64] {
        &self.memberships
    }

    /// The number of rows that the SVM is trained on.
    pub fn kept_rows(&self) -> usize {
        (0..self.set.len()).filter(|row| self.set.weight(*row) > 0.0).count()
    }

    /// The spheres, and the memberships of new rows. It does not hold a function or memberships of the caller's.
    pub fn membership_function(&self) -> &MembershipFunction {
        &self.membership_function
    }

    /// Fits the SVM at cost `c`, from an earlier fit's coefficients if there are any.
    ///
    /// With a scatter term, the fit's coefficients are still the dual's, but its model has one for every distinct row.
    pub fn fit(&self, c: f64, start: Option<&[f64]>) -> Result<Fit, Error> {
        let (svc, set) = (self.svc.clone().c(c), TrainingSet { start: start.map(<[f64]>::to_vec), ..self.set.view() });
        let Some(scatter) = &self.scatter else { return Ok(svc.fit_set(&set)?) };
        set.check()?;
        let training = scatter.training();
        let merged = TrainingSet { start: start.map(|start| training.gather(start)), ..self.merged(scatter)? };
        let dual = svc.fit_gram(scatter.gram.view(), &merged)?;
        let costs = merged.weights.unwrap_or_default();
        let sums = scatter.gram.dot(&ndarray::aview1(&dual.coefficients));
        let normal = Combination::new(svc.kernel, training.rows.clone(), scatter.normal_vector(&dual.coefficients))?;
        Ok(Fit {
            model: KernelModel::new(normal, dual.bias),
            coefficients: training.spread(|row, merged| dual.coefficients[merged] * (set.weight(row) / costs[merged])),
            decision_values: training.spread(|_, merged| sums[merged] + dual.bias),
            report: dual.report,
            total_weight: costs.iter().sum(),
            vector_weights: costs,
            boundary_shift: 0.0,
        })
    }

    /// Each row's coefficient in the model of `fit`, which [`Prepared::fit`] gave. With a scatter term these are not the
    /// fit's own, and the first of a group of duplicates has that of the whole group.
    pub fn model_coefficients(&self, fit: &Fit) -> Vec<f64> {
        match &self.scatter {
            Some(scatter) => scatter.training().on_first_rows(fit.model.combination().coefficients()),
            None => fit.coefficients.clone(),
        }
    }

    /// The quickest way to the optimum at one cost after another, as a search needs.
    pub fn into_path(self) -> Result<FuzzyPath<'r>, Error> {
        let svc = self.svc.clone();
        let path = match (&self.scatter, &self.gram) {
            (Some(scatter), _) => svc.path_gram(scatter.gram.clone(), self.merged(scatter)?),
            (None, Some(gram)) => svc.path_gram(gram.clone(), self.set),
            (None, None) => svc.path(self.set),
        };
        Ok(FuzzyPath { path: path?, scatter: self.scatter })
    }

    /// The labels and costs of the rows of `scatter`'s Gram matrix.
    fn merged(&self, scatter: &Scatter) -> Result<TrainingSet<'static>, Error> {
        let costs = scatter.training().gather(self.set.weights.as_deref().unwrap_or_default());
        Ok(TrainingSet::precomputed(&scatter.training().labels)?.weights(costs))
    }
}

/// Solves a fuzzy SVM at several costs, each from the coefficients and gradients of the one before.
#[derive(Debug)]
pub struct FuzzyPath<'r> {
    path: CostPath<'r>,
    scatter: Option<Arc<Scatter>>,
}

impl FuzzyPath<'_> {
    /// As [`CostPath::step`]. The coefficients are those of the model, and with a scatter term not the dual's.
    pub fn step(&mut self, c: f64) -> Result<PathStep, Error> {
        let mut step = self.path.step(c)?;
        if let (Some(scatter), Coefficients::New(coefficients)) = (&self.scatter, &mut step.coefficients) {
            *coefficients = scatter.training().on_first_rows(&scatter.normal_vector(coefficients));
        }
        Ok(step)
    }
}
