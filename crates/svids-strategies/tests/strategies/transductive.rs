use svids_eval::Splitter;
use svids_solvers::Svc;
use svids_strategies::Label::{Attack, Normal};
use svids_strategies::{
    Costs, DcTsvm, DcTsvmParams, DensityCosts, Error, Estimator, Kernel, KernelModel, Label, Ptsvm, Rows, Transduction,
    Transductive, Tsvm, TsvmParams,
};

use crate::{KERNEL, assert_same_function, line, set, squares, svm};

fn committee(params: DcTsvmParams) -> DcTsvm {
    DcTsvm { svc: svm(KERNEL, 2.0), params, seed: 7 }
}

fn on_squares(method: &impl Transductive) -> Transduction {
    let (rows, labels) = squares(60, 1);
    method.run(&set(rows, &labels).unlabelled(squares(200, 2).0), None).unwrap()
}

/// The labelled rows of [`on_squares`] with the guessed ones.
fn with_guesses(result: &Transduction) -> (Rows<'static>, Vec<Label>) {
    let (mut rows, mut labels) = squares(60, 1);
    for (row, guess) in squares(200, 2).0.iter().zip(&result.guesses) {
        guess.iter().for_each(|_| rows.push(row).unwrap());
        labels.extend(guess);
    }
    (rows, labels)
}

#[test]
fn every_method_moves_the_boundary_into_the_gap() {
    // The labelled rows put the boundary at 0; the unlabelled ones leave a gap from -0.2 to 1.8.
    let (rows, labels) = (line(&[-3.0, -3.0, -3.0, 3.0, 3.0, 3.0]), [Normal, Normal, Normal, Attack, Attack, Attack]);
    let unlabelled = line(&[-2.0, -1.5, -1.0, -0.2, 1.8, 2.0, 2.4, 2.8]);
    let svm = svm(Kernel::Linear, 100.0);
    let results = [
        DcTsvm::new(svm.clone()).fit_set(&set(&rows, &labels).unlabelled(&unlabelled)),
        Ptsvm::new(svm.clone()).fit_set(&set(&rows, &labels).unlabelled(&unlabelled)),
        Tsvm::new(svm.clone()).fit_set(&set(&rows, &labels).unlabelled(&unlabelled)),
    ];
    for result in results.map(Result::unwrap) {
        let scores = result.model.decision_values(line(&[0.8, 1.8])).unwrap();
        assert!(scores[0].abs() < 1e-3 && (scores[1] - result.members as f64).abs() < 1e-3, "{scores:?}");
        assert_eq!(result.guesses[3..5], [Some(Normal), Some(Attack)]);
    }
}

#[test]
fn ptsvm_labels_the_pair_nearest_the_margins_first() {
    let unlabelled = line(&[0.1, 0.9, 5.0, -0.8, -0.3]);
    let result = Ptsvm::new(svm(Kernel::Linear, 100.0))
        .fit_set(&set(line(&[-1.0, 1.0]), &[Normal, Attack]).unlabelled(unlabelled));
    let result = result.unwrap();
    assert_eq!(result.history[0].added, [(3, Normal), (1, Attack)]);
    assert_eq!(result.guesses[2], None);
}

#[test]
fn the_committee_first_labels_what_it_agrees_on_and_decides_by_its_sum() {
    let ((rows, labels), (unlabelled, _)) = (squares(60, 1), squares(200, 2));
    let member = |fold: svids_eval::Split| {
        let labels: Vec<Label> = fold.test.iter().map(|row| labels[*row]).collect();
        let fit = DensityCosts::default().fit(&svm(KERNEL, 2.0), &set(rows.select(&fold.test), &labels)).unwrap();
        fit.model.decision_values(&unlabelled).unwrap()
    };
    let scores: Vec<Vec<f64>> = Splitter::new(&labels, 7).folds(3).unwrap().into_iter().map(member).collect();
    let sum = |row: usize| scores.iter().map(|member| member[row]).sum::<f64>();
    let untrained = on_squares(&committee(DcTsvmParams { max_rounds: Some(0), ..Default::default() }));
    assert!(!untrained.settled);
    assert!(
        untrained
            .model
            .decision_values(&unlabelled)
            .unwrap()
            .iter()
            .enumerate()
            .all(|(row, s)| (s - sum(row)).abs() < 1e-4)
    );

    let votes = |row: usize| scores.iter().filter(|member| member[row] > 0.0).count() as f64;
    let entropy = |row| {
        [votes(row), 3.0 - votes(row)].iter().filter(|v| **v > 0.0).map(|v| -v / 3.0 * (v / 3.0).log2()).sum::<f64>()
    };
    let mut candidates: Vec<usize> = (0..200).filter(|row| scores.iter().any(|s| s[*row].abs() < 1.0 - 1e-5)).collect();
    candidates.sort_by(|a, b| entropy(*a).total_cmp(&entropy(*b)).then(sum(*b).abs().total_cmp(&sum(*a).abs())));
    assert!(candidates.iter().any(|row| entropy(*row) > 0.9));
    let expected: Vec<_> = candidates.iter().map(|row| (*row, Label::from(votes(*row) > 1.5))).collect();
    assert_eq!(
        on_squares(&committee(DcTsvmParams { batch: Some(200), ..Default::default() })).history[0].added,
        expected
    );
}

#[test]
fn a_lone_member_ends_as_a_cold_fit_on_its_guesses_with_the_costs_asked_for() {
    let cold = |result: &Transduction, weights| -> KernelModel {
        let (rows, labels) = with_guesses(result);
        Svc::new(KERNEL).c(2.0).class_weights(weights).fit(&rows, &labels).unwrap().model
    };
    let by_density = |(rows, labels): (Rows, Vec<Label>)| {
        DensityCosts::default().class_weights(KERNEL, &set(&rows, &labels)).unwrap()
    };
    for costs in [Costs::Dynamic, Costs::Initial, Costs::Plain] {
        let result = on_squares(&committee(DcTsvmParams { members: 1, costs, ..Default::default() }));
        let weights = match costs {
            Costs::Dynamic => by_density(with_guesses(&result)),
            Costs::Initial => by_density(squares(60, 1)),
            Costs::Plain => [1.0; 2],
        };
        assert_same_function(&result.model, &cold(&result, weights));
    }
}

#[test]
fn guesses_that_validation_does_not_support_leave_the_plain_svm() {
    let (rows, labels) = squares(60, 1);
    // One tight cluster of unlabelled rows in the overlap drags the boundary away from it.
    let cluster = Rows::dense(300, 2, [0.1, 0.0, 0.15, 0.5, 0.05, -0.5].repeat(100)).unwrap();
    let [paper, validated] = [false, true].map(|validate| {
        let params = DcTsvmParams { validate, ..Default::default() };
        committee(params).fit_set(&set(&rows, &labels).unlabelled(&cluster)).unwrap()
    });
    assert!(paper.guesses.iter().any(Option::is_some));
    assert_eq!(validated.guesses, [None; 300]);
    assert_eq!(validated.model, svm(KERNEL, 2.0).fit(&rows, &labels).unwrap().model);
}

#[test]
fn contradicted_guesses_are_taken_back() {
    let result =
        on_squares(&committee(DcTsvmParams { members: 1, batch: Some(200), max_resets: 0, ..Default::default() }));
    let reset: Vec<usize> = result.history.iter().flat_map(|round| round.reset.clone()).collect();
    assert!(!reset.is_empty() && reset.iter().all(|row| result.guesses[*row].is_none()));
    let predicted = result.model.predict(&squares(200, 2).0).unwrap();
    assert!(result.guesses.iter().zip(predicted).all(|(guess, label)| guess.is_none_or(|guess| guess == label)));
}

#[test]
fn joachims_keeps_the_share_and_ends_at_full_cost_with_no_pair_to_swap() {
    let result = on_squares(&Tsvm {
        params: TsvmParams { attack_share: Some(0.4), ..Default::default() },
        ..Tsvm::new(svm(KERNEL, 2.0))
    });
    let (rows, labels) = with_guesses(&result);
    assert_eq!(labels[60..].iter().filter(|label| label.is_attack()).count(), 80);
    assert_same_function(&result.model, &Svc::new(KERNEL).c(2.0).fit(&rows, &labels).unwrap().model);
    let scores = result.model.decision_values(&rows).unwrap();
    let worst = |class: Label| {
        (60..260).filter(|r| labels[*r] == class).map(|r| 1.0 - class.sign() * scores[r]).fold(0.0, f64::max)
    };
    assert!(result.settled && worst(Normal) + worst(Attack) <= 2.001);
    assert!(result.history.iter().any(|round| !round.reset.is_empty()));
}

#[test]
fn the_committee_does_not_depend_on_the_thread_count() {
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let result = pool.install(|| on_squares(&committee(DcTsvmParams::default())));
        (result.history, result.model.decision_values(&squares(20, 3).0).unwrap())
    };
    assert_eq!(run(1), run(4));
}

#[test]
fn bad_input_is_an_error() {
    let rows = line(&[0.0, 1.0]);
    let fit = |params, labels: &[Label], unlabelled: &Rows| {
        committee(params).fit_set(&set(&rows, labels).unlabelled(unlabelled)).unwrap_err()
    };
    let (nan, wide) = (line(&[f32::NAN]), squares(3, 1).0);
    assert!(matches!(fit(DcTsvmParams::default(), &[Normal, Normal], &rows), Error::MissingClass(Attack)));
    assert!(matches!(fit(DcTsvmParams::default(), &[Normal, Attack], &nan), Error::Data(_)));
    assert!(fit(DcTsvmParams::default(), &[Normal, Attack], &wide).to_string().contains("columns"));
    assert!(matches!(
        fit(DcTsvmParams { members: 0, ..DcTsvmParams::default() }, &[Normal, Attack], &rows),
        Error::Parameter { .. }
    ));
    assert!(serde_json::from_str::<DcTsvmParams>(r#"{"member": 3}"#).is_err());
}
