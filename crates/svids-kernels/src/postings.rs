//! Wide sparse vectors as an inverted index, so that a dot product costs only the columns that both rows have.

use std::ops::Range;

use fearless_simd::prelude::*;
use hashbrown::HashMap;
use svids_core::{Row, RowBuf};

use crate::simd::SimdLoop;
use crate::{Block, Kernel, LANES, Real};

/// Above this value of `gamma z·z`, cancellation in `x·x + z·z - 2 x·z` costs an RBF value more than 1e-9 or so.
const MAX_EXPANDED_NORM: f64 = 1e7;

/// The squared norms at which a sum of three `f32` values can hold each significant value of an `f64` vector.
const SPLITTABLE_NORMS: Range<f64> = 1e-40..1e70;

#[derive(Debug, Clone, Default)]
pub(crate) struct Postings {
    lists: HashMap<u32, List>,
    /// Column after column, the vectors that have it, in order, with their values.
    entries: Vec<(u32, f32)>,
    squared_norms: Vec<f64>,
    /// The vectors that the index would be too inexact for, with their numbers. They are compared term by term.
    unindexed: Vec<(usize, RowBuf)>,
}

/// One column's part of the entries.
#[derive(Debug, Clone, Copy, Default)]
struct List {
    start: usize,
    len: u32,
    capacity: u32,
}

impl Postings {
    /// An empty index with just enough room for `rows`.
    pub fn with_capacity_for(rows: &[Row<'_>]) -> Self {
        let mut lists: HashMap<u32, List> = HashMap::new();
        for row in rows {
            row.nonzeros().for_each(|(column, _)| lists.entry(column as u32).or_default().capacity += 1);
        }
        let mut end = 0;
        lists.values_mut().for_each(|list| (list.start, end) = (end, end + list.capacity as usize));
        Self {
            lists,
            entries: vec![(0, 0.0); end],
            squared_norms: Vec::with_capacity(rows.len()),
            unindexed: Vec::new(),
        }
    }

    pub fn push(&mut self, kernel: Kernel, row: Row<'_>) {
        let Self { lists, entries, squared_norms, unindexed } = self;
        let (squared_norm, double) = (row.squared_norm(), matches!(row, Row::Double(_)));
        let mut insert = |column: usize, value: f32| {
            let list = lists.entry(column as u32).or_default();
            if list.len == list.capacity {
                let old = list.start..list.start + list.len as usize;
                (list.start, list.capacity) = (entries.len(), list.len.saturating_mul(2).max(2));
                entries.extend_from_within(old);
                entries.resize(list.start + list.capacity as usize, (0, 0.0));
            }
            entries[list.start + list.len as usize] = (squared_norms.len() as u32, value);
            list.len += 1;
        };
        let cancels = kernel.is_radial() && kernel.gamma() * squared_norm > MAX_EXPANDED_NORM;
        if cancels || double && !SPLITTABLE_NORMS.contains(&squared_norm) {
            unindexed.push((squared_norms.len(), row.into()));
        } else if double {
            for (column, mut rest) in row.entries() {
                for _ in 0..3 {
                    insert(column, rest as f32);
                    rest -= f64::from(rest as f32);
                }
            }
        } else {
            row.nonzeros().for_each(|(column, value)| insert(column, value));
        }
        squared_norms.push(squared_norm);
    }
}

/// Fills `tile` with the squared distances or dot products of `query` and the vectors from `first_block` on. They are
/// summed in `f64`.
pub(crate) struct SparseQuery<'a, T> {
    pub postings: &'a Postings,
    pub kernel: Kernel,
    pub query: Row<'a>,
    pub first_block: usize,
    /// Scratch space, all zero before and after.
    pub dots: &'a mut Vec<f64>,
    pub tile: &'a mut [Block<T>],
}

impl<T: Real> SimdLoop<T> for SparseQuery<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, _: S) {
        let Self {
            postings: Postings { lists, entries, squared_norms, unindexed },
            kernel,
            query,
            first_block,
            dots,
            tile,
        } = self;
        let (first, radial) = (first_block * LANES, kernel.is_radial());
        dots.resize(squared_norms.len(), 0.0);
        // All the lists are looked up first, so that their cache misses overlap.
        let mut found = Vec::with_capacity(query.values().len().min(lists.len()));
        query.entries().for_each(|(column, value)| {
            if let Some(list) = lists.get(&(column as u32)) {
                found.push((&entries[list.start..][..list.len as usize], value));
            }
        });
        found.retain(|(list, _)| list.last().is_some_and(|(index, _)| *index as usize >= first));
        let dots = &mut dots[..];
        for (list, value) in found {
            for &(index, stored) in list.iter().rev().take_while(|(index, _)| *index as usize >= first) {
                dots[index as usize] += value * f64::from(stored);
            }
        }
        let (out, padding) = Block::flat_mut(tile).split_at_mut(dots.len() - first);
        padding.fill(T::default());
        let own = query.squared_norm();
        for ((out, dot), stored) in out.iter_mut().zip(&mut dots[first..]).zip(&squared_norms[first..]) {
            let dot = std::mem::take(dot);
            *out = T::of(if radial { (own + stored - 2.0 * dot).max(0.0) } else { dot });
        }
        if radial && own.is_infinite() {
            out.fill(T::of(own));
        }
        for (index, vector) in unindexed.iter().filter(|(index, _)| *index >= first) {
            out[index - first] = T::of(kernel.inner(query, vector.as_row()));
        }
    }
}
