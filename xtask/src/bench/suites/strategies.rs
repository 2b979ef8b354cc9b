//! SISVM and DC-TSVM at full size, against one LIBSVM fit on the same rows.

use anyhow::Result;
use svids_core::{Estimator, Label, Rows, TrainingSet, Update};
use svids_eval::Splitter;
use svids_strategies::{DcTsvm, Incremental, Kernel, KernelModel, Round, Svc};

use crate::bench::{Bench, Case, Contender, Data, Measurement, reference_fit, timed};

/// The rows that start with labels. The other 120,973 are the pool.
const LABELLED: f64 = 5000.0;

/// Learns from the labelled rows and the pool.
type Strategy = fn(&Svc, &Labelled, &Labelled) -> Result<(KernelModel, Vec<Round>)>;
type Labelled = (Rows<'static>, Vec<Label>);

pub fn cases() -> Vec<Case> {
    let case = |name, about, strategy: Strategy| {
        Case::new(name, about)
            .prepare(|bench| bench.dataset_path(Data::NslKdd).map(drop))
            .ours(Contender::rust("svids", move |bench| measure(bench, strategy)))
            .peer(reference_fit())
            .target(1.0)
            // A kernel matrix of these rows would take 60 GB.
            .memory_limit(512.0)
    };
    vec![
        case("sisvm", "SISVM on 5,000 rows of nsl-kdd takes in the other 120,973", sisvm),
        case("dc-tsvm", "DC-TSVM on 5,000 labelled and 120,973 unlabelled rows of nsl-kdd", dc_tsvm),
    ]
}

fn sisvm(svc: &Svc, (rows, labels): &Labelled, pool: &Labelled) -> Result<(KernelModel, Vec<Round>)> {
    let learner = Incremental::new(svc.clone());
    let fit = learner.update(learner.fit(rows, labels)?, &TrainingSet::new(&pool.0, &pool.1)?)?;
    Ok((fit.model, fit.history))
}

fn dc_tsvm(svc: &Svc, (rows, labels): &Labelled, pool: &Labelled) -> Result<(KernelModel, Vec<Round>)> {
    let result =
        DcTsvm { seed: 1, ..DcTsvm::new(svc.clone()) }.fit_set(&TrainingSet::new(rows, labels)?.unlabelled(&pool.0))?;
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
    let svc = Svc::new(Kernel::Rbf { gamma: 1.0 }).c(10.0);
    let (measurement, (model, history)) = timed(|| strategy(&svc, &labelled, &pool))?;
    let test = bench.dataset(Data::NslKddTest)?;
    Ok(measurement
        .with("rounds", history.len() as f64)
        .with("support vectors", model.combination().vectors().len() as f64)
        .with("accuracy", test.accuracy(&model.predict(&test.rows)?)?))
}
