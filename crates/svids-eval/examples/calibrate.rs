//! Sets a threshold for 1% false alarms on held-out scores, then measures it on fresh ones.

use rand::RngExt;
use svids_core::{Label, seeded};
use svids_eval::{Confusion, Error, Roc, Splitter, Threshold};

fn main() -> Result<(), Error> {
    let mut rng = seeded(1);
    let truth: Vec<Label> = (0..20_000).map(|row| Label::from(row % 10 == 0)).collect();
    let mut noise = || (0..4).map(|_| rng.random::<f64>()).sum::<f64>();
    let scores: Vec<f64> = truth.iter().map(|label| label.sign() + noise()).collect();

    let split = Splitter::new(&truth, 1).hold_out(0.5)?;
    let normal: Vec<f64> = split.train.iter().filter(|row| !truth[**row].is_attack()).map(|row| scores[*row]).collect();
    let threshold = Threshold::for_rate(&normal, 0.01)?;
    println!("threshold {:.3}: at most {:.2}% false alarms", threshold.value, 100.0 * threshold.upper_rate);

    let (truth, scores): (Vec<Label>, Vec<f64>) = split.test.iter().map(|row| (truth[*row], scores[*row])).unzip();
    let confusion = Confusion::from_scores(&truth, &scores, threshold.value)?;
    println!("false alarms {:.2}%", 100.0 * confusion.false_alarm_rate());
    println!("detected {:.1}%, AUC {:.3}", 100.0 * confusion.detection_rate(), Roc::new(&truth, &scores)?.auc());
    Ok(())
}
