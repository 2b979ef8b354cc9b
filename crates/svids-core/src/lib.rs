#![doc = include_str!("../README.md")]

mod control;
mod copies;
mod error;
mod label;
mod row;
mod rows;

pub use control::{Cancelled, Control, Progress};
pub use copies::{Copies, distinct_traces};
pub use error::DataError;
pub use label::{Label, check_weights};
pub use row::{Row, RowBuf};
pub use rows::Rows;

/// The portable generator behind every random choice.
pub type Rng = rand_chacha::ChaCha8Rng;

/// A generator that gives the same numbers for `seed` on every platform.
pub fn seeded(seed: u64) -> Rng {
    rand::SeedableRng::seed_from_u64(seed)
}
