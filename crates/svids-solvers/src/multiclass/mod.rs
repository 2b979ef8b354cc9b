//! One-against-one classification, laid out as in LIBSVM.

mod calibrate;
mod chunking;
mod layout;
mod model;
mod pairs;
mod pairwise;
mod path;
mod tiles;
mod tournament;
mod train;

pub use chunking::Chunking;
pub use model::{Inputs, Multiclass};
pub use pairwise::Pairwise;
pub use path::MulticlassPath;
pub use train::{MulticlassFit, OneAgainstOne};
