//! The model of the false alarms that were fed back.

use svids_core::{Label, Rows};
use svids_novelty::{KernelSpan, SpanParams};

use crate::model::MAX_CORRECTIONS;
use crate::{Dataset, Features, Result, Samples};

/// The factors by which the corrections' kernel may be narrower than the span's, the narrowest first.
const NARROWINGS: [f64; 5] = [64.0, 16.0, 4.0, 2.0, 1.0];
/// A kernel is wide enough if half of the corrections give nine tenths of the others a score below this.
const COVERED: f64 = 0.2;
/// At this score, a correction lowers a sample's score by under 2%.
const OUT_OF_REACH: f64 = 4.0;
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
    let mut best = (odd.len() / 2, NARROWINGS[0]);
    for factor in NARROWINGS {
        let covered = fit(&even, factor)?.scores(&odd)?.into_iter().filter(|score| *score < COVERED).count();
        if covered > best.0 {
            best = (covered, factor);
        }
        if 10 * covered >= 9 * odd.len() {
            break;
        }
    }
    Ok(Some(fit(&rows, best.1)?))
}

/// The corrections that would silence none of the attacks in `data`, whose labels are the newer word.
pub(super) fn away_from_attacks(
    features: &Features,
    corrections: &Samples,
    data: &Dataset,
    gamma: f64,
) -> Result<Samples> {
    let attacks = data.rows_with(Some(Label::Attack));
    let Some(span) = (!attacks.is_empty()).then(|| span(features, corrections, gamma)).transpose()?.flatten() else {
        return Ok(corrections.clone());
    };
    let attacks: Vec<usize> = attacks.iter().copied().step_by(attacks.len().div_ceil(MAX_CORRECTIONS)).collect();
    let params = SpanParams { gamma: span.gamma(), ridge: RIDGE, outlier_share: 0.0 };
    let attacks =
        KernelSpan::fit(&features.transform(&data.samples.select(&attacks))?, &vec![1.0; attacks.len()], &params)?;
    let scores = attacks.scores(&features.transform(corrections)?)?;
    Ok(corrections.select(&Vec::from_iter((0..scores.len()).filter(|row| scores[*row] > OUT_OF_REACH))))
}
