//! One against one: its machines, its probabilities and its chunking.

use ndarray::Array2;
use rand::RngExt;
use svids_core::seeded;
use svids_solvers::libsvm::{ModelFile, SvmType};
use svids_solvers::{
    Chunking, Control, Error, Estimator, Inputs, Label, Multiclass, MulticlassFit, NuSvc, OneAgainstOne, Rows, Svc,
};

use crate::support::{RBF, assert_all_close, assert_close, set, tight};

/// Overlapping squares around a circle; row `i` is of class `i % classes`.
fn ring(seed: u64, count: usize, classes: usize) -> (Rows<'static>, Vec<usize>) {
    let mut rng = seeded(seed);
    let value = |(row, column): (usize, usize)| {
        let angle = std::f32::consts::TAU * (row % classes) as f32 / classes as f32;
        0.3 * classes as f32 * [angle.cos(), angle.sin()][column] + rng.random_range(-1.0..1.0_f32)
    };
    (Array2::from_shape_fn((count, 2), value).into(), (0..count).map(|row| row % classes).collect())
}

fn calibrated(
    svc: impl Into<OneAgainstOne>,
    rows: &Rows<'_>,
    classes: &[usize],
    weights: Option<&[f64]>,
) -> Multiclass {
    svc.into().probability(1).fit(rows, classes, weights).unwrap().model
}

fn flat(table: Result<Array2<f64>, Error>) -> Vec<f64> {
    table.unwrap().into_iter().collect()
}

#[test]
fn a_path_gives_the_machines_of_separate_fits() {
    for (count, weights) in [(2, vec![1.0, 3.0]), (3, vec![]), (3, vec![1.0, 0.0, 2.0]), (12, vec![])] {
        let chosen: Vec<usize> = (0..240).chain(0..30).collect();
        let (rows, classes): (_, Vec<_>) =
            (ring(3, 240, count).0.select(&chosen), chosen.iter().map(|row| row % count).collect());
        let svc = Svc::new(RBF).class_weights(weights).settings(tight());
        let mut path = svc.clone().path_multiclass(&rows, &classes).unwrap();
        for c in [0.5, 2.0, 40.0, 1.0, -1.0, 3.0, 1000.0] {
            let values = |fit: MulticlassFit| flat(fit.model.decision_function(&rows));
            match (path.fit(c), svc.clone().c(c).fit_multiclass(&rows, &classes, None)) {
                (Ok(found), Ok(expected)) => assert_all_close(&values(found), &values(expected), 2e-3),
                (found, expected) => assert!(c < 0.0 && found.is_err() && expected.is_err()),
            }
        }
    }
}

#[test]
fn each_machine_is_the_two_class_svm_of_its_pair() {
    // Twenty small classes are scored in another way than four large ones.
    for (count, each) in [(4, 40), (20, 3)] {
        let (distinct, _) = ring(5, count * each, count);
        let chosen: Vec<usize> = (0..count * each).chain(0..10).collect();
        let (rows, classes) = (distinct.select(&chosen), chosen.iter().map(|row| row % count).collect::<Vec<_>>());
        let weights: Vec<f64> = (0..count).map(|class| [1.0, 2.0, 0.5, 4.0][class % 4]).collect();
        let svc = Svc::new(RBF).settings(tight());
        let fit = svc.clone().class_weights(&weights[..]).fit_multiclass(&rows, &classes, None).unwrap();
        let model: Multiclass = serde_json::from_str(&serde_json::to_string(&fit.model).unwrap()).unwrap();
        assert_eq!(model.vectors(), Some((RBF, &rows.select(&fit.support))));
        let (values, mut votes) = (model.decision_function(&rows).unwrap(), vec![vec![0; count]; rows.len()]);
        for (pair, ([a, b], terms)) in model.pairwise().machines().enumerate() {
            assert!(terms.iter().all(|(vector, alpha)| alpha.abs() <= weights[classes[fit.support[*vector]]]));
            let in_pair = classes.iter().map(|class| f64::from([a, b].contains(class)) * weights[*class]);
            let labels: Vec<Label> = classes.iter().map(|class| Label::from(*class == b)).collect();
            let binary = svc.fit_set(&set(&rows, &labels).weights(in_pair)).unwrap();
            let found = values.column(pair).to_vec();
            assert_all_close(&found, &binary.model.decision_values(&rows).unwrap(), 1e-5);
            votes.iter_mut().zip(found).for_each(|(votes, value)| votes[if value >= 0.0 { b } else { a }] += 1);
        }
        let winner = |votes: &Vec<i32>| votes.iter().position(|count| Some(count) == votes.iter().max());
        assert_eq!(model.predict(&rows).unwrap(), votes.iter().filter_map(winner).collect::<Vec<_>>());
        assert_eq!(model.probabilities(&rows), Err(Error::NoProbabilities));
    }
}

#[test]
fn a_precomputed_kernel_gives_the_same_model() {
    let ((rows, classes), (unseen, _)) = (ring(1, 90, 3), ring(2, 20, 3));
    let (gram, values) = (RBF.matrix(&rows, &rows).unwrap(), RBF.matrix(&unseen, &rows).unwrap());
    let estimator = OneAgainstOne::from(NuSvc::new(RBF).settings(tight())).probability(3);
    let direct = estimator.fit(&rows, &classes, None).unwrap().model;
    let precomputed = estimator.fit(Inputs::Precomputed(gram.view()), &classes, None).unwrap().model;
    let found = precomputed.probabilities(Inputs::Precomputed(values.view()));
    assert_all_close(&flat(found), &flat(direct.probabilities(&unseen)), 1e-3);
    assert_eq!(precomputed.predict(&unseen), Err(Error::PrecomputedMismatch));
}

#[test]
fn probabilities_keep_the_classes_shares_under_class_weights_and_follow_sample_weights() {
    let ((rows, classes), (unseen, _)) = (ring(1, 400, 2), ring(2, 400, 2));
    let mean = |model: Multiclass| model.probabilities(&unseen).unwrap().column(1).mean().unwrap();
    assert_close(mean(calibrated(Svc::new(RBF).class_weights([1.0, 3.0]), &rows, &classes, None)), 0.5, 0.05);
    // Weights of 1 and 3 give what thrice the rows of class 1 give, whatever their scale.
    let tripled: Vec<usize> = (0..400).flat_map(|row| vec![row; 1 + 2 * (row % 2)]).collect();
    let tripled_classes: Vec<usize> = tripled.iter().map(|row| row % 2).collect();
    let expected = mean(calibrated(Svc::new(RBF), &rows.select(&tripled), &tripled_classes, None));
    assert!(expected > 0.58, "{expected}");
    for scale in [1.0, 1e-3] {
        let weights: Vec<f64> = classes.iter().map(|class| scale * [1.0, 3.0][*class]).collect();
        assert_close(mean(calibrated(Svc::new(RBF).c(1.0 / scale), &rows, &classes, Some(&weights))), expected, 0.02);
    }
}

#[test]
fn duplicates_and_single_rows_are_likeliest_in_their_own_class() {
    let corners = Rows::from(ndarray::array![[0.0_f32, 0.0], [3.0, 0.0], [0.0, 3.0], [3.0, 3.0]]);
    for (chosen, least) in [((0..80).map(|row| row % 4).collect(), 0.9), (vec![0, 1, 3], 0.4)] {
        let classes: Vec<usize> = chosen.iter().map(|corner| [0, 1, 1, 2][*corner]).collect();
        let rows = corners.select(&chosen);
        let table = calibrated(Svc::new(RBF), &rows, &classes, None).probabilities(&rows).unwrap();
        assert!(classes.iter().enumerate().all(|(row, class)| table[[row, *class]] > least), "{table}");
    }
}

#[test]
fn a_class_without_weight_is_as_good_as_absent() {
    let (rows, classes) = ring(3, 120, 4);
    for absent in 0..4 {
        let kept: Vec<usize> = (0..120).filter(|row| classes[*row] != absent).collect();
        let renumbered: Vec<usize> =
            kept.iter().map(|row| classes[*row] - usize::from(classes[*row] > absent)).collect();
        let expected = calibrated(Svc::new(RBF), &rows.select(&kept), &renumbered, None);
        let by_class: Vec<f64> = (0..4).map(|class| f64::from(class != absent)).collect();
        let by_row: Vec<f64> = classes.iter().map(|class| by_class[*class]).collect();
        for model in [
            calibrated(Svc::new(RBF), &rows, &classes, Some(&by_row)),
            calibrated(Svc::new(RBF).class_weights(by_class), &rows, &classes, None),
        ] {
            let moved = expected.predict(&rows).unwrap().into_iter().map(|class| class + usize::from(class >= absent));
            assert_eq!(model.predict(&rows).unwrap(), moved.collect::<Vec<_>>());
            let mut table = model.probabilities(&rows).unwrap();
            assert_eq!(table.column(absent).sum(), 0.0);
            table.remove_index(ndarray::Axis(1), absent);
            assert_all_close(&flat(Ok(table)), &flat(expected.probabilities(&rows)), 1e-4);
        }
    }
}

#[test]
fn chunking_reaches_the_optimum_while_holding_few_rows() {
    let (rows, classes) = ring(4, 1500, 6);
    let svc = Svc::new(RBF).c(2.0);
    let objective = |fit: &MulticlassFit| fit.reports.iter().map(|report| report.objective).sum::<f64>();
    let whole = svc.fit_multiclass(&rows, &classes, None).unwrap();
    let (mut chunking, mut held) = (Chunking::new(svc, 6), Chunking::initial_rows(&classes, &[1.0; 1500], 60).unwrap());
    loop {
        assert!(held.len() < whole.support.len() + 200);
        let (of_held, ones): (Vec<usize>, _) = (held.iter().map(|row| classes[*row]).collect(), vec![1.0; held.len()]);
        let (fit, kept) = chunking.solve(&rows.select(&held), &of_held, &ones, &held, &Control::default()).unwrap();
        let others: Vec<f64> = (0..1500).map(|row| f64::from(!held.contains(&row))).collect();
        let new = Chunking::violators(&fit.model, &rows, &classes, &others, 1e-3, 60).unwrap();
        if new.is_empty() {
            return assert_close(objective(&fit), objective(&whole), 1e-5);
        }
        held = kept.into_iter().map(|at| held[at]).chain(new).collect();
    }
}

#[test]
fn a_model_file_keeps_its_probabilities_when_its_labels_are_sorted() {
    let (rows, classes) = ring(6, 80, 4);
    let model = calibrated(Svc::new(RBF), &rows, &classes, None);
    let vectors =
        model.vectors().unwrap().1.iter().map(|row| row.nonzeros().map(|(c, v)| (c as u32, v.into())).collect());
    let (labels, vectors) = (vec![7, -2, 9, 3], vectors.collect());
    let mut file = ModelFile { labels, vectors, ..ModelFile::new(SvmType::CSvc, Some(RBF), 0.0) };
    file.set_pairwise(model.pairwise());
    assert_eq!(file.to_string().parse(), Ok(file.clone()));

    file.sort_labels().unwrap();
    let vectors =
        Array2::from_shape_fn((file.vectors.len(), 2), |(vector, column)| file.vectors[vector][column].1 as f32);
    let sorted = Multiclass::new(RBF, vectors.into(), file.pairwise().unwrap()).unwrap();
    let expected = model.probabilities(&rows).unwrap().select(ndarray::Axis(1), &[1, 3, 0, 2]);
    assert_all_close(&flat(sorted.probabilities(&rows)), &flat(Ok(expected)), 5e-3);
}
