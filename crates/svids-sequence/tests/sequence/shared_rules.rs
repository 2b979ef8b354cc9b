use proptest::collection::vec;
use proptest::prelude::*;
use svids_sequence::{Error, Method, Stide};

#[test]
fn every_method_finds_a_foreign_trace_more_suspicious_and_less_so_once_learnt() {
    let (own, foreign) = ([0, 1, 2, 3, 4, 5].repeat(10), [5, 3, 9, 1, 8, 0, 4].repeat(10));
    for method in Method::all() {
        let alone = method.fit(&[&own]).unwrap();
        let against_rival = method.fit_each(&[[&own], [&foreign]]).unwrap().remove(0);
        for mut profile in [alone, against_rival] {
            let before = profile.score(&foreign);
            assert!(before > profile.score(&own), "{}", method.name());
            profile.learn(&foreign);
            assert!(profile.score(&foreign) < before, "{}", method.name());
        }
    }
}

#[test]
fn updating_learns_only_the_traces_that_it_accepts() {
    let mut profile = Method::Stide(Stide { length: 1, frame: None }).fit(&[[0]]).unwrap();
    assert_eq!(profile.scores_updating(&[[0, 1], [1, 1], [2, 2], [2, 2]], 0.5), [0.5, 0.0, 1.0, 1.0]);
}

#[test]
fn a_held_out_trace_is_scored_without_itself() {
    let method = Method::Stide(Stide { length: 1, frame: None });
    let histories = [vec![[0, 1], [0, 2], [0, 1]], vec![[5, 5], [6, 6]]];
    assert_eq!(method.held_out_scores(&histories, 5).unwrap(), [vec![0.0, 0.5, 0.0], vec![1.0, 1.0]]);
    assert_eq!(method.held_out_scores(&[[[0]]], 5), Err(Error::TooFewTraces { owner: 0, traces: 1 }));
}

#[test]
fn empty_histories_and_bad_parameters_are_named() {
    let empty: [Vec<u32>; 1] = [vec![]];
    for method in Method::all() {
        assert_eq!(method.fit(&empty).unwrap_err(), Error::EmptyHistory { owner: 0 });
    }
    for (kind, name, value) in [
        ("stide", "length", "0"),
        ("stide", "frame", "0"),
        ("naive-bayes", "pseudocount", "0"),
        ("bayes-markov", "shrinkage", "-1"),
        ("hybrid-markov", "order", "65"),
        ("ipam", "alpha", "1"),
        ("sequence-match", "length", "17"),
        ("closeness", "reach", "0"),
    ] {
        let method: Method = serde_json::from_str(&format!(r#"{{"type": "{kind}", "{name}": {value}}}"#)).unwrap();
        assert!(method.fit(&[[1, 2]]).unwrap_err().to_string().contains(name));
    }
    assert!(serde_json::from_str::<Method>(r#"{"type": "compression", "length": 3}"#).is_err());
}

fn traces() -> impl Strategy<Value = Vec<Vec<u32>>> {
    vec(vec(prop_oneof![0..5_u32, Just(u32::MAX)], 1..14), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn scores_are_finite_and_repeatable(histories in vec(traces(), 1..4), mut tests in traces()) {
        tests.extend([vec![], vec![77], tests[0].clone()]);
        for method in Method::all() {
            let together = method.fit_each(&histories).unwrap()[0].scores(&tests);
            let again = method.fit_each(&histories).unwrap().remove(0);
            prop_assert!(together.iter().all(|score| score.is_finite()), "{}", method.name());
            prop_assert_eq!(together, tests.iter().map(|trace| again.score(trace)).collect::<Vec<_>>());
        }
    }
}
