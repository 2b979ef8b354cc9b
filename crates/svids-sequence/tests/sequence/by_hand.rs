use proptest::collection::vec;
use proptest::prelude::*;
use svids_sequence::*;

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-12, "found {found}, expected {expected}");
}

#[test]
fn stide_counts_unseen_windows_overall_or_in_the_worst_frame() {
    let fit = |frame| Method::Stide(Stide { length: 3, frame }).fit(&[vec![1, 2, 3, 1, 2, 3], vec![7, 8]]).unwrap();
    // 123 231 312 are known; 129 291 912 are not; then 123 again.
    let trace = [1, 2, 3, 1, 2, 9, 1, 2, 3];
    assert_close(fit(None).score(&trace), 3.0 / 7.0);
    assert_close(fit(Some(4)).score(&trace), 3.0 / 4.0);
    assert_close(fit(None).score(&[7, 8]), 0.0);
    assert_close(fit(None).score(&[8, 7]), 1.0);
    assert_close(fit(None).score(&[3, 7, 8]), 1.0); // windows do not span two traces
}

#[test]
fn naive_bayes_compares_smoothed_frequencies() {
    let method = Method::NaiveBayes(NaiveBayes { pseudocount: 1.0 });
    let profiles = method.fit_each(&[[vec![0, 0, 0, 1]], [vec![1, 2]], [vec![2, 2, 2, 2]]]).unwrap();
    // An alphabet of 3 + 1. Own: 4/8, 2/8, 1/8, 1/8. Others: 1/10, 2/10, 6/10, 1/10.
    let expected = (2.0 * (0.1_f64 / 0.5).ln() + (0.6_f64 / 0.125).ln() + (0.1_f64 / 0.125).ln()) / 4.0;
    assert_close(profiles[0].score(&[0, 2, 0, 9]), expected);
}

#[test]
fn uniqueness_weighs_symbols_by_their_unpopularity() {
    let method = Method::Uniqueness(Uniqueness {});
    let profiles = method.fit_each(&[[vec![0, 0, 0, 1]], [vec![1, 2]], [vec![2, 2]]]).unwrap();
    // 0: only ours, -1 x 2/3. 1: -(1/4)/(1/4 + 1/2) x 1/3. 2: not ours, +1/3. 9: nobody's, +1.
    assert_close(profiles[0].score(&[0, 1, 2, 9]), (-2.0 / 3.0 - 1.0 / 9.0 + 1.0 / 3.0 + 1.0) / 4.0);
    assert_close(method.fit(&[[0, 1]]).unwrap().score(&[0, 1, 1, 9]), 0.25);
}

#[test]
fn bayes_markov_is_the_log_bayes_factor() {
    let method = Method::BayesMarkov(BayesMarkov { concentration: Some(7.0), shrinkage: Some(1.0) });
    let profile = method.fit(&[[0, 1, 0, 1]]).unwrap();
    // The Dirichlet is (3, 3, 1), so its urn draws 0, 1, 1 with probability 3/7 x 3/8 x 4/9.
    let independent: f64 = 3.0 / 7.0 * 3.0 / 8.0 * 4.0 / 9.0;
    // Either symbol has frequency (2 + 3)/(4 + 7). Both steps from 0 went to 1; the one from 1 went to 0.
    let q = 5.0 / 11.0;
    let chained = q * (2.0 + q) / 3.0 * q / 2.0;
    assert_close(profile.score(&[0, 1, 1]), (independent / chained).ln() / 3.0);
}

#[test]
fn hybrid_markov_of_order_one_is_a_ratio_of_smoothed_chains() {
    let method = Method::HybridMarkov(HybridMarkov { order: 1, coverage: 1.0, iterations: 1 });
    let profiles = method.fit_each(&[[[0, 1, 0, 1]], [[0, 0, 1, 1]]]).unwrap();
    // Both marginals are 2/5. The step 0 -> 0 was taken 0 times of 2 by the owner, and once of 2 by the rival.
    assert_close(profiles[0].score(&[0, 0]), (1.4_f64 / 0.4).ln() / 2.0);
}

#[test]
fn hybrid_markov_ignores_order_once_a_trace_is_mostly_rare_symbols() {
    let histories = [[[0, 1, 2].repeat(50)], [[0, 0, 7, 7, 8, 8, 1, 2].repeat(20)]];
    let profile = &Method::HybridMarkov(HybridMarkov::default()).fit_each(&histories).unwrap()[0];
    assert!(profile.score(&[0, 1, 2, 0, 1, 2]) + 0.1 < profile.score(&[0, 0, 2, 2, 1, 1]));
    assert_close(profile.score(&[0, 1, 2, 7, 7, 8]), profile.score(&[7, 2, 8, 1, 7, 0]));
}

#[test]
fn ipam_prefers_the_recent_successor() {
    let fit = |alpha| Method::Ipam(Ipam { alpha, guesses: 1 }).fit(&[[0, 1, 0, 1, 0, 2, 0]]).unwrap();
    // After 0 came 1, 1, 2. At alpha 0.5 that weighs 1 at 3/8 and 2 at 1/2; the default row guesses the first 0.
    assert_close(fit(0.5).score(&[0, 2]), 0.0);
    assert_close(fit(0.5).score(&[0, 1]), 0.5);
    assert_close(fit(0.9).score(&[0, 1]), 0.0);
}

#[test]
fn sequence_matching_rewards_runs() {
    let profile = Method::SequenceMatch(SequenceMatch { length: 4 }).fit(&[[1, 2, 3, 4]]).unwrap();
    assert_close(profile.score(&[1, 2, 3, 9]), 1.0 - 6.0 / 10.0);
    assert_close(profile.score(&[1, 2, 9, 4]), 1.0 - 4.0 / 10.0);
    assert_close(profile.score(&[1, 2, 3, 4, 9]), 0.5);
    assert_close(profile.score(&[1, 9]), 1.0 - 1.0 / 3.0);
}

#[test]
fn compression_adds_the_bytes_that_unix_compress_adds() {
    // ncompress 4.2.4.6 wrote 3640 bytes for this history, one number to a line, and the sizes below with each trace.
    let squares = |range: std::ops::Range<u32>| range.map(|i| i * i / 7 % 150).collect::<Vec<_>>();
    let profile = Method::Compression(Compression {}).fit(&[squares(0..3000)]).unwrap();
    for (trace, size) in [(squares(3000..3500), 4151), ((0..500).map(|i| i * 31 % 997).collect(), 4607)] {
        let added = profile.score(&trace) * 500.0;
        assert!((added - f64::from(size - 3640)).abs() < 1.0, "{added}");
    }
}

#[test]
fn closeness_is_the_normalised_co_occurrence() {
    let profile = Method::Closeness(Closeness { reach: 2 }).fit(&[[0, 1, 2, 0]]).unwrap();
    // M(0,1) = 2, M(0,2) = 2, M(1,2) = 1, so the rows sum to 4, 3 and 3.
    assert_close(profile.score(&[1, 0]), 1.0 - 2.0 / 12.0_f64.sqrt());
    assert_close(profile.score(&[1, 2, 9]), 1.0 - (1.0 / 3.0) / 3.0);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn sequence_matching_equals_comparing_every_pair(history in vec(0..4_u32, 10..80), trace in vec(0..5_u32, 10..30)) {
        let similarity = |a: &[u32], b: &[u32]| {
            let runs = a.iter().zip(b).scan(0, |run, (a, b)| { *run = if a == b { *run + 1 } else { 0 }; Some(*run) });
            runs.sum::<u32>()
        };
        let best = trace.windows(10).map(|a| history.windows(10).map(|b| similarity(a, b)).max().unwrap());
        let expected = 1.0 - f64::from(best.sum::<u32>()) / 55.0 / (trace.len() - 9) as f64;
        assert_close(Method::SequenceMatch(SequenceMatch::default()).fit(&[history]).unwrap().score(&trace), expected);
    }

    #[test]
    fn ipam_equals_decaying_every_weight(history in vec(0..6_u32, 2000..3000), trace in vec(0..7_u32, 1..40)) {
        let (mut rows, mut default) = ([None; 7], [0.0_f64; 7]);
        let observe = |row: &mut [f64; 7], symbol: u32| {
            *row = row.map(|weight| weight * 0.7);
            row[symbol as usize] += 0.3;
        };
        observe(&mut default, history[0]);
        for step in history.windows(2) {
            observe(rows[step[0] as usize].get_or_insert(default), step[1]);
            observe(&mut default, step[1]);
        }
        let missed = (0..trace.len()).filter(|&t| {
            let row = t.checked_sub(1).and_then(|before| rows[trace[before] as usize]).unwrap_or(default);
            row.iter().filter(|weight| **weight > row[trace[t] as usize]).count() >= 2
        });
        let profile = Method::Ipam(Ipam { alpha: 0.7, guesses: 2 }).fit(&[&history]).unwrap();
        assert_close(profile.score(&trace), missed.count() as f64 / trace.len() as f64);
    }
}
