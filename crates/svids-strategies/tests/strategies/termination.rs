//! Each strategy ends, with no limit on rounds, on inputs full of duplicates, ties and contradictions.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use svids_strategies::{
    DcTsvm, DcTsvmParams, Estimator, Incremental, IncrementalParams, Kernel, Label, Ptsvm, Round, Rows, Rule, Svc,
    Transductive, Tsvm, TsvmParams, Update,
};

use crate::set;

/// Rows on a small grid, dense or sparse, whose labels have nothing to do with them. The first two labels differ.
fn rows(count: std::ops::Range<usize>) -> impl Strategy<Value = (Rows<'static>, Vec<Label>)> {
    (prop::collection::vec((0..4_u8, 0..3_u8, any::<bool>()), count), any::<bool>()).prop_map(|(points, sparse)| {
        let mut rows = if sparse { Rows::new_sparse(2) } else { Rows::new_dense(2) };
        points.iter().for_each(|(x, y, _)| rows.push([f32::from(*x), f32::from(*y)][..].into()).unwrap());
        let label = |(row, point): (usize, &(u8, u8, bool))| Label::from(if row < 2 { row == 0 } else { point.2 });
        (rows, points.iter().enumerate().map(label).collect())
    })
}

fn svms() -> impl Strategy<Value = Svc> {
    let kernels = vec![
        Kernel::Linear,
        Kernel::Rbf { gamma: 0.01 },
        Kernel::Rbf { gamma: 50.0 },
        Kernel::Polynomial { gamma: 0.5, coef0: 1.0, degree: 2 },
        Kernel::Sigmoid { gamma: 0.3, coef0: -1.0 },
    ];
    (prop::sample::select(kernels), -3..3).prop_map(|(kernel, power)| Svc::new(kernel).c(10_f64.powi(power)))
}

/// The guesses that a history leads to.
fn replay(history: &[Round], rows: usize) -> Vec<Option<Label>> {
    let mut guesses = vec![None; rows];
    for round in history {
        round.reset.iter().for_each(|row| assert!(guesses[*row].take().is_some()));
        round.added.iter().for_each(|(row, label)| assert!(guesses[*row].replace(*label).is_none()));
    }
    guesses
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn incremental_rules_end(svm in svms(), first in rows(2..12), (batch, labels) in rows(0..30), k in 1..5_usize) {
        for rule in [Rule::Sisvm, Rule::SisvmMargin, Rule::Pisvm, Rule::Kkt, Rule::Random] {
            let learner = Incremental { svc: svm.clone(), params: IncrementalParams { rule, k: Some(k), budget: None }, seed: 1 };
            let fit = learner.update(learner.fit(&first.0, &first.1)?, &set(&batch, &labels))?;
            let (history, set) = (fit.history, fit.set);
            let added: BTreeSet<_> = history.iter().flat_map(|round| round.added.clone()).collect();
            prop_assert!(history.len() <= batch.len());
            prop_assert_eq!(set.len(), first.0.len() + added.len());
            prop_assert!(added.iter().all(|(row, label)| labels[*row] == *label));
        }
    }

    #[test]
    fn transductive_methods_end(svm in svms(), first in rows(2..16), (pool, _) in rows(0..24), members in 1..6_usize) {
        let task = set(&first.0, &first.1).unlabelled(&pool);
        let committee = DcTsvm { svc: svm.clone(), params: DcTsvmParams { members, batch: Some(3), ..Default::default() }, seed: 1 };
        let joachims = Tsvm { params: TsvmParams { max_rounds_per_cost: usize::MAX, ..Default::default() }, ..Tsvm::new(svm.clone()) };
        for method in [&committee as &dyn Transductive, &Ptsvm::new(svm.clone()), &joachims] {
            let result = method.run(&task, None).unwrap();
            let may_cycle = matches!(result.model.combination().kernel(), Kernel::Sigmoid { .. });
            prop_assert!(result.settled || may_cycle);
            prop_assert!(result.history.len() <= 3 * (members + 1) * pool.len() + 200);
            prop_assert_eq!(replay(&result.history, pool.len()), result.guesses);
        }
    }
}
