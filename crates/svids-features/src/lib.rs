#![doc = include_str!("../README.md")]

mod baseline;
mod buckets;
mod encoder;
mod error;
mod kgrams;
mod numbers;
mod resample;
mod series;
mod sparse;
mod spec;
mod symbols;

pub use baseline::{Baseline, Shifts};
pub use encoder::Encoder;
pub use error::Error;
pub use kgrams::{KGramSpec, KGramWeight, KGrams};
pub use resample::{oversample, stratified_sample};
pub use series::{History, Series};
pub use sparse::SparseEncoder;
pub use spec::{EncoderSpec, Missing, Scale, SymbolEncoding, Transform, Unseen};
pub use svids_core::{Column, Symbols, Table, stable_hash};

/// The parts of fitted transforms, for programs that save them in a format of their own.
pub mod fitted {
    pub use crate::baseline::Level;
    pub use crate::encoder::{Encoding, Field, Whitening};
    pub use crate::kgrams::Stored as KGramParts;
    pub use crate::numbers::{Curve, NumberEncoder, Scaler};
    pub use crate::symbols::SymbolEncoder;
}
