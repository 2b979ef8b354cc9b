//! Random oversampling and stratified sampling, as row indices.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rand::seq::{IndexedRandom, SliceRandom};
use svids_core::seeded;

/// The rows of each class, in the classes' order.
fn members<C: Ord>(classes: &[C]) -> Vec<Vec<usize>> {
    let mut members: BTreeMap<&C, Vec<usize>> = BTreeMap::new();
    classes.iter().enumerate().for_each(|(row, class)| members.entry(class).or_default().push(row));
    members.into_values().collect()
}

/// Lists every row once, then draws from the smaller classes with replacement until all match the largest.
pub fn oversample<C: Ord>(classes: &[C], seed: u64) -> Vec<usize> {
    let members = members(classes);
    let largest = members.iter().map(Vec::len).max().unwrap_or(0);
    let mut rng = seeded(seed);
    let mut rows: Vec<usize> = (0..classes.len()).collect();
    for class in &members {
        rows.extend((class.len()..largest).filter_map(|_| class.choose(&mut rng)));
    }
    rows
}

/// Draws `size` distinct rows, or all if there are fewer, in rising order. Classes get their quotas by the largest
/// remainder method, so each is within one row of its share.
pub fn stratified_sample<C: Ord>(classes: &[C], size: usize, seed: u64) -> Vec<usize> {
    if size >= classes.len() {
        return (0..classes.len()).collect();
    }
    let mut members = members(classes);
    let exact: Vec<u128> = members.iter().map(|class| class.len() as u128 * size as u128).collect();
    let total = classes.len() as u128;
    let mut quotas: Vec<usize> = exact.iter().map(|share| (share / total) as usize).collect();
    let mut by_remainder: Vec<usize> = (0..members.len()).collect();
    by_remainder.sort_by_key(|class| Reverse(exact[*class] % total));
    let left = size - quotas.iter().sum::<usize>();
    by_remainder[..left].iter().for_each(|class| quotas[*class] += 1);

    let mut rng = seeded(seed);
    let mut rows = Vec::with_capacity(size);
    for (class, quota) in members.iter_mut().zip(quotas) {
        rows.extend_from_slice(class.partial_shuffle(&mut rng, quota).0);
    }
    rows.sort_unstable();
    rows
}
