use serde::{Deserialize, Serialize};
use svids_core::{DataError, Estimator, Label, Rows, TrainingSet};
use svids_kernels::{Combination, Kernel};
use svids_solvers::{Settings, Svdd};

use crate::Error;

/// Where a row lies in relation to the spheres and hyperplanes: all that a membership function needs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Position {
    /// The row's class.
    pub label: Label,
    /// Its distance from the centre of its class's sphere.
    pub distance: f64,
    /// That sphere's radius; 0 if it is too small to measure.
    pub radius: f64,
    /// Whether it is outside that sphere. A free support vector lies on the sphere, and counts as inside.
    pub outside: bool,
    /// Its distance from the hyperplane through that centre, normal to the line between the two centres. There is none
    /// if the centres coincide.
    pub plane_distance: Option<f64>,
    /// Whether it is between the two classes' hyperplanes, or there are none.
    pub between: bool,
}

/// A sphere around one class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sphere {
    /// Its centre.
    pub centre: Combination,
    /// Its radius.
    pub radius: f64,
    /// The distance past which a row is outside: the radius, plus the solver's tolerance and rounding.
    pub limit: f64,
}

impl Sphere {
    /// Its centre.
    pub fn centre(&self) -> &Combination {
        &self.centre
    }

    /// Its radius; 0 if that is too small to measure.
    pub fn radius(&self) -> f64 {
        self.radius
    }

    /// The smallest sphere around the rows' mean that holds them all.
    pub(crate) fn around_mean(kernel: Kernel, rows: &Rows<'_>, weights: &[f64]) -> Result<Self, Error> {
        let centre = Combination::mean(kernel, rows, Some(weights))?;
        let radius = centre.distances(rows)?.into_iter().fold(0.0, f64::max);
        Ok(Self::new(centre, radius, radius))
    }

    /// The SVDD that leaves out a share `nu` of the weight at most.
    pub(crate) fn describe(
        kernel: Kernel,
        rows: &Rows<'_>,
        weights: &[f64],
        nu: f64,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let settings =
            Settings { tolerance: scaled_tolerance(kernel, rows, weights, settings.tolerance), ..settings.clone() };
        let fit = Svdd::new(kernel).nu(nu).settings(settings).fit_set(&TrainingSet::normal(rows).weights(weights))?;
        let (centre, squared_radius) = fit.model.as_sphere().expect("an SVDD's model is a sphere");
        // Memberships jump at the surface, where the free support vectors lie to within the solver's tolerance. So only
        // a row whose coefficient is at its bound may count as outside.
        let bound_per_weight = fit.coefficients.iter().sum::<f64>().abs() / (nu * weights.iter().sum::<f64>());
        let is_free = |row: &usize| fit.coefficients[*row].abs() < bound_per_weight * weights[*row] * (1.0 - 1e-9);
        let free: Vec<usize> = (0..rows.len()).filter(is_free).collect();
        let farthest = centre.distances(rows.select(&free))?.into_iter().fold(0.0, f64::max);
        Ok(Self::new(centre, (squared_radius - fit.boundary_shift).max(0.0).sqrt(), farthest))
    }

    fn new(centre: Combination, radius: f64, farthest_inside: f64) -> Self {
        let noise = rounding(&centre);
        let limit = (radius.max(farthest_inside).powi(2) + noise).sqrt();
        Self { centre, radius: if radius * radius > noise { radius } else { 0.0 }, limit }
    }
}

/// Memberships are ratios of distances, so the tolerance is scaled to the class's spread, down to the limit of
/// rounding.
fn scaled_tolerance(kernel: Kernel, rows: &Rows<'_>, weights: &[f64], tolerance: f64) -> f64 {
    let (first, total) = (rows.row(0), weights.iter().sum::<f64>());
    let squared_distance = |row| kernel.diagonal(row) + kernel.diagonal(first) - 2.0 * kernel.value(row, first);
    let spread = rows.iter().zip(weights).map(|(row, weight)| weight * squared_distance(row)).sum::<f64>() / total;
    let magnitude = rows.iter().map(|row| kernel.magnitude(row)).fold(f64::MIN_POSITIVE, f64::max);
    (tolerance * spread).max(1e-13 * magnitude * total.max(1.0))
}

/// The error to expect in a dot product or a squared distance near `point`. RBF values may be single precision.
fn rounding(point: &Combination) -> f64 {
    point.squared_norm().abs() * if matches!(point.kernel(), Kernel::Rbf { .. }) { 1e-6 } else { 1e-13 }
}

/// The two classes' spheres, and the parallel hyperplanes through their centres.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Geometry {
    /// The spheres of `[normal, attack]`.
    pub spheres: [Sphere; 2],
    /// The dot product of the centres.
    pub overlap: f64,
}

impl Geometry {
    pub(crate) fn new(spheres: [Sphere; 2]) -> Result<Self, Error> {
        Ok(Self { overlap: spheres[0].centre.dot(&spheres[1].centre)?, spheres })
    }

    /// The sphere of one class.
    pub fn sphere(&self, label: Label) -> &Sphere {
        &self.spheres[label.index()]
    }

    /// How far each row lies along the way from the normal class's hyperplane (0) to the attack class's (1).
    pub fn heights<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<f64>, Error> {
        let ([normal, attack], [low, high]) = (self.project(&rows.into())?, self.planes());
        Ok(normal.iter().zip(attack).map(|(normal, attack)| (attack - normal - low) / (high - low)).collect())
    }

    fn project(&self, rows: &Rows<'_>) -> Result<[Vec<f64>; 2], Error> {
        Ok([self.spheres[0].centre.project(rows)?, self.spheres[1].centre.project(rows)?])
    }

    /// Each centre's dot product with the hyperplanes' normal, which is the attack centre minus the normal one.
    fn planes(&self) -> [f64; 2] {
        [self.overlap - self.spheres[0].centre.squared_norm(), self.spheres[1].centre.squared_norm() - self.overlap]
    }

    /// The position of each row, as a member of the class that `labels` gives it.
    pub fn positions<'a>(&self, rows: impl Into<Rows<'a>>, labels: &[Label]) -> Result<Vec<Position>, Error> {
        let rows = rows.into();
        DataError::check_length("labels", rows.len(), labels.len())?;
        let (dots, planes) = (self.project(&rows)?, self.planes());
        let noise = rounding(&self.spheres[0].centre).max(rounding(&self.spheres[1].centre));
        let gap = Some(planes[1] - planes[0]).filter(|squared| *squared > noise).map(f64::sqrt);
        let position = |(row, &label): (usize, &Label)| {
            let Sphere { centre, radius, limit } = self.sphere(label);
            let own_dot = dots[label.index()][row];
            let squared = centre.kernel().diagonal(rows.row(row)) - 2.0 * own_dot + centre.squared_norm();
            let (distance, height) = (squared.max(0.0).sqrt(), dots[1][row] - dots[0][row]);
            Position {
                label,
                distance,
                radius: *radius,
                outside: distance > *limit,
                plane_distance: gap.map(|gap| (height - planes[label.index()]).abs() / gap),
                between: gap.is_none() || (planes[0] - noise..=planes[1] + noise).contains(&height),
            }
        };
        Ok(labels.iter().enumerate().map(position).collect())
    }
}
