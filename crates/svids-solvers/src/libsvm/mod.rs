//! LIBSVM's model file, as text: a header of `key values` lines, `SV`, then a line for each support vector.
//!
//! A [`ModelFile`] keeps LIBSVM's signs. Its decision values are positive for the earlier class of a pair and for an
//! inlier, where this crate's are positive for the later class and for an outlier.

mod file;
pub mod number;
mod read;
mod write;

pub use file::{ModelFile, SvmType};
pub use read::ReadError;
