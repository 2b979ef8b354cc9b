//! From labelled samples to what a learner is given.

use foldhash::HashMap;
use svids_core::{Label, Rows, TrainingSet};
use svids_features::oversample;

use crate::{Dataset, Features, Result, Spec};

/// `data` under `features`, oversampled if the spec says so.
pub(crate) fn training_set(features: &Features, data: &Dataset, spec: &Spec) -> Result<TrainingSet<'static>> {
    let all = features.transform(&data.samples)?;
    let unlabelled = all.select(&data.rows_with(None));
    let (mut kept, mut labels): (Vec<usize>, Vec<Label>) =
        data.labels.iter().enumerate().filter_map(|(row, label)| Some((row, (*label)?))).unzip();
    if spec.oversample {
        (kept, labels) = oversample(&labels, spec.seed).into_iter().map(|row| (kept[row], labels[row])).unzip();
    }
    let rows = if kept.iter().copied().eq(0..all.len()) { all } else { all.select(&kept) };
    Ok(TrainingSet::new(rows, labels)?.unlabelled(unlabelled))
}

/// One over the total variance, like scikit-learn's `gamma="scale"`. Two typical rows then have a kernel value of
/// `exp(-2)`.
pub(crate) fn scale_gamma(rows: &Rows<'_>) -> f64 {
    let sample = rows.iter().step_by(rows.len() / 10_000 + 1);
    let count = sample.len() as f64;
    let mut sums: HashMap<usize, f64> = HashMap::default();
    sample
        .clone()
        .flat_map(|row| row.nonzeros())
        .for_each(|(c, value)| *sums.entry(c).or_default() += f64::from(value));
    let mut means: Vec<f64> = sums.into_values().map(|sum| sum / count).collect();
    means.sort_unstable_by(f64::total_cmp);
    let mean_square = sample.map(|row| row.squared_norm()).sum::<f64>() / count;
    let variance = mean_square - means.iter().map(|mean| mean * mean).sum::<f64>();
    // Rows that hardly differ must not make every other row look equally far away. For sparse rows, that is one with
    // no feature in common; a large gamma would put the odder of the normal rows almost as far out.
    let variance = variance.max(if rows.is_sparse() { 0.5 } else { 0.05 } * mean_square.min(1.0));
    // Three digits are plenty, and read better.
    format!("{:.2e}", 1.0 / variance).parse().ok().filter(|gamma: &f64| gamma.is_normal()).unwrap_or(1.0)
}
