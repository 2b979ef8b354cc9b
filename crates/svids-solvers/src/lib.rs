#![doc = include_str!("../README.md")]

mod classify;
mod distinct;
mod error;
mod expansion;
mod lasvm;
mod machine;
mod multiclass;
mod one_class;
mod path;
mod qp;
mod settings;

pub use classify::{Classifier, NuSvc, Svc};
pub use distinct::{Distinct, Point};
pub use error::Error;
pub use expansion::Expansion;
pub use lasvm::{Epochs, Lasvm, LasvmParams, LasvmSlot, LasvmState, Schedule, Selection, Selector};
pub use machine::{Fit, Machine, Solution};
pub use multiclass::{Multiclass, MulticlassFit};
pub use one_class::{Enclosure, OneClass, Svdd};
pub use path::CostPath;
pub use settings::{Report, Settings, Stop};
pub use svids_core::{Control, DataError, Label, Progress, Row, Rows};
pub use svids_kernels::{Combination, Error as KernelError, Kernel};
