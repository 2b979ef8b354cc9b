#![doc = include_str!("../README.md")]

mod basis;
mod combination;
mod curve;
mod error;
mod inner;
mod kernel;
mod order;
mod panels;
mod pattern;
mod postings;
mod product;
mod queries;
mod simd;
pub mod sweep;
#[cfg(test)]
mod width_tests;

pub use basis::{Basis, Layout};
pub use combination::{Combination, summed_distances};
pub use error::Error;
pub use kernel::Kernel;
pub use order::alike_together;
pub use product::{Precision, Product};
pub use simd::{Block, Isa, LANES, Real};
