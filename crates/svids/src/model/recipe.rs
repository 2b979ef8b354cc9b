use serde::{Deserialize, Serialize};
use svids_core::{Label, Rows};
use svids_fuzzy::{FuzzyParams, FuzzySvc};
use svids_kernels::Kernel;
use svids_solvers::{CostPath, Fit, Machine, OneClass, Settings, Svc, Svdd};
use svids_strategies::Svm;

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

/// `machine` with whichever of these are given.
fn set_up<'a, F: Default>(
    mut machine: Machine<'a, F>,
    weights: Option<&'a [f64]>,
    start: Option<&'a [f64]>,
) -> Machine<'a, F> {
    if let Some(weights) = weights {
        machine = machine.weights(weights);
    }
    if let Some(start) = start {
        machine = machine.start(start);
    }
    machine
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
        Ok(set_up(self.svc(settings), weights, start).fit(rows, labels)?)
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
            empty => empty.insert(self.svc(settings).path(&lesson.rows, &lesson.labels)?),
        };
        Ok(path.fit(self.c)?)
    }

    fn svc<'a>(&self, settings: &Settings) -> Svc<'a> {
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
        let settings = settings.clone();
        Ok(match self.method {
            Method::OneClass(_) => {
                set_up(OneClass::new(self.kernel).nu(nu).settings(settings), weights, start).fit(rows)?
            }
            _ => set_up(Svdd::new(self.kernel).nu(nu).settings(settings), weights, start).fit(rows)?,
        })
    }

    pub(crate) fn fuzzy<'a>(&self, params: FuzzyParams, settings: &Settings) -> FuzzySvc<'a> {
        FuzzySvc::new(self.kernel).params(params).c(self.c).class_weights(self.class_weights).settings(settings.clone())
    }

    /// The SVM that the incremental and transductive methods build on.
    pub(crate) fn base(&self, settings: &Settings) -> Svm {
        Svm::new(self.kernel, self.c).class_weights(self.class_weights).settings(settings.clone())
    }
}
