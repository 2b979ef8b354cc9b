mod categories;
mod whitening;

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use svids_core::Rows;
pub use whitening::Whitening;

use crate::error::require;
use crate::error::wrong_type;
use crate::numbers::{LARGEST_FEATURE, NumberEncoder};
use crate::symbols::SymbolEncoder;
use crate::{Column, EncoderSpec, Error, Missing, Table, Unseen};

/// Rows filled a column at a time; few enough to stay in cache.
const BLOCK: usize = 256;
/// The bits that choose the place of a number among those whose features a block remembers.
const KNOWN_BITS: u32 = 5;

/// Turns tables into dense rows, finding its columns by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    /// The input columns, in the order of their features.
    pub fields: Vec<Field>,
    /// What becomes of a symbol that training lacked.
    pub unseen: Unseen,
    /// What becomes of a missing number.
    pub missing: Missing,
    /// The greatest magnitude of a feature.
    pub clip: f64,
    /// The field whose categories have their own scales.
    #[serde(default)]
    pub categories: Option<usize>,
    /// The last step of a stored encoder whose features were decorrelated.
    #[serde(default)]
    pub whitening: Option<Whitening>,
}

/// One input column of an [`Encoder`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The column's name.
    pub name: String,
    /// The factor on its features.
    pub weight: f64,
    /// How its values become features.
    pub encoding: Encoding,
}

/// The fitted treatment of one column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    /// For numbers.
    Numbers(NumberEncoder),
    /// For categories.
    Symbols(SymbolEncoder),
}

impl Field {
    fn width(&self) -> usize {
        match &self.encoding {
            Encoding::Numbers(numbers) => 1 + usize::from(numbers.marks_missing),
            Encoding::Symbols(symbols) => symbols.width(),
        }
    }
}

/// A field beside its column in one table.
enum Bound<'a> {
    Numbers { encoder: &'a NumberEncoder, values: &'a [f64], weight: f64 },
    Symbols { codes: &'a [u32], feature_of_code: Vec<(usize, f32)> },
}

impl Encoder {
    /// Learns each column's symbols, curve and scale from `table`.
    pub fn fit(table: &Table, spec: &EncoderSpec) -> Result<Self, Error> {
        Self::fit_by(table, spec, &|values| NumberEncoder::fit(values, spec))
    }

    /// As [`Encoder::fit`], but numbers take their curve and scale from the records marked in `reference`, such as the
    /// normal ones.
    pub fn fit_relative(table: &Table, reference: &[bool], spec: &EncoderSpec) -> Result<Self, Error> {
        require(reference.len() == table.len(), "reference", "as long as the table")?;
        Self::fit_by(table, spec, &|values| {
            let marked: Vec<f64> =
                values.iter().zip(reference).filter(|(_, marked)| **marked).map(|(v, _)| *v).collect();
            NumberEncoder::fit_relative(values, &marked, spec)
        })
    }

    fn fit_by(
        table: &Table,
        spec: &EncoderSpec,
        fit_numbers: &(dyn Fn(&[f64]) -> NumberEncoder + Sync),
    ) -> Result<Self, Error> {
        spec.check()?;
        if table.is_empty() {
            return Err(Error::Empty);
        }
        spec.weights.keys().try_for_each(|name| table.column(name).map(drop))?;
        for name in spec.known_symbols.keys() {
            if let Column::Numbers(_) = table.column(name)? {
                return Err(wrong_type(name, "symbols"));
            }
        }
        let fit = |(name, column): &(String, Column)| Field {
            name: name.clone(),
            weight: spec.weights.get(name).copied().unwrap_or(1.0),
            encoding: match column {
                Column::Numbers(values) => Encoding::Numbers(fit_numbers(values)),
                Column::Symbols(words) => {
                    Encoding::Symbols(SymbolEncoder::fit(words, spec.known_symbols.get(name), spec))
                }
            },
        };
        let clip = spec.clip.map_or(LARGEST_FEATURE, |clip| clip.min(LARGEST_FEATURE));
        Ok(Self {
            fields: table.columns().par_iter().map(fit).collect(),
            unseen: spec.unseen,
            missing: spec.missing,
            clip,
            categories: None,
            whitening: None,
        })
    }

    /// Multiplies the deviation of every number by `factor`, so that under [`Scale::Spread`](crate::Scale) it counts
    /// linearly that much further.
    pub fn widened(mut self, factor: f64) -> Self {
        for field in &mut self.fields {
            if let Encoding::Numbers(numbers) = &mut field.encoding {
                numbers.widen(factor);
            }
        }
        self
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.fields.iter().map(Field::width).sum()
    }

    /// Each input column's name, with the features made from it.
    pub fn spans(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.fields.iter().scan(0, |end, field| {
            let start = std::mem::replace(end, *end + field.width());
            Some((field.name.as_str(), start..*end))
        })
    }

    /// One row for each record. Columns that the encoder does not know are passed over.
    pub fn transform(&self, table: &Table) -> Result<Rows<'static>, Error> {
        let bound = (0..self.fields.len()).map(|index| self.bind(index, table)).collect::<Result<Vec<_>, _>>()?;
        let starts: Vec<usize> = self.spans().map(|(_, span)| span.start).collect();
        let (width, categories) = (self.width(), self.category_places(table)?);
        self.whitening.iter().try_for_each(|whitening| whitening.check(width))?;
        let mut features = vec![0.0; table.len() * width];
        features.par_chunks_mut(BLOCK * width.max(1)).enumerate().with_min_len(4).for_each(|(block, out)| {
            for (field, start) in bound.iter().zip(&starts) {
                self.fill(field, &categories, block * BLOCK, out.chunks_exact_mut(width).map(|row| &mut row[*start..]));
            }
            self.whitening.iter().for_each(|whitening| whitening.apply(out, width));
        });
        Ok(Rows::dense(table.len(), width, features)?)
    }

    /// For each record, whether it holds a symbol that training did not.
    pub fn has_unseen(&self, table: &Table) -> Result<Vec<bool>, Error> {
        let mut unseen = vec![false; table.len()];
        for (index, field) in self.fields.iter().enumerate() {
            if let (Encoding::Symbols(encoder), Column::Symbols(words)) =
                (&field.encoding, table.column_near(&field.name, index)?)
            {
                let places = encoder.places(words);
                unseen.iter_mut().zip(words.codes()).for_each(|(flag, code)| *flag |= places[*code as usize].is_none());
            }
        }
        Ok(unseen)
    }

    fn bind<'a>(&'a self, index: usize, table: &'a Table) -> Result<Bound<'a>, Error> {
        let Field { name, weight, encoding } = &self.fields[index];
        match (encoding, table.column_near(name, index)?) {
            (Encoding::Numbers(encoder), Column::Numbers(values)) => {
                if self.missing == Missing::Error
                    && let Some(row) = values.iter().position(|value| value.is_nan())
                {
                    return Err(Error::Missing { row, column: name.clone() });
                }
                Ok(Bound::Numbers { encoder, values, weight: *weight })
            }
            (Encoding::Symbols(encoder), Column::Symbols(words)) => {
                let places = encoder.places(words);
                if self.unseen == Unseen::Error
                    && let Some(row) = words.codes().iter().position(|code| places[*code as usize].is_none())
                {
                    return Err(Error::Unseen { row, column: name.clone(), symbol: words.get(row).to_owned() });
                }
                let features = places.into_iter().map(|place| encoder.feature(place, self.unseen));
                let feature_of_code = features.map(|(offset, value)| (offset, self.narrow(value, *weight))).collect();
                Ok(Bound::Symbols { codes: words.codes(), feature_of_code })
            }
            (Encoding::Numbers(_), _) => Err(wrong_type(name, "numbers")),
            (Encoding::Symbols(_), _) => Err(wrong_type(name, "symbols")),
        }
    }

    /// Writes one field into `rows`, which begin at the field's first feature and at the table's row `first`.
    fn fill<'a>(
        &self,
        field: &Bound<'_>,
        categories: &[Option<usize>],
        first: usize,
        rows: impl Iterator<Item = &'a mut [f32]>,
    ) {
        match field {
            Bound::Numbers { encoder, values, weight } => {
                // Logs repeat values, and the curves cost more than a look-up.
                let mut known = [((f64::NAN, None), 0.0); 1 << KNOWN_BITS];
                for (at, (row, value)) in (first..).zip(rows.zip(&values[first..])) {
                    let category = categories.get(at).copied().flatten();
                    let hash =
                        (value.to_bits() >> 32 ^ category.unwrap_or(0) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                    let (key, feature) = &mut known[(hash >> (64 - KNOWN_BITS)) as usize];
                    if (*value, category) != *key {
                        (*key, *feature) = ((*value, category), self.narrow(encoder.apply(*value, category), *weight));
                    }
                    row[0] = *feature;
                    if encoder.marks_missing && value.is_nan() {
                        row[1] = *weight as f32;
                    }
                }
            }
            Bound::Symbols { codes, feature_of_code } => {
                for (row, code) in rows.zip(&codes[first..]) {
                    let (offset, value) = feature_of_code[*code as usize];
                    row[offset] = value;
                }
            }
        }
    }

    #[inline]
    fn narrow(&self, value: f64, weight: f64) -> f32 {
        (value.min(self.clip).max(-self.clip) * weight) as f32
    }
}
