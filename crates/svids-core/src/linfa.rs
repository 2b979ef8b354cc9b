//! Any [`Estimator`] as a linfa estimator.

use std::marker::PhantomData;

use ::linfa::dataset::{AsSingleTargets, DatasetBase};
pub use ::linfa::prelude;
use ::linfa::traits::{Fit, PredictInplace};
pub use linfa_ndarray as ndarray;
use linfa_ndarray::{Array1, ArrayBase, Data, Ix2};

use crate::{DecisionFunction, Estimator, Label, Rows, ToLabel, TrainingSet};

/// Gives a learner linfa's `Fit`, for a dataset whose targets are `bool`, or 0 and 1. It uses the dataset's weights.
#[derive(Debug, Clone)]
pub struct Linfa<E>(pub E);

/// A trained model with linfa's `Predict`, for targets of type `T`.
///
/// That trait cannot return an error, so like linfa's own models it panics on rows that are of another width or not
/// finite. [`LinfaModel::try_predict`] does not.
#[derive(Debug, Clone)]
pub struct LinfaModel<M, T> {
    /// What the learner returned.
    pub fitted: M,
    targets: PhantomData<T>,
}

/// Why a fit through linfa failed.
#[derive(Debug, thiserror::Error)]
pub enum LinfaError<E> {
    /// The learner failed.
    #[error(transparent)]
    Fit(E),
    /// linfa failed, as its cross-validation can.
    #[error(transparent)]
    Linfa(#[from] ::linfa::Error),
}

/// linfa has its own version of ndarray, so the values are copied across.
fn rows<D: Data<Elem: Copy + Into<f64>>>(records: &ArrayBase<D, Ix2>) -> Rows<'static> {
    Rows::from(&::ndarray::Array2::from_shape_fn(records.dim(), |at| records[at].into())).into_owned()
}

impl<E, D, T> Fit<ArrayBase<D, Ix2>, T, LinfaError<E::Error>> for Linfa<E>
where
    E: Estimator,
    D: Data<Elem: Copy + Into<f64>>,
    T: AsSingleTargets<Elem: ToLabel>,
{
    type Object = LinfaModel<E::Fitted, T::Elem>;

    fn fit(&self, dataset: &DatasetBase<ArrayBase<D, Ix2>, T>) -> Result<Self::Object, LinfaError<E::Error>> {
        let set = TrainingSet::new(rows(&dataset.records), dataset.targets.as_single_targets());
        let mut set = set.map_err(|error| LinfaError::Fit(error.into()))?;
        set.weights = (!dataset.weights.is_empty()).then(|| dataset.weights.iter().copied().map(f64::from).collect());
        Ok(LinfaModel { fitted: self.0.fit_set(&set).map_err(LinfaError::Fit)?, targets: PhantomData })
    }
}

impl<M: DecisionFunction, T: From<Label>> LinfaModel<M, T> {
    /// The label of each row.
    pub fn try_predict<D: Data<Elem: Copy + Into<f64>>>(
        &self,
        records: &ArrayBase<D, Ix2>,
    ) -> Result<Array1<T>, M::Error> {
        Ok(self.fitted.predict(rows(records))?.into_iter().map(T::from).collect())
    }
}

impl<M, T, D> PredictInplace<ArrayBase<D, Ix2>, Array1<T>> for LinfaModel<M, T>
where
    M: DecisionFunction,
    T: From<Label>,
    D: Data<Elem: Copy + Into<f64>>,
{
    fn predict_inplace(&self, records: &ArrayBase<D, Ix2>, targets: &mut Array1<T>) {
        *targets = self.try_predict(records).unwrap_or_else(|error| panic!("{error}"));
    }

    fn default_target(&self, records: &ArrayBase<D, Ix2>) -> Array1<T> {
        Array1::from_shape_simple_fn(records.nrows(), || Label::Normal.into())
    }
}
