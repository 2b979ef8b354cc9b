use std::any::Any;
use std::borrow::Cow;
use std::cell::Cell;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use svids_core::Row;

use crate::binary::{self, BytePanels, Distances, Ones};
use crate::bounds::MarkFar;
use crate::function::KernelFunction;
use crate::inner::{DoubleQuery, Inner};
use crate::panels::{Panels, Push};
use crate::postings::{Postings, SparseQuery};
use crate::queries::{Prepare, Queries};
use crate::{Block, Isa, Kernel, LANES, Real};

/// The most queries in a batch. They are computed against one panel after another.
pub(crate) const QUERIES: usize = 64;

/// Roughly the processor cycles below which work is not worth handing to a second thread.
pub(crate) const MIN_PARALLEL_CYCLES: f64 = 60_000.0;

/// How a [`Basis`] stores its vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// Dense panels of this width. Every vector must fit it.
    Panels(usize),
    /// An inverted index, for wide and sparse vectors.
    Postings,
}

impl Layout {
    /// The faster layout for vectors of `width` columns with about `nonzeros` values each, however they are stored.
    pub fn choose(width: usize, nonzeros: f64) -> Self {
        if width <= 512 || nonzeros * 20.0 >= width as f64 { Self::Panels(width) } else { Self::Postings }
    }

    /// The layout for `vectors`, and roughly the processor cycles that one kernel value will take.
    pub fn plan(vectors: &[Row<'_>]) -> (Self, f64) {
        let width = vectors.iter().map(|row| row.width()).max().unwrap_or(0);
        let sample = vectors.iter().step_by(vectors.len() / 64 + 1);
        let count = sample.len().max(1) as f64;
        let nonzeros = sample.map(|row| row.nonzeros().count()).sum::<usize>() as f64 / count;
        let layout = Self::choose(width, nonzeros);
        (layout, 1.5 + nonzeros / if layout == Self::Postings { 6.0 } else { 14.0 })
    }
}

#[derive(Debug, Clone)]
enum Store<T> {
    Panels(Panels<T>),
    Postings(Postings),
}

/// Vectors laid out for computing their kernel values with other rows, in precision `T`: the building block of the
/// solvers. It assumes its input to be finite; [`Combination`](crate::Combination) is the checked interface.
#[derive(Debug, Clone)]
pub struct Basis<T> {
    kernel: Kernel,
    store: Store<T>,
    /// The vectors again, for as long as all their values are 0 or 1 and the kernel is RBF.
    bytes: Option<BytePanels<T>>,
    len: usize,
    cycles_per_value: f64,
    /// See [`Prepare::batched`].
    pub(crate) batched: bool,
    /// Gives the squared distances or dot products in place of the kernel values.
    pub(crate) inner_only: bool,
    pub(crate) isa: Isa,
}

/// Buffers that one thread reuses from batch to batch.
#[derive(Default)]
pub(crate) struct Scratch<T> {
    batch: Queries<T>,
    bases: Vec<Block<T>>,
    ones: Ones,
    dots: Vec<f64>,
    tile: Vec<Block<T>>,
}

impl<T: Real> Scratch<T> {
    /// Runs `work` with the buffers that this thread used last. For one query, allocating new ones would take longer
    /// than computing its kernel values.
    pub fn with(work: impl FnOnce(&mut Self)) {
        thread_local!(static CACHED: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) });
        let cached = CACHED.try_with(Cell::take).ok().flatten();
        let mut scratch = cached.and_then(|cached| cached.downcast::<Self>().ok()).unwrap_or_default();
        work(&mut scratch);
        let _ = CACHED.try_with(|cached| cached.set(Some(scratch)));
    }
}

impl<T: Real> Basis<T> {
    /// A basis with no vectors yet.
    pub fn new(kernel: Kernel, layout: Layout) -> Self {
        Self::with_capacity_for(kernel, layout, &[], 4.0)
    }

    /// A basis of `vectors`, in the layout that suits them.
    pub fn of(kernel: Kernel, vectors: &[Row<'_>]) -> Self {
        let (layout, cycles_per_value) = Layout::plan(vectors);
        let mut basis = Self::with_capacity_for(kernel, layout, vectors, cycles_per_value);
        vectors.iter().for_each(|row| basis.push(*row));
        basis
    }

    fn with_capacity_for(kernel: Kernel, layout: Layout, vectors: &[Row<'_>], cycles_per_value: f64) -> Self {
        let store = match layout {
            Layout::Panels(width) => Store::Panels(Panels::new(width, vectors.len())),
            Layout::Postings => Store::Postings(Postings::with_capacity_for(vectors)),
        };
        let bytes = match layout {
            Layout::Panels(width) if kernel.is_radial() && width <= binary::MAX_WIDTH => Some(BytePanels::new(width)),
            _ => None,
        };
        Self { kernel, store, bytes, len: 0, cycles_per_value, batched: false, inner_only: false, isa: Isa::detect() }
    }

    /// Appends a vector. One that [needs `f64`](Kernel::needs_f64) belongs in a `Basis<f64>`; a query that needs it may
    /// be put to either kind.
    ///
    /// # Panics
    /// If it has a column past the width of [`Layout::Panels`].
    pub fn push(&mut self, row: Row<'_>) {
        let row = self.kernel.narrow_row(row);
        self.bytes = self.bytes.take().and_then(|mut bytes| {
            let mut ones = Ones::default();
            ones.list(self.isa, &[row], bytes.width).then(|| bytes.push(ones.of(0)))?;
            Some(bytes)
        });
        match &mut self.store {
            Store::Panels(panels) => self.isa.run(Push { panels, index: self.len, row }),
            Store::Postings(postings) => postings.push(self.kernel, row),
        }
        self.len += 1;
    }

    /// The number of vectors.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no vectors.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The blocks that hold one kernel value for each vector.
    pub fn blocks(&self) -> usize {
        self.len.div_ceil(LANES)
    }

    /// Roughly the processor cycles that one query takes.
    pub fn cycles_per_query(&self) -> f64 {
        self.cycles_per_value * (self.blocks() * LANES) as f64 + 200.0
    }

    /// Writes each query's kernel values, from block `first_block` on, into `out`, one query after another. Lanes past
    /// the last vector get a meaningless value.
    pub fn fill(&self, queries: &[Row<'_>], first_block: usize, out: &mut [Block<T>]) {
        let stride = self.blocks().saturating_sub(first_block);
        if stride == 0 {
            return;
        }
        let fill = |(queries, out): (&[Row<'_>], &mut [Block<T>])| {
            Scratch::with(|scratch| {
                for (queries, out) in queries.chunks(self.batch_size()).zip(out.chunks_mut(self.batch_size() * stride))
                {
                    self.batch(queries, first_block, &[], scratch, &mut |block, tile| {
                        for (values, out) in tile.chunks(tile.len() / queries.len()).zip(out.chunks_mut(stride)) {
                            out[block - first_block..][..values.len()].copy_from_slice(values);
                        }
                    });
                }
            })
        };
        let min_share = (MIN_PARALLEL_CYCLES / self.cycles_per_query()).ceil() as usize;
        let share = queries.len().div_ceil(rayon::current_num_threads()).min(QUERIES).max(min_share);
        if queries.len() <= share {
            fill((queries, out));
        } else {
            queries.par_chunks(share).zip(out.par_chunks_mut(share * stride)).for_each(fill);
        }
    }

    /// The most queries that [`Basis::batch`] takes.
    pub(crate) fn batch_size(&self) -> usize {
        if matches!(self.store, Store::Postings(_)) { 1 } else { QUERIES }
    }

    /// See [`MarkFar`]. An inverted index leaves `is_far` as it is.
    pub(crate) fn mark_far(&self, queries: &[Row<'_>], reach: f64, is_far: &mut Vec<bool>) {
        if let Store::Panels(panels) = &self.store {
            self.isa.run(MarkFar { panels, reach, queries, is_far });
        }
    }

    /// Hands `sink` tiles of kernel values, each with the number of its first block. A tile holds the same few blocks
    /// for one query after another, and is small enough to stay in the L1 cache. Blocks that `skipped` marks may be left
    /// out.
    pub(crate) fn batch(
        &self,
        queries: &[Row<'_>],
        first_block: usize,
        skipped: &[bool],
        scratch: &mut Scratch<T>,
        sink: &mut dyn FnMut(usize, &mut [Block<T>]),
    ) {
        let (Scratch { batch, bases, ones, dots, tile }, kernel, radial) =
            (scratch, self.kernel, self.kernel.is_radial());
        // Queries that need `f64` have a loop of their own. An empty row keeps their place in the batch.
        let (mut rows, mut doubles) = (Cow::Borrowed(queries), Vec::new());
        for (at, query) in queries.iter().enumerate().filter(|(_, query)| kernel.needs_f64(**query)) {
            rows.to_mut()[at] = Row::Dense(&[]);
            doubles.push((at, query.entries().collect::<Vec<_>>()));
        }
        let bytes = self.bytes.as_ref().filter(|bytes| ones.list(self.isa, queries, bytes.width));
        let step = match &self.store {
            _ if bytes.is_some() => (16 / queries.len()).max(1).next_multiple_of(BytePanels::<T>::BLOCKS),
            Store::Panels(panels) => {
                self.isa.run(Prepare { kernel, panels, rows: &rows, batch, batched: self.batched });
                (16 / queries.len()).max(1)
            }
            Store::Postings(_) => self.blocks().max(1),
        };
        tile.resize(tile.len().max(step * queries.len()), Block::splat(0.0));
        for block in (first_block..self.blocks()).step_by(step) {
            let span = block..self.blocks().min(block + step);
            if skipped.get(span.clone()).is_some_and(|skipped| !skipped.contains(&false)) {
                continue;
            }
            let tile = &mut tile[..span.len() * queries.len()];
            match (&self.store, bytes) {
                (_, Some(vectors)) => {
                    let queries = (0..queries.len()).map(|query| ones.of(query));
                    self.isa.run(Distances { vectors, queries, blocks: span, out: tile })
                }
                (Store::Panels(panels), None) => {
                    let inner = Inner { isa: self.isa, radial, panels, batch };
                    for number in span.clone() {
                        let out = &mut tile[number - block..];
                        if doubles.len() < queries.len() {
                            inner.fill(number, bases, out, span.len());
                        }
                        let panel = &panels.columns[number * panels.width..][..panels.width];
                        for (at, entries) in &doubles {
                            self.isa.run(DoubleQuery { radial, panel, entries, out: &mut out[at * span.len()] });
                        }
                    }
                }
                (Store::Postings(postings), None) => {
                    let query = kernel.narrow_row(queries[0]);
                    self.isa.run(SparseQuery { postings, kernel, query, first_block: block, dots, tile })
                }
            }
            if !self.inner_only {
                self.isa.run(KernelFunction { kernel, tile });
            }
            sink(block, tile);
        }
    }
}
