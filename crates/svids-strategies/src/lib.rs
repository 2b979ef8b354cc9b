#![doc = include_str!("../README.md")]

mod density;
mod error;
mod incremental;
mod retrain;
mod round;
mod transductive;

pub use density::DensityCosts;
pub use error::Error;
pub use incremental::{Incremental, IncrementalFit, IncrementalParams, Rule};
pub use round::{Round, Watcher};
pub use svids_core::{DecisionFunction, Estimator, Label, Rows, TrainingSet, Update};
pub use svids_solvers::{Kernel, KernelModel, Settings, Svc};
pub use transductive::{Costs, DcTsvm, DcTsvmParams, Ptsvm, PtsvmParams, Transduction, Transductive, Tsvm, TsvmParams};
