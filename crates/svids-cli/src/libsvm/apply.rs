//! A model file's predictions, and how LIBSVM measures them.

use anyhow::Result;
use svids_datasets::libsvm::Libsvm;
use svids_solvers::libsvm::number::short;
use svids_solvers::libsvm::{ModelFile, SvmType};
use svids_solvers::ndarray::{Array2, ArrayView1};
use svids_solvers::{Combination, Inputs, Multiclass};

use super::data;

/// Each row's label or value. With `probability`, a classifier's label is its likeliest, and the table has each
/// label's probability, or those of being normal and of being an outlier; otherwise the table has no columns.
pub fn predict(model: &ModelFile, file: &Libsvm, probability: bool) -> Result<(Vec<f64>, Array2<f64>)> {
    let no_table = Array2::zeros((file.labels.len(), 0));
    if file.labels.is_empty() {
        return Ok((Vec::new(), no_table));
    }
    if !model.svm_type.is_classifier() {
        let decisions = decision_values(model, file)?;
        if model.svm_type != SvmType::OneClass {
            return Ok((decisions, no_table));
        }
        let table = model.prob_density_marks.filter(|_| probability).map_or(no_table, |marks| {
            let normal = decisions.iter().map(|value| marks.probability(*value));
            normal.map(|normal| [normal, 1.0 - normal]).collect::<Vec<_>>().into()
        });
        return Ok((decisions.into_iter().map(|value| if value >= 0.0 { 1.0 } else { -1.0 }).collect(), table));
    }

    let vectors = vectors_of(model);
    let values;
    let (classifier, inputs) = match model.kernel {
        Some(kernel) => {
            let classifier = Multiclass::new(kernel, data::rows(&vectors)?.into_owned(), model.pairwise()?)?;
            (classifier, Inputs::Rows(data::rows(file)?))
        }
        None => {
            values = data::kernel_values(file, &data::serial_numbers(&vectors)?)?;
            let columns = (0..values.ncols()).collect();
            (Multiclass::precomputed(columns, model.pairwise()?)?, Inputs::Precomputed(values.view()))
        }
    };
    let label = |class: usize| f64::from(model.labels[class]);
    if !probability {
        return Ok((classifier.predict(inputs)?.into_iter().map(label).collect(), no_table));
    }
    let table = classifier.probabilities(inputs)?;
    let likeliest =
        |p: ArrayView1<'_, f64>| (0..p.len()).fold(0, |best, class| if p[class] > p[best] { class } else { best });
    Ok((table.rows().into_iter().map(likeliest).map(label).collect(), table))
}

/// Each row's decision value under a model without classes.
pub fn decision_values(model: &ModelFile, file: &Libsvm) -> Result<Vec<f64>> {
    let vectors = vectors_of(model);
    let sums = match model.kernel {
        Some(kernel) => Combination::new(kernel, data::rows(&vectors)?.into_owned(), model.coefficients.clone())?
            .project(&data::rows(file)?)?,
        None => {
            let values = data::kernel_values(file, &data::serial_numbers(&vectors)?)?;
            values.dot(&ArrayView1::from(&model.coefficients)).to_vec()
        }
    };
    Ok(sums.into_iter().map(|sum| sum - model.rho[0]).collect())
}

fn vectors_of(model: &ModelFile) -> Libsvm {
    data::collect(model.vectors.iter().map(|vector| (0.0, vector.iter().copied())))
}

/// What LIBSVM prints of a regression's probability model.
pub fn laplace_note(scale: f64) -> String {
    format!(
        "Prob. model for test data: target value = predicted value + z,\n\
         z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={}\n",
        short(scale)
    )
}

pub fn count_right(predicted: &[f64], labels: &[f64]) -> usize {
    predicted.iter().zip(labels).filter(|(predicted, label)| predicted == label).count()
}

/// The mean squared error and the squared correlation coefficient.
pub fn regression_scores(predicted: &[f64], targets: &[f64]) -> (f64, f64) {
    let mean = |term: &dyn Fn(f64, f64) -> f64| {
        predicted.iter().zip(targets).map(|(p, t)| term(*p, *t)).sum::<f64>() / targets.len() as f64
    };
    let (mean_p, mean_t) = (mean(&|p, _| p), mean(&|_, t| t));
    let covariance = mean(&|p, t| (p - mean_p) * (t - mean_t));
    let variances = mean(&|p, _| (p - mean_p).powi(2)) * mean(&|_, t| (t - mean_t).powi(2));
    (mean(&|p, t| (p - t).powi(2)), covariance * covariance / variances)
}
