use svids_core::{Estimator, Label, TrainingSet};
use svids_fuzzy::{FuzzyParams, FuzzySvc, Prepared};
use svids_kernels::Kernel;
use svids_solvers::{CostPath, Fit, OneClass, Settings, Svc, Svdd};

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

/// What a search carries from one value of C to the next.
#[derive(Default)]
pub(crate) struct PathState<'a> {
    svc: Option<CostPath<'a>>,
    fuzzy: Option<Prepared<'a>>,
    fuzzy_coefficients: Option<Vec<f64>>,
}

impl Hyperparameters {
    pub(crate) fn svdd(kernel: Kernel, nu: f64) -> Self {
        Self { method: Method::Svdd(OneClassSpec { nu }), kernel, c: 1.0, class_weights: [1.0; 2] }
    }

    /// The soft-margin SVM of this kernel and cost, whatever the method.
    pub(super) fn svc(&self, settings: &Settings) -> Svc {
        Svc::new(self.kernel).c(self.c).class_weights(self.class_weights).settings(settings.clone())
    }

    pub(super) fn fuzzy(&self, params: FuzzyParams, settings: &Settings) -> FuzzySvc {
        FuzzySvc::from(self.svc(settings)).params(params)
    }

    /// Fits the one-class SVM if that is the method, or else SVDD.
    pub(super) fn fit_one_class(&self, nu: f64, set: &TrainingSet<'_>, settings: &Settings) -> Result<Fit> {
        Ok(match self.method {
            Method::OneClass(_) => OneClass::new(self.kernel).nu(nu).settings(settings.clone()).fit_set(set)?,
            _ => Svdd::new(self.kernel).nu(nu).settings(settings.clone()).fit_set(set)?,
        })
    }

    /// Fits one point of a search. Methods that build on the SVM, or approach it, are tuned as that SVM.
    pub(crate) fn fit_on_path<'a>(
        &self,
        set: &'a TrainingSet<'_>,
        state: &mut PathState<'a>,
        settings: &Settings,
    ) -> Result<Fit> {
        match (&self.method, self.method.nu()) {
            (_, Some(nu)) => self.fit_one_class(nu, &set.select(&set.class(Label::Normal)), settings),
            (Method::Fuzzy(params), _) => {
                let prepared = match &mut state.fuzzy {
                    Some(prepared) => prepared,
                    empty => empty.insert(self.fuzzy(*params, settings).prepare(set.view())?),
                };
                let fit = prepared.fit(self.c, state.fuzzy_coefficients.as_deref())?;
                state.fuzzy_coefficients = Some(fit.coefficients.clone());
                Ok(fit)
            }
            _ => {
                let path = match &mut state.svc {
                    Some(path) => path,
                    empty => empty.insert(self.svc(settings).path(set.view())?),
                };
                Ok(path.fit(self.c)?)
            }
        }
    }
}
