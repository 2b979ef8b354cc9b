//! `svids svm-predict`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::model::Model;
use super::number::{exact, short};
use super::{check_output, data, write_file};

#[derive(Debug, clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// Probability estimates; only 0 is supported
    #[arg(short = 'b', default_value_t = 0)]
    probability: u8,
    /// Print nothing
    #[arg(short)]
    quiet: bool,
    /// The rows to predict, as LIBSVM text
    test_file: PathBuf,
    /// A model from either program's svm-train
    model_file: PathBuf,
    /// Where the predicted labels go, one a line
    output_file: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(args.probability == 0, "probability estimates (-b 1) are not supported");
    check_output(&args.output_file, &[&args.test_file, &args.model_file])?;
    let model = Model::read(&args.model_file)?;
    let test = data::read(&args.test_file)?;
    let predicted = model.predict(&test)?;
    write_file(&args.output_file, |out| predicted.iter().try_for_each(|label| writeln!(out, "{}", exact(*label))))?;
    if !args.quiet {
        let (right, all) = (count_right(&predicted, &test.labels), predicted.len());
        let percent = short(right as f64 / all as f64 * 100.0);
        writeln!(std::io::stdout(), "Accuracy = {percent}% ({right}/{all}) (classification)")?;
    }
    Ok(())
}

pub fn count_right(predicted: &[f64], labels: &[f64]) -> usize {
    predicted.iter().zip(labels).filter(|(predicted, label)| predicted == label).count()
}
