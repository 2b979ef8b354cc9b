//! Curves and scaling for one numeric column.

use serde::{Deserialize, Serialize};

use crate::{EncoderSpec, Missing, Scale, Transform};

/// The largest magnitude of a feature, so that sums of squares stay finite in `f32`.
pub(crate) const LARGEST_FEATURE: f64 = 1e15;
/// Larger numbers count as this, so that their differences and squares stay finite in `f64`.
const LARGEST_INPUT: f64 = 1e100;
const RANK_INTERVALS: usize = 256;
/// What [`Scale::Spread`] adds to a deviation, as a share of the range.
const LEAST_SPREAD: f64 = 0.005;

/// The whole column's share in a category's variance, so that a very steady category does not make every change huge.
const SHARED_VARIANCE: f64 = 0.25;

/// `(value - offset) / divisor`, or its `asinh` if squashed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    /// What is subtracted.
    pub offset: f64,
    /// What the difference is divided by.
    pub divisor: f64,
    /// Whether `asinh` follows.
    #[serde(default)]
    pub squashed: bool,
}

impl Scaler {
    pub(crate) fn fit(values: &[f64], scale: Scale) -> Self {
        let (low, high) = range(values);
        let (offset, spread) = match scale {
            Scale::None => (0.0, 1.0),
            Scale::Standard if low < high => moments(values, low),
            Scale::Spread => (median(&mut values.to_vec()), spread(values).1),
            Scale::MinMax | Scale::Standard => (low, high - low),
        };
        Self { offset, divisor: if spread > 0.0 { spread } else { 1.0 }, squashed: scale == Scale::Spread }
    }

    #[inline]
    pub(crate) fn apply(self, value: f64) -> f64 {
        let scaled = (value - self.offset) / self.divisor;
        if self.squashed && scaled != 0.0 { scaled.clamp(-LARGEST_INPUT, LARGEST_INPUT).asinh() } else { scaled }
    }
}

/// The mean of `values`, and their standard deviation widened so that it is never zero.
pub(crate) fn spread(values: &[f64]) -> (f64, f64) {
    let (low, high) = range(values);
    let (mean, deviation) = moments(values, low);
    (mean, deviation + LEAST_SPREAD * if low < high { high - low } else { 1.0 })
}

/// The mean and standard deviation of `values`, of which the least is `low`.
fn moments(values: &[f64], low: f64) -> (f64, f64) {
    let count = values.len().max(1) as f64;
    let mean = low + values.iter().map(|value| value - low).sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

/// The upper one of an even count, and 0 if there are no values. Reorders `values`.
fn median(values: &mut [f64]) -> f64 {
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1 }
}

/// The least and greatest of `values`; zeros if there are none.
fn range(values: &[f64]) -> (f64, f64) {
    let first = values.first().copied().unwrap_or(0.0);
    values.iter().fold((first, first), |(low, high), value| (low.min(*value), high.max(*value)))
}

/// A fitted [`Transform`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Curve {
    /// The identity.
    None,
    /// The signed logarithm.
    Log,
    /// Rising training values, each with its rank.
    Rank(Vec<(f64, f64)>),
}

impl Curve {
    /// May reorder `values`.
    fn fit(values: &mut [f64], transform: Transform) -> Self {
        match transform {
            Transform::None => Self::None,
            Transform::Log => Self::Log,
            Transform::Rank => {
                values.sort_unstable_by(f64::total_cmp);
                let quantile =
                    |step: usize| values.get(values.len().saturating_sub(1) * step / RANK_INTERVALS).copied();
                let mut knots: Vec<f64> = (0..=RANK_INTERVALS).filter_map(quantile).collect();
                knots.dedup();
                let rank = |knot: f64| {
                    let (below, through) =
                        (values.partition_point(|v| *v < knot), values.partition_point(|v| *v <= knot));
                    (knot, (below + through) as f64 / (2 * values.len()) as f64)
                };
                Self::Rank(knots.into_iter().map(rank).collect())
            }
        }
    }

    #[inline]
    fn apply(&self, value: f64) -> f64 {
        match self {
            Self::None => value,
            Self::Log => signed_log(value),
            Self::Rank(knots) => interpolate(knots, value),
        }
    }
}

#[inline]
pub(crate) fn signed_log(value: f64) -> f64 {
    // Most values in logs are zero, and need no logarithm.
    if value == 0.0 { 0.0 } else { value.abs().ln_1p().copysign(value) }
}

#[inline]
fn interpolate(knots: &[(f64, f64)], value: f64) -> f64 {
    let (Some(&(low, low_rank)), Some(&(high, high_rank))) = (knots.first(), knots.last()) else {
        return signed_log(value);
    };
    let span = if high > low { high - low } else { 1.0 };
    if value <= low {
        return low_rank + signed_log((value - low) / span);
    }
    if value >= high {
        return high_rank + signed_log((value - high) / span);
    }
    let after = knots.partition_point(|(knot, _)| *knot <= value).clamp(1, knots.len() - 1);
    let ((left, left_rank), (right, right_rank)) = (knots[after - 1], knots[after]);
    left_rank + (right_rank - left_rank) * (value - left) / (right - left)
}

/// The fitted treatment of one numeric column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NumberEncoder {
    /// What stands in for NaN.
    pub fill: f64,
    /// The least value in training.
    pub low: f64,
    /// The greatest value in training.
    pub high: f64,
    /// What is applied before scaling.
    pub curve: Curve,
    /// The scale of the whole column.
    pub scaler: Scaler,
    /// What takes the place of `scaler` for each known category.
    #[serde(default)]
    pub categories: Vec<Option<Scaler>>,
    /// Whether a second feature marks a missing value.
    pub marks_missing: bool,
}

impl NumberEncoder {
    pub(crate) fn fit(values: &[f64], spec: &EncoderSpec) -> Self {
        let mut finite = finite(values);
        let (low, high) = range(&finite);
        let fill = if spec.missing == Missing::Median { median(&mut finite) } else { 0.0 };
        let curve = Curve::fit(&mut finite, spec.transform);
        if matches!(spec.scale, Scale::Standard | Scale::Spread) {
            finite.iter_mut().for_each(|value| *value = curve.apply(*value));
        } else {
            // Every curve rises, so the ends give the range.
            finite = vec![curve.apply(low), curve.apply(high)];
        }
        let marks_missing = values.iter().any(|value| value.is_nan());
        let (low, high) = for_infinities(values);
        Self { fill, low, high, scaler: Scaler::fit(&finite, spec.scale), curve, categories: Vec::new(), marks_missing }
    }

    /// Takes the curve and scale from the `reference` values, and the treatment of gaps and infinities from `all`.
    pub(crate) fn fit_relative(all: &[f64], reference: &[f64], spec: &EncoderSpec) -> Self {
        if !reference.iter().any(|value| value.is_finite()) {
            return Self::fit(all, spec);
        }
        let (low, high) = for_infinities(all);
        Self { low, high, marks_missing: all.iter().any(|value| value.is_nan()), ..Self::fit(reference, spec) }
    }

    /// Multiplies every deviation by `factor`.
    pub(crate) fn widen(&mut self, factor: f64) {
        self.categories.iter_mut().flatten().chain([&mut self.scaler]).for_each(|scaler| scaler.divisor *= factor);
    }

    /// Gives each category that has rows among `groups` its own median and deviation.
    pub(crate) fn fit_categories(&mut self, values: &[f64], groups: &[Vec<usize>]) {
        let curved =
            |values: &[f64]| finite(values).into_iter().map(|value| self.curve.apply(value)).collect::<Vec<_>>();
        let deviation = |values: &[f64]| moments(values, range(values).0).1;
        let whole = deviation(&curved(values)).min(self.scaler.divisor);
        let fit = |rows: &Vec<usize>| {
            let mut own = curved(&rows.iter().map(|row| values[*row]).collect::<Vec<_>>());
            let blended = ((1.0 - SHARED_VARIANCE) * deviation(&own).powi(2) + SHARED_VARIANCE * whole * whole).sqrt();
            // The widening of the whole column's deviation carries over.
            let divisor = blended + (self.scaler.divisor - whole);
            (self.scaler.squashed && !own.is_empty()).then(|| Scaler {
                offset: median(&mut own),
                divisor,
                squashed: true,
            })
        };
        self.categories = groups.iter().map(fit).collect();
    }

    #[inline]
    pub(crate) fn apply(&self, value: f64, category: Option<usize>) -> f64 {
        let finite = match value {
            _ if value.is_finite() => bounded(value),
            f64::INFINITY => self.high,
            f64::NEG_INFINITY => self.low,
            _ => self.fill,
        };
        let own = category.and_then(|category| *self.categories.get(category)?);
        own.unwrap_or(self.scaler).apply(self.curve.apply(finite))
    }
}

/// What stands in for the two infinities: the ends of the finite range, or the largest input for one that `values` lack.
fn for_infinities(values: &[f64]) -> (f64, f64) {
    let (low, high) = range(&finite(values));
    let end = |infinity: f64, end: f64| if values.contains(&infinity) { end } else { LARGEST_INPUT.copysign(infinity) };
    (end(f64::NEG_INFINITY, low), end(f64::INFINITY, high))
}

pub(crate) fn finite(values: &[f64]) -> Vec<f64> {
    values.iter().filter(|value| value.is_finite()).map(|value| bounded(*value)).collect()
}

/// Adding zero turns -0 into 0, so that equal rows are stored alike.
#[inline]
fn bounded(value: f64) -> f64 {
    value.clamp(-LARGEST_INPUT, LARGEST_INPUT) + 0.0
}
