use serde::{Deserialize, Serialize};

use crate::DataError;

/// One of two classes. Attack is +1, so a higher score is always more suspicious.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    /// The negative class, -1.
    Normal,
    /// The positive class, +1.
    Attack,
}

impl Label {
    /// Both labels, in the order of [`Label::index`].
    pub const BOTH: [Self; 2] = [Self::Normal, Self::Attack];

    /// The label that a decision value stands for: attack when it is above zero.
    pub fn from_score(score: f64) -> Self {
        Self::from(score > 0.0)
    }

    /// -1 for normal, +1 for attack.
    pub fn sign(self) -> f64 {
        if self.is_attack() { 1.0 } else { -1.0 }
    }

    /// 0 for normal, 1 for attack, to index a pair.
    pub fn index(self) -> usize {
        self as usize
    }

    /// Whether this is the positive class.
    pub fn is_attack(self) -> bool {
        self == Self::Attack
    }

    /// The other label.
    pub fn opposite(self) -> Self {
        Self::from(!self.is_attack())
    }
}

impl From<bool> for Label {
    /// `true` is attack.
    fn from(attack: bool) -> Self {
        if attack { Self::Attack } else { Self::Normal }
    }
}

/// Checks that there is one finite, non-negative weight for each of `rows` rows.
pub fn check_weights(weights: &[f64], rows: usize) -> Result<(), DataError> {
    DataError::check_length("weights", rows, weights.len())?;
    match weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
        Some(row) => Err(DataError::Weight { row, weight: weights[row] }),
        None => Ok(()),
    }
}
