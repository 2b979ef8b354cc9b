use serde::{Deserialize, Serialize};
use svids_core::{Label, Row, Rows};
use svids_kernels::Combination;

use crate::Error;

/// A trained kernel model: `score(x) = Σ_j c_j K(x, z_j) + bias`, plus `K(x, x)` for a sphere.
///
/// A score above zero means attack, or outside the region of normal rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Expansion {
    combination: Combination,
    bias: f64,
    sphere: bool,
}

impl Expansion {
    /// The hyperplane with normal vector `combination`.
    pub fn new(combination: Combination, bias: f64) -> Self {
        Self { combination, bias, sphere: false }
    }

    /// The model whose score is the squared distance to `centre`, less `squared_radius`.
    pub fn sphere(centre: &Combination, squared_radius: f64) -> Result<Self, Error> {
        Ok(Self::from_parts(centre.scaled(-2.0)?, centre.squared_norm() - squared_radius, true))
    }

    /// The model that [`Expansion::combination`], [`Expansion::bias`] and [`Expansion::is_sphere`] describe.
    pub fn from_parts(combination: Combination, bias: f64, sphere: bool) -> Self {
        Self { combination, bias, sphere }
    }

    /// The centre and squared radius, if this is a sphere.
    pub fn as_sphere(&self) -> Option<(Combination, f64)> {
        let centre = self.sphere.then(|| self.combination.scaled(-0.5).ok())??;
        let squared_radius = (centre.squared_norm() - self.bias).max(0.0);
        Some((centre, squared_radius))
    }

    /// Whether scores include `K(x, x)`.
    pub fn is_sphere(&self) -> bool {
        self.sphere
    }

    /// The kernel, support vectors `z_j` and coefficients `c_j`.
    pub fn combination(&self) -> &Combination {
        &self.combination
    }

    /// The offset of the scores.
    pub fn bias(&self) -> f64 {
        self.bias
    }

    /// The score of each row.
    pub fn scores<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<f64>, Error> {
        let rows = rows.into();
        let mut scores = self.combination.project(&rows)?;
        scores.iter_mut().zip(rows.iter()).for_each(|(score, row)| *score += self.offset(row));
        Ok(scores)
    }

    /// The score of one row, bit for bit as in a batch.
    pub fn score(&self, row: Row<'_>) -> Result<f64, Error> {
        Ok(self.combination.project_row(row)? + self.offset(row))
    }

    /// The label of each row.
    pub fn predict<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<Label>, Error> {
        Ok(self.scores(rows)?.into_iter().map(Label::from_score).collect())
    }

    /// The at most `limit` rows that fall short of the margin by more than `tolerance`, worst first. Rows without a
    /// label are passed over. A C-SVC fit on part of the data is the optimum for all once no other row is found.
    pub fn violators<'a>(
        &self,
        rows: impl Into<Rows<'a>>,
        labels: &[Option<Label>],
        tolerance: f64,
        limit: usize,
    ) -> Result<Vec<usize>, Error> {
        let scores = self.scores(rows)?;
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
