//! Kernel rows of the working set's members. A cached value equals a recomputed one bit for bit, so the cache need not
//! be saved and its size changes no result.

use svids_core::Row;
use svids_kernels::{Basis, Block, LANES};

/// One row's kernel values against the first `known` slots.
#[derive(Debug, Clone, Default)]
pub(super) struct KernelRow {
    blocks: Vec<Block<f32>>,
    known: usize,
}

impl KernelRow {
    pub fn blocks(&self) -> &[Block<f32>] {
        &self.blocks
    }

    /// Computes what is missing of `row`'s values against the `slots` vectors of `basis`.
    pub fn extend(&mut self, basis: &Basis<f32>, slots: usize, row: Row<'_>) {
        if self.known < slots {
            let first = self.known / LANES;
            self.blocks.reserve_exact(basis.blocks() - self.blocks.len());
            self.blocks.resize(basis.blocks(), Block::splat(0.0));
            basis.fill(&[row], first, &mut self.blocks[first..]);
            self.known = slots;
        }
    }

    fn bytes(&self) -> usize {
        self.blocks.capacity() * size_of::<Block<f32>>()
    }
}

#[derive(Debug, Clone)]
pub(super) struct RowCache {
    /// By slot: when the row was last used, and its values.
    rows: Vec<(u64, KernelRow)>,
    clock: u64,
    bytes: usize,
    budget: usize,
}

impl RowCache {
    pub fn new(budget: usize) -> Self {
        Self { rows: Vec::new(), clock: 0, bytes: 0, budget }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes out a slot's row, which is empty if it was not cached.
    pub fn remove(&mut self, slot: usize) -> KernelRow {
        let row = self.rows.get_mut(slot).map(|(_, row)| std::mem::take(row)).unwrap_or_default();
        self.bytes -= row.bytes();
        row
    }

    /// Stores the row of a slot that has none.
    pub fn insert(&mut self, slot: usize, row: KernelRow) {
        self.rows.resize_with(self.rows.len().max(slot + 1), Default::default);
        self.clock += 1;
        self.bytes += row.bytes();
        self.rows[slot] = (self.clock, row);
        if self.bytes > self.budget {
            // Evicts the oldest quarter at once, so that the sort is rare.
            let mut by_age: Vec<usize> = (0..self.rows.len()).filter(|slot| self.rows[*slot].1.bytes() > 0).collect();
            by_age.sort_unstable_by_key(|slot| self.rows[*slot].0);
            for slot in by_age {
                if self.bytes > self.budget / 4 * 3 {
                    self.remove(slot);
                }
            }
        }
    }

    /// The cache for a working set in which only the slots `kept`, in rising order, remain.
    pub fn compacted(mut self, kept: &[usize]) -> Self {
        let mut rows: Vec<_> =
            kept.iter().map(|slot| (self.rows.get(*slot).map_or(0, |row| row.0), self.remove(*slot))).collect();
        for (_, row) in &mut rows {
            row.known = kept.partition_point(|slot| *slot < row.known);
            let values = Block::flat_mut(&mut row.blocks);
            kept[..row.known].iter().enumerate().for_each(|(to, from)| values[to] = values[*from]);
            row.blocks.truncate(row.known.div_ceil(LANES));
        }
        Self { bytes: rows.iter().map(|(_, row)| row.bytes()).sum(), rows, ..self }
    }
}
