use ndarray::Array1;
use svids_core::{Control, DataError, DecisionFunction, Estimator, Rows, TrainingSet};
use svids_eval::{Cell, Error, Fold, GridSearch, Metric, Split, powers_of_two};

/// A learner that ignores its data and cuts the first column at this value. It fails at a negative one.
struct Cut(f64);

impl Estimator for Cut {
    type Fitted = Self;
    type Error = DataError;

    fn fit_set(&self, _: &TrainingSet<'_>) -> Result<Self, DataError> {
        svids_core::check_weights(&[self.0], 1).map(|()| Self(self.0))
    }
}

impl DecisionFunction for Cut {
    type Error = DataError;

    fn decision_function<'r>(&self, rows: impl Into<Rows<'r>>) -> Result<Array1<f64>, DataError> {
        Ok(rows.into().values().iter().map(|value| f64::from(*value) - self.0).collect())
    }
}

/// The values 0 to 7, of which 4 and up are attacks. One fold tests on the even ones and the other on the odd ones.
fn folds() -> [Fold; 2] {
    let rows = Rows::dense(8, 1, (0..8).map(|value| value as f32).collect::<Vec<_>>()).unwrap();
    let set = TrainingSet::new(rows, (0..8).map(|value| value >= 4)).unwrap();
    let every_other = |first: usize| (first..8).step_by(2).collect();
    [0, 1].map(|first| Fold::new(&set, &Split { train: every_other(1 - first), test: every_other(first) }))
}

#[test]
fn the_simplest_of_the_best_points_wins_and_failures_are_listed() {
    let paths = [vec![Cut(-1.0), Cut(3.5)], vec![Cut(3.2), Cut(5.5)]];
    let results = GridSearch::new(&folds()).run(&paths, Metric::Accuracy).unwrap();
    assert_eq!(results.cells.iter().map(|cell| cell.score).collect::<Vec<_>>(), [1.0, 1.0, 0.75]);
    assert_eq!(results.best(), Some(Cell { path: 1, step: 0, score: 1.0, choice: 0 }));
    assert_eq!(results.failures.iter().map(|failure| (failure.path, failure.step)).collect::<Vec<_>>(), [(0, 0)]);
    assert_eq!(powers_of_two(-1.0, 3.0, 3), [0.5, 2.0, 8.0]);
}

#[test]
fn state_follows_one_fold_along_one_path_on_any_number_of_threads() {
    let (folds, paths) = (folds(), [vec![1.0, 2.0, 3.0], vec![10.0, 20.0]]);
    let running_sum = |step: &f64, _: &TrainingSet<'_>, sum: &mut f64| {
        *sum += step;
        Ok::<_, DataError>(Cut(*sum))
    };
    for threads in [1, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let scores = |_, values: &[f64]| Ok(vec![0.0, -values[0], -values[0]]);
        let results = pool.install(|| GridSearch::new(&folds).run_with(&paths, running_sum, scores).unwrap());
        let found: Vec<_> = results.cells.iter().map(|cell| (cell.choice, cell.score)).collect();
        assert_eq!(found, [0.5, 2.5, 5.5, 9.5, 29.5].map(|score| (1, score)));
    }
}

#[test]
fn a_cancelled_search_is_an_error() {
    let control = Control::default();
    control.cancel();
    let results = GridSearch::new(&folds()).control(control).run(&[vec![Cut(1.0)]], Metric::Auc);
    assert!(matches!(results, Err(Error::Cancelled(_))));
}
