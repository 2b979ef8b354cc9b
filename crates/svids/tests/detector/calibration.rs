use crate::logs::*;

#[test]
fn false_alarms_on_fresh_data_meet_the_aim() {
    let fresh = flows("normal", 10_000, 99);
    for (method, far) in [("svm", 0.01), ("svdd", 0.01), ("svdd", 0.05), ("auto", 0.01)] {
        let rate = |seed| {
            let toml = format!("method.type = '{method}'\nfar = {far}\nseed = {seed}\nc = 10\ngamma = 2");
            alert_rate(&train(&toml, &dataset(&traffic(2000, seed))), &fresh)
        };
        let mean = (0..6).map(rate).sum::<f64>() / 6.0;
        assert!((0.3 * far..=1.1 * far).contains(&mean), "{method} at {far}: {mean}");
    }
}

#[test]
fn duplicates_do_not_pass_for_evidence() {
    let rows = flows("normal", 100, 1);
    let held_out = |rows: &[Vec<String>]| train("", &dataset(rows)).summary().calibration.held_out;
    assert_eq!(held_out(&vec![rows.clone(); 30].concat()), held_out(&rows));
}

#[test]
fn a_common_record_never_alerts() {
    let common = flows("backup", 1, 1);
    let data = dataset(&[flows("normal", 1000, 2), vec![common[0].clone(); 30]].concat());
    for seed in 0..6 {
        assert_eq!(alert_rate(&train(&format!("seed = {seed}"), &data), &common), 0.0);
    }
}

#[test]
fn with_little_data_it_states_the_guaranteed_rate() {
    // The default detector's fitted tail reaches four times as far as the highest held-out score.
    for (toml, reach) in [("", 4), ("method.type = 'svdd'", 1)] {
        let summary = train(toml, &dataset(&flows("normal", 60, 1))).summary();
        let rate = 1.0 / (reach * (summary.calibration.held_out + 1)) as f64;
        assert_eq!(summary.calibration.guaranteed_far, Some(rate));
        let stated = format!("a false-alarm rate of {:.3}%", 100.0 * rate);
        assert!(summary.notes.iter().any(|note| note.contains(&stated)), "{:?}", summary.notes);
    }
    assert_eq!(train("", &dataset(&flows("normal", 3, 1))).summary().calibration.guaranteed_far, None);
    assert!(
        !train("", &dataset(&flows("normal", 1000, 1)))
            .summary()
            .notes
            .iter()
            .any(|note| note.contains("false-alarm rate"))
    );
}

#[test]
fn drift_is_noticed_once_and_only_when_there_is_some() {
    let detector = train("", &dataset(&flows("normal", 1000, 1)));
    let notices = |rows: &[Vec<String>]| {
        let (mut drift, verdicts) = (detector.drift(), score(&detector, &batch(rows)).verdicts);
        let mut notices: Vec<_> =
            verdicts.iter().filter_map(|verdict| drift.observe(verdict.alert, verdict.unseen)).collect();
        notices.extend(drift.finish());
        notices
    };
    assert_eq!(notices(&flows("normal", 5030, 2)), []);
    let flood = notices(&flows("flood", 5000, 3));
    assert!(flood.len() == 1 && flood[0].alerts.is_some() && flood[0].unseen.is_none());
    let mut strange = flows("normal", 100, 4);
    strange.iter_mut().step_by(2).for_each(|flow| flow[4] = "sctp".into());
    assert_eq!(notices(&strange)[0].unseen, Some((0.5, 0.0)));
}
