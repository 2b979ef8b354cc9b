//! The default method's features, where the spec names none.

use svids_core::Label;
use svids_features::{Column, Encoder, EncoderSpec, KGramSpec, KGramWeight, Scale, Table};

use crate::{Dataset, FeatureSpec, Features, Result, Samples, Spec};

/// A change of category then counts as much as a number that is about four deviations from its median.
const NUMBER_WEIGHT: f64 = 2.0 / 3.0;
/// The most features that are whitened, since each record then costs their square.
const WIDEST_WHITENED: usize = 256;
/// The most records that correlations are measured on.
const WHITENING_SAMPLE: usize = 10_000;

pub(super) fn fit(data: &Dataset, spec: &Spec) -> Result<Features> {
    let named = &spec.features;
    match &data.samples {
        Samples::Table(table) if named.records.is_none() => {
            let normal: Vec<bool> = data.labels.iter().map(|label| *label == Some(Label::Normal)).collect();
            Ok(Features::Table(encoder(table, &normal, spec)?))
        }
        Samples::Traces(_) if named.kgrams.is_none() => {
            let grams = KGramSpec { lengths: vec![1, 2, 3], step: 1, weight: KGramWeight::TfIdf, unit_length: true };
            Features::fit(&data.samples, &FeatureSpec { kgrams: Some(grams), ..named.clone() })
        }
        samples => Features::fit(samples, named),
    }
}

fn encoder(table: &Table, normal: &[bool], spec: &Spec) -> Result<Encoder> {
    let numbers = table.columns().iter().filter(|(_, column)| matches!(column, Column::Numbers(_)));
    let weights = numbers.map(|(name, _)| (name.clone(), NUMBER_WEIGHT)).collect();
    let encoding = EncoderSpec { scale: Scale::Spread, weights, ..spec.features.for_records() };
    let mut encoder = Encoder::fit_relative(table, normal, &encoding)?;
    if spec.auto.by_category {
        encoder = encoder.by_category(table, normal)?;
    }
    if spec.auto.whiten && spec.series && !normal.contains(&false) && encoder.width() <= WIDEST_WHITENED {
        let sample: Vec<usize> = (0..table.len()).step_by(table.len() / WHITENING_SAMPLE + 1).collect();
        encoder = encoder.whitened(&table.select(&sample))?;
    }
    Ok(encoder)
}
