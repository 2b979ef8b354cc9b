//! LIBSVM's three commands, with its flags, its messages and its files.

mod apply;
mod data;
mod files;
mod fit;
mod predict;
mod scale;
mod train;

use std::ffi::OsString;

use anyhow::Result;

/// The commands that stand in for LIBSVM's.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Train an SVM, with the flags and the model file of LIBSVM's svm-train
    #[command(name = "svm-train", disable_help_flag = true)]
    Train {
        /// Flags and files; see `svids svm-train --help`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
        arguments: Vec<OsString>,
    },
    /// Predict with a LIBSVM model file, like svm-predict
    #[command(name = "svm-predict")]
    Predict(predict::Args),
    /// Scale the features of a LIBSVM text file, like svm-scale
    #[command(name = "svm-scale")]
    Scale(scale::Args),
}

impl Command {
    /// Runs the command.
    pub fn run(self) -> Result<()> {
        match self {
            Self::Train { arguments } => train::run(&train::Args::from_libsvm(arguments)),
            Self::Predict(args) => predict::run(&args),
            Self::Scale(args) => scale::run(&args),
        }
    }
}
