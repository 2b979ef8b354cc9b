#![doc = include_str!("../README.md")]

mod control;
mod duplicates;
mod error;
mod estimator;
mod hash;
mod label;
#[cfg(feature = "linfa")]
pub mod linfa;
mod row;
mod rows;
mod table;
mod training_set;

pub use control::{Cancelled, Control, Progress};
pub use duplicates::{Duplicates, distinct_traces};
pub use error::DataError;
pub use estimator::{DecisionFunction, Estimator, Update};
pub use hash::stable_hash;
pub use label::{Label, ToLabel};
pub use row::{DoubleRow, DoubleRowBuf, Row, RowBuf};
pub use rows::Rows;
pub use table::{Column, Symbols, Table};
pub use training_set::{TrainingSet, check_weights};

/// The portable generator behind every random choice.
pub type Rng = rand_chacha::ChaCha8Rng;

/// A generator that gives the same numbers for `seed` on every platform.
pub fn seeded(seed: u64) -> Rng {
    rand::SeedableRng::seed_from_u64(seed)
}
