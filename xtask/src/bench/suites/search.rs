//! A whole cross-validated grid search against `GridSearchCV`, on the same folds.

use anyhow::{Context, Result, ensure};
use svids_eval::{Fold, GridSearch, Metric, Split, Splitter};
use svids_solvers::{CostPath, Kernel, Svc, TrainingSet};

use crate::bench::dataset::Dataset;
use crate::bench::{Bench, Case, Contender, Data, Measurement, timed};

const DATA: Data = Data::NslKddSample(10_000);
const CS: [f64; 5] = [1.0, 4.0, 16.0, 64.0, 256.0];
const GAMMAS: [f64; 3] = [0.25, 1.0, 4.0];
const FOLDS: usize = 5;
const ACCURACY: &str = "best accuracy";

pub fn cases() -> Vec<Case> {
    vec![targeted()]
}

pub fn python_cases() -> Vec<Case> {
    let cold = case("cold-grid-search", "the same by scikit-learn's search, which starts each fit afresh");
    vec![
        targeted().through_python(grid_search_cv("svids's GridSearchCV", "svids", "svids")),
        cold.through_python(grid_search_cv("GridSearchCV, svids", "sklearn", "svids")),
    ]
}

fn targeted() -> Case {
    case("grid-search", "10,000 NSL-KDD rows, 5 values of C by 3 of gamma, 5 folds").target(20.0)
}

fn case(name: &str, about: &str) -> Case {
    let case = Case::new(name, about)
        .prepare(|bench| bench.dataset_path(DATA).map(drop))
        .ours(Contender::rust("svids", search))
        .require("same accuracy", |outcome| {
            Some(
                (outcome.fastest_peer()?.measurement.figure(ACCURACY)? - outcome.ours().figure(ACCURACY)?).abs()
                    <= 0.001,
            )
        });
    let intelex = cfg!(target_arch = "x86_64").then(|| grid_search_cv("GridSearchCV, intelex", "sklearn", "sklearnex"));
    intelex.into_iter().chain([grid_search_cv("GridSearchCV", "sklearn", "sklearn")]).fold(case, Case::peer)
}

fn folds(data: &Dataset) -> Result<Vec<Split>> {
    Ok(Splitter::new(&data.classes, 1).folds(FOLDS)?)
}

fn grid_search_cv(name: &str, search_library: &'static str, library: &'static str) -> Contender {
    Contender::python(name, "search.py", move |bench| {
        let plan = bench.file("search.json", |path| {
            let folds: Vec<_> =
                folds(&bench.dataset(DATA)?)?.into_iter().map(|split| [split.train, split.test]).collect();
            let plan = serde_json::json!({ "grid": { "C": CS, "gamma": GAMMAS }, "folds": folds });
            Ok(std::fs::write(path, plan.to_string())?)
        })?;
        Ok(vec![search_library.into(), library.into(), plan.into(), bench.dataset_path(DATA)?.into()])
    })
}

fn search(bench: &Bench) -> Result<Measurement> {
    let data = bench.dataset(DATA)?;
    let splits = folds(&data)?;
    let (measurement, results) = timed(|| {
        let set = TrainingSet::new(&data.rows, data.labels())?;
        let folds: Vec<_> = splits.iter().map(|split| Fold::new(&set, split)).collect();
        let paths = GAMMAS.map(|gamma| CS.map(|c| Svc::new(Kernel::Rbf { gamma }).c(c)).to_vec());
        let search = GridSearch::new(&folds);
        Ok(search.run_with(
            &paths,
            |svc, train, path: &mut Option<CostPath<'_>>| match path {
                Some(path) => path.fit(svc.c),
                empty => empty.insert(svc.clone().path(train.view())?).fit(svc.c),
            },
            search.scorer(Metric::Accuracy),
        )?)
    })?;
    ensure!(results.failures.is_empty(), "some fits failed: {:?}", results.failures);
    Ok(measurement.with(ACCURACY, results.best().context("no fit")?.score))
}
