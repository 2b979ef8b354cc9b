//! The transforms against hand-worked cases and plain counting.

mod baseline;
mod encoder;
mod kgrams;
mod resample;
mod sparse;
