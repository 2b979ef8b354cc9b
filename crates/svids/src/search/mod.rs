//! Chooses C, gamma and the method's variant by cross-validation.

mod fold;
mod walk;

use serde::Serialize;
use svids_core::{Control, Duplicates, Label, TrainingSet};
use svids_eval::{Cell, Fold, GridSearch, Metric, Split, Splitter, forward_folds};

use self::fold::MergedFold;
use self::walk::Walk;
use crate::model::Hyperparameters;
use crate::{Error, Grid, KernelSpec, Method, Result, Spec};

/// The note for a search that had too little data to run.
pub(crate) const TOO_FEW_SAMPLES: &str =
    "there were too few samples of a class to search for C and gamma, so they are middle values";

/// With fewer fits at each gamma, computing only the kernel values that they need is quicker than computing all.
const MIN_FITS_FOR_MATRIX: usize = 4;

/// One point of the grid.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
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
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SearchReport {
    /// What it maximised.
    pub metric: Metric,
    /// The number of folds.
    pub folds: usize,
    /// The size of its sample.
    pub rows: usize,
    /// Every point at which all fits converged.
    pub cells: Vec<SearchCell>,
    /// The best point; of equals, that with the smallest C and then gamma.
    pub best: SearchCell,
    /// Each point at which a fit did not converge, with the solver's message. Any other error ends the search.
    pub failures: Vec<String>,
}

/// The hyperparameters to choose among.
pub(crate) struct Candidates<'a> {
    spec: &'a Spec,
    methods: Vec<Method>,
    pub(crate) gammas: Vec<f64>,
    /// They rise, so that each fit starts from a feasible earlier one.
    pub(crate) costs: Vec<f64>,
}

impl<'a> Candidates<'a> {
    /// The spec's values of C and gamma, or the defaults where it has none.
    pub(crate) fn new(spec: &'a Spec, methods: Vec<Method>, default_costs: &[f64], default_gammas: &[f64]) -> Self {
        let values = |grid: &Option<Grid>, default: &[f64], is_used: bool| {
            let mut values = if is_used { grid.as_ref().map_or(default, Grid::values).to_vec() } else { vec![1.0] };
            values.sort_by(f64::total_cmp);
            values
        };
        let gammas = values(&spec.gamma, default_gammas, !matches!(spec.kernel, KernelSpec::Linear {}));
        let costs = values(&spec.c, default_costs, methods.iter().any(|method| method.nu().is_none()));
        Self { spec, methods, gammas, costs }
    }

    pub(crate) fn is_choice(&self) -> bool {
        self.methods.len() * self.gammas.len() * self.costs.len() > 1
    }

    pub(crate) fn at(&self, variant: usize, c: f64, gamma: f64) -> Hyperparameters {
        let (method, kernel) = (self.methods[variant].clone(), self.spec.kernel.with_gamma(gamma));
        Hyperparameters { method, kernel, c, class_weights: self.spec.class_weights }
    }

    /// Searches `folds` of a sample of `rows` rows. `score` is that of [`GridSearch::run_with`] and measures by `metric`.
    /// Returns the report, and the position of the best point's best score among those that `score` gives.
    pub(crate) fn search(
        &self,
        (folds, rows): (&[Fold], usize),
        metric: Metric,
        score: impl Fn(usize, &[f64]) -> Result<Vec<f64>, svids_eval::Error> + Sync,
        control: &Control,
    ) -> Result<(SearchReport, usize)> {
        let settings = self.spec.settings(&control.silent());
        let merged = self.merged(folds, settings.memory_bytes)?;
        // All variants at one gamma are one walk, so that they share its work. Those of one beta follow one another.
        let beta =
            |variant: &usize| if let Method::Fuzzy(params) = &self.methods[*variant] { params.beta } else { 0.0 };
        let mut variants: Vec<usize> = (0..self.methods.len()).collect();
        variants.sort_by(|a, b| beta(a).total_cmp(&beta(b)));
        let points = |gamma: &f64| {
            variants.iter().flat_map(|variant| self.costs.iter().map(|c| (*variant, *c, *gamma))).collect()
        };
        let walks: Vec<Vec<_>> = self.gammas[..self.distinct_gammas(&merged)].iter().map(points).collect();
        let mut results = GridSearch::new(folds).control(control.clone()).run_on_values(
            &walks,
            |(variant, c, gamma), fold, walk: &mut Walk<'_>| {
                walk.decision_values(&merged[fold], *variant, &self.at(*variant, *c, *gamma), &settings)
            },
            score,
        )?;

        // The report and its ties go by paths of C alone.
        let places = |walk: usize, step: usize| {
            let (first, step) = (variants[step / self.costs.len()] * self.gammas.len(), step % self.costs.len());
            let end = if walk + 1 == walks.len() { self.gammas.len() } else { walk + 1 };
            (walk..end).map(move |gamma| (first + gamma, step))
        };
        let copies = |cell: Cell| places(cell.path, cell.step).map(move |(path, step)| Cell { path, step, ..cell });
        results.cells = results.cells.into_iter().flat_map(copies).collect();
        results.cells.sort_by_key(|cell| (cell.path, cell.step));
        let point = |path: usize, step: usize| {
            (path / self.gammas.len(), self.costs[step], self.gammas[path % self.gammas.len()])
        };
        let cell = |cell: &Cell| {
            let (variant, c, gamma) = point(cell.path, cell.step);
            SearchCell { variant, c, gamma, score: cell.score }
        };
        let (best, mut failures) = (results.best(), Vec::new());
        for failure in results.failures {
            // A corner of a wide grid may be beyond the solver, while the rest still counts.
            if best.is_none() || !failure.error.is_not_converged() {
                return Err(failure.error);
            }
            for (path, step) in places(failure.path, failure.step) {
                let ((variant, c, gamma), error) = (point(path, step), &failure.error);
                failures.push(format!("{} at C = {c}, gamma = {gamma}: {error}", self.methods[variant].name()));
            }
        }
        let best = best.ok_or_else(|| Error::invalid_data("no point of the search has a validation score"))?;
        let cells = results.cells.iter().map(cell).collect();
        Ok((SearchReport { metric, folds: folds.len(), rows, cells, best: cell(&best), failures }, best.choice))
    }

    /// The number of gammas that give different kernel values. Any later ones give the same as the last of these.
    fn distinct_gammas(&self, folds: &[MergedFold]) -> usize {
        if !matches!(self.spec.kernel, KernelSpec::Rbf {}) {
            return self.gammas.len();
        }
        let saturating = folds.iter().map(MergedFold::saturating_gamma).fold(0.0, f64::max);
        self.gammas.len().min(self.gammas.partition_point(|gamma| *gamma < saturating) + 1)
    }

    /// Merges each fold's duplicates. If it pays and `memory_bytes` has room, all gammas share the rows' distances.
    fn merged(&self, folds: &[Fold], memory_bytes: usize) -> Result<Vec<MergedFold>> {
        let mut merged = folds.iter().map(MergedFold::new).collect::<Result<Vec<_>>>()?;
        // The linear kernel has solvers that need no matrix.
        let pays = self.methods.len() * self.costs.len() >= MIN_FITS_FOR_MATRIX
            && self.methods.iter().all(|method| method.nu().is_none())
            && !matches!(self.spec.kernel, KernelSpec::Linear {});
        // Half of the memory is left for the kernel values of the walks that are under way.
        let fits = merged.iter().map(MergedFold::matrix_bytes).sum::<usize>() <= memory_bytes / 2;
        if let Some(gamma) = self.gammas.last().filter(|_| pays && fits) {
            merged.iter_mut().try_for_each(|fold| fold.compute_inner(self.spec.kernel.with_gamma(*gamma)))?;
        }
        Ok(merged)
    }
}

/// The spec's splits of `sample`, stratified by `strata`. There are none if a class is too small.
pub(crate) fn splits(sample: &TrainingSet<'_>, strata: &[impl Ord], spec: &Spec) -> Result<Vec<Split>> {
    let duplicates = Duplicates::find(&sample.rows);
    let units = |label: Label| match spec.search.duplicates_together {
        true => duplicates.first_row.iter().filter(|row| sample.labels[**row] == label).count(),
        false => sample.class(label).len(),
    };
    let count = spec.search.folds.min(units(Label::Normal)).min(units(Label::Attack));
    let splitter = Splitter::new(strata, spec.seed);
    Ok(match count {
        0 | 1 => Vec::new(),
        _ if spec.series => forward_folds(sample.len(), count, 0)?,
        _ if spec.search.duplicates_together => splitter.groups(&duplicates.group_of).folds(count)?,
        _ => splitter.folds(count)?,
    })
}

/// The fold of `split`, if both its parts have both classes.
pub(crate) fn usable_fold(sample: &TrainingSet<'_>, split: &Split) -> Option<Fold> {
    let has_both = |part: &TrainingSet<'_>| Label::BOTH.iter().all(|label| part.labels.contains(label));
    Some(Fold::new(sample, split)).filter(|fold| has_both(&fold.train) && has_both(&fold.test))
}
