//! Wide sparse vectors as an inverted index, so that a dot product costs only the columns that both rows have.

use fearless_simd::prelude::*;
use hashbrown::HashMap;
use svids_core::Row;

use crate::simd::Job;
use crate::{Block, LANES, Real};

#[derive(Debug, Clone, Default)]
pub(crate) struct Postings {
    lists: HashMap<u32, List>,
    /// Column after column, the vectors that have it, in order, with their values.
    entries: Vec<(u32, f32)>,
    squared_norms: Vec<f64>,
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
    pub fn with_room_for(rows: &[Row<'_>]) -> Self {
        let mut lists: HashMap<u32, List> = HashMap::new();
        for row in rows {
            row.nonzeros().for_each(|(column, _)| lists.entry(column as u32).or_default().capacity += 1);
        }
        let mut end = 0;
        lists.values_mut().for_each(|list| (list.start, end) = (end, end + list.capacity as usize));
        Self { lists, entries: vec![(0, 0.0); end], squared_norms: Vec::with_capacity(rows.len()) }
    }

    pub fn push(&mut self, row: Row<'_>) {
        let Self { lists, entries, squared_norms } = self;
        row.nonzeros().for_each(|(column, value)| {
            let list = lists.entry(column as u32).or_default();
            if list.len == list.capacity {
                let old = list.start..list.start + list.len as usize;
                (list.start, list.capacity) = (entries.len(), list.len.saturating_mul(2).max(2));
                entries.extend_from_within(old);
                entries.resize(list.start + list.capacity as usize, (0, 0.0));
            }
            entries[list.start + list.len as usize] = (squared_norms.len() as u32, value);
            list.len += 1;
        });
        squared_norms.push(row.squared_norm());
    }
}

/// Fills `tile` with the squared distances or dot products of `query` and the vectors from `first_block` on. They are
/// summed in `f64`, where the expanded form of the distance loses nothing that matters.
pub(crate) struct Matches<'a, T> {
    pub postings: &'a Postings,
    pub radial: bool,
    pub query: Row<'a>,
    pub first_block: usize,
    /// Scratch space, all zero before and after.
    pub dots: &'a mut Vec<f64>,
    pub tile: &'a mut [Block<T>],
}

impl<T: Real> Job<T> for Matches<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, _: S) {
        let Self { postings: Postings { lists, entries, squared_norms }, radial, query, first_block, dots, tile } =
            self;
        let first = first_block * LANES;
        dots.resize(squared_norms.len(), 0.0);
        // All the lists are looked up first, so that the processor waits for many at once.
        let mut found = Vec::with_capacity(query.values().len().min(lists.len()));
        query.nonzeros().for_each(|(column, value)| {
            if let Some(list) = lists.get(&(column as u32)) {
                found.push((&entries[list.start..][..list.len as usize], f64::from(value)));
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
    }
}
