#![doc = include_str!("../README.md")]

mod density;
mod error;
mod incremental;
mod learner;
mod round;
mod transductive;

pub use density::DensityCosts;
pub use error::Error;
pub use incremental::{Incremental, IncrementalParams, Rule};
pub use learner::Svm;
pub use round::{Round, Watcher};
pub use svids_core::{Label, Rows};
pub use svids_solvers::{Expansion, Kernel, Settings};
pub use transductive::{Costs, DcTsvm, Ptsvm, Task, Transduction, Transductive, Tsvm};
