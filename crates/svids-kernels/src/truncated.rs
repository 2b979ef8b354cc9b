//! An RBF kernel matrix without its negligible values. At a large gamma, few others are left.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use svids_core::{Row, Rows};

use crate::basis::Scratch;
use crate::bounds::{are_far_apart, has_few_near, reach};
use crate::{Basis, Block, Kernel, LANES};

/// The largest share of the values that is kept. With more, a product is faster computed than read.
const MAX_DENSITY: f64 = 1.0 / 12.0;

/// The pairs of rows from which the size of the matrix is estimated.
const SAMPLED_PAIRS: usize = 2048;

/// The `f32` values among some rows, less those that [`Product::skipping_far`](crate::Product::skipping_far) may leave
/// out.
#[derive(Debug, Clone)]
pub struct TruncatedMatrix {
    /// For each row, the rows near it and its values with them.
    lists: Vec<Box<[(u32, f32)]>>,
}

impl TruncatedMatrix {
    /// The matrix of the `used` ones of `rows`, which keep their numbers, if it is sparse and fits `max_bytes`. They
    /// should be in the order of [`order_for_solving`](crate::order_for_solving). It gives up once `is_cancelled`.
    pub fn new(
        kernel: Kernel,
        rows: &Rows<'_>,
        used: &[usize],
        max_bytes: usize,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Option<Self> {
        let (reach, row) = (reach::<f32>(kernel)?, |at: usize| rows.row(used[at]));
        let (len, pairs) = (used.len(), (used.len() as f64).powi(2));
        // The rows are laid out as a basis meanwhile.
        let left = max_bytes.checked_sub(len * rows.width() * size_of::<f32>())?;
        let most = (left / size_of::<(u32, f32)>()).min((MAX_DENSITY * pairs) as usize);
        if u32::try_from(rows.len()).is_err()
            || !are_far_apart(kernel, len, row, 128)
            || !has_few_near(kernel, len, row, SAMPLED_PAIRS, most as f64 / pairs)
            || (0..len).any(|at| kernel.needs_f64(row(at)))
        {
            return None;
        }
        let vectors: Vec<Row<'_>> = (0..len).map(row).collect();
        let (basis, least) = (Basis::<f32>::of(kernel, &vectors), (-kernel.gamma() * reach).exp() as f32);
        let near = |queries: &[Row<'_>]| {
            let (mut lists, mut is_far) = (vec![Vec::new(); queries.len()], Vec::new());
            basis.mark_far(queries, reach, &mut is_far);
            Scratch::with(|scratch| {
                basis.batch(queries, 0, &is_far, scratch, &mut |block, tile| {
                    for (list, values) in lists.iter_mut().zip(tile.chunks(tile.len() / queries.len())) {
                        let values = Block::flat(values);
                        // A loop with no exit is vectorised, and most blocks have nothing to keep.
                        if values.iter().fold(false, |any, value| any | (*value > least)) {
                            let entries = used[block * LANES..].iter().zip(values).filter(|(_, value)| **value > least);
                            list.extend(entries.map(|(row, value)| (*row as u32, *value)));
                        }
                    }
                })
            });
            lists.into_iter().map(Vec::into_boxed_slice).collect::<Vec<_>>()
        };
        let total = AtomicUsize::new(0);
        let within_limits = |queries| {
            let lists = near(queries);
            let count: usize = lists.iter().map(|list| list.len()).sum();
            (total.fetch_add(count, Ordering::Relaxed) + count <= most && !is_cancelled()).then_some(lists)
        };
        let batches = vectors.par_chunks(basis.batch_size()).with_max_len(1);
        let batches: Vec<_> = batches.map(within_limits).collect::<Option<_>>()?;
        let mut lists = vec![Box::default(); rows.len()];
        used.iter().zip(batches.into_iter().flatten()).for_each(|(row, list)| lists[*row] = list);
        Some(Self { lists })
    }

    /// The number of rows, used or not.
    pub fn size(&self) -> usize {
        self.lists.len()
    }

    /// The memory that the values take.
    pub fn bytes(&self) -> usize {
        self.lists.iter().map(|list| size_of_val(&**list)).sum()
    }

    /// The rows near `row`, and its values with them.
    pub fn row(&self, row: usize) -> &[(u32, f32)] {
        &self.lists[row]
    }

    /// `Σ_j c_j K(i, j)` for each row `i` of `targets`, over `sources` of rows `j` and coefficients `c_j`.
    pub fn product(&self, targets: &[usize], sources: &[(usize, f64)]) -> Vec<f64> {
        let mut sums = vec![0.0; self.size()];
        for (source, c) in sources {
            self.row(*source).iter().for_each(|(row, value)| sums[*row as usize] += c * f64::from(*value));
        }
        targets.iter().map(|row| sums[*row]).collect()
    }
}
