//! Wide sparse vectors as an inverted index, so that a dot product costs only the columns that both rows have.

use hashbrown::HashMap;
use svids_core::Row;

use crate::{Block, Kernel, LANES, Real};

#[derive(Debug, Clone, Default)]
pub(crate) struct Postings {
    /// For each column, the vectors that have it, in order, with their values.
    lists: HashMap<u32, Vec<(u32, f32)>>,
    squared_norms: Vec<f64>,
}

impl Postings {
    pub fn push(&mut self, row: Row<'_>) {
        let index = self.squared_norms.len() as u32;
        row.nonzeros().for_each(|(column, value)| self.lists.entry(column as u32).or_default().push((index, value)));
        self.squared_norms.push(row.squared_norm());
    }

    /// Fills `tile` with the squared distances or dot products of `query` and the vectors from `first_block` on.
    /// They are summed in `f64`, in `dots`, where the expanded form of the distance loses nothing that matters.
    pub fn inner<T: Real>(
        &self,
        kernel: Kernel,
        query: Row<'_>,
        first_block: usize,
        dots: &mut Vec<f64>,
        tile: &mut [Block<T>],
    ) {
        let first = first_block * LANES;
        let squared_norms = &self.squared_norms[first..];
        dots.clear();
        dots.resize(squared_norms.len(), 0.0);
        for (column, value) in query.nonzeros() {
            let Some(list) = self.lists.get(&(column as u32)) else { continue };
            let skipped = if first == 0 { 0 } else { list.partition_point(|(index, _)| (*index as usize) < first) };
            for &(index, stored) in &list[skipped..] {
                dots[index as usize - first] += f64::from(value) * f64::from(stored);
            }
        }
        let (out, padding) = Block::flat_mut(tile).split_at_mut(dots.len());
        padding.fill(T::default());
        let (own, radial) = (query.squared_norm(), kernel.is_radial());
        for ((out, dot), stored) in out.iter_mut().zip(&*dots).zip(squared_norms) {
            *out = T::of(if radial { (own + stored - 2.0 * dot).max(0.0) } else { *dot });
        }
    }
}
