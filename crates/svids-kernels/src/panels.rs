//! Vectors stored column by column, [`LANES`] to a panel, against which a query's values are broadcast.

use fearless_simd::prelude::*;
use svids_core::Row;

use crate::pattern::{is_whole, pattern, set_bits};
use crate::simd::Job;
use crate::{Block, LANES, Real};

#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Flags(pub [u8; LANES]);

#[derive(Debug, Clone)]
pub(crate) struct Panels<T> {
    pub width: usize,
    /// `width` blocks for each panel.
    pub columns: Vec<Block<T>>,
    pub squared_norms: Vec<Block<T>>,
    /// Whether every vector is made of small whole numbers.
    pub whole: bool,
    /// `columns` again in a quarter of the memory, for as long as every value is 0 or 1.
    pub flags: Option<Vec<Flags>>,
}

impl<T: Real> Panels<T> {
    pub fn new(width: usize, capacity: usize) -> Self {
        let columns = Vec::with_capacity(capacity.div_ceil(LANES) * width);
        Self { width, columns, squared_norms: Vec::new(), whole: true, flags: Some(Vec::new()) }
    }
}

/// Stores `row`, which must fit the width, as vector number `index`: the next one.
pub(crate) struct Push<'a, T> {
    pub panels: &'a mut Panels<T>,
    pub index: usize,
    pub row: Row<'a>,
}

impl<T: Real> Job<T> for Push<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let Self { panels, index, row } = self;
        let (panel, lane) = (index / LANES, index % LANES);
        if lane == 0 {
            panels.columns.resize((panel + 1) * panels.width, Block::splat(0.0));
            panels.squared_norms.push(Block::splat(0.0));
            panels.flags.iter_mut().for_each(|flags| flags.resize(panels.columns.len(), Flags([0; LANES])));
        }
        let (blocks, mut squared_norm) = (&mut panels.columns[panel * panels.width..], 0.0);
        let mut store = |column: usize, value: f32| {
            blocks[column].0[lane] = T::from(value);
            squared_norm += f64::from(value) * f64::from(value);
            match &mut panels.flags {
                Some(flags) if value == 1.0 => flags[panel * panels.width + column].0[lane] = 1,
                Some(_) => panels.flags = None,
                None => {}
            }
        };
        match row {
            Row::Dense(values) => {
                for (word, chunk) in values.chunks(64).enumerate() {
                    set_bits(word, pattern(simd, chunk)[0]).for_each(|at| store(at as usize, values[at as usize]));
                }
            }
            Row::Sparse { .. } => row.nonzeros().for_each(|(column, value)| store(column, value)),
        }
        panels.squared_norms[panel].0[lane] = T::of(squared_norm);
        panels.whole = panels.whole && is_whole(row.values().iter().copied(), squared_norm);
    }
}
