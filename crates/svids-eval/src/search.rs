use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::iter::{ParallelBridge, ParallelIterator};
use serde::{Deserialize, Serialize};
use svids_core::{Cancelled, Control, Progress};

/// One fit of a [`Search`]. The caller maps these numbers to parameters and rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Trial {
    /// The parameters that a warm start cannot cross, such as gamma.
    pub path: usize,
    /// The place along the path, such as the index of a rising C.
    pub step: usize,
    /// The split of the data.
    pub fold: usize,
}

/// One point of the grid, with what each fold measured there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cell<T = f64> {
    /// See [`Trial::path`].
    pub path: usize,
    /// See [`Trial::step`].
    pub step: usize,
    /// The outcomes, in fold order.
    pub folds: Vec<T>,
}

impl Cell {
    /// The mean over the folds.
    pub fn mean(&self) -> f64 {
        self.folds.iter().sum::<f64>() / self.folds.len() as f64
    }
}

/// The cell of highest `merit`. Ties go to the earliest step and then path, so list simpler models first. Cells whose
/// merit is NaN never win.
pub fn best_cell<T>(cells: &[Cell<T>], merit: impl Fn(&Cell<T>) -> f64) -> Option<&Cell<T>> {
    let rated = cells.iter().map(|cell| (merit(cell), cell)).filter(|(merit, _)| !merit.is_nan());
    rated.min_by(|(a, x), (b, y)| b.total_cmp(a).then((x.step, x.path).cmp(&(y.step, y.path)))).map(|(_, cell)| cell)
}

/// `count` values from `2^first` to `2^last`, evenly spaced in the exponent.
pub fn powers_of_two(first: f64, last: f64, count: usize) -> Vec<f64> {
    (0..count).map(|k| (first + (last - first) * k as f64 / (count.max(2) - 1) as f64).exp2()).collect()
}

/// A cross-validated grid search for any learner.
///
/// The grid is `paths` by `steps`. Each fold walks each path in step order, carrying a state of the caller's choice
/// from fit to fit, and these walks run in parallel. The result does not depend on the number of threads.
#[derive(Debug, Clone)]
pub struct Search<T = f64> {
    paths: usize,
    steps: usize,
    folds: usize,
    finished: BTreeMap<(usize, usize), Cell<T>>,
    control: Control,
}

/// What the walks share.
struct Ledger<T, E, F> {
    finished: BTreeMap<(usize, usize), Cell<T>>,
    pending: BTreeMap<(usize, usize), BTreeMap<usize, T>>,
    /// Errors by `(path, fold)`.
    errors: BTreeMap<(usize, usize), E>,
    fits: u64,
    on_cell: F,
}

impl<T: Send> Search<T> {
    /// A search of `paths * steps * folds` fits.
    pub fn new(paths: usize, steps: usize, folds: usize) -> Self {
        Self { paths, steps, folds, finished: BTreeMap::new(), control: Control::default() }
    }

    /// Reports each fit under the stage `"search"`, and stops between fits once cancelled.
    pub fn control(self, control: Control) -> Self {
        Self { control, ..self }
    }

    /// Takes the cells that an interrupted run reported. Finished paths are skipped. A half-finished one is walked
    /// again from its start, so that its warm starts, and so its results, are those of an unbroken run.
    pub fn resume(mut self, cells: impl IntoIterator<Item = Cell<T>>) -> Self {
        let fits = |cell: &Cell<T>| cell.path < self.paths && cell.step < self.steps && cell.folds.len() == self.folds;
        self.finished.extend(cells.into_iter().filter(fits).map(|cell| ((cell.path, cell.step), cell)));
        self
    }

    /// Runs `fit` for every trial and returns the cells by path and then step. Each walk's state starts as
    /// `State::default()`: keep the last solution in it, and anything else worth reusing.
    pub fn run<State: Default, E: From<Cancelled> + Send>(
        self,
        fit: impl Fn(Trial, &mut State) -> Result<T, E> + Sync,
    ) -> Result<Vec<Cell<T>>, E> {
        self.run_reporting(fit, |_| Ok(()))
    }

    /// As [`Search::run`], and passes each new cell to `on_cell` as soon as its last fold is done.
    pub fn run_reporting<State: Default, E: From<Cancelled> + Send>(
        self,
        fit: impl Fn(Trial, &mut State) -> Result<T, E> + Sync,
        on_cell: impl FnMut(&Cell<T>) -> Result<(), E> + Send,
    ) -> Result<Vec<Cell<T>>, E> {
        let Self { paths, steps, folds, finished, control } = self;
        let unfinished = |path: &usize| (0..steps).any(|step| !finished.contains_key(&(*path, step)));
        let open: Vec<usize> = (0..paths).filter(unfinished).collect();
        let fits = ((paths - open.len()) * steps * folds) as u64;
        let ledger = Mutex::new(Ledger { finished, pending: BTreeMap::new(), errors: BTreeMap::new(), fits, on_cell });

        let walk = |path, fold| {
            let mut state = State::default();
            (0..steps).try_for_each(|step| {
                control.check()?;
                let trial = Trial { path, step, fold };
                let outcome = fit(trial, &mut state)?;
                let mut ledger = lock(&ledger);
                ledger.enter(trial, outcome, folds)?;
                let total = Some((paths * steps * folds) as u64);
                control.report(Progress { stage: "search", done: ledger.fits, total, gap: None });
                Ok(())
            })
        };
        // Walks start in order and always run to their end. So paths finish one after another, ready to be saved, and
        // the earliest failing walk is the same on any number of threads.
        let walks = open.iter().flat_map(|path| (0..folds).map(move |fold| (*path, fold)));
        walks.take_while(|_| lock(&ledger).errors.is_empty()).par_bridge().for_each(|(path, fold)| {
            if let Err(error) = walk(path, fold) {
                lock(&ledger).errors.insert((path, fold), error);
            }
        });
        let Ledger { finished, errors, .. } = ledger.into_inner().unwrap_or_else(PoisonError::into_inner);
        errors.into_values().next().map_or_else(|| Ok(finished.into_values().collect()), Err)
    }
}

impl<T, E, F: FnMut(&Cell<T>) -> Result<(), E>> Ledger<T, E, F> {
    fn enter(&mut self, Trial { path, step, fold }: Trial, outcome: T, folds: usize) -> Result<(), E> {
        self.fits += 1;
        let outcomes = self.pending.entry((path, step)).or_default();
        outcomes.insert(fold, outcome);
        if outcomes.len() == folds && !self.finished.contains_key(&(path, step)) {
            let cell = Cell { path, step, folds: std::mem::take(outcomes).into_values().collect() };
            (self.on_cell)(&cell)?;
            self.finished.insert((path, step), cell);
        }
        Ok(())
    }
}

/// A panic in one walk reaches the caller through rayon, so a poisoned lock needs no report of its own.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
