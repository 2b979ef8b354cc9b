use serde::{Deserialize, Serialize};
use svids_core::{DataError, Label, Rows};

use crate::{Error, FuzzyParams, Geometry, Membership, Position};

/// A fitted membership function. It gives memberships to rows that it was not fitted on too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MembershipFunction {
    /// The kind of membership and its parameters.
    pub params: FuzzyParams,
    /// The spheres and hyperplanes, unless the memberships need none.
    pub geometry: Option<Geometry>,
    /// Whether pre-selection applies to each class. It does not where it would leave none of the class.
    pub preselects: [bool; 2],
}

impl MembershipFunction {
    /// Gives every row a membership of 1.
    pub(crate) fn uniform() -> Self {
        let params = FuzzyParams { membership: Membership::Uniform, ..FuzzyParams::default() };
        Self { params, geometry: None, preselects: [false; 2] }
    }

    /// `positions` are those of the training rows.
    pub(crate) fn new(params: FuzzyParams, geometry: Geometry, positions: &[Position]) -> Self {
        let wanted = params.preselect && params.membership == Membership::Hyperplane;
        let preselects = Label::BOTH.map(|label| wanted && positions.iter().any(|at| at.label == label && at.between));
        Self { params, geometry: Some(geometry), preselects }
    }

    /// The spheres and hyperplanes, unless the memberships needed none.
    pub fn geometry(&self) -> Option<&Geometry> {
        self.geometry.as_ref()
    }

    /// The membership of each row, from 0 to 1. It is 0 for a row that pre-selection drops.
    pub fn memberships<'a>(&self, rows: impl Into<Rows<'a>>, labels: &[Label]) -> Result<Vec<f64>, Error> {
        self.apply(&rows.into(), labels, &|position| self.params.membership_at(position))
    }

    /// As [`MembershipFunction::memberships`], with `function` in place of the parameters' formula.
    pub(crate) fn apply(
        &self,
        rows: &Rows<'_>,
        labels: &[Label],
        function: &dyn Fn(&Position) -> f64,
    ) -> Result<Vec<f64>, Error> {
        DataError::check_length("labels", rows.len(), labels.len())?;
        let Some(geometry) = &self.geometry else { return Ok(vec![1.0; rows.len()]) };
        Ok(geometry.positions(rows, labels)?.iter().map(|at| if self.keeps(at) { function(at) } else { 0.0 }).collect())
    }

    pub(crate) fn keeps(&self, position: &Position) -> bool {
        position.between || !self.preselects[position.label.index()]
    }
}
