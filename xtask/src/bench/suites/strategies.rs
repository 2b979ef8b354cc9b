//! SISVM and DC-TSVM at full size, against one LIBSVM fit on the same rows.

use anyhow::Result;
use svids_core::{Label, Rows};
use svids_eval::Splitter;
use svids_strategies::{DcTsvm, Expansion, Incremental, IncrementalParams, Kernel, Round, Svm, Transductive};

use crate::bench::{Bench, Case, Contender, Data, Measurement, timed, yardstick};

/// The rows that start with labels. The other 120,973 are the pool.
const LABELLED: f64 = 5000.0;

/// Learns from the labelled rows and the pool.
type Strategy = fn(&Svm, &Labelled, &Labelled) -> Result<(Expansion, Vec<Round>)>;
type Labelled = (Rows<'static>, Vec<Label>);

pub fn cases() -> Vec<Case> {
    let case = |name, about, strategy: Strategy| {
        Case::new(name, about)
            .prepare(|bench| bench.dataset_path(Data::NslKdd).map(drop))
            .ours(Contender::rust("svids", move |bench| measure(bench, strategy)))
            .peer(yardstick())
            .target(1.0)
            // A kernel matrix of these rows would take 60 GB.
            .memory_limit(512.0)
    };
    vec![
        case("sisvm", "SISVM on 5,000 rows of nsl-kdd takes in the other 120,973", sisvm),
        case("dc-tsvm", "DC-TSVM on 5,000 labelled and 120,973 unlabelled rows of nsl-kdd", dc_tsvm),
    ]
}

fn sisvm(svm: &Svm, (rows, labels): &Labelled, pool: &Labelled) -> Result<(Expansion, Vec<Round>)> {
    let mut learner = Incremental::fit(svm, rows, labels)?;
    let history = learner.learn(&pool.0, &pool.1, &IncrementalParams::default(), 1)?;
    Ok((learner.model().clone(), history))
}

fn dc_tsvm(svm: &Svm, (rows, labels): &Labelled, pool: &Labelled) -> Result<(Expansion, Vec<Round>)> {
    let result = DcTsvm::default().fit(svm, rows, labels, &pool.0, 1)?;
    Ok((result.model, result.history))
}

fn measure(bench: &Bench, strategy: Strategy) -> Result<Measurement> {
    let all = bench.dataset(Data::NslKdd)?;
    let split = Splitter::new(&all.classes, 1).hold_out(LABELLED / all.rows.len() as f64)?;
    let [labelled, pool] = [split.test, split.train].map(|rows| all.select(&rows)).map(|part| {
        let labels = part.labels();
        (part.rows, labels)
    });
    drop(all);
    let svm = Svm::new(Kernel::Rbf { gamma: 1.0 }, 10.0);
    let (measurement, (model, history)) = timed(|| strategy(&svm, &labelled, &pool))?;
    let test = bench.dataset(Data::NslKddTest)?;
    Ok(measurement
        .with("rounds", history.len() as f64)
        .with("support vectors", model.combination().vectors().len() as f64)
        .with("accuracy", test.accuracy(&model.predict(&test.rows)?)?))
}
