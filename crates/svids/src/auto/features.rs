//! The default method's features, where the spec names none.

use svids_features::{Column, Encoder, EncoderSpec, KGramSpec, KGramWeight, Scale, Table};

use crate::model::Retained;
use crate::{FeatureSpec, Features, Result, Samples, Spec};

/// A number counts linearly up to about this many deviations from its median, and logarithmically beyond.
const LINEAR_RANGE: f64 = 2.0;
/// A change of category then counts as much as a number that is about eight deviations from its median.
const NUMBER_WEIGHT: f64 = 2.0 / 3.0;

/// Features whose scales come from the retained rows `usual`, and that know the categories of all retained samples.
pub(super) fn fit(retained: &Retained, usual: &[usize], forecasts: bool, spec: &Spec) -> Result<Features> {
    let (named, mut all) = (&spec.features, retained.data.samples.clone());
    all.append(&retained.corrections)?;
    match &mut all {
        Samples::Table(table) if named.records.is_none() => {
            let is_usual = [vec![false; table.len()], vec![true; usual.len()]].concat();
            table.append(&table.select(usual))?;
            Ok(Features::Table(encoder(table, &is_usual, forecasts, spec)?))
        }
        Samples::Traces(_) if named.kgrams.is_none() => {
            let grams = KGramSpec { lengths: vec![1, 2, 3], step: 1, weight: KGramWeight::CallSet, unit_length: true };
            Features::fit(&all, &FeatureSpec { kgrams: Some(grams), ..named.clone() })
        }
        _ => Features::fit(&all, named),
    }
}

fn encoder(table: &Table, is_usual: &[bool], forecasts: bool, spec: &Spec) -> Result<Encoder> {
    if forecasts {
        // The model of a series has a scale of its own.
        let encoding = EncoderSpec { scale: Scale::Standard, ..spec.features.for_records() };
        return Ok(Encoder::fit_relative(table, is_usual, &encoding)?);
    }
    let numbers = table.columns().iter().filter(|(_, column)| matches!(column, Column::Numbers(_)));
    let weights = numbers.map(|(name, _)| (name.clone(), NUMBER_WEIGHT)).collect();
    let encoding = EncoderSpec { scale: Scale::Spread, weights, ..spec.features.for_records() };
    let mut encoder = Encoder::fit_relative(table, is_usual, &encoding)?;
    if spec.auto.by_category {
        encoder = encoder.by_category(table, is_usual)?;
    }
    Ok(encoder.widened(LINEAR_RANGE))
}
