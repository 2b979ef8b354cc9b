//! The online learner.

use ndarray::Array2;
use svids_solvers::*;

use crate::support::*;

const SELECTIONS: [Selection; 4] = [Selection::Random, Selection::Gradient, Selection::Active, Selection::AutoActive];

fn learner(c: f64, width: usize) -> OnlineSvm {
    OnlineSvm::new(&Lasvm::new(RBF).c(c), width).unwrap()
}

fn stream(learner: &mut OnlineSvm, rows: &Rows<'_>, labels: &[Label], order: impl IntoIterator<Item = usize>) {
    order.into_iter().for_each(|row| learner.learn(row as u64, rows.row(row), labels[row]).unwrap());
}

fn accuracy(model: &KernelModel, width: usize) -> f64 {
    let (rows, labels) = clouds(99, 3000, width);
    model.predict(&rows).unwrap().iter().zip(labels).filter(|(a, b)| *a == b).count() as f64 / 3000.0
}

#[test]
fn run_to_convergence_it_reaches_the_batch_optimum_with_repeated_rows() {
    let (distinct, distinct_labels) = clouds(1, 300, 3);
    let duplicates: Vec<usize> = (0..900).map(|row| row * row % 301 % 300).collect();
    // Some duplicates get the other label.
    let labels: Vec<Label> = duplicates
        .iter()
        .enumerate()
        .map(|(at, row)| Label::from(distinct_labels[*row].is_attack() != (at % 17 == 0)))
        .collect();
    let rows = distinct.select(&duplicates);
    for (selection, c) in SELECTIONS.into_iter().zip([1e4, 0.1, 3.0, 30.0]) {
        let batch = Svc::new(RBF).c(c).class_weights([1.0, 2.0]).fit(&rows, &labels).unwrap();
        let mut learner = OnlineSvm::new(&Lasvm::new(RBF).c(c).class_weights([1.0, 2.0]), 3).unwrap();
        let schedule = Schedule { selection, epochs: Epochs::UntilConverged, ..Schedule::default() };
        let report = learner.train(&rows, &labels, &schedule, &Control::default()).unwrap();
        assert!(report.converged());
        assert_close(report.objective, batch.report.objective, 1e-4);
        assert_all_close(&learner.model().unwrap().decision_values(&rows).unwrap(), &batch.decision_values, 0.03);
    }
}

#[test]
fn a_second_visit_adds_nothing_but_a_duplicate_does() {
    let objective = |ids: [u64; 3]| {
        let mut learner = learner(0.1, 1);
        for id in ids {
            learner.learn(id, Row::Dense(&[0.0]), Label::Normal).unwrap();
            learner.learn(id + 10, Row::Dense(&[90.0]), Label::Attack).unwrap();
        }
        learner.finish(&Control::default()).unwrap().objective
    };
    // Two orthogonal points at the bound `b` give `b² - 2b`.
    assert_all_close(&[objective([0, 0, 0]), objective([0, 1, 2])], &[-0.19, -0.51], 1e-9);
}

#[test]
fn finishing_ends_where_repeated_reprocessing_does() {
    let (rows, labels) = clouds(2, 600, 4);
    let mut finished = learner(5.0, 4);
    stream(&mut finished, &rows, &labels, 0..600);
    let mut reprocessed = finished.clone();
    let objective = finished.finish(&Control::default()).unwrap().objective;
    while reprocessed.gap() > 1e-3 {
        reprocessed.reprocess();
    }
    // Reprocessing drops members on the way, and so may end a little short.
    assert_close(reprocessed.finish(&Control::default()).unwrap().objective, objective, 5e-3);
    assert_close(
        finished.decision_value(rows.row(0)).unwrap(),
        finished.model().unwrap().decision_value(rows.row(0)).unwrap(),
        1e-4,
    );
}

#[test]
fn saving_and_the_cache_size_change_no_result() {
    let (dense, labels) = clouds(3, 2000, 4);
    let offsets: Vec<usize> = (0..=2000).map(|row| 4 * row).collect();
    let sparse = Rows::sparse(9001, offsets, [0, 9, 90, 9000].repeat(2000), dense.values()).unwrap();
    for rows in [&dense, &sparse] {
        let mut whole = learner(10.0, rows.width());
        stream(&mut whole, rows, &labels, 0..2000);
        let settings = Settings { memory_bytes: 20_000, ..Settings::default() };
        let mut small = OnlineSvm::new(&Lasvm::new(RBF).c(10.0).settings(settings), rows.width()).unwrap();
        for start in (0..2000).step_by(250) {
            stream(&mut small, rows, &labels, start..start + 250);
            assert!(small.cache_bytes_used() <= 20_000);
            small = serde_json::from_str(&serde_json::to_string(&small).unwrap()).unwrap();
        }
        assert_eq!(small.model().unwrap(), whole.model().unwrap());
    }
}

#[test]
fn a_stream_that_begins_with_one_class_is_learned_in_bounded_memory() {
    let (rows, labels) = clouds(4, 9000, 6);
    let mut learner = learner(1.0, 6);
    assert_eq!(learner.decision_value(rows.row(0)), Ok(0.0));
    stream(&mut learner, &rows, &labels, (0..7000).filter(|row| !labels[*row].is_attack()));
    assert_eq!(learner.decision_value(rows.row(1)), Ok(-1.0));
    assert_eq!(learner.finish(&Control::default()), Err(Error::OneLabel));
    assert!(serde_json::to_value(&learner).unwrap()["slots"].as_array().unwrap().len() < 1300);
    stream(&mut learner, &rows, &labels, 7000..9000);
    let batch = Svc::new(RBF).fit(&rows, &labels).unwrap().model;
    assert!(accuracy(&learner.model().unwrap(), 6) > accuracy(&batch, 6) - 0.015);
}

#[test]
fn a_flood_of_duplicates_keeps_few_ids() {
    let mut learner = learner(1.0, 1);
    let rows = Rows::from(Array2::from_shape_fn((50_000, 1), |(row, _)| (row % 2) as f32));
    stream(&mut learner, &rows, &[Label::Normal, Label::Attack].repeat(25_000), 0..50_000);
    assert!(serde_json::to_string(&learner).unwrap().len() < 1000);
    assert_close(learner.decision_value(rows.row(1)).unwrap(), 1.0, 1e-3);
}

#[test]
fn active_selection_needs_fewer_labels_than_random() {
    let (rows, labels) = clouds(5, 6000, 8);
    let [random, _, active, auto] = SELECTIONS.map(|selection| {
        let mut learner = learner(1.0, 8);
        let schedule = Schedule { selection, label_budget: Some(250), ..Schedule::default() };
        assert!(learner.train(&rows, &labels, &schedule, &Control::default()).unwrap().converged());
        assert_eq!(learner.rows_seen(), 250);
        accuracy(&learner.model().unwrap(), 8)
    });
    assert!(active > random && auto > random, "{random} {active} {auto}");
}

#[test]
fn selection_on_a_pipe_keeps_within_its_buffer() {
    let (rows, labels) = clouds(6, 2000, 8);
    for selection in SELECTIONS {
        let (mut learner, mut selector) = (learner(1.0, 8), Selector::new(selection, 200, 0));
        for ((id, row), label) in (0..).zip(rows.iter()).zip(&labels) {
            selector.offer(&mut learner, id, row, *label).unwrap();
            assert!(selector.buffered() <= 200);
        }
        selector.drain(&mut learner).unwrap();
        assert_eq!(learner.rows_seen() == 2000, selection == Selection::Random);
        assert!(accuracy(&learner.model().unwrap(), 8) > 0.95);
    }
}

#[test]
fn a_run_has_converged_once_it_is_finished() {
    let (rows, labels) = clouds(7, 200, 3);
    for finish in [true, false] {
        let fit = Lasvm::new(RBF).schedule(Schedule { finish, ..Schedule::default() }).fit(&rows, &labels).unwrap();
        assert_eq!((fit.report.converged(), fit.report.gap <= 1e-3), (finish, finish));
    }
}

#[test]
fn a_bad_row_is_refused_and_changes_nothing() {
    let mut learner = learner(1.0, 2);
    for row in [Row::Dense(&[1.0]), Row::Dense(&[1.0, f32::NAN]), Row::Sparse { columns: &[1, 0], values: &[1.0, 1.0] }]
    {
        assert!(matches!(learner.learn(0, row, Label::Attack), Err(Error::Data(_))));
    }
    assert_eq!(learner.rows_seen(), 0);
    assert!(OnlineSvm::new(&Lasvm::new(RBF).c(-1.0), 2).is_err());
}
