//! Integer and one-hot encoding of one categorical column.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::numbers::Scaler;
use crate::{EncoderSpec, SymbolEncoding, Symbols, Unseen};

/// The fitted encoding of one categorical column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SymbolEncoder {
    /// The vocabulary, sorted.
    pub known: Vec<String>,
    /// The categories that training had too seldom to give them a column each, sorted.
    pub rare: Vec<String>,
    /// The scaler of the indices, under integer encoding.
    pub scaler: Option<Scaler>,
}

impl SymbolEncoder {
    pub(crate) fn fit(column: &Symbols, listed: Option<&Vec<String>>, spec: &EncoderSpec) -> Self {
        let (mut known, mut rare) = match listed {
            Some(listed) => (listed.clone(), Vec::new()),
            None => {
                let mut known = commonest_first(column);
                let limit = if spec.symbols == SymbolEncoding::OneHot { spec.max_symbols } else { usize::MAX };
                let rare = known.split_off(limit.min(known.len()));
                (known, rare)
            }
        };
        known.sort_unstable();
        known.dedup();
        rare.sort_unstable();
        let mut encoder = Self { known, rare, scaler: None };
        if spec.symbols == SymbolEncoding::Integer {
            let places = encoder.places(column);
            let values: Vec<f64> =
                column.codes().iter().filter_map(|c| places[*c as usize]).map(|p| p as f64).collect();
            encoder.scaler = Some(Scaler::fit(&values, spec.scale));
        }
        encoder
    }

    pub(crate) fn known(&self) -> usize {
        self.known.len()
    }

    pub(crate) fn width(&self) -> usize {
        if self.scaler.is_some() { 1 } else { self.known.len() + 1 }
    }

    /// The vocabulary index of each of the column's categories. Rare ones share the next index; unseen ones have none.
    pub(crate) fn places(&self, column: &Symbols) -> Vec<Option<usize>> {
        let place = |name: &String| {
            let rare = || self.rare.binary_search(name).ok().map(|_| self.known.len());
            let in_other_case = || {
                let mut alike = (0..self.known.len()).filter(|place| self.known[*place].eq_ignore_ascii_case(name));
                alike.next().filter(|_| !column.is_case_sensitive() && alike.next().is_none())
            };
            self.known.binary_search(name).ok().or_else(rare).or_else(in_other_case)
        };
        column.names().iter().map(place).collect()
    }

    /// The one feature that a symbol sets, counted from the field's first, and its value.
    pub(crate) fn feature(&self, place: Option<usize>, unseen: Unseen) -> (usize, f64) {
        match (place.or((unseen == Unseen::Apart).then_some(self.known.len())), self.scaler) {
            (None, _) => (0, 0.0),
            (Some(place), Some(scaler)) => (0, scaler.apply(place as f64)),
            (Some(place), None) => (place, 1.0),
        }
    }
}

fn commonest_first(column: &Symbols) -> Vec<String> {
    let counted = column.counts().into_iter().zip(column.names());
    let mut present: Vec<_> = counted.map(|(n, name)| (Reverse(n), name)).collect();
    present.sort_unstable();
    present.into_iter().map(|(_, name)| name.clone()).collect()
}
