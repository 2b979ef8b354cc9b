use svids_core::{Estimator, TrainingSet};
use svids_fuzzy::{FuzzyParams, FuzzySvc};
use svids_kernels::Kernel;
use svids_solvers::{Fit, OneClass, Settings, Svc, Svdd};

use crate::{Method, OneClassSpec, Result};

/// A method with every parameter settled.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Hyperparameters {
    pub(crate) method: Method,
    pub(crate) kernel: Kernel,
    /// The one-class methods do not use it.
    pub(crate) c: f64,
    pub(crate) class_weights: [f64; 2],
}

impl Hyperparameters {
    pub(crate) fn svdd(kernel: Kernel, nu: f64) -> Self {
        Self { method: Method::Svdd(OneClassSpec { nu }), kernel, c: 1.0, class_weights: [1.0; 2] }
    }

    /// The soft-margin SVM of this kernel and cost, whatever the method.
    pub(crate) fn svc(&self, settings: &Settings) -> Svc {
        Svc::new(self.kernel).c(self.c).class_weights(self.class_weights).settings(settings.clone())
    }

    pub(super) fn fuzzy(&self, params: FuzzyParams, settings: &Settings) -> FuzzySvc {
        FuzzySvc::from(self.svc(settings)).params(params)
    }

    /// Fits the one-class SVM if that is the method, or else SVDD.
    pub(crate) fn fit_one_class(&self, nu: f64, set: &TrainingSet<'_>, settings: &Settings) -> Result<Fit> {
        Ok(match self.method {
            Method::OneClass(_) => OneClass::new(self.kernel).nu(nu).settings(settings.clone()).fit_set(set)?,
            _ => Svdd::new(self.kernel).nu(nu).settings(settings.clone()).fit_set(set)?,
        })
    }
}
