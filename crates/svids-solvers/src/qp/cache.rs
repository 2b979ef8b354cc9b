use std::cell::Cell;

use memmap2::MmapMut;
use svids_kernels::{Block, Real};

use super::square::Square;
use crate::Error;

/// The size of the least mapping. A thread keeps one for its next solve, since mapping memory and faulting its pages in
/// takes longer than a small solve.
const SPARE_BYTES: usize = 1 << 19;

thread_local!(static SPARE: Cell<Option<MmapMut>> = const { Cell::new(None) });

/// Memory for kernel rows, which the SMO subproblems of one solve use in turn.
///
/// It is mapped, not allocated, so that pages cost nothing until a row is written to them.
#[derive(Default)]
pub(super) struct Arena(Option<MmapMut>);

impl Arena {
    fn reserve(&mut self, bytes: usize, budget: usize) -> Result<&mut [u8], Error> {
        let spare = || SPARE.try_with(Cell::take).ok().flatten();
        let memory = match self.0.take().or_else(spare).filter(|memory| memory.len() >= bytes) {
            Some(memory) => memory,
            None => {
                // Extra huge pages are mapped, so that later subproblems can reuse the mapping.
                let ample = (64 * bytes).next_multiple_of(2 << 20).min(budget).max(bytes);
                let size = if bytes > SPARE_BYTES { ample } else { SPARE_BYTES };
                let memory = MmapMut::map_anon(size).map_err(|_| Error::Memory(size))?;
                // Faulting small pages in takes longer than computing the values. It is only advice, and may fail.
                #[cfg(target_os = "linux")]
                let _ = memory.advise(memmap2::Advice::HugePage);
                memory
            }
        };
        Ok(&mut self.0.insert(memory)[..bytes])
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if let Some(memory) = self.0.take().filter(|memory| memory.len() == SPARE_BYTES) {
            let _ = SPARE.try_with(|spare| spare.set(Some(memory)));
        }
    }
}

/// The rows of a square matrix that have been computed so far. None is evicted: SMO returns when the cache is full.
pub(super) struct Cache<'a, T> {
    square: Square<'a, T>,
    memory: &'a mut [Block<T>],
    /// The blocks of one row.
    stride: usize,
    /// Where each row starts in `memory`.
    starts: Vec<Option<usize>>,
    used: usize,
}

impl<'a, T: Real> Cache<'a, T> {
    pub fn new(square: Square<'a, T>, size: usize, arena: &'a mut Arena, budget: usize) -> Result<Self, Error> {
        let stride = size.div_ceil(svids_kernels::LANES);
        let row_bytes = stride * size_of::<Block<T>>();
        let bytes = (budget / row_bytes).max(2).min(size) * row_bytes;
        let memory = bytemuck::cast_slice_mut(arena.reserve(bytes, budget)?);
        Ok(Self { square, memory, stride, starts: vec![None; size], used: 0 })
    }

    pub fn has(&self, row: usize) -> bool {
        self.starts[row].is_some()
    }

    /// The kernel values that have been computed.
    pub fn values(&self) -> usize {
        self.used * svids_kernels::LANES
    }

    /// The rows that can still be computed.
    pub fn room(&self) -> usize {
        (self.memory.len() - self.used) / self.stride
    }

    /// Computes `rows`, which must be new and must fit.
    pub fn compute(&mut self, rows: &[usize]) {
        self.square.fill(rows, &mut self.memory[self.used..][..rows.len() * self.stride]);
        for row in rows {
            self.starts[*row] = Some(self.used);
            self.used += self.stride;
        }
    }

    /// The share of the rows that has been computed, if there is room for all.
    pub fn share_computed(&self) -> Option<f64> {
        (self.memory.len() == self.starts.len() * self.stride).then(|| self.used as f64 / self.memory.len() as f64)
    }

    /// Computes every row, at half the cost by symmetry. There must be room for all.
    pub fn compute_all(&mut self) {
        self.square.fill_all(self.starts.len(), self.memory);
        self.starts.iter_mut().enumerate().for_each(|(row, start)| *start = Some(row * self.stride));
        self.used = self.memory.len();
    }

    /// A row that has been computed.
    pub fn row(&self, row: usize) -> &[Block<T>] {
        self.starts[row].map_or(&[], |start| &self.memory[start..start + self.stride])
    }
}
