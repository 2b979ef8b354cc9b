//! One pass of LASVM, with finishing, against LIBSVM's batch fit.

use anyhow::Result;
use svids_core::{Control, Label, Row};
use svids_datasets::{Options, for_each_input};
use svids_solvers::{KernelModel, Lasvm, OnlineSvm, Schedule, Settings};

use crate::bench::fitting::{KDD_50K, KDD_793K, LARGE_CACHE, Task};
use crate::bench::{Bench, Case, Contender, Data, Measurement, timed};

const WIDTH: usize = svids_datasets::kdd::FEATURES.len();
/// In MB: what a budget of 64 leaves for kernel values.
const STREAM_CACHE: u32 = 32;

pub fn cases() -> Vec<Case> {
    let against_libsvm = |name, about, ours| {
        let case = Case::new(name, about).prepare(|bench| bench.dataset_path(Data::Kdd793k).map(drop));
        case.judge(|bench, measurement| judge(KDD_793K, bench, measurement))
            .ours(ours)
            .peer(KDD_793K.libsvm())
            .require("accuracy within 0.3 points", |outcome| {
                Some(outcome.of("LIBSVM")?.figure("accuracy")? - outcome.ours().figure("accuracy")? <= 0.003)
            })
    };
    let in_memory = Contender::rust("svids", |bench| one_pass(bench, Data::Kdd793k, parameters(LARGE_CACHE)));
    vec![
        against_libsvm("lasvm-pass", "kdd-793k in memory", in_memory).target(40.0),
        against_libsvm("lasvm-stream", "kdd-793k read from a shuffled text file", Contender::rust("svids", streamed))
            .prepare(|bench| bench.shuffled_text(Data::Kdd793k).map(drop))
            .memory_limit(64.0),
    ]
}

pub fn cache_cases() -> Vec<Case> {
    let case = |mb: u32| {
        Case::new(format!("cache-{mb}"), format!("one LASVM pass over kdd-50k, both caches {mb} MB"))
            .prepare(|bench| bench.dataset_path(Data::Kdd50k).map(drop))
            .judge(|bench, measurement| judge(KDD_50K, bench, measurement))
            .ours(Contender::rust("svids", move |bench| one_pass(bench, Data::Kdd50k, parameters(mb))))
            .peer(KDD_50K.script("LIBSVM", "libsvm", mb))
    };
    [1, 4, 16, 64, 256, 1024].map(case).into()
}

fn parameters(cache_mb: u32) -> Lasvm {
    Lasvm::new(KDD_793K.kernel)
        .c(256.0)
        .settings(Settings { memory_bytes: (cache_mb as usize) << 20, ..Settings::default() })
}

fn one_pass(bench: &Bench, data: Data, parameters: Lasvm) -> Result<Measurement> {
    let train = bench.dataset(data)?;
    let labels = train.labels();
    let schedule = Schedule { seed: 1, ..Schedule::default() };
    let (measurement, learner) = timed(|| {
        let mut learner = OnlineSvm::new(&parameters, WIDTH)?;
        learner.train(&train.rows, &labels, &schedule, &Control::default())?;
        Ok(learner)
    })?;
    describe(measurement, &learner)
}

fn streamed(bench: &Bench) -> Result<Measurement> {
    let path = bench.shuffled_text(Data::Kdd793k)?;
    let (measurement, learner) = timed(|| {
        let mut learner = OnlineSvm::new(&parameters(STREAM_CACHE), WIDTH)?;
        for_each_input(&path, &Options::default(), |input| -> Result<()> {
            let mut reader = input.into_table()?;
            while let Some(batch) = reader.next_batch()? {
                for record in batch.records() {
                    let (indices, values) = record.sparse();
                    let mut row = [0.0; WIDTH];
                    indices.iter().zip(values).for_each(|(index, value)| row[*index as usize - 1] = *value as f32);
                    learner.learn(record.line(), Row::Dense(&row), Label::from(record.text(0) == "1"))?;
                }
            }
            Ok(())
        })?;
        learner.finish(&Control::default())?;
        Ok(learner)
    })?;
    describe(measurement, &learner)
}

/// Hands the model over, so that the test file is never in the learner's process.
fn describe(measurement: Measurement, learner: &OnlineSvm) -> Result<Measurement> {
    let model = learner.model()?;
    let measurement = Measurement { evidence: Some(serde_json::to_value(&model)?), ..measurement };
    Ok(measurement
        .with("cache MB", (learner.cache_bytes() >> 20) as f64)
        .with("support vectors", learner.support_vectors_with_duplicates() as f64)
        .with("distinct support vectors", learner.support_vectors() as f64))
}

/// Scores our model on the task's test set, if it has one. LIBSVM's comes as coefficients, and is judged as in the batch suite.
fn judge(task: Task, bench: &Bench, mut measurement: Measurement) -> Result<Measurement> {
    let Some(model) = measurement.evidence.take_if(|evidence| evidence.is_object()) else {
        return task.judge(bench, measurement);
    };
    let Some(test) = task.test else { return Ok(measurement) };
    let test = bench.dataset(test)?;
    let predicted = serde_json::from_value::<KernelModel>(model)?.predict(&test.rows)?;
    Ok(measurement.with("accuracy", test.accuracy(&predicted)?))
}
