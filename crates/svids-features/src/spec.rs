use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::error::{Error, require};

/// How an [`Encoder`](crate::Encoder) is to treat a table's columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EncoderSpec {
    /// How symbols become numbers.
    pub symbols: SymbolEncoding,
    /// What becomes of a symbol that training lacks.
    pub unseen: Unseen,
    /// For any column, the symbols to know in place of those found in training.
    pub known_symbols: BTreeMap<String, Vec<String>>,
    /// The most one-hot columns for one field. Rarer symbols share the column for all others.
    pub max_symbols: usize,
    /// The curve that numbers pass through before scaling.
    pub transform: Transform,
    /// The scaling of numbers and of integer-encoded symbols.
    pub scale: Scale,
    /// What stands in for a missing number.
    pub missing: Missing,
    /// The largest magnitude of a scaled value.
    pub clip: Option<f64>,
    /// For any column, a factor on its features, applied last.
    pub weights: BTreeMap<String, f64>,
}

impl Default for EncoderSpec {
    fn default() -> Self {
        Self {
            symbols: SymbolEncoding::OneHot,
            unseen: Unseen::Apart,
            known_symbols: BTreeMap::new(),
            max_symbols: 128,
            transform: Transform::None,
            scale: Scale::MinMax,
            missing: Missing::Median,
            clip: None,
            weights: BTreeMap::new(),
        }
    }
}

impl EncoderSpec {
    pub(crate) fn check(&self) -> Result<(), Error> {
        require(self.max_symbols > 0, "max_symbols", "at least 1")?;
        require(self.clip.is_none_or(|clip| clip > 0.0), "clip", "above 0")?;
        require(self.weights.values().all(|weight| (0.0..=1e6).contains(weight)), "weights", "from 0 to 1e6")
    }
}

/// How symbols become numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SymbolEncoding {
    /// The symbol's place in the sorted list of known symbols, scaled by the places that training holds.
    Integer,
    /// A 0/1 column for each known symbol, in sorted order, and one for all others.
    OneHot,
}

/// What becomes of a symbol that training lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unseen {
    /// It differs from every known symbol: the column for all others, or the integer after the last.
    Apart,
    /// All its features are zero.
    Zero,
    /// It is an error.
    Error,
}

/// The curve that numbers pass through before scaling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transform {
    /// The number itself.
    None,
    /// `sign(x) ln(1 + |x|)`.
    Log,
    /// The share of training values below, with ties counted half and linear between up to 257 quantiles. Past the
    /// training range it goes on as `ln(1 + excess / range)`, so that an outlier still stands out.
    Rank,
}

/// The scaling of a column. One that is constant in training is only shifted, except by `Spread`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scale {
    /// No scaling.
    None,
    /// The training range becomes [0, 1].
    MinMax,
    /// The training mean becomes 0 and the standard deviation (over `n`) 1.
    Standard,
    /// `asinh` of the distance from the training median in standard deviations: linear among usual values, and
    /// logarithmic beyond, so that one wild column cannot drown the others. The deviation is widened by 0.5% of the
    /// range, or is 0.005 in a constant column.
    Spread,
}

/// What stands in for a missing number. Where training had some, a 0/1 column marks them as well.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Missing {
    /// The training median: the upper one of an even count, and 0 if there were no values.
    Median,
    /// Zero, before the transform and scaling.
    Zero,
    /// It is an error.
    Error,
}
