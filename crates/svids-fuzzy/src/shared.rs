//! The work that fuzzy SVMs of one kernel on one training set have in common.

use std::sync::Arc;

use ndarray::{ArcArray2, Array2};
use svids_core::{DataError, TrainingSet};
use svids_kernels::Kernel;
use svids_solvers::Svc;

use crate::distinct::Distinct;
use crate::scatter::{Deviations, Scatter};
use crate::spheres::FeatureSpace;
use crate::{Error, FuzzyParams, FuzzySvc, Geometry, Membership, Position, Prepared, Space};

/// Prepares one SVM and training set for several [`FuzzyParams`], as a search needs.
///
/// Those with the same spheres share them, and those that follow one another with the same `beta` share its scatter.
#[derive(Debug)]
pub struct Variants<'r> {
    svc: Svc,
    set: &'r TrainingSet<'r>,
    shared: Shared,
}

impl<'r> Variants<'r> {
    /// `gram` is the symmetric matrix of the kernel's values among the rows of `set`, if the caller has it.
    pub fn new(svc: Svc, set: &'r TrainingSet<'r>, gram: Option<ArcArray2<f64>>) -> Result<Self, Error> {
        for side in gram.iter().flat_map(|gram| gram.shape()) {
            DataError::check_length("rows and columns in the Gram matrix", set.len(), *side)?;
        }
        Ok(Self { shared: Shared { gram, ..Shared::new(&svc, set)? }, svc, set })
    }

    /// As [`FuzzySvc::prepare`].
    pub fn prepare(&mut self, params: FuzzyParams) -> Result<Prepared<'r>, Error> {
        FuzzySvc::from(self.svc.clone()).params(params).prepare_with(self.set.view(), &mut self.shared)
    }
}

/// What spheres depend on: their kernel, and `nu` unless they lie around the means.
type SphereKind = (Kernel, Option<f64>);

#[derive(Debug)]
pub(crate) struct Shared {
    pub training: Distinct,
    pub gram: Option<ArcArray2<f64>>,
    geometries: Vec<(SphereKind, Geometry, Vec<Position>)>,
    /// The deviations of the rows that were kept last, with their products. They are held only beside `gram`, whose
    /// owner has room for such matrices.
    deviations: Option<(Arc<Deviations>, Array2<f64>)>,
    /// The last scatter, with its beta.
    scatter: Option<(f64, Arc<Scatter>)>,
}

impl Shared {
    /// Checks `svc` and `set`, and merges the duplicates.
    pub fn new(svc: &Svc, set: &TrainingSet<'_>) -> Result<Self, Error> {
        svc.check()?;
        set.rows.check_finite()?;
        set.check()?;
        let weights: Vec<f64> = (0..set.len()).map(|row| set.weight(row)).collect();
        let training = Distinct::of(&set.rows, &set.labels, &weights)?;
        Ok(Self { training, gram: None, geometries: Vec::new(), deviations: None, scatter: None })
    }

    /// The spheres that `params` ask for, and the position of each distinct row.
    pub fn geometry(&mut self, svc: &Svc, params: &FuzzyParams) -> Result<(&Geometry, &[Position]), Error> {
        let kernel = if params.resolved_space() == Space::Input { Kernel::Linear } else { svc.kernel };
        let nu = (params.membership != Membership::Centre).then_some(params.nu);
        let at = self.geometries.iter().take_while(|(kind, ..)| *kind != (kernel, nu)).count();
        if at == self.geometries.len() {
            let gram = self.gram.as_ref().filter(|_| kernel == svc.kernel);
            let space = FeatureSpace { kernel, training: &self.training, gram };
            let (geometry, positions) = space.geometry(nu, &svc.settings)?;
            self.geometries.push(((kernel, nu), geometry, positions));
        }
        let (_, geometry, positions) = &self.geometries[at];
        Ok((geometry, positions))
    }

    /// The scatter of the rows of `set` that have a cost, unless it is too small to matter.
    pub fn scatter(
        &mut self,
        svc: &Svc,
        beta: f64,
        set: &TrainingSet<'_>,
        costs: &[f64],
    ) -> Result<Option<Arc<Scatter>>, Error> {
        if beta == 0.0 {
            return Ok(None);
        }
        let has_these_rows =
            |kept: &Distinct| kept.merged_row.iter().map(Option::is_some).eq(costs.iter().map(|cost| *cost > 0.0));
        self.scatter.take_if(|(last, scatter)| *last != beta || !has_these_rows(scatter.training()));
        if let Some((_, scatter)) = &self.scatter {
            return Ok(Some(Arc::clone(scatter)));
        }
        let (deviations, products) = match self.deviations.take().filter(|(last, _)| has_these_rows(&last.training)) {
            Some(last) => last,
            None => self.deviations_of(svc.kernel, set, costs)?,
        };
        let products = match self.gram {
            Some(_) => self.deviations.insert((Arc::clone(&deviations), products)).1.view().into(),
            None => products.into(),
        };
        if !deviations.matters(beta) {
            return Ok(None);
        }
        let scatter = Arc::new(Scatter::new(deviations, products, beta, &svc.settings.control)?);
        self.scatter = Some((beta, Arc::clone(&scatter)));
        Ok(Some(scatter))
    }

    fn deviations_of(
        &self,
        kernel: Kernel,
        set: &TrainingSet<'_>,
        costs: &[f64],
    ) -> Result<(Arc<Deviations>, Array2<f64>), Error> {
        let weights: Vec<f64> =
            (0..set.len()).map(|row| if costs[row] > 0.0 { set.weight(row) } else { 0.0 }).collect();
        let kept = Distinct::of(&set.rows, &set.labels, &weights)?;
        let mut matrix = match (&self.gram, &kept.first_rows) {
            (Some(gram), rows) => Array2::from_shape_fn((rows.len(), rows.len()), |(i, j)| gram[[rows[i], rows[j]]]),
            (None, _) => kernel.matrix(&kept.rows, &kept.rows)?,
        };
        Ok((Arc::new(Deviations::new(kept, &mut matrix)), matrix))
    }
}
