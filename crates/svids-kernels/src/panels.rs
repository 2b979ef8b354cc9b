//! Vectors stored column by column, [`LANES`] to a panel, against which a query's values are broadcast.

use fearless_simd::prelude::*;
use svids_core::Row;

use crate::pattern::{is_integral, pattern, set_bits};
use crate::simd::SimdLoop;
use crate::{Block, LANES, Real};

#[derive(Debug, Clone)]
pub(crate) struct Panels<T> {
    pub width: usize,
    /// `width` blocks for each panel.
    pub columns: Vec<Block<T>>,
    pub squared_norms: Vec<Block<T>>,
    /// For each panel, [`Panels::words`] words with a bit for each column that is not all zeros.
    pub occupied: Vec<u64>,
    /// Whether every vector is made of small integers.
    pub integral: bool,
}

impl<T: Real> Panels<T> {
    pub fn new(width: usize, capacity: usize) -> Self {
        let columns = Vec::with_capacity(capacity.div_ceil(LANES) * width);
        Self { width, columns, squared_norms: Vec::new(), occupied: Vec::new(), integral: true }
    }

    /// The words that hold a bit for each column.
    #[inline(always)]
    pub fn words(&self) -> usize {
        self.width.div_ceil(64).max(1)
    }
}

/// Appends `row`, which must fit the width. `index` is the number of vectors so far.
pub(crate) struct Push<'a, T> {
    pub panels: &'a mut Panels<T>,
    pub index: usize,
    pub row: Row<'a>,
}

impl<T: Real> SimdLoop<T> for Push<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let Self { panels, index, row } = self;
        let (panel, lane, words) = (index / LANES, index % LANES, panels.words());
        if lane == 0 {
            panels.columns.resize((panel + 1) * panels.width, Block::splat(0.0));
            panels.squared_norms.push(Block::splat(0.0));
            panels.occupied.resize((panel + 1) * words, 0);
        }
        let (blocks, occupied) = (&mut panels.columns[panel * panels.width..], &mut panels.occupied[panel * words..]);
        let mut store = |squared_norm: f64, (column, value): (usize, f64)| {
            blocks[column].0[lane] = T::of(value);
            squared_norm + value * value
        };
        let mut squared_norm = 0.0;
        match row {
            Row::Dense(values) => {
                for (word, chunk) in values.chunks(64).enumerate() {
                    let [set, _] = pattern(simd, chunk);
                    if set != 0 {
                        occupied[word] |= set;
                    }
                    for at in set_bits(word, set) {
                        squared_norm = store(squared_norm, (at as usize, values[at as usize].into()));
                    }
                }
            }
            _ => {
                for (column, value) in row.entries() {
                    occupied[column / 64] |= 1 << (column % 64);
                    squared_norm = store(squared_norm, (column, value));
                }
            }
        }
        panels.squared_norms[panel].0[lane] = T::of(squared_norm);
        panels.integral = panels.integral
            && !matches!(row, Row::Double(_))
            && is_integral(row.values().iter().copied(), squared_norm);
    }
}
