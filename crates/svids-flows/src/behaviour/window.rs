//! Bounded counters over recent time.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize, Serializer};

/// Sums over a sliding window, kept as the sums of the four fixed periods that were last added to.
///
/// A log is written when each flow ends, so it interleaves flows that began a moment ago with others that began
/// minutes ago. Each is counted with those that began when it did.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Window<T>([(u32, T); 4]);

/// A time, in lengths of a window.
#[derive(Clone, Copy)]
pub(super) struct Position {
    period: u32,
    /// The share of the period before that the window still covers.
    overlap: f32,
}

impl Position {
    pub fn new(time: f64, length: f64) -> Self {
        let periods = time / length;
        let whole = periods as i64;
        Self { period: whole as u32, overlap: (1.0 - (periods - whole as f64) as f32).clamp(0.0, 1.0) }
    }
}

impl<const N: usize> Window<[f32; N]> {
    /// Adds `amounts`, and gives the sums over the window that ends at `at`.
    #[inline]
    pub fn add(&mut self, at: Position, amounts: [f32; N]) -> [f32; N] {
        let slots = &mut self.0;
        let before = slots.iter().find(|slot| slot.0 == at.period.wrapping_sub(1)).map_or([0.0; N], |slot| slot.1);
        if slots[0].0 != at.period {
            let found = slots.iter().position(|slot| slot.0 == at.period);
            slots[..=found.unwrap_or(3)].rotate_right(1);
            if found.is_none() {
                slots[0] = (at.period, [0.0; N]);
            }
        }
        std::array::from_fn(|index| {
            slots[0].1[index] += amounts[index];
            slots[0].1[index] + at.overlap * before[index]
        })
    }
}

/// A map that holds at least the `N` keys last used and at most twice as many.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "V: Serialize"))]
pub(super) struct Recent<V, const N: usize> {
    #[serde(serialize_with = "sorted")]
    young: HashMap<u64, V>,
    #[serde(serialize_with = "sorted")]
    old: HashMap<u64, V>,
}

/// The same state gives the same bytes.
fn sorted<V: Serialize, S: Serializer>(map: &HashMap<u64, V>, serializer: S) -> Result<S::Ok, S::Error> {
    map.iter().collect::<BTreeMap<_, _>>().serialize(serializer)
}

impl<V: Default, const N: usize> Recent<V, N> {
    #[inline]
    pub fn get(&self, key: u64) -> Option<&V> {
        self.young.get(&key).or_else(|| self.old.get(&key))
    }

    #[inline]
    pub fn entry(&mut self, key: u64) -> &mut V {
        if self.young.len() >= N {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.entry(key).or_insert_with(|| self.old.remove(&key).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_records_are_counted_with_their_own_time() {
        let mut window = Window::<[f32; 1]>::default();
        let mut add = |time| window.add(Position::new(time, 60.0), [1.0])[0];
        assert_eq!([600.0, 900.0, 610.0, 910.0, 620.0].map(&mut add), [1.0, 1.0, 2.0, 2.0, 3.0]);
        // Half of the minute before is still covered.
        assert_eq!(add(690.0), 2.5);
    }

    #[test]
    fn a_key_in_use_outlives_any_number_of_others() {
        let mut recent = Recent::<u32, 8>::default();
        for key in 1..=1000 {
            *recent.entry(0) += 1;
            recent.entry(key);
            assert!(recent.young.len() + recent.old.len() <= 16);
        }
        assert_eq!(*recent.entry(0), 1000);
    }
}
