//! Compares the fuzzy SVMs on two synthetic clouds with a fifth of the training labels flipped.

use ndarray::Array2;
use rand::RngExt;
use svids_fuzzy::{FuzzyParams, FuzzySvc, Kernel, Label, Membership, TrainingSet};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut random = svids_core::seeded(1);
    let truth: Vec<Label> = (0..400).map(|row| Label::from(row % 2 == 0)).collect();
    let mut draw = || Array2::from_shape_fn((400, 2), |(row, _)| truth[row].sign() + random.random_range(-1.2..1.2));
    let (train, test) = (draw(), draw());
    let noisy: Vec<Label> =
        truth.iter().map(|label| if random.random_bool(0.2) { label.opposite() } else { *label }).collect();

    for (name, params) in [
        ("SVM", FuzzyParams { membership: Membership::Uniform, ..FuzzyParams::default() }),
        ("FSVM1", FuzzyParams::fsvm1()),
        ("FSVM2", FuzzyParams::fsvm2()),
        ("FSVM3", FuzzyParams::fsvm3(1.0)),
        ("proposed", FuzzyParams::proposed()),
    ] {
        let prepared =
            FuzzySvc::new(Kernel::Rbf { gamma: 0.5 }).params(params).prepare(TrainingSet::new(&train, &noisy)?)?;
        let predicted = prepared.fit(10.0, None)?.model.predict(&test)?;
        let right = predicted.iter().zip(&truth).filter(|(a, b)| a == b).count();
        println!("{name:8} trained on {:3} rows and got {right} of 400 right", prepared.kept_rows());
    }
    Ok(())
}
