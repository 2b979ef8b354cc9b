use svids::{Control, Dataset, Detector, Error, Inputs, UpdateOptions, update_file};

use crate::logs::*;

fn reloaded(detector: &Detector) -> Detector {
    Detector::from_bytes(&detector.to_bytes().unwrap()).unwrap()
}

fn updated(detector: &Detector, data: &Dataset) -> Detector {
    let (updated, report) = reloaded(detector).updated(data, &Control::default()).unwrap();
    assert_eq!(report.worsening, None, "{}", detector.spec().method.name());
    updated
}

#[test]
fn every_supervised_method_learns_a_new_attack_and_keeps_the_old() {
    for (name, detector) in every_method().filter(|(name, _)| *name != "svdd") {
        let detector = updated(&detector, &dataset(&[flows("slow", 100, 3), flows("normal", 100, 4)].concat()));
        for kind in ["slow", "flood", "guess"] {
            assert!(alert_rate(&detector, &flows(kind, 100, 5)) > 0.95, "{name} on {kind}");
        }
        assert!(alert_rate(&detector, &flows("normal", 1000, 6)) < 0.04, "{name}");
    }
}

#[test]
fn every_method_learns_new_normal_behaviour() {
    for (name, detector) in every_method() {
        let detector = updated(&detector, &dataset(&flows("backup", 300, 3)));
        assert!(alert_rate(&detector, &flows("backup", 500, 4)) < 0.05, "{name}");
        // SISVM adds no sample that resembles its own class, so only its threshold can make room for these.
        let least = if name == "sisvm" { 0.8 } else { 0.95 };
        assert!(alert_rate(&detector, &flows("flood", 100, 5)) > least, "{name}");
    }
}

#[test]
fn learning_the_same_again_is_training_on_two_copies() {
    let data = dataset(&traffic(100, 1));
    let mut twice = data.clone();
    twice.append(&data).unwrap();
    for method in ["svm", "svdd"] {
        let toml = format!("method.type = '{method}'\nthreshold = 'zero'\nc = 1000\ngamma = 1\ntolerance = 1e-6");
        let [stepwise, at_once] = [updated(&train(&toml, &data), &data), train(&toml, &twice)];
        let scores = |detector: Detector| detector.scores(&data.samples).unwrap();
        assert!(scores(stepwise).iter().zip(scores(at_once)).all(|(a, b)| (a - b).abs() < 1e-3), "{method}");
    }
}

#[test]
fn the_kept_samples_stay_bounded() {
    let mut detector = train("method.type = 'svm'\nc = 10\ngamma = 1", &dataset(&traffic(20_000, 1)));
    let size = detector.to_bytes().unwrap().len();
    for seed in 2..4 {
        detector = updated(&detector, &dataset(&traffic(20_000, seed)));
    }
    assert_eq!((detector.summary().calibration.held_out, detector.summary().counts.normal), (5000, 60_000));
    assert!(detector.to_bytes().unwrap().len() < size * 11 / 10);
}

#[test]
fn a_large_worsening_is_refused_unless_forced() {
    let folder = Folder::new();
    let model = folder.path("model");
    train("", &dataset(&traffic(300, 1))).save(&model).unwrap();
    let before = std::fs::read(&model).unwrap();
    let mislabelled = csv(&flows("flood", 2000, 2)).replace("flood", "normal");
    let poison = Inputs { normal: vec![folder.file("poison.csv", &mislabelled)], ..Inputs::default() };
    let update =
        |force| update_file(&model, &poison, &UpdateOptions { force, ..Default::default() }, &Control::default());
    assert!(
        matches!(update(false), Err(Error::Worse(report)) if report.after.detection_rate < report.before.detection_rate)
    );
    assert!(std::fs::read(&model).unwrap() == before);
    assert!(update(true).is_ok() && Detector::load(&model).unwrap().summary().updates == 1);
}

#[test]
fn updates_at_once_lose_none() {
    let folder = Folder::new();
    let model = folder.path("model");
    train("", &dataset(&traffic(100, 1))).save(&model).unwrap();
    std::thread::scope(|scope| {
        for seed in 2..8 {
            let (inputs, model) =
                (Inputs::labelled([folder.file(&seed.to_string(), &csv(&traffic(50, seed)))]), &model);
            scope.spawn(move || update_file(model, &inputs, &UpdateOptions::default(), &Control::default()).unwrap());
        }
    });
    let summary = Detector::load(&model).unwrap().summary();
    assert_eq!((summary.updates, summary.counts.normal), (6, 400));
}

#[test]
fn a_file_of_one_new_attack_needs_no_normal_record() {
    let folder = Folder::new();
    let detector = train("", &dataset(&traffic(100, 1)));
    let update = |rows: &[Vec<String>]| {
        detector.updated_from(
            &Inputs::labelled([folder.file("new", &csv(rows))]),
            &Default::default(),
            &Control::default(),
        )
    };
    assert_eq!(update(&flows("slow", 10, 2)).unwrap().0.summary().attack_types["slow"], 10);
    let in_other_words = [flows("good", 10, 2), flows("bad", 10, 3)].concat();
    assert!(update(&in_other_words).unwrap_err().to_string().contains("the labels are"));
}
