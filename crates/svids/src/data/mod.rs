//! From what the readers yield to labelled samples: which columns matter, what they hold and what the labels mean.

mod bind;
mod dataset;
mod infer;
mod inputs;
mod labels;
mod read;
mod roles;
mod samples;
mod scan;
mod schema;

pub(crate) use bind::bind;
pub use dataset::{Counts, Dataset};
pub use inputs::Inputs;
pub use read::CATEGORIES;
pub(crate) use read::Reading;
pub(crate) use roles::Identity;
pub use samples::{CallTraces, Samples};
pub(crate) use samples::{copies_by_key, halves, symbol_of};
pub use schema::{Field, Form, LeftOut, Schema, Why};
