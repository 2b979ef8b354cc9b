use serde::{Deserialize, Serialize};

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

impl From<Label> for bool {
    fn from(label: Label) -> Self {
        label.is_attack()
    }
}

/// A value that can stand for a class: a [`Label`], a `bool`, or an integer that is 1 for attack and 0 or -1 for normal.
pub trait ToLabel {
    /// The class, if the value stands for one.
    fn to_label(&self) -> Option<Label>;
}

impl ToLabel for Label {
    fn to_label(&self) -> Option<Label> {
        Some(*self)
    }
}

impl ToLabel for bool {
    fn to_label(&self) -> Option<Label> {
        Some(Label::from(*self))
    }
}

impl<T: ToLabel> ToLabel for &T {
    fn to_label(&self) -> Option<Label> {
        (*self).to_label()
    }
}

macro_rules! integer_labels {
    ($normal:literal: $($integer:ty),*) => {$(
        impl ToLabel for $integer {
            fn to_label(&self) -> Option<Label> {
                [1, 0, $normal].contains(self).then_some(Label::from(*self == 1))
            }
        }

        impl From<Label> for $integer {
            fn from(label: Label) -> Self {
                if label.is_attack() { 1 } else { $normal }
            }
        }
    )*};
}

integer_labels!(-1: i8, i16, i32, i64, isize);
integer_labels!(0: u8, u16, u32, u64, usize);
