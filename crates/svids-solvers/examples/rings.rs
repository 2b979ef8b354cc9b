//! Separates two rings with the batch solver, then with LASVM from a stream.

use ndarray::Array2;
use svids_solvers::{Control, Error, Kernel, Label, Lasvm, OnlineSvm, Rows, Svc};

fn main() -> Result<(), Error> {
    let labels: Vec<Label> = (0..2000).map(|row| Label::from(row % 2 == 1)).collect();
    let table = Array2::from_shape_fn((labels.len(), 2), |(row, column)| {
        let (radius, angle) = (1.0 + (row % 2) as f32, row as f32);
        radius * [angle.cos(), angle.sin()][column]
    });
    let (rows, kernel) = (Rows::from(&table), Kernel::Rbf { gamma: 1.0 });

    let fit = Svc::new(kernel).c(10.0).fit(&rows, &labels)?;
    println!(
        "batch: objective {:.3}, {} support vectors",
        fit.report.objective,
        fit.model.combination().vectors().len()
    );

    let mut learner = OnlineSvm::new(&Lasvm::new(kernel).c(10.0), rows.width())?;
    for ((id, row), label) in (0..).zip(rows.iter()).zip(&labels) {
        learner.learn(id, row, *label)?;
    }
    let report = learner.finish(&Control::default())?;
    println!("online: objective {:.3}, {} support vectors", report.objective, learner.support_vectors());
    Ok(())
}
