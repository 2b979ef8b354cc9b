//! The model of the false alarms that were fed back.

use svids_core::Rows;
use svids_novelty::{KernelSpan, SpanParams};

use crate::{Features, Result, Samples};

/// The factors by which the corrections' kernel may be narrower than the span's, the narrowest first.
const NARROWINGS: [f64; 5] = [64.0, 16.0, 4.0, 2.0, 1.0];
/// A kernel is wide enough if half of the corrections give nine tenths of the others a score below this.
const COVERED: f64 = 0.2;
const RIDGE: f64 = 0.01;

/// The span under the narrowest kernel at which the corrections cover one another, so that it speaks for more of their kind
/// and for little else. Scattered corrections speak only for themselves.
pub(super) fn span(features: &Features, corrections: &Samples, gamma: f64) -> Result<Option<KernelSpan>> {
    if corrections.is_empty() {
        return Ok(None);
    }
    let fit = |rows: &Rows<'_>, factor: f64| {
        let params = SpanParams { gamma: factor * gamma, ridge: RIDGE, outlier_share: 0.0 };
        KernelSpan::fit(rows, &vec![1.0; rows.len()], &params)
    };
    let rows = features.transform(corrections)?;
    let [even, odd] = [0, 1].map(|first| rows.select(&Vec::from_iter((first..rows.len()).step_by(2))));
    for factor in NARROWINGS {
        let covered = fit(&even, factor)?.scores(&odd)?.into_iter().filter(|score| *score < COVERED).count();
        if 10 * covered >= 9 * odd.len() {
            return Ok(Some(fit(&rows, factor)?));
        }
    }
    Ok(Some(fit(&rows, NARROWINGS[0])?))
}
