//! The output of strace.

mod line;
mod parser;
mod processes;

pub(crate) use line::looks_like;
pub(super) use parser::Parser;
pub(super) use processes::{Ahead, Undecided};
