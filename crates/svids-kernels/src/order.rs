//! The order of queries in which a kernel product is fastest.

use fearless_simd::prelude::*;
use rayon::prelude::*;
use svids_core::Row;

use crate::bounds::{MAX_WIDTH, are_far_apart};
use crate::pattern::pattern;
use crate::simd::SimdLoop;
use crate::{Isa, Kernel};

/// The rows whose sort keys one thread computes at a time.
const SHARE: usize = 2048;

/// The numbers of `count` rows, in an order that puts those with the same zeros and ones together, and short ones
/// first. Adjacent queries then share partial sums, and the processor predicts their equal loop lengths. The sort is
/// stable. More than 2^32 rows are left in their order.
pub fn order_by_pattern<'a>(count: usize, row: &(dyn Fn(usize) -> Row<'a> + Sync)) -> Vec<usize> {
    if u32::try_from(count).is_err() {
        return (0..count).collect();
    }
    let mut keys: Vec<u64> = (0..count as u64).collect();
    let fill_keys = |keys: &mut [u64]| Isa::detect().run(SortKeys { keys, row });
    if count <= SHARE {
        fill_keys(&mut keys);
        keys.sort_unstable();
    } else {
        keys.par_chunks_mut(SHARE).for_each(fill_keys);
        keys.par_sort_unstable();
    }
    keys.into_iter().map(|key| key as u32 as usize).collect()
}

/// [`order_by_pattern`], unless nearly all rows lie out of each other's reach under `kernel`. Then it is the order of the
/// leaves of a k-d tree (Bentley, 1975), so that [a product](crate::Product::skipping_far) can pass over far rows.
pub fn order_for_solving<'a>(kernel: Kernel, count: usize, row: &(dyn Fn(usize) -> Row<'a> + Sync)) -> Vec<usize> {
    let mut order = order_by_pattern(count, row);
    if count >= SHARE && are_far_apart(kernel, count, row, 128) {
        split_by_column(&mut order, row, 0);
    }
    order
}

/// Splits `order` at the mean of the column that varies most in a sample, and then each part. The splits are stable.
fn split_by_column<'a>(order: &mut [usize], row: &(dyn Fn(usize) -> Row<'a> + Sync), depth: usize) {
    const LEAF: usize = 32;
    const MAX_DEPTH: usize = 64;
    if order.len() <= LEAF || depth == MAX_DEPTH {
        return;
    }
    let sample = order.iter().step_by(order.len().div_ceil(if order.len() > 8 * LEAF { 32 } else { 12 }));
    let (count, mut moments) = (sample.len() as f64, Vec::new());
    for sampled in sample.map(|at| row(*at)) {
        moments.resize(moments.len().max(sampled.width().min(MAX_WIDTH)), [0.0; 2]);
        for (column, value) in sampled.nonzeros().take_while(|(column, _)| *column < MAX_WIDTH) {
            let ([sum, squares], value) = (&mut moments[column], f64::from(value));
            (*sum, *squares) = (*sum + value, *squares + value * value);
        }
    }
    let spread = |[sum, squares]: &[f64; 2]| squares - sum * sum / count;
    let widest = moments.iter().enumerate().max_by(|a, b| spread(a.1).total_cmp(&spread(b.1)));
    let Some((column, [sum, _])) = widest else { return };
    let is_below = |at: &usize| {
        let row = row(*at);
        let place = row.columns().map_or(Some(column), |columns| columns.binary_search(&(column as u32)).ok());
        place.and_then(|place| row.values().get(place)).map_or(0.0, |value| f64::from(*value)) < sum / count
    };
    let (below, above): (Vec<usize>, Vec<usize>) = order.iter().copied().partition(is_below);
    let (left, right) = order.split_at_mut(below.len());
    left.copy_from_slice(&below);
    right.copy_from_slice(&above);
    if !below.is_empty() && !above.is_empty() {
        rayon::join(|| split_by_column(left, row, depth + 1), || split_by_column(right, row, depth + 1));
    }
}

/// Fills the upper half of each key, whose lower half is a row's number.
struct SortKeys<'a, 'r> {
    keys: &'a mut [u64],
    row: &'a (dyn Fn(usize) -> Row<'r> + Sync),
}

impl SimdLoop<f32> for SortKeys<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        for key in self.keys {
            // The count and a hash of the columns that are 1, and of the other non-zero ones.
            let mut parts = [(0, 0); 2];
            let row = (self.row)(*key as usize);
            match (row.columns(), row.values()) {
                (None, values) => {
                    for chunk in values.chunks(64) {
                        let [set, ones] = pattern(simd, chunk);
                        for ((count, hash), bits) in parts.iter_mut().zip([ones, set ^ ones]) {
                            (*count, *hash) = (*count + u64::from(bits.count_ones()), mix(*hash, bits));
                        }
                    }
                }
                (Some(columns), values) => {
                    for (column, value) in columns.iter().zip(values) {
                        let (count, hash) = &mut parts[usize::from(*value != 1.0)];
                        (*count, *hash) = (*count + 1, mix(*hash, u64::from(*column) + 1));
                    }
                }
            }
            let [ones, rest] = parts.map(|(count, hash)| (count & 0x3f) << 10 | hash >> 54);
            *key |= ones << 48 | rest << 32;
        }
    }
}
