#![doc = include_str!("../README.md")]

mod classify;
mod distinct;
mod error;
mod fit;
mod lasvm;
pub mod libsvm;
mod model;
mod multiclass;
mod one_class;
mod path;
mod probability;
mod qp;
mod regression;
mod report;
mod screening;
mod settings;

pub use classify::{NuSvc, Svc};
pub use distinct::{Distinct, Point};
pub use error::Error;
pub use fit::{Fit, Solution};
pub use lasvm::{
    Epochs, Lasvm, LasvmFit, LasvmParams, LasvmSlot, LasvmState, OnlineSvm, Schedule, Selection, Selector,
};
pub use model::KernelModel;
pub use multiclass::{Chunking, Inputs, Multiclass, MulticlassFit, MulticlassPath, OneAgainstOne, Pairwise};
pub use ndarray;
pub use one_class::{OneClass, Svdd};
pub use path::{Coefficients, CostPath, PathStep};
pub use probability::{DensityMarks, HeldOut, Sigmoid, laplace_scale};
pub use regression::{NuSvr, RegressionFit, Svr};
pub use report::{Report, Stop};
pub use settings::Settings;
pub use svids_core::{
    Control, DataError, DecisionFunction, Estimator, Label, Progress, Row, Rows, ToLabel, TrainingSet, Update,
};
pub use svids_kernels::{Combination, Error as KernelError, Kernel};
