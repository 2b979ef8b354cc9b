//! The kernel matrix of LASVM's working set, in the precision that its members need.

use svids_core::Row;
use svids_kernels::sweep::{self, Gradient, Step, ViolatingPair};
use svids_kernels::{Basis, Block, Kernel, Layout, Precision, Real};

use super::cache::RowCache;

/// Kernel values above this size could overflow `f32`.
const MAX_SINGLE_MAGNITUDE: f64 = 1e30;

/// Whether a working set that holds `row` must be computed in `f64`.
pub(super) fn needs_double(kernel: Kernel, row: Row<'_>) -> bool {
    kernel.needs_f64(row) || kernel.magnitude(row) >= MAX_SINGLE_MAGNITUDE
}

/// The slots' vectors, and the cached rows of their kernel matrix.
#[derive(Debug, Clone)]
pub(super) enum KernelMatrix {
    Single(Basis<f32>, RowCache<f32>),
    Double(Basis<f64>, RowCache<f64>),
}

macro_rules! in_either_precision {
    ($matrix:expr, |$basis:pat_param, $cache:pat_param| $body:expr) => {
        match $matrix {
            KernelMatrix::Single($basis, $cache) => $body,
            KernelMatrix::Double($basis, $cache) => $body,
        }
    };
}

impl KernelMatrix {
    /// An empty matrix. It is in `f64` if `double` is set or `f32` cannot hold the kernel's parameters.
    pub fn new(kernel: Kernel, layout: Layout, cache_bytes: usize, double: bool) -> Self {
        if double || Precision::needed(kernel, 1.0, 1.0, f64::INFINITY) == Precision::Double {
            Self::Double(Basis::new(kernel, layout), RowCache::new(cache_bytes))
        } else {
            Self::Single(Basis::new(kernel, layout), RowCache::new(cache_bytes))
        }
    }

    /// Fills the next slot.
    pub fn push(&mut self, row: Row<'_>) {
        in_either_precision!(self, |basis, _| basis.push(row))
    }

    /// `Σ_j alphas_j K(x, z_j)` for each of `rows`, without caching.
    pub fn project(&self, rows: &[Row<'_>], alphas: &[Block<f64>]) -> Vec<f64> {
        in_either_precision!(self, |basis, _| {
            let blocks = basis.blocks();
            let mut values = vec![Block::splat(0.0); rows.len() * blocks];
            basis.fill(rows, 0, &mut values);
            (0..rows.len()).map(|at| sweep::dot(alphas, &values[at * blocks..][..blocks])).collect()
        })
    }

    /// Caches the kernel row of `slot`, whose vector is `row`. The slot may be the next one, which is not yet filled.
    pub fn fetch(&mut self, slot: usize, row: Row<'_>) {
        in_either_precision!(self, |basis, cache| cache.fetch(slot, basis.len(), |first, out| basis.fill(
            &[row],
            first,
            out
        )))
    }

    /// The dot product of a fetched row with `alphas`.
    pub fn dot(&self, slot: usize, alphas: &[Block<f64>]) -> f64 {
        in_either_precision!(self, |_, cache| sweep::dot(alphas, cache.row(slot)))
    }

    /// `K_ii + K_jj - 2 K_ij` for two fetched rows.
    pub fn curvature(&self, i: usize, j: usize) -> f64 {
        in_either_precision!(self, |_, cache| sweep::curvature((i, cache.row(i)), (j, cache.row(j))))
    }

    /// Updates `gradient` for a step of `size` on two fetched rows.
    pub fn update(&self, gradient: &mut Gradient<f64>, i: usize, j: usize, size: f64) -> ViolatingPair {
        let blocks = 0..gradient.blocks();
        in_either_precision!(self, |_, cache| gradient
            .update(blocks, Step { size, row_i: cache.row(i), row_j: cache.row(j) }))
    }

    pub fn evict(&mut self, slot: usize) {
        in_either_precision!(self, |_, cache| cache.remove(slot))
    }

    /// Frees the cache's memory.
    pub fn clear_cache(&mut self) {
        in_either_precision!(self, |_, cache| cache.clear())
    }

    pub fn cache_bytes(&self) -> usize {
        in_either_precision!(self, |_, cache| cache.bytes())
    }

    /// Takes over the cached rows of `old`, of whose slots this matrix holds those `kept`.
    pub fn inherit_cache(&mut self, old: Self, kept: &[usize]) {
        fn inherit<T: Real>(new: &mut RowCache<T>, old: RowCache<T>, kept: &[usize]) {
            *new = old;
            new.compact(kept);
        }
        match (self, old) {
            (Self::Single(_, new), Self::Single(_, old)) => inherit(new, old, kept),
            (Self::Double(_, new), Self::Double(_, old)) => inherit(new, old, kept),
            _ => {}
        }
    }
}
