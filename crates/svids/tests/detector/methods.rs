use svids::{Control, Detector, Features, Inputs, Kernel, Label, Method};
use svids_solvers::Svc;

use crate::logs::*;

#[test]
fn every_method_detects_on_records() {
    let test = dataset(&traffic(500, 9));
    for (name, detector) in every_method() {
        let result = detector.evaluate(&test).unwrap();
        assert!(
            result.detection_rate > Some(0.95) && result.false_alarm_rate < Some(0.04),
            "{name}: {:?}",
            result.confusion
        );
        assert_eq!(result.attack_types["flood"].records, 100);
    }
}

#[test]
fn every_method_detects_on_traces() {
    let attacks = |seeds: std::ops::Range<u64>| {
        traces(seeds.map(|seed| [serving(60, seed), shell(40 + seed as usize % 30)].concat()).collect(), Label::Attack)
    };
    let (mut data, mut test) = (servers(60), attacks(100..120));
    data.append(&attacks(0..15)).unwrap();
    data.append(&attacks(20..25).without_labels()).unwrap();
    test.append(&traces((200..240).map(|seed| serving(200, seed)).collect(), Label::Normal)).unwrap();
    for name in Method::NAMES {
        let detector = train(&format!("method.type = '{name}'"), &data);
        assert_eq!(detector.evaluate(&test).unwrap().auc, Some(1.0), "{name}");
        let (updated, _) = detector.updated(&attacks(30..35), &Control::default()).unwrap();
        assert_eq!(updated.evaluate(&test).unwrap().detection_rate, Some(1.0), "{name}");
    }
}

#[test]
fn a_fixed_spec_is_the_bare_solver_on_every_row() {
    let toml = "method.type = 'svm'\nthreshold = 'zero'\nc = 3\ngamma = 0.5";
    let data = dataset(&traffic(100, 1));
    let rows = Features::fit(&data.samples, &spec(toml).features).unwrap().transform(&data.samples).unwrap();
    let bare = Svc::new(Kernel::Rbf { gamma: 0.5 }).c(3.0).fit(&rows, data.known_labels().unwrap()).unwrap();
    let detector = train(toml, &data);
    assert_eq!(detector.scores(&data.samples).unwrap(), bare.model.decision_values(&rows).unwrap());
    assert_eq!(detector.threshold(), 0.0);
}

#[test]
fn a_missing_class_is_named() {
    let error =
        |toml, rows: &[Vec<String>]| Detector::train(&spec(toml), &dataset(rows), &Control::default()).unwrap_err();
    assert!(error("method.type = 'svm'", &flows("normal", 20, 1)).to_string().contains("no attacks"));
    assert!(error("", &flows("flood", 20, 1)).to_string().contains("no normal"));
    assert!(error("method.type = 'dc-tsvm'", &traffic(20, 1)).to_string().contains("no unlabelled"));
}

#[test]
fn one_record_of_each_class_is_enough() {
    let mut data = dataset(&[flows("normal", 1, 1), flows("flood", 1, 2)].concat());
    data.append(&dataset(&flows("flood", 1, 3)).without_labels()).unwrap();
    for name in Method::NAMES {
        let scores = train(&format!("method.type = '{name}'"), &data).scores(&data.samples).unwrap();
        assert!(scores[1] > scores[0], "{name}");
    }
}

#[test]
fn lasvm_learns_the_late_part_of_a_stream_that_begins_with_one_class() {
    let folder = Folder::new();
    let rows = [vec![flows("normal", 1000, 1); 150].concat(), traffic(1000, 2)].concat();
    let inputs = Inputs::labelled([folder.file("long.csv", &csv(&rows))]);
    let detector = Detector::train_from(&spec("method.type = 'lasvm'"), &inputs, &Control::default()).unwrap();
    assert_eq!((detector.summary().counts.normal, detector.summary().counts.attack), (151_000, 400));
    assert!(
        alert_rate(&detector, &flows("guess", 200, 3)) > 0.95
            && alert_rate(&detector, &flows("normal", 1000, 4)) < 0.03
    );
}

#[test]
fn the_model_does_not_depend_on_the_number_of_threads() {
    let data = dataset(&traffic(1500, 1));
    let on =
        |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| train("", &data));
    assert!(on(1).to_bytes().unwrap() == on(3).to_bytes().unwrap());
}

#[test]
fn training_can_be_cancelled() {
    let control = Control::default();
    control.cancel();
    assert!(Detector::train(&spec(""), &dataset(&traffic(100, 1)), &control).unwrap_err().is_cancelled());
}
