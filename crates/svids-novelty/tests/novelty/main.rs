//! The novelty scores against plain formulas, and on data with planted anomalies.

mod series;
mod span;

use rand::RngExt;
use svids_core::{Rng, Rows};

/// A standard normal number, near enough.
fn normal(rng: &mut Rng) -> f32 {
    (0..12).map(|_| rng.random::<f32>()).sum::<f32>() - 6.0
}

fn rows(width: usize, values: Vec<f32>) -> Rows<'static> {
    Rows::dense(values.len() / width, width, values).unwrap()
}

fn quantile(scores: &[f64], share: f64) -> f64 {
    *scores.to_vec().select_nth_unstable_by((share * scores.len() as f64) as usize, f64::total_cmp).1
}
