//! The default method.

use svids::{Control, Dataset, Detector, Label, UNKNOWN_FAMILY};

use crate::logs::*;

fn families(detector: &Detector, rows: &[Vec<String>]) -> Vec<Option<String>> {
    let scored = score(detector, &batch(rows));
    (0..rows.len()).map(|verdict| scored.family(verdict).map(String::from)).collect()
}

fn share_named(detector: &Detector, kind: &str, name: &str) -> f64 {
    families(detector, &flows(kind, 200, 77)).iter().filter(|family| family.as_deref() == Some(name)).count() as f64
        / 200.0
}

#[test]
fn it_catches_a_kind_of_attack_that_training_lacks() {
    let detector = train("", &dataset(&traffic(1500, 1)));
    assert!(alert_rate(&detector, &flows("slow", 200, 2)) > 0.99);
    assert!(alert_rate(&detector, &flows("normal", 2000, 3)) < 0.015);
}

#[test]
fn the_score_goes_on_rising_far_from_the_normal_samples() {
    let detector = train("", &dataset(&flows("normal", 500, 1)));
    let flow = |duration: &str| ["500", duration, "1", "50", "tcp", "normal"].map(String::from).to_vec();
    let scores = detector.scores(&dataset(&["5", "10", "20", "100"].map(flow)).samples).unwrap();
    assert!(scores.windows(2).all(|pair| pair[1] > pair[0] + 0.1), "{scores:?}");
}

#[test]
fn the_score_says_how_rare_a_sample_is() {
    let scores = train("", &dataset(&traffic(4000, 1))).scores(&dataset(&flows("normal", 5000, 2)).samples).unwrap();
    for rate in [0.3, 0.1, 0.03_f64] {
        let share = scores.iter().filter(|score| **score > -rate.log10()).count() as f64 / 5000.0;
        assert!((0.5..1.2).contains(&(share / rate)), "{share} for {rate}");
    }
}

#[test]
fn alerts_name_their_family_or_none_and_updates_add_families() {
    let detector = train("", &dataset(&traffic(1000, 1)));
    assert!(share_named(&detector, "flood", "flood") > 0.95 && share_named(&detector, "guess", "guess") > 0.95);
    assert!(share_named(&detector, "slow", UNKNOWN_FAMILY) > 0.95);
    assert!(families(&detector, &flows("normal", 200, 3)).iter().flatten().count() < 10);

    let loaded = Detector::from_bytes(&detector.to_bytes().unwrap()).unwrap();
    let (updated, _) = loaded.updated(&dataset(&flows("slow", 150, 4)), &Control::default()).unwrap();
    assert!(share_named(&updated, "slow", "slow") > 0.95 && share_named(&updated, "flood", "flood") > 0.95);
}

#[test]
fn one_name_for_all_attacks_is_no_family() {
    let named = dataset(&traffic(500, 1));
    let detector = train("", &Dataset::new(named.samples.clone(), named.labels.clone()).unwrap());
    assert!(detector.summary().search.is_some() && detector.families(&named.samples).unwrap().is_none());
    assert!(alert_rate(&detector, &flows("slow", 100, 2)) > 0.99);
}

#[test]
fn a_model_of_normal_samples_learns_its_first_attacks() {
    // Each of these attacks' fields is in the normal range, so the model of normal samples takes most for normal.
    let normal = flows("normal", 3000, 1);
    let is_hidden = |row: &Vec<String>| row[4] == "udp" && row[3].parse::<f64>().unwrap() > 60.0;
    let hidden = |seed| flows("normal", 1500, seed).into_iter().filter(is_hidden).collect::<Vec<_>>();
    let rare = normal.into_iter().enumerate().filter(|(index, row)| !is_hidden(row) || index % 40 == 0);
    let detector = train("", &dataset(&rare.map(|(_, row)| row).collect::<Vec<_>>()));
    let attacks = dataset(&hidden(2));
    let attacks = Dataset::new(attacks.samples.clone(), vec![Some(Label::Attack); attacks.len()]).unwrap();
    let (updated, _) = detector.updated(&attacks, &Control::default()).unwrap();
    let [before, after] = [&detector, &updated].map(|detector| alert_rate(detector, &hidden(3)));
    assert!(after > before + 0.3, "from {before} to {after}");
}

#[test]
fn each_part_can_be_switched_off() {
    let data = dataset(&traffic(200, 1));
    let methods = |toml| train(toml, &data).summary().members.iter().map(|member| member.method).collect::<Vec<_>>();
    assert_eq!(methods(""), ["svm", "span"]);
    assert_eq!(methods("auto.novelty_weight = 0"), ["svm"]);
    assert_eq!(methods("auto.supervised = false"), ["span"]);
    let trees = |toml| train(toml, &data).summary().members[1].figures["trees"];
    assert!(trees("") > 0.0 && trees("auto.trees = false") == 0.0);
    assert!(train("auto.families = false", &data).families(&data.samples).unwrap().is_none());
    assert!(svids::Spec::from_toml("auto.novelty_weight = -1").is_err());
}
