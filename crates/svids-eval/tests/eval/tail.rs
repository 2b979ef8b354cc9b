use rand::RngExt;
use svids_core::seeded;
use svids_eval::Tail;

/// Exponential scores, whose surprisal is the score itself.
fn exponential(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = seeded(seed);
    (0..count).map(|_| -(1.0 - rng.random::<f64>()).ln()).collect()
}

#[test]
fn a_rate_below_the_sample_size_holds_on_average() {
    for rate in [0.05, 0.01, 0.001, 0.0003] {
        let true_rate = |seed| (-Tail::fit(&exponential(1000, seed), 1e-6).unwrap().threshold(rate)).exp();
        let mean = (0..200).map(true_rate).sum::<f64>() / 200.0;
        assert!((0.6..1.4).contains(&(mean / rate)), "{mean} at an aim of {rate}");
    }
}

#[test]
fn one_wild_score_does_not_set_the_threshold() {
    let mut scores = exponential(1000, 1);
    let before = Tail::fit(&scores, 1e-6).unwrap().threshold(0.001);
    scores.push(1e6);
    assert!(Tail::fit(&scores, 1e-6).unwrap().threshold(0.001) < 1.2 * before);
}

#[test]
fn surprisal_rises_strictly_and_inverts_the_threshold() {
    for count in [1, 2, 3, 7, 40, 3000] {
        let rounded: Vec<f64> = exponential(count, 2).iter().map(|score| (4.0 * score).round()).collect();
        for scores in [exponential(count, 2), rounded, vec![5.0; count]] {
            let tail = Tail::fit(&scores, 0.01).unwrap();
            assert!(tail.is_valid(), "{tail:?}");
            assert!((-50..400).map(|step| tail.surprisal(f64::from(step) / 10.0)).is_sorted_by(|a, b| a < b));
            assert!((tail.surprisal(tail.threshold(1e-4)) - 1e4_f64.ln()).abs() < 1e-9);
        }
    }
    assert!(Tail::fit(&[], 1.0).is_err() && Tail::fit(&[f64::NAN], 1.0).is_err());
}
