//! The contract of the estimator traits, checked on every learner of the workspace.

use ndarray::{Array1, Array2};
use serde::Serialize;
use serde::de::DeserializeOwned;
use svids_core::{DecisionFunction, Estimator, Label, Rows, TrainingSet, Update};
use svids_fuzzy::{FuzzyParams, FuzzySvc};
use svids_solvers::{KernelModel, Lasvm, NuSvc, OneClass, Settings, Svc, Svdd};
use svids_strategies::{DcTsvm, Incremental, Ptsvm, Tsvm};

use crate::{KERNEL, line, set, squares, svm};

trait Saved: Serialize + DeserializeOwned {
    fn reloaded(&self) -> Self {
        serde_json::from_str(&serde_json::to_string(self).unwrap()).unwrap()
    }
}

impl<T: Serialize + DeserializeOwned> Saved for T {}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Classifier,
    OneClass,
}

fn training_set() -> TrainingSet<'static> {
    let (rows, labels) = squares(48, 1);
    set(rows, &labels).unlabelled(squares(20, 2).0)
}

fn answers(fitted: &impl DecisionFunction) -> Array1<f64> {
    fitted.decision_function(&squares(30, 9).0).unwrap()
}

#[track_caller]
fn assert_same_model(estimator: &impl Estimator, a: &TrainingSet<'_>, b: &TrainingSet<'_>) {
    let [a, b] = [a, b].map(|set| answers(&estimator.fit_set(set).unwrap()));
    assert!((&a - &b).iter().all(|difference| difference.abs() < 1e-3), "{a} is not {b}");
}

fn a_weight_counts_duplicates(estimator: &impl Estimator) {
    let all = training_set();
    for counts in [[0, 1, 1, 1], [3, 1, 2, 1]] {
        let count = |row: usize| counts[row % 4];
        let repeated: Vec<usize> = (0..all.len()).flat_map(|row| vec![row; count(row)]).collect();
        let weighted = all.view().weights((0..all.len()).map(|row| count(row) as f64));
        assert_same_model(estimator, &weighted, &all.select(&repeated).unlabelled(&all.unlabelled));
    }
}

fn storage_label_type_and_warm_start_change_nothing(estimator: &impl Estimator) {
    let all = training_set();
    let array = Array2::from_shape_vec((all.len(), 2), all.rows.values().to_vec()).unwrap().mapv(f64::from);
    let signs: Array1<i32> = all.labels.iter().map(|label| i32::from(*label)).collect();
    assert_same_model(estimator, &all, &TrainingSet::new(&array, &signs).unwrap().unlabelled(&all.unlabelled));
    assert_same_model(estimator, &all, &all.view().start(all.labels.iter().map(|label| 0.3 * label.sign())));

    let fitted = estimator.fit(&array, signs.iter().map(|sign| *sign > 0)).unwrap();
    let above_zero = fitted.decision_function(&array).unwrap().mapv(|value| value > 0.0);
    assert_eq!(fitted.predict_as::<bool>(&array).unwrap(), above_zero);
}

fn saving_keeps_the_answers_and_the_updates<E: Update<Fitted: Saved + AsRef<KernelModel>> + Saved>(estimator: &E) {
    let fitted = estimator.fit_set(&training_set()).unwrap();
    let reloaded = fitted.reloaded();
    assert_eq!(answers(&reloaded), answers(&fitted));
    assert_eq!(answers(fitted.as_ref()), answers(&fitted));
    assert_eq!(answers(&estimator.reloaded().fit_set(&training_set()).unwrap()), answers(&fitted));

    let (rows, labels) = squares(20, 3);
    let [a, b] = [fitted, reloaded].map(|fitted| answers(&estimator.update(fitted, &set(&rows, &labels)).unwrap()));
    assert_eq!(a, b);
}

fn an_update_learns_a_batch_of_one_class(estimator: &impl Update) {
    let batch = TrainingSet::normal(Rows::dense(12, 2, [2.2, 0.0, 2.3, 0.1, 2.2, -0.1].repeat(4)).unwrap());
    let earlier = estimator.fit_set(&training_set()).unwrap();
    let before = earlier.decision_function(&batch.rows).unwrap();
    let updated = estimator.update(earlier, &batch).unwrap();
    let after = updated.decision_function(&batch.rows).unwrap();
    assert!(before[0] > 0.0 && after[0] < before[0] - 0.05, "{before} became {after}");
    assert!(estimator.update(updated, &TrainingSet::normal(line(&[0.0]))).is_err(), "the width differs");
}

fn one_row_and_one_label(estimator: &impl Estimator, kind: Kind) {
    for rows in [line(&[1.0]), line(&[1.0, 1.0, 1.0])] {
        let normal = estimator.fit(&rows, vec![Label::Normal; rows.len()]);
        assert_eq!(normal.is_ok(), kind == Kind::OneClass);
        if let Ok(fitted) = normal {
            assert_eq!(fitted.predict(line(&[1.0, 3.0])).unwrap(), Label::BOTH);
        }
        assert!(estimator.fit(&rows, vec![Label::Attack; rows.len()]).is_err());
    }
    let pair = line(&[0.0, 3.0]);
    assert_eq!(estimator.fit(&pair, Label::BOTH).unwrap().predict(&pair).unwrap(), Label::BOTH);
}

fn bad_input_is_an_error(estimator: &impl Estimator) {
    let pair = || set(line(&[0.0, 1.0]), &Label::BOTH);
    for bad in [
        set(line(&[]), &[]),
        set(line(&[f32::NAN, 1.0]), &Label::BOTH),
        pair().weights([0.0, 0.0]),
        pair().weights([1.0, -1.0]),
        pair().weights([1.0]),
        pair().start([0.0]),
        TrainingSet { labels: vec![Label::Normal], ..pair() },
    ] {
        assert!(estimator.fit_set(&bad).is_err(), "{bad:?}");
    }
    assert!(estimator.fit_set(&pair()).unwrap().decision_function(line(&[f32::NAN])).is_err());
}

macro_rules! conformance {
    ($($name:ident: $kind:ident = $estimator:expr;)*) => {$(
        #[test]
        fn $name() {
            let estimator = $estimator;
            a_weight_counts_duplicates(&estimator);
            storage_label_type_and_warm_start_change_nothing(&estimator);
            saving_keeps_the_answers_and_the_updates(&estimator);
            an_update_learns_a_batch_of_one_class(&estimator);
            one_row_and_one_label(&estimator, Kind::$kind);
            bad_input_is_an_error(&estimator);
        }
    )*};
}

fn base() -> Svc {
    svm(KERNEL, 2.0)
}

fn tight() -> Settings {
    base().settings
}

conformance! {
    svc: Classifier = base();
    nu_svc: Classifier = NuSvc::new(KERNEL).nu(0.3).settings(tight());
    one_class: OneClass = OneClass::new(KERNEL).nu(0.1).settings(tight());
    svdd: OneClass = Svdd::new(KERNEL).nu(0.1).settings(tight());
    lasvm: Classifier = Lasvm::new(KERNEL).c(2.0).settings(tight());
    fuzzy: Classifier = FuzzySvc::from(base());
    fsvm1: Classifier = FuzzySvc::from(base()).params(FuzzyParams { delta: 0.5, ..FuzzyParams::fsvm1() });
    fsvm3: Classifier = FuzzySvc::from(base()).params(FuzzyParams::fsvm3(0.3));
    sisvm: Classifier = Incremental::new(base());
    dc_tsvm: Classifier = DcTsvm::new(base());
    ptsvm: Classifier = Ptsvm::new(base());
    tsvm: Classifier = Tsvm::new(base());
}

#[test]
fn a_bad_c_is_a_parameter_error() {
    let (set, bad) = (training_set(), base().c(-1.0));
    let solvers = [bad.fit_set(&set).err(), Lasvm::new(KERNEL).c(-1.0).fit_set(&set).err()];
    assert!(solvers.iter().all(|error| matches!(error, Some(svids_solvers::Error::Parameter { name: "C", .. }))));
    let strategies = [Incremental::new(bad.clone()).fit_set(&set).err(), DcTsvm::new(bad.clone()).fit_set(&set).err()];
    assert!(strategies.iter().all(|error| matches!(error, Some(svids_strategies::Error::Parameter { name: "C", .. }))));
    assert!(matches!(FuzzySvc::from(bad).fit_set(&set), Err(svids_fuzzy::Error::Parameter { name: "C", .. })));
}

#[test]
fn learners_that_count_rows_refuse_fractional_and_huge_weights() {
    for weight in [0.5, 1e12] {
        let pair = set(line(&[0.0, 1.0]), &Label::BOTH).weights([1.0, weight]);
        assert!(Lasvm::new(KERNEL).fit_set(&pair).unwrap_err().to_string().contains("weight of row 1"));
        assert!(DcTsvm::new(base()).fit_set(&pair).unwrap_err().to_string().contains("weight of row 1"));
    }
}
