//! The fits on one fold at one gamma: each variant in turn, at one C after another.

use svids_core::Label;
use svids_fuzzy::{FuzzyPath, Variants};
use svids_solvers::{Coefficients, CostPath, PathStep, Settings};

use super::fold::{KernelMatrices, MergedFold};
use crate::model::Hyperparameters;
use crate::{Method, Result};

/// What a search carries from one fit to the next.
#[derive(Default)]
pub(super) struct Walk<'a> {
    matrices: Option<KernelMatrices>,
    fuzzy: Option<Variants<'a>>,
    /// The last fit's variant, and its path.
    path: Option<(usize, Path<'a>)>,
    /// The last fit's decision values, less its bias.
    sums: Vec<f64>,
}

enum Path<'a> {
    Plain(CostPath<'a>),
    Fuzzy(FuzzyPath<'a>),
}

impl<'a> Walk<'a> {
    /// Fits `point`, whose method has the number `variant`, and returns the decision values of the fold's test rows.
    pub fn decision_values(
        &mut self,
        fold: &'a MergedFold,
        variant: usize,
        point: &Hyperparameters,
        settings: &Settings,
    ) -> Result<Vec<f64>> {
        if let Some(nu) = point.method.nu() {
            let fit = point.fit_one_class(nu, &fold.train.select(&fold.train.class(Label::Normal)), settings)?;
            return Ok(fold.spread(&fit.model.decision_values(&fold.test)?, 0.0));
        }
        // After an error the path is gone, and the next fit starts afresh.
        let last = self.path.take().filter(|(last, _)| *last == variant);
        let mut path = last.map_or_else(|| self.start(fold, point, settings), |(_, path)| Ok(path))?;
        let PathStep { coefficients, bias } = match &mut path {
            Path::Plain(path) => path.step(point.c)?,
            Path::Fuzzy(path) => path.step(point.c)?,
        };
        match coefficients {
            Coefficients::Scaled(factor) => self.sums.iter_mut().for_each(|sum| *sum *= factor),
            Coefficients::New(new) => self.sums = fold.project(point.kernel, self.matrices.as_ref(), &new)?,
        }
        self.path = Some((variant, path));
        Ok(fold.spread(&self.sums, bias))
    }

    /// Methods that build on the SVM, or approach it, are tuned as that SVM.
    fn start(&mut self, fold: &'a MergedFold, point: &Hyperparameters, settings: &Settings) -> Result<Path<'a>> {
        if self.matrices.is_none() {
            self.matrices = fold.matrices(point.kernel)?;
        }
        let (svc, gram) = (point.svc(settings), self.matrices.as_ref().map(|matrices| matrices.gram.clone()));
        Ok(match (&point.method, gram) {
            (Method::Fuzzy(params), gram) => {
                let variants = match &mut self.fuzzy {
                    Some(variants) => variants,
                    empty => empty.insert(Variants::new(svc, &fold.train, gram)?),
                };
                Path::Fuzzy(variants.prepare(*params)?.into_path()?)
            }
            (_, Some(gram)) => Path::Plain(svc.path_gram(gram, fold.train.view())?),
            (_, None) => Path::Plain(svc.path(fold.train.view())?),
        })
    }
}
