//! Apache Parquet.
//!
//! Rows are written out as text in ARFF's syntax, so that their values are read by the same code as any other table's
//! and give the same results.

mod column;
mod durations;
mod rows;
mod value;

pub(crate) use rows::open;
