use svids::{Control, Detector, Grid, Method, Metric, Spec};

use crate::logs::{dataset, flows, spec, traffic, train};

#[test]
fn a_misspelt_key_is_an_error_at_any_depth() {
    let misspelt = [
        "gama = 1",
        "method = { type = 'svm', gama = 1 }",
        "method = { type = 'svdd', gama = 1 }",
        "method = { type = 'fuzzy', gama = 1 }",
        "kernel = { type = 'rbf', gama = 1 }",
        "search.gama = 1",
        "columns.gama = 1",
        "features.records.gama = 1",
    ];
    for line in misspelt {
        let error = Spec::from_toml(&format!("seed = 1\n{line}")).unwrap_err().to_string();
        assert!(error.contains("unknown field `gama`") && error.contains("line 2"), "{error}");
    }
}

#[test]
fn values_out_of_range_are_named() {
    for (line, key) in
        [("far = 1", "far"), ("c = [1, 0]", "`c`"), ("gamma = []", "gamma"), ("live.stride = 0", "stride")]
    {
        assert!(Spec::from_toml(line).unwrap_err().to_string().contains(key), "{line}");
    }
}

#[test]
fn every_method_goes_by_its_name_and_survives_toml() {
    for name in Method::NAMES {
        let spec = Spec { method: name.parse().unwrap(), c: Some(Grid::Many(vec![1.0, 2.0])), ..Spec::default() };
        assert_eq!(spec.method.name(), name);
        assert_eq!(Spec::from_toml(&toml::to_string(&spec).unwrap()).unwrap(), spec);
    }
    assert!(Spec::from_toml("method = { type = 'lasvm', epochs = 'until-converged' }").is_ok());
    assert!("forest".parse::<Method>().is_err());
}

#[test]
fn the_search_measures_every_point_and_training_takes_the_best() {
    let toml =
        "method.type = 'svm'\nthreshold = 'zero'\nc = [100, 0.0001]\ngamma = [1, 1e6]\nsearch.metric = 'accuracy'";
    let data = dataset(&traffic(200, 1));
    let report = svids::search(&spec(toml), &data, &Control::default()).unwrap();
    assert_eq!(
        (report.metric, report.cells.len(), report.best.c, report.best.gamma),
        (Metric::Accuracy, 4, 100.0, 1.0)
    );
    // At a tiny C or a huge gamma everything is called normal, which 5 flows in 7 are.
    assert!(report.cells.iter().filter(|cell| **cell != report.best).all(|cell| (cell.score - 5.0 / 7.0).abs() < 0.01));
    assert_eq!(train(toml, &data).summary().search, Some(report));
}

#[test]
fn a_point_scores_the_same_in_a_large_grid_as_alone() {
    // The second copy of the rows makes duplicates. The last two gammas give the same kernel values.
    let data = dataset(&[traffic(60, 1), traffic(60, 1), traffic(30, 2)].concat());
    let search = |toml: &str| {
        let toml = format!("tolerance = 1e-8\nsearch.metric = 'auc'\n{toml}");
        svids::search(&spec(&toml), &data, &Control::default()).unwrap().cells
    };
    let methods = ["{ type = 'fuzzy', beta = 0.5 }", "{ type = 'svm' }", "{ type = 'fuzzy', membership = 'centre' }"];
    let [first, second, third] = methods;
    let cells = search(&format!(
        "method = {first}\nsearch.variants = [{second}, {third}]\nc = [0.01, 8]\ngamma = [1e-3, 30, 1e13, 1e14]"
    ));
    assert_eq!(cells.iter().map(|cell| cell.variant).collect::<Vec<_>>(), [[0; 8], [1; 8], [2; 8]].concat());
    for cell in cells {
        let alone = search(&format!("method = {}\nc = {:?}\ngamma = {:?}", methods[cell.variant], cell.c, cell.gamma));
        assert!((alone[0].score - cell.score).abs() < 0.01, "{cell:?} against {alone:?}");
    }
}

#[test]
fn the_default_method_follows_or_refuses_each_search_key() {
    // Each of the three distinct attacks comes ten times.
    let data = dataset(&[flows("normal", 60, 1), vec![flows("flood", 3, 2); 10].concat()].concat());
    let search = |toml: &str| {
        train(&format!("search.folds = 5\nauto.hold_out_types = false\n{toml}"), &data).summary().search.unwrap()
    };
    assert_eq!(search("").folds, 3);
    let refused = Detector::train(&spec("search.copies_together = false"), &data, &Control::default());
    assert!(refused.unwrap_err().to_string().contains("`search.copies_together`"));

    // At so small a C and weight every row is classified as normal, although the ranking is perfect.
    let timid = "c = [1e-6, 2e-6]\nauto.novelty_weight = 0\n";
    let (ranked, classified) = (search(timid), search(&format!("{timid}search.metric = 'balanced-accuracy'")));
    assert_eq!((ranked.best.score, classified.metric, classified.best.score), (1.0, Metric::BalancedAccuracy, 0.5));

    let refused = Detector::train(&spec("search.variants = [{ type = 'fuzzy' }]"), &data, &Control::default());
    assert!(refused.unwrap_err().to_string().contains("`search.variants`"));
}

#[test]
fn an_error_of_a_fit_ends_the_search() {
    let data = dataset(&traffic(60, 1));
    for method in ["svm", "auto"] {
        // The kernel's values overflow at the larger gamma only.
        let toml =
            format!("method.type = '{method}'\nkernel = {{ type = 'polynomial', degree = 9 }}\ngamma = [0.1, 1e200]");
        assert!(Detector::train(&spec(&toml.replace(", 1e200", "")), &data, &Control::default()).is_ok());
        assert!(Detector::train(&spec(&toml), &data, &Control::default()).is_err(), "{method}");
    }
}
