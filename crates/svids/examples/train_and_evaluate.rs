//! Trains on one labelled table and measures on another: `train_and_evaluate TRAIN TEST [METHOD]`.

use svids::{Control, Detector, Inputs, Spec};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [train, test, method @ ..] = &arguments[..] else {
        return Err("usage: train_and_evaluate TRAIN TEST [METHOD]".into());
    };
    let spec = Spec { method: method.first().map_or("auto", String::as_str).parse()?, ..Spec::default() };
    let detector = Detector::train_from(&spec, &Inputs::labelled([train]), &Control::default())?;
    let evaluation = detector.evaluate_from(&Inputs::labelled([test]), &spec.columns, &Control::default())?;
    println!("{}", serde_json::to_string_pretty(&evaluation)?);
    Ok(())
}
