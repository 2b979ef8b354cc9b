//! Every membership, strategy and sequence method, through the crates and through Python.
//!
//! No peer has these methods. Each builds on several SVM fits, so it is set against one plain fit by the peers.

use anyhow::Result;
use serde_json::{Value, json};
use svids_fuzzy::{FuzzyParams, FuzzySvc};
use svids_solvers::{Estimator, Kernel, KernelModel, Lasvm, Svc, Svdd, TrainingSet, Update};
use svids_strategies::{DcTsvm, Incremental, IncrementalParams, Ptsvm, Rule, Tsvm};

use crate::bench::dataset::Dataset;
use crate::bench::fitting::Task;
use crate::bench::{Bench, Case, Contender, Data, Measurement, timed};

const C: f64 = 10.0;
const GAMMA: f64 = 1.0;
const KERNEL: Kernel = Kernel::Rbf { gamma: GAMMA };
/// The strategies start from the first of this many parts of the rows. `estimators.py` has the same.
const PARTS: usize = 10;
const ROWS: usize = 20_000;
/// For the methods whose cost is cubic by design, in the rows or in the rounds.
const FEW_ROWS: usize = 3000;

#[derive(Clone, Copy)]
enum Method {
    Fuzzy(FuzzyParams),
    Svdd,
    Lasvm,
    Incremental(Rule),
    DcTsvm,
    Ptsvm,
    Tsvm,
}

pub fn cases() -> Vec<Case> {
    let methods = [
        ("fuzzy", Method::Fuzzy(FuzzyParams::default()), ROWS),
        ("fuzzy-preselect", Method::Fuzzy(FuzzyParams::proposed()), ROWS),
        ("fsvm1", Method::Fuzzy(FuzzyParams::fsvm1()), ROWS),
        ("fsvm2", Method::Fuzzy(FuzzyParams::fsvm2()), ROWS),
        ("fsvm3-reconstructed", Method::Fuzzy(FuzzyParams::fsvm3(0.1)), FEW_ROWS),
        ("rule-sisvm", Method::Incremental(Rule::Sisvm), ROWS),
        ("rule-sisvm-margin", Method::Incremental(Rule::SisvmMargin), ROWS),
        ("rule-pisvm-reconstructed", Method::Incremental(Rule::Pisvm), ROWS),
        ("rule-kkt", Method::Incremental(Rule::Kkt), ROWS),
        ("rule-random", Method::Incremental(Rule::Random), ROWS),
        ("committee", Method::DcTsvm, ROWS),
        ("ptsvm", Method::Ptsvm, FEW_ROWS),
        ("tsvm", Method::Tsvm, FEW_ROWS),
    ];
    let case = |(name, method, rows): (&str, Method, usize)| {
        let plain = Task::rbf(Data::NslKddSample(rows), C, GAMMA);
        let case = method.case(name, rows).ours(method.through_the_crate(rows));
        plain.intelex().into_iter().chain([plain.libsvm()]).fold(case, Case::peer)
    };
    methods.into_iter().map(case).chain(svids_sequence::Method::all().map(sequence_case)).collect()
}

pub fn python_cases() -> Vec<Case> {
    let estimators = [
        ("FuzzySVC", Method::Fuzzy(FuzzyParams::default()), json!({ "C": C })),
        ("SVDD", Method::Svdd, json!({ "nu": 0.05 })),
        ("LASVM", Method::Lasvm, json!({ "C": C, "random_state": 0 })),
        ("SISVM", Method::Incremental(Rule::Sisvm), json!({ "C": C, "random_state": 0 })),
        ("DCTSVM", Method::DcTsvm, json!({ "C": C, "random_state": 0 })),
    ];
    let case = |(name, method, mut parameters): (&'static str, Method, Value)| {
        parameters["gamma"] = GAMMA.into();
        let arguments = move |bench: &Bench| {
            Ok(vec![name.into(), parameters.to_string().into(), bench.dataset_path(Data::NslKddSample(ROWS))?.into()])
        };
        method
            .case(&format!("python-{}", name.to_lowercase()), ROWS)
            .prepare(|bench| bench.python_package().map(drop))
            .ours(Contender::python(format!("svids.{name}"), "estimators.py", arguments))
            .peer(method.through_the_crate(ROWS))
    };
    estimators.into_iter().map(case).collect()
}

impl Method {
    fn case(self, name: &str, rows: usize) -> Case {
        let is_staged = !matches!(self, Self::Fuzzy(_) | Self::Svdd | Self::Lasvm);
        let about = format!("{rows} NSL-KDD rows{}", if is_staged { ", starting from a tenth" } else { "" });
        Case::new(name, about).prepare(move |bench| bench.dataset_path(Data::NslKddSample(rows)).map(drop))
    }

    fn through_the_crate(self, rows: usize) -> Contender {
        Contender::rust("svids", move |bench| {
            let all = bench.dataset(Data::NslKddSample(rows))?;
            let (first, rest): (Vec<_>, Vec<_>) = (0..rows).partition(|row| *row < rows / PARTS);
            let (first, rest) = (all.select(&first), all.select(&rest));
            let (measurement, model) = timed(|| self.fit(&all, &first, &rest))?;
            Ok(measurement.with("support vectors", model.combination().vectors().len() as f64))
        })
    }

    fn fit(self, all: &Dataset, first: &Dataset, rest: &Dataset) -> Result<KernelModel> {
        let svc = Svc::new(KERNEL).c(C);
        let partly_labelled = TrainingSet::new(&first.rows, first.labels())?.unlabelled(&rest.rows);
        Ok(match self {
            Self::Fuzzy(params) => FuzzySvc::new(KERNEL).params(params).c(C).fit(&all.rows, all.labels())?.fit.model,
            Self::Svdd => Svdd::new(KERNEL).nu(0.05).fit(&all.rows)?.model,
            Self::Lasvm => Lasvm::new(KERNEL).c(C).fit(&all.rows, all.labels())?.model,
            Self::Incremental(rule) => {
                let learner = Incremental { svc, params: IncrementalParams { rule, ..Default::default() }, seed: 0 };
                learner.update(learner.fit_set(&partly_labelled)?, &TrainingSet::new(&rest.rows, rest.labels())?)?.model
            }
            Self::DcTsvm => DcTsvm::new(svc).fit_set(&partly_labelled)?.model,
            Self::Ptsvm => Ptsvm::new(svc).fit_set(&partly_labelled)?.model,
            Self::Tsvm => Tsvm::new(svc).fit_set(&partly_labelled)?.model,
        })
    }
}

fn sequence_case(method: svids_sequence::Method) -> Case {
    let words = method.name().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = format!("sea-{}", words.collect::<Vec<_>>().join("-").to_lowercase());
    Case::new(name, "learn 5,000 commands of each of SEA's 50 users, and score the other 10,000")
        .ours(Contender::rust("svids", move |bench| judge_users(bench, &method)))
}

fn judge_users(bench: &Bench, method: &svids_sequence::Method) -> Result<Measurement> {
    let sea = svids_datasets::sea::read(bench.data("sea")?)?;
    let blocks: Vec<Vec<&[u32]>> = sea.users.iter().map(|commands| commands.chunks(100).collect()).collect();
    let (measurement, _) = timed(|| {
        let profiles = method.fit_each(&blocks.iter().map(|blocks| &blocks[..50]).collect::<Vec<_>>())?;
        Ok(profiles.iter().zip(&blocks).map(|(profile, blocks)| profile.scores(&blocks[50..])).collect::<Vec<_>>())
    })?;
    Ok(measurement)
}
