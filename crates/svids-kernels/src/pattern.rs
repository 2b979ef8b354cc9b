//! Where a row's zeros and ones lie, which decides what work rows can share.

use fearless_simd::prelude::*;

/// Up to this squared length, sums of products of integers are exact in `f32`.
const EXACT_NORM: f64 = (1 << 22) as f64;

/// Whether `values` are integers small enough for their dot products to be exact in `f32`.
#[inline(always)]
pub(crate) fn is_integral(values: impl Iterator<Item = f32>, squared_norm: f64) -> bool {
    // Adding this rounds to an integer, without the conversion that would keep the loop scalar.
    const ROUNDER: f32 = (3 << 22) as f32;
    squared_norm <= EXACT_NORM && values.fold(true, |all, value| all & (value + ROUNDER - ROUNDER == value))
}

/// For at most 64 `values`, a bit for each that is not 0, and a bit for each that is 1.
#[inline(always)]
pub(crate) fn pattern<S: Simd>(simd: S, values: &[f32]) -> [u64; 2] {
    let lanes = S::f32s::LEN;
    let Some(last) = values.len().checked_sub(lanes) else {
        let add = |[set, ones]: [u64; 2], v: &f32| [set << 1 | u64::from(*v != 0.0), ones << 1 | u64::from(*v == 1.0)];
        return values.iter().rev().fold([0; 2], add);
    };
    let (mut set, mut ones) = (0, 0);
    for vector in 0..values.len().div_ceil(lanes) {
        // The last vector overlaps the one before.
        let start = last.min(vector * lanes);
        let vector = S::f32s::from_slice(simd, &values[start..start + lanes]);
        set |= vector.simd_ne(0.0).to_bitmask() << start;
        ones |= vector.simd_eq(1.0).to_bitmask() << start;
    }
    [set, ones]
}

/// The columns of the set bits of word number `word`. The iterator knows its length, so `extend` reserves once.
#[inline(always)]
pub(crate) fn set_bits(word: usize, mut bits: u64) -> impl Iterator<Item = u32> {
    (0..bits.count_ones()).map(move |_| {
        let bit = bits.trailing_zeros();
        bits &= bits.wrapping_sub(1);
        64 * word as u32 + bit
    })
}
