//! Names the few fields or k-grams that most made an alert, at a small part of the cost of scoring it.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use svids_core::{Label, Row, Rows};
use svids_datasets::duplicates_by_key;

use super::usual::{Usual, UsualFields, UsualSparse};
use crate::{Dataset, Features, Model, Result};

/// The most reasons for one alert.
pub(super) const REASONS: usize = 3;
/// A reason has at least this part of the weight of the strongest.
const WORTH_NAMING: f32 = 0.05;
/// The normal records that an alert is compared with.
const REFERENCES: usize = 64;
/// The most attacks, and the most values in their variations, that the fields' effects are measured on.
const PROBES: usize = 48;
const PROBE_VALUES: usize = 2_000_000;

/// Explains alerts in terms of a model's features.
#[derive(Debug, Clone)]
pub(crate) enum Explainer {
    Fields(Fields),
    /// For each sparse feature, how much more of it attacks have than normal samples.
    Sparse {
        excess: Vec<f32>,
        usual: UsualSparse,
    },
}

/// A field weighs by how far it is from the nearest reference record, times how much the model's score was seen to
/// fall, for each unit of that distance, when this field of known attacks was made normal.
#[derive(Debug, Clone)]
pub(crate) struct Fields {
    pub(super) names: Vec<String>,
    spans: Vec<Range<usize>>,
    effects: Vec<f32>,
    /// Feature by feature, so that the distances to all reference records are summed side by side.
    references: Vec<[f32; REFERENCES]>,
    usual: UsualFields,
}

/// What an [`Explainer`] finds for one row.
#[derive(Debug, Clone)]
pub(super) struct Explanation {
    /// The strongest first: positions of fields, or sparse feature columns.
    pub(super) reasons: Vec<usize>,
    /// The nearest reference record, for a row of fields.
    reference: usize,
}

impl Explainer {
    pub(super) fn fit(model: &Model, sample: &Dataset) -> Result<Self> {
        let [normal, attacks] = Label::BOTH.map(|label| sample.rows_with(Some(label)));
        let spread = |rows: &[usize], most: usize| {
            sample.samples.select(&rows.iter().copied().step_by(rows.len() / most.max(1) + 1).collect::<Vec<_>>())
        };
        let features = &model.features;
        let Features::Table(encoder) = features else {
            let mut excess = vec![0.0; features.known()];
            for (rows, label) in [(&normal, Label::Normal), (&attacks, Label::Attack)] {
                let rows = features.transform(&spread(rows, 4000))?;
                for (column, value) in rows.iter().flat_map(Row::nonzeros).filter(|(c, _)| *c < features.known()) {
                    excess[column] += label.sign() as f32 * value / rows.len() as f32;
                }
            }
            return Ok(Self::Sparse { excess, usual: UsualSparse::of(features, &spread(&normal, 4000))? });
        };
        let (names, spans): (Vec<String>, Vec<_>) = encoder.spans().map(|(name, span)| (name.to_owned(), span)).unzip();
        let normal = spread(&normal, 2000);
        let rows = features.transform(&normal)?;
        let references = references(&rows, &duplicates_by_key(&normal.keys()).first_row, encoder.width());
        let mut fields =
            Fields { effects: vec![1.0; names.len()], names, spans, references, usual: UsualFields::default() };
        let nearest: Vec<usize> = rows.iter().map(|row| fields.nearest(row.values())).collect();
        fields.usual = UsualFields::of(&normal, &nearest, REFERENCES);
        let probes = PROBES.min(PROBE_VALUES / (fields.spans.len() * encoder.width()).max(1));
        if probes > 0 && !attacks.is_empty() {
            fields.measure_effects(model, &features.transform(&spread(&attacks, probes))?)?;
        }
        Ok(Self::Fields(fields))
    }

    /// What is usual for samples like the one that was explained.
    pub(super) fn usual(&self, explanation: &Explanation) -> Usual<'_> {
        match self {
            Self::Fields(fields) => Usual { fields: Some((&fields.usual, explanation.reference)), sparse: None },
            Self::Sparse { usual, .. } => Usual { fields: None, sparse: Some(usual) },
        }
    }

    pub(super) fn explain(&self, row: Row<'_>) -> Explanation {
        match self {
            Self::Fields(fields) => {
                let (values, reference) = (row.values(), fields.nearest(row.values()));
                let weighed = |field: usize| (field, fields.effects[field] * fields.gap(values, reference, field));
                Explanation { reasons: strongest((0..fields.spans.len()).map(weighed)), reference }
            }
            Self::Sparse { excess, .. } => {
                // How much nearer to the normal centre, and further from the attacks', the row would be without the feature.
                let weighed = |(column, value): (usize, f32)| {
                    (column, value * (value + 2.0 * excess.get(column).copied().unwrap_or(value / 2.0)))
                };
                Explanation { reasons: strongest(row.nonzeros().map(weighed)), reference: 0 }
            }
        }
    }
}

fn strongest(weighed: impl Iterator<Item = (usize, f32)>) -> Vec<usize> {
    let mut best = [(0, f32::NEG_INFINITY); REASONS];
    for mut candidate in weighed {
        if candidate.1 > best[REASONS - 1].1 {
            best.iter_mut().for_each(|held| {
                if candidate.1 > held.1 {
                    std::mem::swap(held, &mut candidate);
                }
            });
        }
    }
    let strongest = best[0].1;
    let worth_naming =
        |weight: f32| weight.is_finite() && (weight == strongest || weight > WORTH_NAMING * strongest.abs());
    best.into_iter().filter(|(_, weight)| worth_naming(*weight)).map(|(reason, _)| reason).collect()
}

/// Evenly spaced ones of the `distinct` rows, feature by feature.
fn references(normal: &Rows<'_>, distinct: &[usize], width: usize) -> Vec<[f32; REFERENCES]> {
    let value = |column: usize, reference: usize| {
        distinct.get(reference * distinct.len() / REFERENCES).map_or(0.0, |row| normal.row(*row).values()[column])
    };
    (0..width).map(|column| std::array::from_fn(|reference| value(column, reference))).collect()
}

impl Fields {
    /// The reference record that is nearest to a row of features.
    fn nearest(&self, values: &[f32]) -> usize {
        let distances = dispatch!(Level::new(), _ => self.distances(values));
        let least = distances.iter().copied().fold(f32::INFINITY, f32::min);
        distances.iter().position(|distance| *distance == least).unwrap_or(0)
    }

    #[inline(always)]
    fn distances(&self, values: &[f32]) -> [f32; REFERENCES] {
        let mut distances = [0.0; REFERENCES];
        for (value, references) in values.iter().zip(&self.references) {
            for reference in 0..REFERENCES {
                distances[reference] += (value - references[reference]) * (value - references[reference]);
            }
        }
        distances
    }

    /// The squared distance to `reference` within one field.
    fn gap(&self, values: &[f32], reference: usize, field: usize) -> f32 {
        self.spans[field].clone().map(|column| (values[column] - self.references[column][reference]).powi(2)).sum()
    }

    /// Scores each attack again with one field at a time made normal.
    fn measure_effects(&mut self, model: &Model, attacks: &Rows<'_>) -> Result<()> {
        let fields = self.spans.len();
        let (mut varied, mut gaps) = (Vec::new(), vec![0.0; fields]);
        for values in attacks.iter().map(Row::values) {
            let reference = self.nearest(values);
            for (field, span) in self.spans.iter().enumerate() {
                gaps[field] += self.gap(values, reference, field);
                let value = |column: usize| {
                    if span.contains(&column) { self.references[column][reference] } else { values[column] }
                };
                varied.extend((0..values.len()).map(value));
            }
        }
        let variations = Rows::dense(attacks.len() * fields, attacks.width(), varied)?;
        let (before, mut falls) = (model.machine_scores(attacks)?, vec![0.0_f32; fields]);
        for (variation, after) in model.machine_scores(&variations)?.into_iter().enumerate() {
            falls[variation % fields] += (before[variation / fields] - after) as f32;
        }
        let (all_falls, all_gaps) = (falls.iter().map(|fall| fall.max(0.0)).sum::<f32>(), gaps.iter().sum::<f32>());
        if all_falls > 0.0 && all_gaps > 0.0 {
            // A field in which no known attack was odd gets the mean effect, and none is ruled out altogether.
            let (mean, prior) = (all_falls / all_gaps, 0.05 * all_gaps / fields as f32);
            let effect = |(fall, gap): (&f32, &f32)| ((fall.max(0.0) / mean + prior) / (gap + prior)).max(0.02);
            self.effects = falls.iter().zip(&gaps).map(effect).collect();
        }
        Ok(())
    }
}
