//! Reads an experiment's file into studies and views.

mod experiment;
mod study;

pub use experiment::{Experiment, Header};
pub use study::{Point, Study};
