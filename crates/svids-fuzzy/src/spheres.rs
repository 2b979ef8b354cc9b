//! Fits a sphere to each class.

use ndarray::{ArcArray2, Array1};
use svids_core::{Estimator, Label, TrainingSet};
use svids_kernels::{Combination, Kernel};
use svids_solvers::{OneClass, Settings, Svdd};

use crate::distinct::Distinct;
use crate::geometry::rounding;
use crate::{Error, Geometry, Position, Sphere};

/// The training rows in a kernel's feature space.
pub(crate) struct FeatureSpace<'a> {
    pub kernel: Kernel,
    pub training: &'a Distinct,
    /// The kernel's values among the rows that `training` was merged from.
    pub gram: Option<&'a ArcArray2<f64>>,
}

/// A weighted mean of training rows.
struct Centre {
    point: Combination,
    /// Each training row's part in it.
    shares: Vec<f64>,
    /// Each training row's dot product with it.
    dots: Vec<f64>,
    squared_norm: f64,
}

impl FeatureSpace<'_> {
    /// The spheres, and the position of each training row. With `nu` they are the SVDDs that leave out at most that
    /// share of the weight. Without it they are the smallest around the classes' means that hold every row.
    pub fn geometry(&self, nu: Option<f64>, settings: &Settings) -> Result<(Geometry, Vec<Position>), Error> {
        let Distinct { rows, labels, weights, .. } = self.training;
        let fit = |label: Label| {
            settings.control.check()?;
            let in_class = |(own, weight): (&Label, &f64)| if *own == label { *weight } else { 0.0 };
            self.sphere(&labels.iter().zip(weights).map(in_class).collect::<Vec<_>>(), nu, settings)
        };
        let [(normal_sphere, normal), (attack_sphere, attack)] = [fit(Label::Normal)?, fit(Label::Attack)?];
        let geometry = Geometry { spheres: [normal_sphere, attack_sphere], overlap: dot(&attack.shares, &normal.dots) };
        let squared_norms = [normal.squared_norm, attack.squared_norm];
        let positions = geometry.locate(rows, labels, &[normal.dots, attack.dots], squared_norms);
        Ok((geometry, positions))
    }

    /// The sphere of the rows whose `weights` are above 0.
    fn sphere(&self, weights: &[f64], nu: Option<f64>, settings: &Settings) -> Result<(Sphere, Centre), Error> {
        let total: f64 = weights.iter().sum();
        let (centre, squared_radius) = match nu {
            Some(nu) => self.describe(weights, nu, settings)?,
            None => (self.centre(weights.iter().map(|weight| weight / total).collect())?, 0.0),
        };
        // Memberships jump at the surface, where the free support vectors lie to within the solver's tolerance. So only
        // a row whose coefficient is at its bound may count as outside.
        let bound_per_weight = nu.map_or(f64::INFINITY, |nu| centre.shares.iter().sum::<f64>() / (nu * total));
        let is_free = |row: &usize| centre.shares[*row] < bound_per_weight * weights[*row] * (1.0 - 1e-9);
        let squared_distance = |row: usize| self.diagonal(row) - 2.0 * centre.dots[row] + centre.squared_norm;
        let farthest = nonzero(weights).filter(is_free).map(squared_distance).fold(0.0, f64::max);
        let squared_radius = if nu.is_some() { squared_radius } else { farthest };
        let noise = rounding(self.kernel, centre.squared_norm);
        let radius = if squared_radius > noise { squared_radius.sqrt() } else { 0.0 };
        let limit = (squared_radius.max(farthest) + noise).sqrt();
        Ok((Sphere { centre: centre.point.clone(), radius, limit }, centre))
    }

    /// The centre and squared radius of an SVDD.
    fn describe(&self, weights: &[f64], nu: f64, settings: &Settings) -> Result<(Centre, f64), Error> {
        let settings = Settings { tolerance: self.scaled_tolerance(weights, settings.tolerance), ..settings.clone() };
        let Distinct { rows, first_rows, .. } = self.training;
        let (shares, offset) = match (self.gram, self.kernel) {
            // Under the RBF kernel, SVDD is the one-class SVM with its coefficients scaled to a sum of 1.
            (Some(gram), Kernel::Rbf { .. }) => {
                let mut spread = vec![0.0; gram.nrows()];
                first_rows.iter().zip(weights).for_each(|(row, weight)| spread[*row] = *weight);
                let set = TrainingSet::precomputed(vec![Label::Normal; gram.nrows()])?.weights(spread);
                let solution = OneClass::new(self.kernel).nu(nu).settings(settings).fit_gram(gram.view(), &set)?;
                let sum: f64 = solution.coefficients.iter().sum();
                let shares = first_rows.iter().map(|row| solution.coefficients[*row] / sum).collect();
                (shares, 1.0 + 2.0 * solution.bias / sum)
            }
            _ => {
                let svdd = Svdd::new(self.kernel).nu(nu).settings(settings);
                let fit = svdd.fit_set(&TrainingSet::normal(rows).weights(weights))?;
                (fit.coefficients.iter().map(|value| -value).collect(), -fit.model.bias() - fit.boundary_shift)
            }
        };
        let centre = self.centre(shares)?;
        let squared_radius = centre.squared_norm + offset;
        Ok((centre, squared_radius))
    }

    fn centre(&self, shares: Vec<f64>) -> Result<Centre, Error> {
        let (Distinct { rows, first_rows, .. }, support) = (self.training, Vec::from_iter(nonzero(&shares)));
        let coefficients = support.iter().map(|row| shares[*row]).collect();
        let point = Combination::new(self.kernel, rows.select(&support), coefficients)?;
        let dots = match self.gram {
            Some(gram) => {
                let mut sums = Array1::zeros(gram.ncols());
                support.iter().for_each(|row| sums.scaled_add(shares[*row], &gram.row(first_rows[*row])));
                first_rows.iter().map(|row| sums[*row]).collect()
            }
            None => point.project(rows)?,
        };
        Ok(Centre { point, squared_norm: dot(&shares, &dots), shares, dots })
    }

    /// Memberships are ratios of distances, so the tolerance is scaled to the class's spread, down to the limit of
    /// rounding.
    fn scaled_tolerance(&self, weights: &[f64], tolerance: f64) -> f64 {
        let (first, total) = (nonzero(weights).next().unwrap_or(0), weights.iter().sum::<f64>());
        let Distinct { rows, first_rows, .. } = self.training;
        let with_first = |row: usize| match self.gram {
            Some(gram) => gram[[first_rows[first], first_rows[row]]],
            None => self.kernel.value(rows.row(row), rows.row(first)),
        };
        let squared_distance = |row| self.diagonal(row) + self.diagonal(first) - 2.0 * with_first(row);
        let spread = nonzero(weights).map(|row| weights[row] * squared_distance(row)).sum::<f64>() / total;
        let magnitudes = nonzero(weights).map(|row| self.kernel.magnitude(rows.row(row)));
        (tolerance * spread).max(1e-13 * magnitudes.fold(f64::MIN_POSITIVE, f64::max) * total.max(1.0))
    }

    fn diagonal(&self, row: usize) -> f64 {
        self.kernel.diagonal(self.training.rows.row(row))
    }
}

fn nonzero(values: &[f64]) -> impl Iterator<Item = usize> {
    (0..values.len()).filter(|at| values[*at] != 0.0)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
