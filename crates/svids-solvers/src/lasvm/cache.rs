//! A least-recently-used cache of the members' kernel rows. A cached value equals a recomputed one bit for bit, so the
//! cache need not be saved and its size changes no result.
//!
//! All rows lie in one allocation, in buffers of one length. Rows that were allocated one by one would fragment the
//! heap as they grew, to many times the budget.

use svids_kernels::{Block, LANES, Real};

/// A step needs two rows at once, whatever the budget.
const MIN_ROWS: usize = 2;

#[derive(Debug, Clone, Copy)]
struct CachedRow {
    buffer: usize,
    /// The number of leading slots for which the values have been computed.
    known: usize,
    last_used: u64,
}

#[derive(Debug)]
pub(super) struct RowCache<T> {
    memory: Vec<Block<T>>,
    /// The blocks in a buffer.
    stride: usize,
    /// The row of each slot.
    rows: Vec<Option<CachedRow>>,
    /// The buffers that hold no row.
    unused: Vec<usize>,
    clock: u64,
    budget_bytes: usize,
}

impl<T: Real> Clone for RowCache<T> {
    /// A clone starts empty, so that cloning or saving a learner does not double its memory.
    fn clone(&self) -> Self {
        Self::new(self.budget_bytes)
    }
}

impl<T: Real> RowCache<T> {
    pub fn new(budget_bytes: usize) -> Self {
        Self { memory: Vec::new(), stride: 1, rows: Vec::new(), unused: Vec::new(), clock: 0, budget_bytes }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.budget_bytes);
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.memory[..])
    }

    /// The values of `slot`, as [`RowCache::fetch`] left them.
    pub fn row(&self, slot: usize) -> &[Block<T>] {
        self.rows[slot].map_or(&[], |row| &self.memory[row.buffer * self.stride..][..row.known.div_ceil(LANES)])
    }

    /// Makes sure that the row of `slot` has `len` values. `compute` fills the missing blocks, given the number of the
    /// first. The row that was fetched before this one stays cached.
    pub fn fetch(&mut self, slot: usize, len: usize, compute: impl FnOnce(usize, &mut [Block<T>])) {
        let blocks = len.div_ceil(LANES);
        if blocks > self.stride {
            self.set_stride(blocks + blocks / 8);
        }
        self.rows.resize(self.rows.len().max(slot + 1), None);
        let (buffer, known) = self.rows[slot].map_or_else(|| (self.take_buffer(), 0), |row| (row.buffer, row.known));
        if known < len {
            compute(known / LANES, &mut self.memory[buffer * self.stride..][known / LANES..blocks]);
        }
        self.clock += 1;
        self.rows[slot] = Some(CachedRow { buffer, known: len, last_used: self.clock });
    }

    pub fn remove(&mut self, slot: usize) {
        self.unused.extend(self.rows.get_mut(slot).and_then(Option::take).map(|row| row.buffer));
    }

    /// Renumbers the slots `kept`, which are in ascending order, from zero. No other slot may have a row.
    pub fn compact(&mut self, kept: &[usize]) {
        self.rows = kept.iter().map(|slot| self.rows.get(*slot).copied().flatten()).collect();
        for row in self.rows.iter_mut().flatten() {
            row.known = kept.partition_point(|slot| *slot < row.known);
            let values = Block::flat_mut(&mut self.memory[row.buffer * self.stride..]);
            kept[..row.known].iter().enumerate().for_each(|(to, from)| values[to] = values[*from]);
        }
    }

    /// The most buffers of `stride` blocks.
    fn max_buffers(&self, stride: usize) -> usize {
        (self.budget_bytes / size_of::<Block<T>>() / stride).max(MIN_ROWS)
    }

    fn take_buffer(&mut self) -> usize {
        let buffers = self.memory.len() / self.stride;
        if self.unused.is_empty() && buffers >= self.max_buffers(self.stride) {
            // Evicting an eighth at once makes the search for the oldest rows rare.
            self.evict_down_to(buffers - buffers.div_ceil(8));
        }
        self.unused.pop().unwrap_or_else(|| {
            self.resize((buffers + 1) * self.stride);
            buffers
        })
    }

    fn evict_down_to(&mut self, count: usize) {
        let cached = self.rows.iter().enumerate().filter_map(|(slot, row)| Some((row.as_ref()?.last_used, slot)));
        let mut by_age: Vec<(u64, usize)> = cached.collect();
        by_age.sort_unstable();
        by_age[..by_age.len().saturating_sub(count)].iter().for_each(|(_, slot)| self.remove(*slot));
    }

    /// Lengthens the buffers in place, keeping as many rows as then fit.
    fn set_stride(&mut self, stride: usize) {
        self.evict_down_to(self.max_buffers(stride));
        let mut rows: Vec<&mut CachedRow> = self.rows.iter_mut().flatten().collect();
        rows.sort_unstable_by_key(|row| row.buffer);
        // Rows that move towards the start go in ascending order and the others later in descending order, so that
        // none is overwritten before it has moved.
        let mut later = Vec::new();
        for (buffer, row) in rows.iter_mut().enumerate() {
            let (from, to) = (row.buffer * self.stride, buffer * stride);
            let values = from..from + row.known.div_ceil(LANES);
            if to <= from {
                self.memory.copy_within(values, to)
            } else {
                later.push((values, to))
            }
            row.buffer = buffer;
        }
        let blocks = rows.len() * stride;
        self.resize(blocks);
        later.into_iter().rev().for_each(|(values, to)| self.memory.copy_within(values, to));
        self.stride = stride;
        self.unused.clear();
    }

    fn resize(&mut self, blocks: usize) {
        if blocks > self.memory.capacity() {
            // Reserved pages cost nothing until they are written. Taking the whole budget early avoids holding two
            // large copies while the memory moves.
            let budget = self.budget_bytes / size_of::<Block<T>>();
            let capacity = if blocks > budget / 8 { budget.max(blocks) } else { 2 * blocks };
            self.memory.reserve_exact(capacity - self.memory.len());
        }
        self.memory.resize(blocks, Block::splat(0.0));
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn rows_keep_their_values_within_the_budget_as_the_working_set_grows_and_shrinks() {
        let value = |a: usize, b: usize| (a * 4096 + b) as f32;
        for budget in [0, 40_000, 600_000] {
            let (mut cache, mut rng) = (RowCache::<f32>::new(budget), svids_core::seeded(1));
            // Each slot's identity, which stays the same when the slots are renumbered.
            let (mut ids, mut hits) = (Vec::new(), 0);
            for id in 0..1500 {
                ids.push(id);
                let pair = [ids.len() - 1, rng.random_range(0..ids.len())];
                for slot in pair {
                    hits += 1;
                    cache.fetch(slot, ids.len(), |first, out| {
                        hits -= usize::from(first == 0);
                        let others = &ids[first * LANES..];
                        Block::flat_mut(out).iter_mut().zip(others).for_each(|(out, id)| *out = value(ids[slot], *id));
                    });
                }
                for slot in pair {
                    let expected: Vec<f32> = ids.iter().map(|id| value(ids[slot], *id)).collect();
                    assert_eq!(Block::flat(cache.row(slot))[..ids.len()], expected);
                }
                assert!(cache.memory.capacity() * size_of::<Block<f32>>() <= budget.max(3 * 4 * 1536));
                cache.remove(rng.random_range(0..2 * ids.len()));
                if id % 200 == 199 {
                    let (kept, dropped): (Vec<usize>, Vec<usize>) = (0..ids.len()).partition(|_| rng.random_bool(0.9));
                    dropped.into_iter().for_each(|slot| cache.remove(slot));
                    cache.compact(&kept);
                    ids = kept.iter().map(|slot| ids[*slot]).collect();
                }
            }
            assert!(budget < 600_000 || hits > 200, "{hits} hits");
        }
    }
}
