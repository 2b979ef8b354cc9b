//! The default method's features, where the spec names none.

use svids_core::Label;
use svids_features::{Column, Encoder, EncoderSpec, KGramSpec, KGramWeight, Scale};

use crate::{Dataset, FeatureSpec, Features, Result, Samples};

/// A change of category then counts as much as a number that is about four deviations from its median.
const NUMBER_WEIGHT: f64 = 2.0 / 3.0;

pub(super) fn fit(data: &Dataset, spec: &FeatureSpec) -> Result<Features> {
    match &data.samples {
        Samples::Table(table) if spec.records.is_none() => {
            let numbers = table.columns().iter().filter(|(_, column)| matches!(column, Column::Numbers(_)));
            let weights = numbers.map(|(name, _)| (name.clone(), NUMBER_WEIGHT)).collect();
            let encoding = EncoderSpec { scale: Scale::Spread, weights, ..spec.for_records() };
            let normal: Vec<bool> = data.labels.iter().map(|label| *label == Some(Label::Normal)).collect();
            Ok(Features::Table(Encoder::fit_relative(table, &normal, &encoding)?))
        }
        Samples::Traces(_) if spec.kgrams.is_none() => {
            let grams = KGramSpec { lengths: vec![1, 2], step: 1, weight: KGramWeight::Root, unit_length: true };
            Features::fit(&data.samples, &FeatureSpec { kgrams: Some(grams), ..spec.clone() })
        }
        samples => Features::fit(samples, spec),
    }
}
