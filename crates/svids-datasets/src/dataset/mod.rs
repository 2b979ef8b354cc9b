//! Labelled samples in memory, and reading them from files.

mod inputs;
mod labelled;
mod labelling;
mod leakage;
mod reader;

pub use inputs::Inputs;
pub use labelled::{Counts, Dataset};
pub use reader::{DatasetReader, Origin};
