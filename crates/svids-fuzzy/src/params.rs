use serde::{Deserialize, Serialize};
use svids_kernels::Error as KernelError;

use crate::{Error, Position};

/// The proposed membership is at least this inside a sphere, and at most this outside.
const ON_THE_PLANE: f64 = 0.4;

/// How a row's membership follows from its [`Position`]. Below, `d` is its distance from its class's centre, `R` the
/// class's radius, and `D` its distance from its class's hyperplane.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Membership {
    /// Liu, Ci and Liu's, on an SVDD of each class: `0.4 + 0.6 D/R` inside, `0.4 (d/R + D/d)^-p` outside.
    #[default]
    Hyperplane,
    /// Lin and Wang's, around the class's mean, with `R` the largest distance: `1 - d / (R + delta R)`.
    Centre,
    /// Zhang, Xiao and Xu's, on an SVDD of each class: `theta + (1 - theta)(R - d)/(R + d)` inside,
    /// `theta / (1 + d - R)` outside.
    Affinity,
    /// 1 for every row.
    Uniform,
}

/// Where distances are measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Space {
    /// Between the rows as given, whatever the SVM's kernel.
    Input,
    /// In the feature space of the SVM's kernel.
    Kernel,
}

/// What makes an SVM fuzzy. The default is [`FuzzyParams::proposed`] without pre-selection.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FuzzyParams {
    /// The membership function.
    pub membership: Membership,
    /// By default, input space for [`Membership::Centre`] and kernel space otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub space: Option<Space>,
    /// The largest share of each class that its SVDD may leave outside; 0.1 by default.
    pub nu: f64,
    /// How fast [`Membership::Hyperplane`] falls outside a sphere; 2 by default.
    pub p: f64,
    /// Whether [`Membership::Hyperplane`] drops the rows that are not between the two hyperplanes. Off by default: with
    /// an RBF kernel it can drop most of a class, support vectors included.
    pub preselect: bool,
    /// [`Membership::Affinity`] on the normal class's sphere and on the attack class's; 0.4 by default.
    pub theta: [f64; 2],
    /// Keeps [`Membership::Centre`] above 0, as a share of the radius; 0.001 by default.
    pub delta: f64,
    /// The weight of the within-class scatter in the objective; 0 by default. See [`crate::SCATTER_ROW_LIMIT`].
    pub beta: f64,
}

impl Default for FuzzyParams {
    fn default() -> Self {
        let membership = Membership::Hyperplane;
        Self { membership, space: None, nu: 0.1, p: 2.0, preselect: false, theta: [0.4; 2], delta: 1e-3, beta: 0.0 }
    }
}

impl FuzzyParams {
    /// Liu, Ci and Liu's method: hyperplane memberships, with pre-selection.
    pub fn proposed() -> Self {
        Self { preselect: true, ..Self::default() }
    }

    /// Lin and Wang's method: the distance from the class's mean.
    pub fn fsvm1() -> Self {
        Self { membership: Membership::Centre, ..Self::default() }
    }

    /// Zhang, Xiao and Xu's method: affinity.
    pub fn fsvm2() -> Self {
        Self { membership: Membership::Affinity, ..Self::default() }
    }

    /// An and Liang's WCS-FSVM. Its membership is a **reconstruction**: affinity, with a `theta` for each class.
    pub fn fsvm3(beta: f64) -> Self {
        Self { beta, ..Self::fsvm2() }
    }

    /// Checks that each parameter is in range.
    pub fn check(&self) -> Result<(), Error> {
        let share = |name, value| KernelError::check_parameter(name, value, value > 0.0 && value <= 1.0, "in (0, 1]");
        share("nu", self.nu)?;
        self.theta.iter().try_for_each(|theta| share("theta", *theta))?;
        KernelError::check_positive("p", self.p)?;
        KernelError::check_positive("delta", self.delta)?;
        Ok(KernelError::check_parameter("beta", self.beta, self.beta >= 0.0, "finite and not negative")?)
    }

    pub(crate) fn resolved_space(&self) -> Space {
        self.space.unwrap_or(if self.membership == Membership::Centre { Space::Input } else { Space::Kernel })
    }

    /// The membership of a row at `position`, before any pre-selection.
    ///
    /// It is 1 where the formula has no meaning: in a class of radius 0, or with no hyperplanes.
    pub fn membership_at(&self, position: &Position) -> f64 {
        let Position { label, distance, radius, outside, plane_distance, .. } = *position;
        if radius == 0.0 {
            return 1.0;
        }
        let (reach, theta) = (distance / radius, self.theta[label.index()]);
        // A row on the sphere may be measured a little past it, and a new row may lie past a mean's radius.
        let within = reach.min(1.0);
        match (self.membership, plane_distance) {
            (Membership::Uniform, _) | (Membership::Hyperplane, None) => 1.0,
            (Membership::Centre, _) => 1.0 - within / (1.0 + self.delta),
            (Membership::Affinity, _) if outside => theta / (1.0 + distance - radius),
            (Membership::Affinity, _) => theta + (1.0 - theta) * (1.0 - within) / (1.0 + within),
            (Membership::Hyperplane, Some(plane)) if outside => ON_THE_PLANE * (reach + plane / distance).powf(-self.p),
            (Membership::Hyperplane, Some(plane)) => ON_THE_PLANE + (1.0 - ON_THE_PLANE) * (plane / radius).min(1.0),
        }
    }
}
