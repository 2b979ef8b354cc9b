//! A detector meets an attack that its training lacked: first as unlabelled rows, then as labelled ones.

use ndarray::Array2;
use rand::RngExt;
use svids_core::{Rng, seeded};
use svids_eval::Confusion;
use svids_strategies::{DcTsvm, Estimator, Incremental, Kernel, KernelModel, Label, Svc, TrainingSet, Update};

/// Normal rows around the origin, and attacks around `centre`.
fn traffic(count: usize, centre: [f32; 2], rng: &mut Rng) -> (Array2<f32>, Vec<Label>) {
    let labels: Vec<Label> = (0..count).map(|row| Label::from(row % 3 == 0)).collect();
    let value = |(row, column): (usize, usize)| {
        rng.random_range(-0.7..0.7) + if labels[row].is_attack() { centre[column] } else { 0.0 }
    };
    (Array2::from_shape_fn((count, 2), value), labels)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = seeded(1);
    let (rows, labels) = traffic(90, [3.0, 0.0], &mut rng);
    let (batch, batch_labels) = traffic(600, [1.8, 1.8], &mut rng);
    let (test, truth) = traffic(600, [1.8, 1.8], &mut rng);
    let show = |name: &str, model: &KernelModel, rounds: usize| -> Result<(), Box<dyn std::error::Error>> {
        let confusion = Confusion::from_labels(&truth, &model.predict(&test)?)?;
        println!("{name}: {:.1}% detected after {rounds} rounds", 100.0 * confusion.detection_rate());
        Ok(())
    };

    let svc = Svc::new(Kernel::Rbf { gamma: 0.5 }).c(10.0);
    let sisvm = Incremental::new(svc.clone());
    let first = sisvm.fit(&rows, &labels)?;
    show("SVM", &first.model, 0)?;
    let result = DcTsvm::new(svc).fit_set(&TrainingSet::new(&rows, &labels)?.unlabelled(&batch))?;
    show("DC-TSVM", &result.model, result.history.len())?;
    let updated = sisvm.update(first, &TrainingSet::new(&batch, &batch_labels)?)?;
    show("SISVM", &updated.model, updated.history.len())
}
