//! Chooses the SVM's parameters and the novelty's weight by how well both known and held-out types of attack are caught.

use std::collections::BTreeMap;

use svids_core::{Control, Duplicates, Label};
use svids_eval::{Cell, Search, Split, Splitter, Trial, best_cell, forward_folds};
use svids_solvers::{CostPath, Settings};

use super::sample::clusters;
use super::{MOST_TYPES, NORMAL_SAMPLE, svm_recipe};
use crate::model::{Lesson, Output, Recipe};
use crate::{Error, Grid, KernelSpec, Member, Metric, Result, SearchCell, SearchReport, Spec};

const USUAL_COSTS: [f64; 2] = [1.0, 10.0];
/// Multiples of the natural gamma.
const USUAL_GAMMAS: [f64; 3] = [0.25, 1.0, 4.0];
/// Types with at least this many rows count alike; the rate of a rarer one is too uncertain.
const FULL_VOICE: usize = 50;

/// What was chosen.
pub(super) struct Choice {
    pub(super) svm: Recipe,
    pub(super) novelty_weight: f64,
    /// Absent if nothing was measured, and the choice is the middle of the grid.
    pub(super) search: Option<SearchReport>,
}

/// The values to choose from.
pub(super) struct Choices<'a> {
    spec: &'a Spec,
    gammas: Vec<f64>,
    /// Rising, so that each fit starts from a feasible earlier one.
    costs: Vec<f64>,
    weights: &'a [f64],
}

impl<'a> Choices<'a> {
    pub(super) fn new(spec: &'a Spec, natural_gamma: f64) -> Self {
        let sorted = |grid: &Option<Grid>, usual: &[f64]| {
            let mut values = grid.as_ref().map_or(usual, Grid::values).to_vec();
            values.sort_by(f64::total_cmp);
            values
        };
        let gammas = match spec.kernel {
            KernelSpec::Linear {} => vec![1.0],
            _ => sorted(&spec.gamma, &USUAL_GAMMAS.map(|factor| factor * natural_gamma)),
        };
        Self { spec, gammas, costs: sorted(&spec.c, &USUAL_COSTS), weights: spec.auto.novelty_weight.values() }
    }

    pub(super) fn is_choice(&self) -> bool {
        self.gammas.len() * self.costs.len() * self.weights.len() > 1
    }

    pub(super) fn middle(&self) -> Choice {
        let svm = svm_recipe(self.spec, self.costs[self.costs.len() / 2], self.gammas[self.gammas.len() / 2]);
        Choice { svm, novelty_weight: self.weights[0], search: None }
    }

    /// `types` numbers the type of each attack of `sample`. `None` if it is too small, or no fit converged.
    pub(super) fn search(
        &self,
        sample: &Lesson,
        types: Vec<Option<usize>>,
        novelty: &Recipe,
        control: &Control,
    ) -> Result<Option<Choice>> {
        let settings = self.spec.settings(&control.silent());
        let folds = folds(sample, types, novelty, self.spec, &settings)?;
        if folds.is_empty() {
            return Ok(None);
        }
        let recipe = |path: usize, step: usize| svm_recipe(self.spec, self.costs[step], self.gammas[path]);
        let search = Search::new(self.gammas.len(), self.costs.len(), folds.len()).control(control.clone());
        let cells = search.run(|Trial { path, step, fold }, walk: &mut Option<CostPath<'_>>| {
            let fold = &folds[fold];
            let merits = fold.merits(&recipe(path, step), self.weights, walk, &settings);
            control.check()?;
            // A corner of a wide grid may be beyond the solver; the rest still counts.
            Ok::<_, Error>(merits.unwrap_or_else(|_| vec![f64::NAN; self.weights.len()]))
        })?;

        let best_weight = |cell: &Cell<Vec<f64>>| {
            let mean = |weight: usize| cell.folds.iter().map(|merits| merits[weight]).sum::<f64>() / folds.len() as f64;
            let best = (1..self.weights.len()).fold(0, |best, next| if mean(next) > mean(best) { next } else { best });
            (self.weights[best], mean(best))
        };
        let report = |cell: &Cell<Vec<f64>>| {
            let (c, gamma) = (self.costs[cell.step], self.gammas[cell.path]);
            SearchCell { variant: 0, c, gamma, score: best_weight(cell).1 }
        };
        Ok(best_cell(&cells, |cell| best_weight(cell).1).map(|best| Choice {
            svm: recipe(best.path, best.step),
            novelty_weight: best_weight(best).0,
            search: Some(SearchReport {
                metric: Metric::LogAuc,
                folds: folds.len(),
                rows: sample.labels.len(),
                cells: cells.iter().map(report).filter(|cell| !cell.score.is_nan()).collect(),
                best: report(best),
            }),
        }))
    }
}

struct Fold {
    train: Lesson,
    test: Lesson,
    /// The test rows' scores under a model of the normal training rows.
    novelties: Vec<f64>,
    /// The test rows of each type of attack: first the types that `train` holds, then the others.
    attacks: [Vec<Vec<usize>>; 2],
}

impl Fold {
    /// The SVM's merit beside the novelties at each of `weights`. Its fit goes on along `path`.
    fn merits<'a>(
        &'a self,
        svm: &Recipe,
        weights: &[f64],
        path: &mut Option<CostPath<'a>>,
        settings: &Settings,
    ) -> Result<Vec<f64>> {
        let margins = svm.fit_along(&self.train, path, settings)?.model.decision_values(&self.test.rows)?;
        weights.iter().map(|weight| self.merit(|row| margins[row] + weight * self.novelties[row])).collect()
    }

    /// The mean over the known types and that over the held-out ones count alike.
    fn merit(&self, score: impl Fn(usize) -> f64) -> Result<f64> {
        let normal = self.test.rows_with(Label::Normal);
        let mut means = Vec::new();
        for types in self.attacks.iter().filter(|types| !types.is_empty()) {
            let (mut sum, mut voices) = (0.0, 0.0);
            for attacks in types {
                let (labels, scores): (Vec<Label>, Vec<f64>) =
                    normal.iter().chain(attacks).map(|row| (self.test.labels[*row], score(*row))).unzip();
                let voice = attacks.len().min(FULL_VOICE) as f64;
                sum += voice * Metric::LogAuc.measure(&labels, &scores)?;
                voices += voice;
            }
            means.push(sum / voices);
        }
        Ok(means.iter().sum::<f64>() / means.len() as f64)
    }
}

/// The folds that have both classes on both sides.
fn folds(
    sample: &Lesson,
    mut types: Vec<Option<usize>>,
    novelty: &Recipe,
    spec: &Spec,
    settings: &Settings,
) -> Result<Vec<Fold>> {
    if spec.auto.hold_out_types && !types.contains(&Some(1)) || types.contains(&Some(MOST_TYPES)) {
        let attacks = sample.rows_with(Label::Attack);
        attacks.iter().zip(clusters(&sample.rows.select(&attacks))).for_each(|(row, kind)| types[*row] = Some(kind));
    }
    let mut folds = Vec::new();
    for split in splits(sample, &types, spec)? {
        let (train, test) = (sample.select(&split.train), sample.select(&split.test));
        if Label::BOTH.iter().any(|label| !train.labels.contains(label) || !test.labels.contains(label)) {
            continue;
        }
        let mut by_type: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (position, row) in split.test.iter().enumerate() {
            types[*row].into_iter().for_each(|kind| by_type.entry(kind).or_default().push(position));
        }
        let mut attacks = [Vec::new(), Vec::new()];
        for (kind, rows) in by_type {
            attacks[usize::from(split.train.iter().all(|row| types[*row] != Some(kind)))].push(rows);
        }
        let normal = train.rows_with(Label::Normal);
        let normal: Vec<usize> = normal.iter().copied().step_by(normal.len().div_ceil(NORMAL_SAMPLE)).collect();
        let enclosure = Member::fit(novelty.clone(), &train.select(&normal), settings, spec.seed)?.expansion;
        folds.push(Fold { novelties: Output::Novelty.of(&enclosure, &test.rows)?, train, test, attacks });
    }
    Ok(folds)
}

/// Each split tests on a part of every type, and on all of some types. A series tests on later periods instead.
fn splits(sample: &Lesson, types: &[Option<usize>], spec: &Spec) -> Result<Vec<Split>> {
    let copies = Duplicates::find(&sample.rows);
    let distinct = |label: Label| copies.first_row.iter().filter(|row| sample.labels[**row] == label).count();
    let count = spec.search.folds.min(distinct(Label::Normal)).min(distinct(Label::Attack));
    if count < 2 {
        return Ok(Vec::new());
    }
    if spec.series {
        return Ok(forward_folds(types.len(), count, 0)?);
    }
    let mut splits = Splitter::new(types, spec.seed).groups(&copies.group_of).folds(count)?;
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
