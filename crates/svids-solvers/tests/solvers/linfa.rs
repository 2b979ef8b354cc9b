//! The learners on a `linfa::Dataset`.

use svids_core::linfa::ndarray::{Array1, Array2};
use svids_core::linfa::prelude::{Dataset, Fit, Predict, ToConfusionMatrix};
use svids_core::linfa::{Linfa, LinfaError};
use svids_solvers::{Error, Lasvm, Svc};

use crate::support::*;

#[test]
fn a_weighted_dataset_gives_the_model_of_its_training_set() {
    let (rows, labels) = clouds(1, 200, 3);
    let weights: Vec<f32> = (0..200_u8).map(|row| f32::from(row % 4)).collect();
    let records = Array2::from_shape_vec((200, 3), rows.values().to_vec()).unwrap().mapv(f64::from);
    let targets: Array1<bool> = labels.iter().map(|label| label.is_attack()).collect();
    let dataset = Dataset::new(records, targets).with_weights(weights.clone().into());

    let model = Linfa(Svc::new(RBF)).fit(&dataset).unwrap();
    let set = set(&rows, &labels).weights(weights.into_iter().map(f64::from));
    let direct = svids_solvers::Estimator::fit_set(&Svc::new(RBF), &set).unwrap();
    assert_all_close(&model.fitted.coefficients, &direct.coefficients, 1e-9);
    let expected: Array1<bool> = direct.model.predict(&rows).unwrap().into_iter().map(bool::from).collect();
    assert_eq!(model.predict(&dataset), expected);
    assert!(model.try_predict(&Array2::<f64>::zeros((1, 4))).is_err());
    assert!(matches!(Linfa(Svc::new(RBF).c(0.0)).fit(&dataset), Err(LinfaError::Fit(Error::Parameter { .. }))));
}

#[test]
fn linfas_own_split_and_metrics_work_on_integer_labels() {
    let (rows, labels) = clouds(2, 600, 6);
    let records = Array2::from_shape_vec((600, 6), rows.values().to_vec()).unwrap();
    let targets: Array1<usize> = labels.iter().map(|label| label.index()).collect();
    let (train, test) = Dataset::new(records, targets).split_with_ratio(0.5);
    let predicted = Linfa(Lasvm::new(RBF)).fit(&train).unwrap().predict(&test);
    assert!(predicted.confusion_matrix(&test).unwrap().accuracy() > 0.9);
}
