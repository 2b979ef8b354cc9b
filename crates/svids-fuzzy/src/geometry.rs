use serde::{Deserialize, Serialize};
use svids_core::{DataError, Label, Rows};
use svids_kernels::{Combination, Kernel};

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
}

/// The error to expect in a dot product or a squared distance near a point of `squared_norm`. RBF values may be single
/// precision.
pub(crate) fn rounding(kernel: Kernel, squared_norm: f64) -> f64 {
    squared_norm.abs() * if matches!(kernel, Kernel::Rbf { .. }) { 1e-6 } else { 1e-13 }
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
    /// The sphere of one class.
    pub fn sphere(&self, label: Label) -> &Sphere {
        &self.spheres[label.index()]
    }

    /// How far each row lies along the way from the normal class's hyperplane (0) to the attack class's (1).
    pub fn heights<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<f64>, Error> {
        let ([normal, attack], [low, high]) = (self.project(&rows.into())?, self.planes(self.squared_norms()));
        Ok(normal.iter().zip(attack).map(|(normal, attack)| (attack - normal - low) / (high - low)).collect())
    }

    fn project(&self, rows: &Rows<'_>) -> Result<[Vec<f64>; 2], Error> {
        Ok([self.spheres[0].centre.project(rows)?, self.spheres[1].centre.project(rows)?])
    }

    fn squared_norms(&self) -> [f64; 2] {
        self.spheres.each_ref().map(|sphere| sphere.centre.squared_norm())
    }

    /// Each centre's dot product with the hyperplanes' normal, which is the attack centre minus the normal one.
    fn planes(&self, squared_norms: [f64; 2]) -> [f64; 2] {
        [self.overlap - squared_norms[0], squared_norms[1] - self.overlap]
    }

    /// The position of each row, as a member of the class that `labels` gives it.
    pub fn positions<'a>(&self, rows: impl Into<Rows<'a>>, labels: &[Label]) -> Result<Vec<Position>, Error> {
        let rows = rows.into();
        DataError::check_length("labels", rows.len(), labels.len())?;
        Ok(self.locate(&rows, labels, &self.project(&rows)?, self.squared_norms()))
    }

    /// [`Geometry::positions`], from the rows' dot products with the centres and the centres' squared norms.
    pub(crate) fn locate(
        &self,
        rows: &Rows<'_>,
        labels: &[Label],
        dots: &[Vec<f64>; 2],
        squared_norms: [f64; 2],
    ) -> Vec<Position> {
        let (kernel, planes) = (self.spheres[0].centre.kernel(), self.planes(squared_norms));
        let noise = rounding(kernel, squared_norms[0]).max(rounding(kernel, squared_norms[1]));
        let gap = Some(planes[1] - planes[0]).filter(|squared| *squared > noise).map(f64::sqrt);
        let position = |(row, &label): (usize, &Label)| {
            let Sphere { radius, limit, .. } = self.sphere(label);
            let own_dot = dots[label.index()][row];
            let squared = kernel.diagonal(rows.row(row)) - 2.0 * own_dot + squared_norms[label.index()];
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
        labels.iter().enumerate().map(position).collect()
    }
}
