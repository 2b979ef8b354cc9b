use std::sync::Mutex;

use rayon::prelude::*;
use svids_core::{Control, DecisionFunction, Estimator, Progress, TrainingSet};

use crate::{Error, Metric, Split};

/// The two parts of one split of a training set.
#[derive(Debug, Clone)]
pub struct Fold {
    /// The rows to fit on.
    pub train: TrainingSet<'static>,
    /// The rows to validate on.
    pub test: TrainingSet<'static>,
}

impl Fold {
    /// Copies the rows that `split` names.
    pub fn new(set: &TrainingSet<'_>, split: &Split) -> Self {
        Self { train: set.select(&split.train), test: set.select(&split.test) }
    }
}

/// The validation score of one point of a grid.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cell {
    /// The path that the point is on.
    pub path: usize,
    /// Its place along that path.
    pub step: usize,
    /// The mean over the folds.
    pub score: f64,
    /// Which of a fit's validation scores this is: the first of those with the highest mean.
    pub choice: usize,
}

/// A point of a grid that could not be fitted.
#[derive(Debug, Clone, PartialEq)]
pub struct Failure<E> {
    /// The path that the point is on.
    pub path: usize,
    /// Its place along that path.
    pub step: usize,
    /// The error of the first fold that failed.
    pub error: E,
}

/// What a [`GridSearch`] found. Each point is in one of the two lists, which are ordered by path and then step.
#[derive(Debug, Clone, PartialEq)]
pub struct SearchResults<E> {
    /// The points that every fold could be fitted at.
    pub cells: Vec<Cell>,
    /// The other points.
    pub failures: Vec<Failure<E>>,
}

impl<E> SearchResults<E> {
    /// The cell with the highest score. Ties go to the earliest step and then path, so list simpler models first.
    pub fn best(&self) -> Option<Cell> {
        let scored = self.cells.iter().copied().filter(|cell| !cell.score.is_nan());
        scored.min_by(|a, b| b.score.total_cmp(&a.score).then((a.step, a.path).cmp(&(b.step, b.path))))
    }
}

/// A cross-validated grid search for any learner.
///
/// A grid is a list of paths. A path is a list of hyperparameters along which a fit can start from the one before, such
/// as rising values of C. Paths and folds run in parallel, and the result does not depend on the number of threads.
#[derive(Debug, Clone)]
pub struct GridSearch<'a> {
    folds: &'a [Fold],
    control: Control,
}

impl<'a> GridSearch<'a> {
    /// A search that validates on `folds`.
    pub fn new(folds: &'a [Fold]) -> Self {
        Self { folds, control: Control::default() }
    }

    /// Reports each fit under the stage `"search"`, and stops between fits once cancelled.
    pub fn control(self, control: Control) -> Self {
        Self { control, ..self }
    }

    /// Fits each estimator of `paths` from a cold start, and measures it by `metric`.
    pub fn run<L>(&self, paths: &[Vec<L>], metric: Metric) -> Result<SearchResults<L::Error>, Error>
    where
        L: Estimator<Error: From<<L::Fitted as DecisionFunction>::Error>> + Sync,
    {
        self.run_with(paths, |estimator, set, (): &mut ()| estimator.fit_set(set), self.scorer(metric))
    }

    /// The `score` of [`GridSearch::run_with`] that measures by one metric.
    pub fn scorer(&self, metric: Metric) -> impl Fn(usize, &[f64]) -> Result<Vec<f64>, Error> + Sync {
        move |fold, values| Ok(vec![metric.measure(&self.folds[fold].test.labels, values)?])
    }

    /// As [`GridSearch::run`], with warm starts and scores of the caller's.
    ///
    /// `fit` gets a state that it carries along one path of one fold, starting as the default. `score` gets the number
    /// of a fold and the decision values of its test rows. It gives one validation score for each choice that needs no
    /// new fit, such as a weight in an ensemble.
    pub fn run_with<P: Sync, State: Default, M: DecisionFunction, E: From<M::Error> + Send>(
        &self,
        paths: &[Vec<P>],
        fit: impl Fn(&P, &'a TrainingSet<'static>, &mut State) -> Result<M, E> + Sync,
        score: impl Fn(usize, &[f64]) -> Result<Vec<f64>, Error> + Sync,
    ) -> Result<SearchResults<E>, Error> {
        let values = |point: &P, fold: usize, state: &mut State| {
            let Fold { train, test } = &self.folds[fold];
            Ok(fit(point, train, state)?.decision_function(&test.rows)?.to_vec())
        };
        self.run_on_values(paths, values, score)
    }

    /// As [`GridSearch::run_with`], for a caller that has a quicker way to the decision values than through a model.
    ///
    /// `values` gets the number of a fold in place of its training rows, and gives the decision values of its test rows.
    pub fn run_on_values<P: Sync, State: Default, E: Send>(
        &self,
        paths: &[Vec<P>],
        values: impl Fn(&P, usize, &mut State) -> Result<Vec<f64>, E> + Sync,
        score: impl Fn(usize, &[f64]) -> Result<Vec<f64>, Error> + Sync,
    ) -> Result<SearchResults<E>, Error> {
        let folds = self.folds.len();
        Error::check_count("folds", 1, folds)?;
        let (fits, total) = (Mutex::new(0), Some((paths.iter().map(Vec::len).sum::<usize>() * folds) as u64));
        let walk = |number: usize| {
            let mut state = State::default();
            let step = |point| {
                self.control.check()?;
                let values = values(point, number % folds, &mut state);
                // A fit that was cancelled is no failure of its point.
                self.control.check()?;
                if let Ok(mut done) = fits.lock() {
                    *done += 1;
                    self.control.report(Progress { stage: "search", done: *done, total, gap: None });
                }
                match values {
                    Ok(values) => score(number % folds, &values).map(Ok),
                    Err(error) => Ok(Err(error)),
                }
            };
            paths[number / folds].iter().map(step).collect::<Result<Vec<_>, Error>>().map(Vec::into_iter)
        };
        // Walks differ much in length, so each thread takes the next one when it is free.
        let mut walks: Vec<_> = (0..paths.len() * folds).par_bridge().map(|number| (number, walk(number))).collect();
        walks.sort_unstable_by_key(|(number, _)| *number);
        let mut walks = walks.into_iter().map(|(_, walk)| walk).collect::<Result<Vec<_>, _>>()?;

        let mut results = SearchResults { cells: Vec::new(), failures: Vec::new() };
        for (path, walks) in walks.chunks_mut(folds).enumerate() {
            for step in 0..paths[path].len() {
                let outcomes: Vec<_> = walks.iter_mut().filter_map(Iterator::next).collect();
                match outcomes.into_iter().collect::<Result<Vec<Vec<f64>>, E>>() {
                    Ok(scores) => results.cells.extend(best_choice(&scores).map(|(choice, score)| Cell {
                        path,
                        step,
                        score,
                        choice,
                    })),
                    Err(error) => results.failures.push(Failure { path, step, error }),
                }
            }
        }
        Ok(results)
    }
}

/// The first choice with the highest mean, and that mean, from each fold's score for each choice.
fn best_choice(folds: &[Vec<f64>]) -> Option<(usize, f64)> {
    let mean = |choice: usize| folds.iter().map(|scores| scores[choice]).sum::<f64>() / folds.len() as f64;
    let means = (0..folds.iter().map(Vec::len).min()?).map(mean).enumerate();
    means.reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// `count` values from `2^first` to `2^last`, evenly spaced in the exponent.
pub fn powers_of_two(first: f64, last: f64, count: usize) -> Vec<f64> {
    (0..count).map(|k| (first + (last - first) * k as f64 / (count.max(2) - 1) as f64).exp2()).collect()
}
