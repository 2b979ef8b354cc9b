use ndarray::Array1;
use serde::{Deserialize, Serialize};
use svids_core::{DecisionFunction, Label, Row, Rows};
use svids_kernels::Combination;

use crate::Error;

/// A trained kernel model: `f(x) = Σ_j c_j K(x, z_j) + bias`, plus `K(x, x)` for a sphere.
///
/// A decision value above zero means attack, or outside the region of normal rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KernelModel {
    combination: Combination,
    bias: f64,
    sphere: bool,
}

impl KernelModel {
    /// The hyperplane with normal vector `combination`.
    pub fn new(combination: Combination, bias: f64) -> Self {
        Self { combination, bias, sphere: false }
    }

    /// The model whose decision value is the squared distance to `centre`, less `squared_radius`.
    pub fn sphere(centre: &Combination, squared_radius: f64) -> Result<Self, Error> {
        Ok(Self::from_parts(centre.scaled(-2.0)?, centre.squared_norm() - squared_radius, true))
    }

    /// The model that [`KernelModel::combination`], [`KernelModel::bias`] and [`KernelModel::is_sphere`] describe.
    pub fn from_parts(combination: Combination, bias: f64, sphere: bool) -> Self {
        Self { combination, bias, sphere }
    }

    /// The centre and squared radius, if this is a sphere.
    pub fn as_sphere(&self) -> Option<(Combination, f64)> {
        let centre = self.sphere.then(|| self.combination.scaled(-0.5).ok())??;
        let squared_radius = (centre.squared_norm() - self.bias).max(0.0);
        Some((centre, squared_radius))
    }

    /// Whether decision values include `K(x, x)`.
    pub fn is_sphere(&self) -> bool {
        self.sphere
    }

    /// The kernel, support vectors `z_j` and coefficients `c_j`.
    pub fn combination(&self) -> &Combination {
        &self.combination
    }

    /// The offset of the decision values.
    pub fn bias(&self) -> f64 {
        self.bias
    }

    /// The decision value of each row.
    pub fn decision_values<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<f64>, Error> {
        let rows = rows.into();
        let mut scores = self.combination.project(&rows)?;
        scores.iter_mut().zip(rows.iter()).for_each(|(score, row)| *score += self.offset(row));
        Ok(scores)
    }

    /// The decision value of one row, bit for bit as in a batch.
    pub fn decision_value(&self, row: Row<'_>) -> Result<f64, Error> {
        Ok(self.combination.project_row(row)? + self.offset(row))
    }

    /// The label of each row.
    pub fn predict<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<Label>, Error> {
        DecisionFunction::predict(self, rows)
    }

    /// The at most `limit` rows that violate the KKT conditions by more than `tolerance`, worst first. Rows without a
    /// label are passed over. A C-SVC fit on part of the data is the optimum for all once no other row is found.
    pub fn violators<'a>(
        &self,
        rows: impl Into<Rows<'a>>,
        labels: &[Option<Label>],
        tolerance: f64,
        limit: usize,
    ) -> Result<Vec<usize>, Error> {
        let scores = self.decision_values(rows)?;
        svids_core::DataError::check_length("labels", scores.len(), labels.len())?;
        let margins = labels.iter().zip(scores).enumerate();
        let margins = margins.filter_map(|(row, (label, score))| Some((row, label.as_ref()?.sign() * score)));
        let mut short: Vec<(usize, f64)> = margins.filter(|(_, margin)| *margin < 1.0 - tolerance).collect();
        short.sort_by(|a, b| a.1.total_cmp(&b.1));
        Ok(short.into_iter().take(limit).map(|(row, _)| row).collect())
    }

    #[inline]
    fn offset(&self, row: Row<'_>) -> f64 {
        if self.sphere { self.bias + self.combination.kernel().diagonal(row) } else { self.bias }
    }
}

impl DecisionFunction for KernelModel {
    type Error = Error;

    fn decision_function<'r>(&self, rows: impl Into<Rows<'r>>) -> Result<Array1<f64>, Error> {
        self.decision_values(rows).map(Array1::from)
    }
}

/// Implements [`DecisionFunction`] and `AsRef<KernelModel>` for a type that holds a [`KernelModel`] in the given field.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_decision_function {
    ($fitted:ty, $($field:ident).+) => {
        impl AsRef<$crate::KernelModel> for $fitted {
            fn as_ref(&self) -> &$crate::KernelModel {
                &self.$($field).+
            }
        }

        impl $crate::DecisionFunction for $fitted {
            type Error = $crate::Error;

            fn decision_function<'r>(
                &self,
                rows: impl Into<$crate::Rows<'r>>,
            ) -> Result<$crate::ndarray::Array1<f64>, $crate::Error> {
                $crate::DecisionFunction::decision_function(&self.$($field).+, rows)
            }
        }
    };
}
