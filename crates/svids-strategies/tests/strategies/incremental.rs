use svids_core::{Control, Row};
use svids_strategies::Label::{Attack, Normal};
use svids_strategies::{Error, Expansion, Incremental, IncrementalParams, Kernel, Label, Rule, Settings, Svm};

use crate::{KERNEL, assert_same_function, line, squares, svm};

fn params(rule: Rule, k: usize) -> IncrementalParams {
    IncrementalParams { rule, k: Some(k), budget: None }
}

fn first_learner() -> Incremental {
    let (rows, labels) = squares(30, 1);
    Incremental::fit(&svm(KERNEL, 2.0), &rows, &labels).unwrap()
}

#[test]
fn sisvm_follows_a_hand_worked_case() {
    // The support vectors are 0 and 10. Rows 1 and 2 come first and agree with their nearer one; then the attack at 4,
    // which is nearer to the normal vector, is added and moves the boundary from 5 to 2.
    let mut learner = Incremental::fit(&svm(Kernel::Linear, 100.0), line(&[0.0, 10.0]), &[Normal, Attack]).unwrap();
    let history = learner.learn(line(&[4.0, 9.5, 1.0]), &[Attack, Attack, Normal], &params(Rule::Sisvm, 2), 0).unwrap();
    assert_eq!(history.iter().map(|round| round.added.clone()).collect::<Vec<_>>(), [vec![], vec![(0, Attack)]]);
    assert!(learner.model().scores(line(&[2.0])).unwrap()[0].abs() < 1e-4);
}

/// Equation 3 of the paper, in plain f64.
fn similarity(model: &Expansion, row: Row<'_>, class: Label) -> f64 {
    let support = model.combination().vectors().iter().zip(model.combination().coefficients());
    let distance = |vector: Row<'_>| {
        let squared: f64 = row.values().iter().zip(vector.values()).map(|(a, b)| f64::from(a - b).powi(2)).sum();
        (2.0 - 2.0 * (-0.5 * squared).exp()).sqrt()
    };
    let distances: Vec<f64> = support.filter(|(_, c)| class.sign() * **c > 0.0).map(|(v, _)| distance(v)).collect();
    distances.len() as f64 / distances.iter().sum::<f64>()
}

#[test]
fn each_round_of_sisvm_is_the_papers_step() {
    let ((rows, labels), mut models) = (squares(80, 2), Vec::new());
    let mut keep = |_: &_, model: &Expansion| models.push(model.clone());
    let history = first_learner().learn_watching(&rows, &labels, &params(Rule::Sisvm, 3), 0, &mut keep).unwrap();
    let mut waiting: Vec<usize> = (0..80).collect();
    for (round, model) in history.iter().zip(&models) {
        let to = |row: usize, class| similarity(model, rows.row(row), class);
        waiting.sort_by(|a, b| to(*b, Normal).max(to(*b, Attack)).total_cmp(&to(*a, Normal).max(to(*a, Attack))));
        let examined = waiting.drain(..waiting.len().min(3)).map(|row| (row, labels[row]));
        let expected: Vec<_> = examined.filter(|(row, label)| to(*row, label.opposite()) >= to(*row, *label)).collect();
        assert_eq!(round.added, expected);
    }
    assert!(waiting.is_empty() && history.iter().any(|round| !round.added.is_empty()));
}

#[test]
fn the_exhaustive_rules_end_at_the_svm_of_everything() {
    let ((mut all, mut all_labels), (rows, labels)) = (squares(30, 1), squares(150, 2));
    all.append(&rows).unwrap();
    all_labels.extend(&labels);
    let ceiling = Incremental::fit(&svm(KERNEL, 2.0), &all, &all_labels).unwrap();
    for rule in [Rule::Kkt, Rule::Pisvm, Rule::Random] {
        let mut learner = first_learner();
        learner.learn(&rows, &labels, &params(rule, 2), 5).unwrap();
        assert_same_function(learner.model(), ceiling.model());
        assert_eq!(learner.rows().len() == 180, rule == Rule::Random);
    }
}

#[test]
fn pisvm_takes_the_least_probable_violator_of_each_class() {
    let (rows, labels) = (line(&[-1.0, 0.0, 1.0, 9.0, 10.0, 11.0]), [Normal, Normal, Normal, Attack, Attack, Attack]);
    let mut learner = Incremental::fit(&svm(Kernel::Linear, 1.0), &rows, &labels).unwrap();
    let (batch, labels) = (line(&[2.0, 4.0, -30.0, 6.0, 8.0]), [Normal, Normal, Normal, Attack, Attack]);
    let history = learner.learn(&batch, &labels, &params(Rule::Pisvm, 2), 0).unwrap();
    assert_eq!(history[0].added, [(1, Normal), (3, Attack)]);
}

#[test]
fn a_budget_caps_the_rows_added() {
    let ((rows, labels), mut learner) = (squares(50, 2), first_learner());
    learner.learn(&rows, &labels, &IncrementalParams { budget: Some(7), ..params(Rule::Random, 3) }, 1).unwrap();
    assert_eq!(learner.rows().len(), 37);
}

#[test]
fn a_saved_model_goes_on_where_it_was() {
    let (mut rows, mut labels) = squares(40, 1);
    rows.append(&squares(40, 1).0).unwrap();
    labels.extend_from_within(..);
    let first = Incremental::fit(&svm(KERNEL, 2.0), &rows, &labels).unwrap();
    let saved = serde_json::from_str(&serde_json::to_string(first.model()).unwrap()).unwrap();
    let mut resumed = Incremental::resume(&svm(KERNEL, 2.0), &saved).unwrap();

    // A row beyond the margin forces a retraining that must change nothing, even though the first rows had copies.
    let safe = rows.iter().position(|row| first.model().score(row).unwrap() > 1.05).unwrap();
    resumed.learn(rows.select(&[safe]), &[Attack], &params(Rule::Random, 1), 0).unwrap();
    assert_same_function(resumed.model(), first.model());

    let surprise = svids_strategies::Rows::dense(2, 2, vec![-1.5, 0.0, -1.6, 0.1]).unwrap();
    resumed.learn(&surprise, &[Attack; 2], &IncrementalParams::default(), 0).unwrap();
    assert!(resumed.model().scores(&surprise).unwrap()[0] > first.model().scores(&surprise).unwrap()[0] + 0.1);
    assert!(Incremental::resume(&svm(Kernel::Linear, 2.0), &saved).is_err());
}

#[test]
fn a_failed_batch_leaves_the_learner_as_it_was() {
    let (control, (rows, labels)) = (Control::default(), squares(30, 1));
    let svm = Svm::new(KERNEL, 2.0).settings(Settings { control: control.clone(), ..Settings::default() });
    let mut learner = Incremental::fit(&svm, &rows, &labels).unwrap();
    assert!(learner.learn(line(&[1.0]), &[Attack], &params(Rule::Sisvm, 2), 0).is_err());
    assert!(learner.learn(&rows, &labels[1..], &params(Rule::Sisvm, 2), 0).is_err());
    assert!(learner.learn(&rows, &labels, &params(Rule::Sisvm, 0), 0).is_err());

    let mut cancel_after_one =
        |round: &svids_strategies::Round, _: &_| round.added.iter().for_each(|_| control.cancel());
    let result = learner.learn_watching(&rows, &labels, &params(Rule::Random, 2), 0, &mut cancel_after_one);
    assert!(matches!(result, Err(Error::Cancelled(_))));
    assert_eq!(learner.rows().len(), 30);
}
