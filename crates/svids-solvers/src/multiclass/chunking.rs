//! Exact training on rows that do not fit in one place.

use hashbrown::{HashMap, HashSet};
use svids_core::{Control, DataError, Rows, check_weights};

use super::model::{Inputs, Multiclass};
use super::train::{MulticlassFit, OneAgainstOne};
use crate::{Error, Svc};

/// Chunking for C-SVC on data in partitions. The caller moves the rows:
///
/// 1. Gather each partition's [`Chunking::initial_rows`].
/// 2. [`Chunking::solve`] the rows that are held.
/// 3. Gather each partition's [`Chunking::violators`] among its other rows. If there are none, the model is the optimum
///    for all the data. Otherwise hold them and the rows that `solve` kept, and go back to 2.
///
/// Half of the tolerance goes to the rows that are held, and half to the others.
#[derive(Debug, Clone)]
pub struct Chunking {
    estimator: OneAgainstOne,
    /// The last solution, by row id.
    coefficients: HashMap<usize, Vec<f64>>,
    dropped: HashSet<usize>,
}

impl Chunking {
    /// Starts on data with `classes` classes.
    pub fn new(svc: Svc, classes: usize) -> Self {
        let mut estimator = OneAgainstOne::from(svc).classes(classes);
        estimator.settings.tolerance /= 2.0;
        Self { estimator, coefficients: HashMap::new(), dropped: HashSet::new() }
    }

    /// About `limit` evenly spaced rows of a partition, with some of each class that carries weight.
    pub fn initial_rows(classes: &[usize], weights: &[f64], limit: usize) -> Result<Vec<usize>, Error> {
        check_weights(weights, classes.len())?;
        let mut rows: Vec<usize> = (0..classes.len()).filter(|row| weights[*row] > 0.0).collect();
        rows.sort_by_key(|row| classes[*row]);
        let by_class = rows.chunk_by(|a, b| classes[*a] == classes[*b]);
        let share = (limit / by_class.clone().count().max(1)).max(1);
        Ok(by_class.flat_map(|rows| rows.iter().step_by(rows.len().div_ceil(share))).copied().collect())
    }

    /// Goes on from the last solution, and returns the fit and the rows to keep. `ids` tell a row from all others in
    /// the data.
    pub fn solve(
        &mut self,
        rows: &Rows<'_>,
        classes: &[usize],
        weights: &[f64],
        ids: &[usize],
        control: &Control,
    ) -> Result<(MulticlassFit, Vec<usize>), Error> {
        DataError::check_length("ids", rows.len(), ids.len())?;
        self.estimator.settings.control = control.clone();
        let known = |(row, id)| self.coefficients.get(id).map(|values| (row, &values[..]));
        let start: Vec<_> = ids.iter().enumerate().filter_map(known).collect();
        let fit = self.estimator.fit_from(&Inputs::from(rows), classes, Some(weights), &start)?;
        self.coefficients = fit.by_support_row().map(|(row, coefficients)| (ids[row], coefficients)).collect();
        // A row is dropped at most once, which guarantees that the rounds end.
        let stays = |row: &usize| self.coefficients.contains_key(&ids[*row]) || !self.dropped.insert(ids[*row]);
        let kept = (0..ids.len()).filter(stays).collect();
        Ok((fit, kept))
    }

    /// The at most `limit` rows of a partition that violate the KKT conditions most, for an [`Svc`] of this
    /// `tolerance`. Rows of weight 0 are passed over; give that weight to those that the last solve held.
    pub fn violators(
        model: &Multiclass,
        rows: &Rows<'_>,
        classes: &[usize],
        weights: &[f64],
        tolerance: f64,
        limit: usize,
    ) -> Result<Vec<usize>, Error> {
        DataError::check_length("classes", rows.len(), classes.len())?;
        check_weights(weights, rows.len())?;
        let (pairwise, count) = (model.pairwise(), model.pairwise().classes());
        let found = classes.iter().fold(count, |count, class| count.max(class.saturating_add(1)));
        DataError::check_length("distinct classes", count, found)?;
        let margins: Vec<f64> = model.map(&Inputs::from(rows), 1, |row, decisions, least| {
            let own = classes[row];
            let margin = |other| decisions[pairwise.pair(own, other)] * if other < own { 1.0 } else { -1.0 };
            least[0] = (0..count).filter(|other| *other != own).map(margin).fold(f64::INFINITY, f64::min);
        })?;
        let violates = |row: &usize| weights[*row] > 0.0 && margins[*row] < 1.0 - tolerance / 2.0;
        let mut worst: Vec<usize> = (0..rows.len()).filter(violates).collect();
        worst.sort_by(|a, b| margins[*a].total_cmp(&margins[*b]));
        worst.truncate(limit);
        Ok(worst)
    }
}
