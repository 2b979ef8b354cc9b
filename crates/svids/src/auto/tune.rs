//! Chooses the SVM's parameters and the novelty's weight by how well known and held-out types of attack are detected.

use std::collections::BTreeMap;

use svids_core::{Control, Label, TrainingSet};
use svids_eval::{Fold, Metric, Split};
use svids_novelty::{KernelSpan, SpanParams};

use super::sample::clusters;
use crate::model::{Hyperparameters, LANDMARKS, MOST_TYPES};
use crate::search::{Candidates, splits, usable_fold};
use crate::{Method, Result, SearchReport, Spec};

/// The weight of an SVM that stands in for the trees too, as it does in the search.
pub(super) const LONE_SVM_WEIGHT: f64 = 2.0;
const DEFAULT_COSTS: [f64; 2] = [1.0, 10.0];
/// Multiples of one over the variance.
const DEFAULT_GAMMAS: [f64; 3] = [0.25, 1.0, 4.0];
/// Types with at least this many rows have equal weight. The rate of a rarer one is too uncertain for that.
const FULL_WEIGHT: usize = 50;

pub(super) fn candidates(spec: &Spec, scale_gamma: f64) -> Candidates<'_> {
    Candidates::new(spec, vec![Method::Svm {}], &DEFAULT_COSTS, &DEFAULT_GAMMAS.map(|multiple| multiple * scale_gamma))
}

/// The SVM to fit where nothing was measured.
pub(super) fn middle(candidates: &Candidates<'_>) -> Hyperparameters {
    let middle = |values: &[f64]| values[values.len() / 2];
    candidates.at(0, middle(&candidates.costs), middle(&candidates.gammas))
}

/// The report and the span's best weight, or `None` if `sample` is too small. `types` numbers each attack's type.
pub(super) fn search(
    candidates: &Candidates<'_>,
    (sample, mut types): (&TrainingSet<'_>, Vec<Option<usize>>),
    span_gamma: f64,
    spec: &Spec,
    control: &Control,
) -> Result<Option<(SearchReport, f64)>> {
    if spec.auto.hold_out_types && !types.contains(&Some(1)) || types.contains(&Some(MOST_TYPES)) {
        let attacks = sample.class(Label::Attack);
        attacks.iter().zip(clusters(&sample.rows.select(&attacks))).for_each(|(row, kind)| types[*row] = Some(kind));
    }
    let (mut folds, mut validations) = (Vec::new(), Vec::new());
    for split in type_splits(sample, &types, spec)? {
        let Some(fold) = usable_fold(sample, &split) else { continue };
        validations.push(Validation::new(&fold, &split, &types, span_gamma)?);
        folds.push(fold);
    }
    if folds.is_empty() {
        return Ok(None);
    }
    let (metric, weights) = (spec.search.metric.unwrap_or(Metric::LogAuc), spec.auto.novelty_weight.values());
    let score = |fold: usize, margins: &[f64]| {
        weights.iter().map(|weight| validations[fold].score(metric, margins, *weight)).collect()
    };
    let (report, choice) = candidates.search((&folds, sample.len()), metric, score, control)?;
    Ok(Some((report, weights[choice])))
}

/// What is needed to score an SVM on the test rows of one fold.
struct Validation {
    /// The rows' logarithmic distances from the span of the fold's normal training rows.
    novelties: Vec<f64>,
    normal: Vec<usize>,
    /// The rows of each type of attack: first the types that the fold trains on, then the others.
    attacks: [Vec<Vec<usize>>; 2],
}

impl Validation {
    fn new(Fold { train, test }: &Fold, split: &Split, types: &[Option<usize>], span_gamma: f64) -> Result<Self> {
        let mut by_type: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (position, row) in split.test.iter().enumerate() {
            types[*row].into_iter().for_each(|kind| by_type.entry(kind).or_default().push(position));
        }
        let mut attacks = [Vec::new(), Vec::new()];
        for (kind, rows) in by_type {
            attacks[usize::from(split.train.iter().all(|row| types[*row] != Some(kind)))].push(rows);
        }
        let normal = train.class(Label::Normal);
        // A smaller span than the final one is enough to compare SVMs beside it.
        let landmarks = train.rows.select(&normal[..normal.len().min(LANDMARKS / 4)]);
        let span = KernelSpan::fit(&landmarks, &vec![1.0; landmarks.len()], &SpanParams::new(span_gamma))?;
        let novelties = span.scores(&test.rows)?.into_iter().map(f64::ln).collect();
        Ok(Self { novelties, normal: test.class(Label::Normal), attacks })
    }

    /// The metric's mean over the known types and its mean over the held-out ones count equally.
    fn score(&self, metric: Metric, margins: &[f64], novelty_weight: f64) -> Result<f64, svids_eval::Error> {
        let mut means = Vec::new();
        for types in self.attacks.iter().filter(|types| !types.is_empty()) {
            let (mut sum, mut total_weight) = (0.0, 0.0);
            for attacks in types {
                let labels = [vec![Label::Normal; self.normal.len()], vec![Label::Attack; attacks.len()]].concat();
                let rows = self.normal.iter().chain(attacks);
                let scores: Vec<f64> =
                    rows.map(|row| LONE_SVM_WEIGHT * margins[*row] + novelty_weight * self.novelties[*row]).collect();
                let weight = attacks.len().min(FULL_WEIGHT) as f64;
                sum += weight * metric.measure(&labels, &scores)?;
                total_weight += weight;
            }
            means.push(sum / total_weight);
        }
        Ok(means.iter().sum::<f64>() / means.len() as f64)
    }
}

/// Each split tests on a part of every type, and on all of some types.
fn type_splits(sample: &TrainingSet<'_>, types: &[Option<usize>], spec: &Spec) -> Result<Vec<Split>> {
    let mut splits = splits(sample, types, spec)?;
    let count = splits.len();
    for (fold, split) in splits.iter_mut().enumerate().filter(|_| spec.auto.hold_out_types) {
        let (held, kept): (Vec<usize>, Vec<usize>) =
            split.train.iter().partition(|row| types[**row].is_some_and(|kind| kind % count == fold));
        if kept.iter().any(|row| types[*row].is_some()) {
            split.train = kept;
            split.test.extend(held);
        }
    }
    Ok(splits)
}
