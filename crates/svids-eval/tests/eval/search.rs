use std::sync::atomic::{AtomicUsize, Ordering};

use svids_core::{Cancelled, Control};
use svids_eval::{Cell, Search, Trial, best_cell, powers_of_two};

/// A learner whose outcome depends on every earlier step of its walk.
fn running_sum(trial: Trial, sum: &mut f64) -> Result<f64, Cancelled> {
    *sum += (100 * trial.path + 10 * trial.step + trial.fold) as f64;
    Ok(*sum)
}

#[test]
fn state_follows_one_fold_along_one_path_on_any_number_of_threads() {
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Search::new(3, 4, 2).run(running_sum).unwrap())
    };
    let cells = run(1);
    assert_eq!((cells.len(), &cells[6]), (12, &Cell { path: 1, step: 2, folds: vec![330.0, 333.0] }));
    assert_eq!(cells, run(5));
}

#[test]
fn a_cancelled_search_resumes_to_the_same_cells() {
    let (control, mut saved) = (Control::default(), Vec::new());
    let stopped = Search::new(200, 4, 2).control(control.clone()).run_reporting(running_sum, |cell| {
        saved.push(cell.clone());
        if cell.step == 3 {
            control.cancel();
        }
        Ok(())
    });
    assert_eq!(stopped, Err(Cancelled));

    let fits = AtomicUsize::new(0);
    let resumed = Search::new(200, 4, 2).resume(saved).run(|trial, sum| {
        fits.fetch_add(1, Ordering::Relaxed);
        running_sum(trial, sum)
    });
    assert_eq!(resumed, Search::new(200, 4, 2).run(running_sum));
    assert!(fits.into_inner() <= 199 * 4 * 2);
}

#[test]
fn the_simplest_of_the_best_cells_wins() {
    let cell = |path, step, score| Cell { path, step, folds: vec![score] };
    let cells = [cell(0, 0, f64::NAN), cell(0, 1, 0.9), cell(1, 0, 0.9), cell(1, 1, 0.8)];
    assert_eq!(best_cell(&cells, Cell::mean), Some(&cells[2]));
    assert_eq!(powers_of_two(-1.0, 3.0, 3), [0.5, 2.0, 8.0]);
}
