#![doc = include_str!("../README.md")]

mod compression;
mod error;
mod format;
mod input;
pub mod kdd;
pub mod libsvm;
pub mod limits;
mod lines;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod recognise;
pub mod sea;
mod table;
mod trace;
mod walk;

pub use error::{Cause, Error};
pub use format::{Format, Shape, UnknownFormat};
pub use input::{Input, for_each_input, for_each_stream};
pub use options::{Encoding, Options, UnknownEncoding};
pub use table::{Batch, Cell, Chunk, Column, Columns, Declared, Numbers, Record, TableReader, column_key, read_table};
pub use trace::{Event, Symbols, Trace, TraceReader, Traces, read_traces};
