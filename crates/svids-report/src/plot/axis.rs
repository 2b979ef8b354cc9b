//! One axis type for linear, logarithmic and named positions, so that every plot is the same kind of chart.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use super::AxisStyle;
use crate::text::grouped;

#[derive(Clone)]
pub(super) struct Axis {
    pub low: f64,
    pub high: f64,
    log: bool,
    ticks: Vec<(f64, String)>,
}

/// The least and greatest finite value, moved apart if they are too close to tell apart.
pub(super) fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let finite = values.filter(|value| value.is_finite()).map(|value| value.clamp(-1e300, 1e300));
    let (low, high) = finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), v| (low.min(v), high.max(v)));
    if low > high {
        return (0.0, 1.0);
    }
    let margin = if high - low > 1e-9 * high.abs().max(1e-200) { 0.0 } else { (0.05 * high.abs()).max(0.5) };
    (low - margin, high + margin)
}

/// A position in a few characters.
pub(super) fn short(value: f64) -> String {
    if value != 0.0 && !(1e-4..1e7).contains(&value.abs()) {
        return format!("{value:.1e}").replace(".0e", "e");
    }
    grouped(value, 6).trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Labels for the positions of a lattice: as powers of two where they are such and would be long otherwise.
pub(super) fn lattice_labels(positions: &[f64]) -> Vec<String> {
    let whole_or_half = |value: &f64| ((2.0 * value.log2()).round() - 2.0 * value.log2()).abs() < 1e-6;
    if !positions.iter().all(whole_or_half) || positions.iter().all(|value| value.fract() == 0.0 && *value < 1e4) {
        return positions.iter().map(|value| short(*value)).collect();
    }
    let raise = |c: char| match c.to_digit(10) {
        Some(digit) => ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'][digit as usize],
        None if c == '-' => '⁻',
        None => '˙',
    };
    positions.iter().map(|value| ['2'].into_iter().chain(short(value.log2()).chars().map(raise)).collect()).collect()
}

impl Axis {
    /// An axis over `values`, with `pad` of its length free at each end.
    pub fn fit(style: &AxisStyle, values: impl Iterator<Item = f64>, pad: f64) -> Self {
        let mut values: Vec<f64> = values.collect();
        let whole = values.iter().all(|value| value.fract() == 0.0) && style.range.is_none();
        let mut pad = pad;
        if let Some((low, high)) = style.range {
            (values, pad) = (vec![low, high], 0.0);
        }
        if style.log {
            let (low, high) = extent(values.iter().map(|value| value.log10()));
            let (low, high) = ((low - pad * (high - low)).max(-300.0), (high + pad * (high - low)).min(300.0));
            return Self { low: 10_f64.powf(low), high: 10_f64.powf(high), log: true, ticks: log_ticks(low, high) };
        }
        let (least, most) = extent(values.into_iter());
        let room = pad * (most - least);
        let (low, high) = (if least == 0.0 { 0.0 } else { least - room }, most + room);
        Self { low, high, log: false, ticks: linear_ticks(low, high, if whole { 1.0 } else { 0.0 }) }
    }

    /// Slots of width 1 centred on 0, 1, 2 and so on, of which at most `most` are labelled.
    pub fn named(names: Vec<String>, most: usize) -> Self {
        let (count, stride) = (names.len().max(1), names.len().div_ceil(most).max(1));
        let ticks = names.into_iter().enumerate().step_by(stride).map(|(slot, name)| (slot as f64, name)).collect();
        Self { low: -0.5, high: count as f64 - 0.5, log: false, ticks }
    }

    /// Whether `value` has a place on this scale.
    pub fn admits(&self, value: f64) -> bool {
        value.is_finite() && (!self.log || value > 0.0)
    }
}

fn linear_ticks(low: f64, high: f64, least_step: f64) -> Vec<(f64, String)> {
    let rough = ((high - low) / 8.0).max(least_step);
    let decade = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * decade >= rough).unwrap_or(10.0) * decade;
    let first = (low / step - 1e-9).ceil();
    let ticks = (0..10).map(|index| (first + f64::from(index)) * step).filter(|tick| *tick <= high + 1e-9 * step);
    ticks.map(|tick| (tick, short(tick))).collect()
}

/// Ticks between two powers of ten, given by their exponents.
fn log_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    if high - low < 0.7 {
        return linear_ticks(10_f64.powf(low), 10_f64.powf(high), 0.0);
    }
    let factors: &[f64] = if high - low < 3.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
    let decades = (low.floor() as i32..=high.ceil() as i32).step_by(((high - low) / 8.0).ceil() as usize);
    let ticks = decades.flat_map(|decade| factors.iter().map(move |factor| factor * 10_f64.powi(decade)));
    ticks.filter(|tick| (low - 1e-9..=high + 1e-9).contains(&tick.log10())).map(|tick| (tick, short(tick))).collect()
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let scale = |value: f64| if self.log { value.max(f64::MIN_POSITIVE).ln() } else { value };
        let share = (scale(*value) - scale(self.low)) / (scale(self.high) - scale(self.low));
        start + (share.clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *value).map_or_else(String::new, |tick| tick.1.clone())
    }
}
