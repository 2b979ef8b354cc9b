//! Fitted transforms.

use serde::{Deserialize, Serialize};
use svids_features::fitted;

use super::spec::{KGramSpec, Missing, Unseen};
use crate::file::stored::{Fault, Numbers, Reader, Stores, Writer, converted, stored};

stored! {
    enum Features: crate::Features {
        Table(encoder: Encoder), Sparse(encoder: SparseEncoder), Traces { grams: KGrams, calls: Numbers },
    }
    struct Encoder: svids_features::Encoder {
        fields: Vec<EncodedField>, unseen: Unseen, missing: Missing, clip: f64,
        #[serde(default)] categories: Option<usize>, #[serde(default)] whitening: Option<Numbers>,
    }
    struct EncodedField: fitted::Field { name: String, weight: f64, encoding: Encoding }
    enum Encoding: fitted::Encoding { Numbers(encoder: NumberEncoder), Symbols(encoder: SymbolEncoder) }
    struct NumberEncoder: fitted::NumberEncoder {
        fill: f64, low: f64, high: f64, curve: Curve, scaler: Scaler,
        #[serde(default)] categories: Vec<Option<Scaler>>, marks_missing: bool,
    }
    enum Curve: fitted::Curve { None, Log, Rank(knots: Vec<(f64, f64)>) }
    struct Scaler: fitted::Scaler { offset: f64, divisor: f64, #[serde(default)] squashed: bool }
    struct SymbolEncoder: fitted::SymbolEncoder { known: Vec<String>, rare: Vec<String>, scaler: Option<Scaler> }
    struct SparseEncoder: svids_features::SparseEncoder { columns: Numbers, divisors: Numbers, log: bool, clip: f64 }
    struct KGrams: fitted::KGramParts {
        spec: KGramSpec, symbols: Numbers, offsets: Numbers, #[serde(default)] rarities: Numbers,
    }

    struct Series: svids_features::Series {
        window: usize, #[serde(default)] means: Numbers, #[serde(default)] baseline: Option<Baseline>, #[serde(default)] shifts: Shifts,
    }
    struct Baseline: svids_features::Baseline { span: usize, levels: Vec<Level> }
    struct Level: fitted::Level { name: String, mean: f64, deviation: f64 }
    #[derive(Default)]
    struct Shifts: svids_features::Shifts { now: Numbers, earlier: Vec<Numbers>, records: usize }
}

converted! {
    for Numbers: fitted::Whitening {
        store(fitted::Whitening(matrix), writer) => Self::store(matrix, writer),
        load(matrix, reader) => fitted::Whitening(matrix.load(reader)?),
    }
    for KGrams: svids_features::KGrams {
        store(grams, writer) => Self::store(&fitted::KGramParts::from(grams.clone()), writer),
        load(grams, reader) => Stores::<fitted::KGramParts>::load(grams, reader)?.try_into()?,
    }
}
