//! Chooses C, gamma and the method's variant by cross-validation on a bounded sample.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use svids_core::{Control, Duplicates, Label, Rows, TrainingSet};
use svids_eval::{Cell, Search, Splitter, Trial, best_cell, forward_folds};
use svids_features::stratified_sample;
use svids_fuzzy::Prepared;
use svids_solvers::{CostPath, Settings};

use crate::model::{Lesson, Recipe};
use crate::{Dataset, Error, Features, Grid, KernelSpec, Method, Metric, Result, Rule, Spec};

const USUAL_COSTS: [f64; 3] = [1.0, 10.0, 100.0];
/// Multiples of [`natural_gamma`].
const USUAL_GAMMAS: [f64; 4] = [0.25, 1.0, 4.0, 16.0];
/// The smaller class makes up at least this part of the sample, if it has the rows.
const SMALLEST_SHARE: usize = 20;

/// One point of the grid.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SearchCell {
    /// 0 for the spec's method; 1 for the first of `search.variants`, and so on.
    pub variant: usize,
    /// The cost.
    pub c: f64,
    /// The kernel's gamma.
    pub gamma: f64,
    /// The metric's mean over the folds.
    pub score: f64,
}

/// What a search measured.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SearchReport {
    /// What it maximised.
    pub metric: Metric,
    /// The number of folds.
    pub folds: usize,
    /// The size of its sample.
    pub rows: usize,
    /// Every point at which all fits converged.
    pub cells: Vec<SearchCell>,
    /// The best; of equals, that with the smallest C and then gamma.
    pub best: SearchCell,
}

/// Measures every point of the spec's grid, even if there is only one, and trains nothing more.
pub fn search(spec: &Spec, data: &Dataset, control: &Control) -> Result<SearchReport> {
    spec.check()?;
    data.check()?;
    let (_, lesson) = prepare(spec, &spec.method, data)?;
    let report = Candidates::new(spec, &spec.method, &lesson).search(&lesson, control)?;
    report.ok_or_else(|| Error::unfit("a search needs two distinct samples of each class, and a fit that converges"))
}

/// Fits the spec's features and applies them. A model of normal samples is scaled by those alone: the attacks' wider
/// range would shrink the very distances that it goes by.
pub(crate) fn prepare(spec: &Spec, method: &Method, data: &Dataset) -> Result<(Features, Lesson)> {
    let features = match method.nu() {
        Some(_) => Features::fit(&data.samples.select(&data.rows_with(Some(Label::Normal))), &spec.features)?,
        None => Features::fit(&data.samples, &spec.features)?,
    };
    Lesson::new(&features, data, spec).map(|lesson| (features, lesson))
}

/// The gamma at which two typical rows have a kernel value of `exp(-2)`: one over the total variance.
pub(crate) fn natural_gamma(rows: &Rows<'_>) -> f64 {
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
    // no feature in common; a narrow kernel would put the odder of the normal rows almost as far out.
    let variance = variance.max(if rows.is_sparse() { 0.5 } else { 0.05 } * mean_square.min(1.0));
    // Three digits are plenty, and read better.
    format!("{:.2e}", 1.0 / variance).parse().ok().filter(|gamma: &f64| gamma.is_normal()).unwrap_or(1.0)
}

/// The grid of one spec.
pub(crate) struct Candidates<'a> {
    spec: &'a Spec,
    methods: Vec<&'a Method>,
    gammas: Vec<f64>,
    /// Rising, so that each fit starts from a feasible earlier one.
    costs: Vec<f64>,
}

/// What one fold carries along C.
#[derive(Default)]
struct Walk<'a> {
    path: Option<CostPath<'a>>,
    /// For the fuzzy methods.
    coefficients: Option<Vec<f64>>,
    prepared: Option<Prepared<'a>>,
}

impl<'a> Candidates<'a> {
    pub(crate) fn new(spec: &'a Spec, method: &'a Method, lesson: &Lesson) -> Self {
        let methods: Vec<&Method> = [method].into_iter().chain(&spec.search.variants).collect();
        let mut gammas = match (&spec.gamma, spec.kernel) {
            (_, KernelSpec::Linear {}) => vec![1.0],
            (Some(grid), _) => grid.values().to_vec(),
            (None, _) => {
                let natural = if method.nu().is_some() {
                    natural_gamma(&lesson.normal().rows)
                } else {
                    natural_gamma(&lesson.rows)
                };
                // Under the narrowest, a model of normal samples finds everything unusual equally far away.
                let factors = &USUAL_GAMMAS[..USUAL_GAMMAS.len() - usize::from(method.nu().is_some())];
                factors.iter().map(|factor| factor * natural).collect()
            }
        };
        let has_cost = methods.iter().any(|method| method.nu().is_none());
        let mut costs =
            if has_cost { spec.c.as_ref().map_or(&USUAL_COSTS[..], Grid::values).to_vec() } else { vec![1.0] };
        gammas.sort_by(f64::total_cmp);
        costs.sort_by(f64::total_cmp);
        Self { spec, methods, gammas, costs }
    }

    pub(crate) fn is_choice(&self) -> bool {
        self.methods.len() * self.gammas.len() * self.costs.len() > 1
    }

    /// The recipe of a cell, or the middle of the grid where nothing was measured.
    pub(crate) fn recipe(&self, cell: Option<SearchCell>) -> Recipe {
        let middle = |values: &[f64]| values[(values.len() - 1) / 2];
        let (variant, c, gamma) =
            cell.map_or((0, middle(&self.costs), middle(&self.gammas)), |cell| (cell.variant, cell.c, cell.gamma));
        let (method, kernel) = (self.methods[variant].clone(), self.spec.kernel.with_gamma(gamma));
        Recipe { method, kernel, c, class_weights: self.spec.class_weights }
    }

    fn cell(&self, path: usize, step: usize, score: f64) -> SearchCell {
        let (variant, gamma) = (path / self.gammas.len(), self.gammas[path % self.gammas.len()]);
        SearchCell { variant, c: self.costs[step], gamma, score }
    }

    /// `None` if the lesson is too small to cross-validate, or no point of the grid could be fitted.
    pub(crate) fn search(&self, lesson: &Lesson, control: &Control) -> Result<Option<SearchReport>> {
        let sample = sample_of(lesson, self.spec);
        let folds = folds_of(&sample, self.spec)?;
        if folds.is_empty() {
            return Ok(None);
        }
        let usual_metric = if self.spec.threshold == Rule::Far { Metric::LogAuc } else { Metric::BalancedAccuracy };
        let metric = self.spec.search.metric.unwrap_or(usual_metric);
        let settings = self.spec.settings(&control.silent());
        let search = Search::new(self.methods.len() * self.gammas.len(), self.costs.len(), folds.len());
        let cells = search.control(control.clone()).run(|Trial { path, step, fold }, walk: &mut Walk<'_>| {
            let (train, test) = &folds[fold];
            let recipe = self.recipe(Some(self.cell(path, step, 0.0)));
            let score = walk
                .scores(&recipe, train, &test.rows, &settings)
                .and_then(|scores| Ok(metric.measure(&test.labels, &scores)?));
            control.check()?;
            // A corner of a wide grid may be beyond the solver; the rest still counts.
            Ok::<_, Error>(score.unwrap_or(f64::NAN))
        })?;
        let report = |cell: &Cell| self.cell(cell.path, cell.step, cell.mean());
        Ok(best_cell(&cells, Cell::mean).map(|best| SearchReport {
            metric,
            folds: folds.len(),
            rows: sample.labels.len(),
            cells: cells.iter().map(report).filter(|cell| !cell.score.is_nan()).collect(),
            best: report(best),
        }))
    }
}

impl<'a> Walk<'a> {
    /// Methods that build on the SVM, or approach it, are tuned as that SVM.
    fn scores(&mut self, recipe: &Recipe, train: &'a Lesson, test: &Rows<'_>, settings: &Settings) -> Result<Vec<f64>> {
        let fit = match &recipe.method {
            Method::Fuzzy(params) => {
                let prepared = match &mut self.prepared {
                    Some(prepared) => prepared,
                    empty => empty.insert(
                        recipe.fuzzy(*params, settings).prepare(TrainingSet::new(&train.rows, &train.labels)?)?,
                    ),
                };
                let fit = prepared.fit(recipe.c, self.coefficients.as_deref())?;
                self.coefficients = Some(fit.coefficients.clone());
                fit
            }
            method => match method.nu() {
                Some(nu) => recipe.fit_normal(nu, &train.normal().rows, None, None, settings)?,
                None => recipe.fit_along(train, &mut self.path, settings)?,
            },
        };
        Ok(fit.model.decision_values(test)?)
    }
}

fn sample_of(lesson: &Lesson, spec: &Spec) -> Lesson {
    let mut rows = stratified_sample(&lesson.labels, spec.search.sample, spec.seed);
    let fewest = spec.search.sample / SMALLEST_SHARE;
    for label in Label::BOTH {
        if rows.iter().filter(|row| lesson.labels[**row] == label).count() < fewest {
            let class = lesson.rows_with(label);
            rows.retain(|row| lesson.labels[*row] != label);
            rows.extend(stratified_sample(&vec![(); class.len()], fewest, spec.seed).into_iter().map(|row| class[row]));
        }
    }
    rows.sort_unstable();
    lesson.select(&rows)
}

/// The parts to train and to test on; none if a class is too small.
fn folds_of(sample: &Lesson, spec: &Spec) -> Result<Vec<(Lesson, Lesson)>> {
    let copies = Duplicates::find(&sample.rows);
    let units = |label: Label| match spec.search.copies_together {
        true => copies.first_row.iter().filter(|row| sample.labels[**row] == label).count(),
        false => sample.rows_with(label).len(),
    };
    let count = spec.search.folds.min(units(Label::Normal)).min(units(Label::Attack));
    let splitter = Splitter::new(&sample.labels, spec.seed);
    let splits = match count {
        0 | 1 => Vec::new(),
        _ if spec.series => forward_folds(sample.labels.len(), count, 0)?,
        _ if spec.search.copies_together => splitter.groups(&copies.group_of).folds(count)?,
        _ => splitter.folds(count)?,
    };
    let has_both = |part: &Lesson| Label::BOTH.iter().all(|label| part.labels.contains(label));
    let parts = splits.iter().map(|split| (sample.select(&split.train), sample.select(&split.test)));
    Ok(parts.filter(|(train, test)| has_both(train) && has_both(test)).collect())
}
