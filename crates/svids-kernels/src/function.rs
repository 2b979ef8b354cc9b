//! The kernel function: it turns squared distances or dot products into kernel values.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use crate::simd::SimdLoop;
use crate::{Block, Kernel, LANES, Real};

/// Applies `kernel` in place to a tile of squared distances or dot products.
pub(crate) struct KernelFunction<'a, T> {
    pub kernel: Kernel,
    pub tile: &'a mut [Block<T>],
}

impl<T: Real> SimdLoop<T> for KernelFunction<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let splat = |value: f64| V::splat(simd, T::of(value));
        match self.kernel {
            Kernel::Linear => {}
            Kernel::Rbf { gamma } => {
                map(
                    simd,
                    self.tile,
                    #[inline(always)]
                    |inner: [V; GROUP]| rbf(simd, gamma, inner),
                );
            }
            Kernel::Polynomial { gamma, coef0, degree } => {
                let (gamma, coef0, one) = (splat(gamma), splat(coef0), splat(1.0));
                map(
                    simd,
                    self.tile,
                    #[inline(always)]
                    |inner: [V; GROUP]| {
                        let base = each(
                            inner,
                            #[inline(always)]
                            |v| v.mul_add_precise(gamma, coef0),
                        );
                        let mut power = [one; GROUP];
                        for bit in (0..u32::BITS - degree.leading_zeros()).rev() {
                            for (power, base) in power.iter_mut().zip(base) {
                                *power *= if degree >> bit & 1 == 1 { *power * base } else { *power };
                            }
                        }
                        power
                    },
                );
            }
            Kernel::Sigmoid { gamma, coef0 } => {
                let (gamma, coef0) = (splat(2.0 * LOG2_E * gamma), splat(2.0 * LOG2_E * coef0));
                let (one, saturated) = (splat(1.0), splat(64.0));
                map(
                    simd,
                    self.tile,
                    #[inline(always)]
                    |inner: [V; GROUP]| {
                        let power = each(
                            inner,
                            #[inline(always)]
                            |v| v.mul_add_precise(gamma, coef0).min(saturated),
                        );
                        each(
                            exp2(simd, power),
                            #[inline(always)]
                            |e| (e - one) / (e + one),
                        )
                    },
                );
            }
        }
    }
}

/// The number of SIMD vectors that are evaluated side by side, so that their long dependency chains overlap.
pub(crate) const GROUP: usize = 4;

/// The RBF kernel's values at `squared_distances`.
#[inline(always)]
pub(crate) fn rbf<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(
    simd: S,
    gamma: f64,
    mut squared_distances: [V; GROUP],
) -> [V; GROUP] {
    for distance in &mut squared_distances {
        *distance *= T::of(-gamma * LOG2_E);
    }
    exp2(simd, squared_distances)
}

#[inline(always)]
fn each<V: Copy>(group: [V; GROUP], f: impl Fn(V) -> V) -> [V; GROUP] {
    [f(group[0]), f(group[1]), f(group[2]), f(group[3])]
}

#[inline(always)]
fn map<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(
    simd: S,
    tile: &mut [Block<T>],
    formula: impl Fn([V; GROUP]) -> [V; GROUP],
) {
    for block in tile {
        for group in 0..LANES / (GROUP * V::LEN) {
            let mut vectors = [V::splat(simd, T::default()); GROUP];
            for (k, vector) in vectors.iter_mut().enumerate() {
                *vector = block.load(simd, (group * GROUP + k) * V::LEN);
            }
            for (k, vector) in formula(vectors).into_iter().enumerate() {
                block.store((group * GROUP + k) * V::LEN, vector);
            }
        }
    }
}

/// `2^power`, for powers up to 64.
#[inline(always)]
fn exp2<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(simd: S, powers: [V; GROUP]) -> [V; GROUP] {
    // Adding this rounds to an integer and leaves it in the low bits, from where it shifts into the exponent.
    let rounder = V::splat(simd, T::of(1.5 * (1_u64 << T::MANTISSA) as f64));
    let powers = each(
        powers,
        #[inline(always)]
        |power| power.max(T::of(T::MIN_POWER)),
    );
    let integers = each(
        powers,
        #[inline(always)]
        |power| power + rounder,
    );
    let mut fractions = powers;
    for (fraction, integer) in fractions.iter_mut().zip(integers) {
        *fraction -= integer - rounder;
    }
    let top = T::EXP2.len() - 1;
    let mut values = [V::splat(simd, T::of(T::EXP2[top])); GROUP];
    for term in T::EXP2[..top].iter().rev() {
        for (value, fraction) in values.iter_mut().zip(fractions) {
            *value = value.mul_add_precise(fraction, T::of(*term));
        }
    }
    for (value, integer) in values.iter_mut().zip(integers) {
        *value = V::from_bits(value.to_bits() + (integer.to_bits() << T::MANTISSA));
    }
    values
}
