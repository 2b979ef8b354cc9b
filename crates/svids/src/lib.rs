#![doc = include_str!("../README.md")]

mod auto;
mod detector;
mod error;
mod file;
mod model;
mod procedure;
mod search;
mod single;
mod spec;
mod training;

pub use detector::{
    BaseModelSummary, Detector, DueWindows, Evidence, HarmlessBehaviour, History, LIVE_PROCESSES, Live, LiveState,
    Outlier, Prepared, Rarity, Reason, Scored, Summary, UpdateReport, Usual, Verdict, WindowVerdict,
};
pub use error::{Error, Result};
pub use file::{FORMAT_VERSION, UpdateOptions, check_model_path, update_file};
pub use model::{BaseModel, Family, Features, Model, Output, UNKNOWN_FAMILY};
pub use search::{SearchCell, SearchReport};
pub use single::search;
pub use spec::{
    AutoSpec, FeatureSpec, Grid, KernelSpec, LasvmSpec, LiveSpec, Method, OneClassSpec, Rule, SearchSpec, Spec,
};
pub use svids_core::{Control, Label, Progress, Rows};
pub use svids_datasets::{
    Batch, CallTraces, ColumnSpec, Counts, Dataset, Event, ExcludedColumn, ExclusionReason, Field, Form, Format,
    Inputs, NamedColumns, Samples, Schema, Shape, ValueKind,
};
pub use svids_eval::{Calibration, Drift, DriftNotice, Evaluation, Metric, Rates, TypeRate};
pub use svids_features::{Column, EncoderSpec, KGramSpec, Symbols, Table};
pub use svids_flows::Flow;
pub use svids_flows::behaviour::Activity;
pub use svids_kernels::Kernel;
pub use svids_solvers::Epochs;
