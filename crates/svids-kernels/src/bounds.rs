//! Bounding boxes, by which an RBF product passes over the panels that are far from a whole batch of queries.

use fearless_simd::prelude::*;
use svids_core::Row;

use crate::panels::Panels;
use crate::simd::SimdLoop;
use crate::{Kernel, LANES, Real};

/// The most columns for which boxes are tried. With more, a box says little about distance.
pub(crate) const MAX_WIDTH: usize = 512;

/// The columns between two looks at whether a panel is already known to be far.
const COLUMN_RUN: usize = 8;

/// The squared distance beyond which an RBF value is under a thousandth of the rounding error of a value of 1.
pub(crate) fn reach<T: Real>(kernel: Kernel) -> Option<f64> {
    kernel.is_radial().then(|| -(1e-3 * T::EPSILON).ln() / kernel.gamma())
}

/// Whether nearly all of `count` rows lie out of each other's reach, judged by so many `pairs`. Only then do boxes save
/// more than they cost.
pub(crate) fn are_far_apart<'a>(kernel: Kernel, count: usize, row: impl Fn(usize) -> Row<'a>, pairs: usize) -> bool {
    has_few_near(kernel, count, row, pairs, 0.15)
}

/// Whether at most `share` of some `pairs` of `count` rows lie within reach.
pub(crate) fn has_few_near<'a>(
    kernel: Kernel,
    count: usize,
    row: impl Fn(usize) -> Row<'a>,
    pairs: usize,
    share: f64,
) -> bool {
    let Some(reach) = reach::<f32>(kernel).filter(|_| count > 1) else { return false };
    // The multipliers are primes, so that the pairs are spread whatever the rows' order. No row pairs with itself.
    let sample = (1..=pairs).map(|pair| {
        let first = pair * 104_729 % count;
        [first, (first + 1 + pair * 1_299_709 % (count - 1)) % count].map(&row)
    });
    let is_near = |[a, b]: &[Row<'_>; 2]| a.width().max(b.width()) > MAX_WIDTH || kernel.inner(*a, *b) <= reach;
    sample.filter(is_near).nth((share * pairs as f64) as usize).is_none()
}

/// Sets `is_far` to whether each panel is out of the `reach` of all `queries`, or clears it if that is unknown.
pub(crate) struct MarkFar<'a, T> {
    pub panels: &'a Panels<T>,
    pub reach: f64,
    pub queries: &'a [Row<'a>],
    pub is_far: &'a mut Vec<bool>,
}

impl<T: Real> SimdLoop<T> for MarkFar<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = T>>(self, simd: S) {
        let Self { panels, reach, queries, is_far } = self;
        is_far.clear();
        let Some([low, high]) = bounding_box(queries, panels.width) else { return };
        let zero = V::splat(simd, T::default());
        for panel in panels.columns.chunks(panels.width.max(1)) {
            let mut far = true;
            for lane in (0..LANES).step_by(V::LEN) {
                // Each vector's squared distance from the box, which only grows with further columns.
                let (mut distances, mut near) = (zero, true);
                for first in (0..panel.len()).step_by(COLUMN_RUN) {
                    for ((column, low), high) in
                        panel[first..].iter().zip(&low[first..]).zip(&high[first..]).take(COLUMN_RUN)
                    {
                        let stored: V = column.load(simd, lane);
                        let gap = stored - stored.max(T::from(*low)).min(T::from(*high));
                        distances = gap.mul_add_precise(gap, distances);
                    }
                    near = distances.simd_le(T::of(reach)).any_true();
                    if !near {
                        break;
                    }
                }
                if near {
                    far = false;
                    break;
                }
            }
            is_far.push(far);
        }
    }
}

/// The least and the largest value of `rows` in each of the first `width` columns, unless a row is in `f64`.
#[inline(always)]
fn bounding_box(rows: &[Row<'_>], width: usize) -> Option<[Vec<f32>; 2]> {
    let (mut low, mut high, mut dense) = (vec![f32::INFINITY; width], vec![f32::NEG_INFINITY; width], Vec::new());
    for row in rows {
        let values = match row {
            Row::Double(_) => return None,
            Row::Dense(values) if values.len() >= width => values,
            _ => {
                dense.clear();
                dense.resize(width, 0.0);
                row.nonzeros()
                    .take_while(|(column, _)| *column < width)
                    .for_each(|(column, value)| dense[column] = value);
                &dense[..]
            }
        };
        // `f32::min` and `max` would spend instructions on NaN.
        for ((low, high), value) in low.iter_mut().zip(&mut high).zip(values) {
            (*low, *high) = (if *value < *low { *value } else { *low }, if *value > *high { *value } else { *high });
        }
    }
    Some([low, high])
}
