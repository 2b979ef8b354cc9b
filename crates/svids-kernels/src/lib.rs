#![doc = include_str!("../README.md")]

mod basis;
mod binary;
mod bounds;
mod combination;
mod error;
mod function;
mod inner;
mod kernel;
pub mod linear;
mod matrix;
mod order;
mod panels;
mod pattern;
mod postings;
mod product;
mod queries;
mod simd;
pub mod sweep;
mod triangular;
mod truncated;
#[cfg(test)]
mod width_tests;

pub use basis::{Basis, Layout};
pub use binary::{BinaryRows, BytePanels};
pub use combination::{Combination, summed_distances};
pub use error::Error;
pub use kernel::Kernel;
pub use order::{order_by_pattern, order_for_solving};
pub use product::{Precision, Product};
pub use simd::{Block, Isa, LANES, Real, prefetch};
pub use triangular::Triangular;
pub use truncated::TruncatedMatrix;
