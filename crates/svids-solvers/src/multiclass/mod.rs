//! One-against-one classification, laid out as in LIBSVM.

mod calibrate;
mod chunking;
mod model;
mod pairwise;
mod train;

pub use chunking::Chunking;
pub use model::{Inputs, Multiclass};
pub use pairwise::Pairwise;
pub use train::{MulticlassFit, OneAgainstOne};
