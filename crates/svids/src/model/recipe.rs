use serde::{Deserialize, Serialize};
use svids_core::{Estimator, Label, Rows, TrainingSet};
use svids_fuzzy::{FuzzyParams, FuzzySvc};
use svids_kernels::Kernel;
use svids_solvers::{CostPath, Fit, OneClass, Settings, Svc, Svdd};

use super::Lesson;
use crate::{Method, Result};

/// A method with every parameter settled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub(crate) method: Method,
    pub(crate) kernel: Kernel,
    /// Not used by the methods that learn from normal samples alone.
    pub(crate) c: f64,
    pub(crate) class_weights: [f64; 2],
}

fn with<'a>(set: TrainingSet<'a>, weights: Option<&[f64]>, start: Option<&[f64]>) -> TrainingSet<'a> {
    TrainingSet { weights: weights.map(<[f64]>::to_vec), start: start.map(<[f64]>::to_vec), ..set }
}

impl Recipe {
    /// The soft-margin SVM of this kernel and cost, whatever the method.
    pub(crate) fn fit_svm(
        &self,
        rows: &Rows<'_>,
        labels: &[Label],
        weights: Option<&[f64]>,
        start: Option<&[f64]>,
        settings: &Settings,
    ) -> Result<Fit> {
        Ok(self.svc(settings).fit_set(&with(TrainingSet::new(rows, labels)?, weights, start))?)
    }

    /// As [`Recipe::fit_svm`], going on from the fit at another cost that `path` holds.
    pub(crate) fn fit_along<'a>(
        &self,
        lesson: &'a Lesson,
        path: &mut Option<CostPath<'a>>,
        settings: &Settings,
    ) -> Result<Fit> {
        let path = match path {
            Some(path) => path,
            empty => empty.insert(self.svc(settings).path(TrainingSet::new(&lesson.rows, &lesson.labels)?)?),
        };
        Ok(path.fit(self.c)?)
    }

    pub(crate) fn svc(&self, settings: &Settings) -> Svc {
        Svc::new(self.kernel).c(self.c).class_weights(self.class_weights).settings(settings.clone())
    }

    /// The one-class SVM if that is the method, or else SVDD, of normal `rows`.
    pub(crate) fn fit_normal(
        &self,
        nu: f64,
        rows: &Rows<'_>,
        weights: Option<&[f64]>,
        start: Option<&[f64]>,
        settings: &Settings,
    ) -> Result<Fit> {
        let (settings, set) = (settings.clone(), with(TrainingSet::normal(rows), weights, start));
        Ok(match self.method {
            Method::OneClass(_) => OneClass::new(self.kernel).nu(nu).settings(settings).fit_set(&set)?,
            _ => Svdd::new(self.kernel).nu(nu).settings(settings).fit_set(&set)?,
        })
    }

    pub(crate) fn fuzzy(&self, params: FuzzyParams, settings: &Settings) -> FuzzySvc {
        FuzzySvc::from(self.svc(settings)).params(params)
    }
}
