use svids_core::{Control, Row};
use svids_strategies::Label::{Attack, Normal};
use svids_strategies::{
    Error, Estimator, Incremental, IncrementalFit, IncrementalParams, Kernel, KernelModel, Label, Round, Rows, Rule,
    Update,
};

use crate::{KERNEL, assert_same_function, line, set, squares, svm};

fn learner(rule: Rule, k: usize) -> Incremental {
    Incremental { svc: svm(KERNEL, 2.0), params: IncrementalParams { rule, k: Some(k), budget: None }, seed: 5 }
}

fn first_fit() -> IncrementalFit {
    let (rows, labels) = squares(30, 1);
    learner(Rule::Sisvm, 2).fit(&rows, &labels).unwrap()
}

#[test]
fn sisvm_follows_a_hand_worked_case() {
    // The support vectors are 0 and 10. Rows 1 and 2 come first and agree with their nearer one; then the attack at 4,
    // which is nearer to the normal vector, is added and moves the boundary from 5 to 2.
    let learner = Incremental { svc: svm(Kernel::Linear, 100.0), ..learner(Rule::Sisvm, 2) };
    let first = learner.fit(line(&[0.0, 10.0]), [Normal, Attack]).unwrap();
    let IncrementalFit { model, history, .. } =
        learner.update(first, &set(line(&[4.0, 9.5, 1.0]), &[Attack, Attack, Normal])).unwrap();
    assert_eq!(history.iter().map(|round| round.added.clone()).collect::<Vec<_>>(), [vec![], vec![(0, Attack)]]);
    assert!(model.decision_values(line(&[2.0])).unwrap()[0].abs() < 1e-4);
}

/// Equation 3 of the paper, in plain f64.
fn similarity(model: &KernelModel, row: Row<'_>, class: Label) -> f64 {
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
    let mut keep = |_: &_, model: &KernelModel| models.push(model.clone());
    let history =
        learner(Rule::Sisvm, 3).update_watching(first_fit(), &set(&rows, &labels), &mut keep).unwrap().history;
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
    let ceiling = svm(KERNEL, 2.0).fit(&all, &all_labels).unwrap();
    for rule in [Rule::Kkt, Rule::Pisvm, Rule::Random] {
        let fit = learner(rule, 2).update(first_fit(), &set(&rows, &labels)).unwrap();
        assert_same_function(&fit.model, &ceiling.model);
        assert_eq!(fit.set.len() == 180, rule == Rule::Random);
    }
}

#[test]
fn pisvm_takes_the_least_probable_violator_of_each_class() {
    let (rows, labels) = (line(&[-1.0, 0.0, 1.0, 9.0, 10.0, 11.0]), [Normal, Normal, Normal, Attack, Attack, Attack]);
    let learner = Incremental { svc: svm(Kernel::Linear, 1.0), ..learner(Rule::Pisvm, 2) };
    let batch = set(line(&[2.0, 4.0, -30.0, 6.0, 8.0]), &[Normal, Normal, Normal, Attack, Attack]);
    let fit = learner.update(learner.fit(&rows, labels).unwrap(), &batch).unwrap();
    assert_eq!(fit.history[0].added, [(1, Normal), (3, Attack)]);
}

#[test]
fn a_budget_caps_the_rows_added() {
    let ((rows, labels), mut learner) = (squares(50, 2), learner(Rule::Random, 3));
    learner.params.budget = Some(7);
    assert_eq!(learner.update(first_fit(), &set(rows, &labels)).unwrap().set.len(), 37);
}

#[test]
fn a_bare_model_goes_on_where_it_was() {
    let (mut rows, mut labels) = squares(40, 1);
    rows.append(&squares(40, 1).0).unwrap();
    labels.extend_from_within(..);
    let (first, random) = (svm(KERNEL, 2.0).fit(&rows, &labels).unwrap().model, learner(Rule::Random, 1));

    // A row beyond the margin forces a retraining that must change nothing, even though the first rows had duplicates.
    let safe = rows.iter().position(|row| first.decision_value(row).unwrap() > 1.05).unwrap();
    let resumed = random.update(random.resume(&first).unwrap(), &set(rows.select(&[safe]), &[Attack])).unwrap();
    assert_same_function(&resumed.model, &first);

    let surprise = Rows::dense(2, 2, vec![-1.5, 0.0, -1.6, 0.1]).unwrap();
    let updated = learner(Rule::Sisvm, 2).update(resumed, &set(&surprise, &[Attack; 2])).unwrap().model;
    assert!(updated.decision_values(&surprise).unwrap()[0] > first.decision_values(&surprise).unwrap()[0] + 0.1);
    assert!(Incremental::new(svm(Kernel::Linear, 2.0)).resume(&first).is_err());
}

#[test]
fn a_bad_or_cancelled_batch_is_an_error() {
    let (control, (rows, labels)) = (Control::default(), squares(30, 1));
    assert!(learner(Rule::Sisvm, 2).update(first_fit(), &set(line(&[1.0]), &[Attack])).is_err());
    assert!(learner(Rule::Sisvm, 0).update(first_fit(), &set(&rows, &labels)).is_err());

    let mut learner = learner(Rule::Random, 2);
    learner.svc.settings.control = control.clone();
    let mut cancel_after_one = |round: &Round, _: &_| round.added.iter().for_each(|_| control.cancel());
    let result = learner.update_watching(first_fit(), &set(&rows, &labels), &mut cancel_after_one);
    assert!(matches!(result, Err(Error::Cancelled(_))));
}
