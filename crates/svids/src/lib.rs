#![doc = include_str!("../README.md")]

mod auto;
mod data;
mod detector;
mod error;
mod file;
mod model;
mod procedure;
mod search;
mod series;
mod spec;

pub use auto::{AutoSpec, Family, UNKNOWN_FAMILY};
pub use data::{CATEGORIES, CallTraces, Counts, Dataset, Field, Form, Inputs, LeftOut, Samples, Schema, Why};
pub use detector::{
    Calibration, Detector, Drift, DriftNotice, Evaluation, LIVE_PROCESSES, Live, MemberSummary, Rates, Reason, Scored,
    Summary, TypeRate, UpdateReport, Verdict, WindowVerdict,
};
pub use error::{Error, Result};
pub use file::{FORMAT_VERSION, UpdateOptions, update_file};
pub use model::{Features, Join, Member, Model};
pub use search::{SearchCell, SearchReport, search};
pub use series::History;
pub use spec::{
    ColumnSpec, FeatureSpec, Grid, KernelSpec, LasvmSpec, LiveSpec, Method, Metric, OneClassSpec, Passes, Rule,
    SearchSpec, Spec,
};
pub use svids_core::{Control, Label, Progress, Rows};
pub use svids_datasets::{Batch, Event, Format, Shape};
pub use svids_features::{Column, EncoderSpec, KGramSpec, Symbols, Table};
pub use svids_kernels::Kernel;
