//! The bounded sample of its training data from which the default detector is fitted, at first and after every update.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};
use svids_core::{Label, stable_hash};
use svids_datasets::halves;

use crate::{Dataset, Result, Samples};

/// The most landmarks, and so the most normal samples to keep while there are no attacks.
pub(crate) const LANDMARKS: usize = 8000;
/// The most samples of each class once there are attacks.
const LABELLED: usize = 16_000;
/// The most rows of a time series.
const SERIES_ROWS: usize = 30_000;
pub(crate) const MAX_CORRECTIONS: usize = 2000;
/// The most values or calls in the samples of one class.
const MAX_VALUES: usize = 3_000_000;

#[derive(Debug, Clone)]
pub(crate) struct Retained {
    /// Distinct labelled samples, each class in random order; for a series, the latest normal rows in time order.
    pub(crate) data: Dataset,
    /// How many samples each stands for.
    pub(crate) weights: Vec<f64>,
    /// False alarms that were fed back, the latest last.
    pub(crate) corrections: Samples,
}

/// One candidate for a priority sample (Duffield, Lund and Thorup, 2007).
struct Candidate {
    row: usize,
    weight: f64,
    /// Its chance of being kept is in proportion to this, until it is certain.
    importance: f64,
    priority: f64,
}

impl Retained {
    pub(crate) fn empty_like(data: &Dataset) -> Self {
        let data = data.select(&[]);
        Self { corrections: data.samples.clone(), data, weights: Vec::new() }
    }

    /// Appends the normal rows of a time series, and drops the oldest.
    pub(crate) fn extend_series(&mut self, data: &Dataset) -> Result<()> {
        let latest = |rows: Vec<usize>, room: usize| rows[rows.len().saturating_sub(room)..].to_vec();
        let room =
            if data.is_empty() { SERIES_ROWS } else { SERIES_ROWS.min(MAX_VALUES / data.samples.size(0).max(1)) };
        self.data.append(&data.select(&latest(data.rows_with(Some(Label::Normal)), room)))?;
        self.data = self.data.select(&latest((0..self.data.len()).collect(), room));
        self.weights = vec![1.0; self.data.len()];
        Ok(())
    }

    /// Samples the old and the new data together. The result depends on `seed` and the samples' content, not their order.
    /// A sample that arrives again under the other label loses its old one.
    pub(crate) fn merge(&mut self, data: &Dataset, seed: u64) -> Result<()> {
        let (old_keys, new_keys, old_len) = (self.data.samples.keys(), data.samples.keys(), self.data.len());
        let mut groups: HashMap<(u64, Label), (usize, f64)> = HashMap::default();
        for (row, (key, label)) in new_keys.iter().zip(&data.labels).enumerate() {
            label.iter().for_each(|label| groups.entry((*key, *label)).or_insert((old_len + row, 0.0)).1 += 1.0);
        }
        let arrived: HashSet<(u64, Label)> = groups.keys().copied().filter(|_| old_len > 0).collect();
        for (row, (key, label)) in old_keys.iter().zip(&self.data.labels).enumerate() {
            let Some(label) = *label else { continue };
            if arrived.contains(&(*key, label)) || !arrived.contains(&(*key, Label::from(!label.is_attack()))) {
                groups.entry((*key, label)).or_insert((row, 0.0)).1 += self.weights[row];
            }
        }
        let corrections = self.corrections.keys();
        let still_normal = (0..corrections.len()).filter(|row| !arrived.contains(&(corrections[*row], Label::Attack)));
        self.corrections = self.corrections.select(&still_normal.collect::<Vec<_>>());

        let locate = |row: usize| if row < old_len { (&self.data, row) } else { (data, row - old_len) };
        let type_of = |row: usize| locate(row).0.types.get(locate(row).1);
        let mut totals: HashMap<&str, f64> = HashMap::default();
        groups.values().for_each(|(row, weight)| *totals.entry(type_of(*row)).or_default() += weight);
        let has_attacks = groups.keys().any(|(_, label)| label.is_attack());
        // Each merge needs its own random numbers, or the old samples would keep their luck.
        let salt = seed ^ totals.values().map(|total| *total as u64).sum::<u64>().rotate_left(32);

        let mut kept: Vec<(usize, f64)> = Vec::new();
        for class in Label::BOTH {
            let candidate = |((key, _), (row, weight)): (&(u64, Label), &(usize, f64))| {
                // Every type of attack is equally important, so only the commonest lose samples.
                let importance =
                    if class.is_attack() { weight / totals[type_of(*row)].round().max(1.0) } else { *weight };
                let uniform = (stable_hash([*key, salt].into_iter().flat_map(halves)) >> 11) as f64 + 1.0;
                Candidate {
                    row: *row,
                    weight: *weight,
                    importance,
                    priority: importance / uniform * (1_u64 << 53) as f64,
                }
            };
            let candidates = groups.iter().filter(|((_, label), _)| *label == class).map(candidate).collect();
            let size = |row: usize| locate(row).0.samples.size(locate(row).1);
            kept.extend(highest_priorities(candidates, if has_attacks { LABELLED } else { LANDMARKS }, size));
        }

        let (old, new): (Vec<usize>, Vec<usize>) = kept.iter().map(|(row, _)| *row).partition(|row| *row < old_len);
        let mut merged = self.data.select(&old);
        merged.append(&data.select(&new.iter().map(|row| row - old_len).collect::<Vec<_>>()))?;
        let position: HashMap<usize, usize> = old.into_iter().chain(new).zip(0..).collect();
        self.data = merged.select(&kept.iter().map(|(row, _)| position[row]).collect::<Vec<_>>());
        self.weights = kept.into_iter().map(|(_, weight)| weight).collect();
        Ok(())
    }

    /// Adds false alarms, and forgets the oldest beyond the limit.
    pub(crate) fn correct(&mut self, false_alarms: &Samples) -> Result<()> {
        self.corrections.append(false_alarms)?;
        let (keys, mut seen, mut values) = (self.corrections.keys(), HashSet::default(), 0);
        let distinct = (0..keys.len()).rev().filter(|row| seen.insert(keys[*row])).take(MAX_CORRECTIONS);
        let fits = |row: &usize| {
            values += self.corrections.size(*row);
            values <= MAX_VALUES
        };
        let mut kept: Vec<usize> = distinct.take_while(fits).collect();
        kept.reverse();
        self.corrections = self.corrections.select(&kept);
        Ok(())
    }
}

/// Up to `room` candidates by falling priority, each with the weight that makes the sample unbiased.
fn highest_priorities(mut candidates: Vec<Candidate>, room: usize, size: impl Fn(usize) -> usize) -> Vec<(usize, f64)> {
    let falling =
        |a: &Candidate, b: &Candidate| -> Ordering { b.priority.total_cmp(&a.priority).then(a.row.cmp(&b.row)) };
    if candidates.len() > room + 1 {
        candidates.select_nth_unstable_by(room + 1, falling);
        candidates.truncate(room + 1);
    }
    candidates.sort_unstable_by(falling);
    let mut values = 0;
    let fits = |(at, candidate): &(usize, &Candidate)| {
        values += size(candidate.row).min(MAX_VALUES / 20);
        *at < room && values <= MAX_VALUES
    };
    let count = candidates.iter().enumerate().take_while(fits).count();
    let cut = candidates.get(count).map_or(0.0, |first_left_out| first_left_out.priority);
    let adjusted = |kept: &Candidate| (kept.row, kept.weight * (cut / kept.importance).max(1.0));
    candidates[..count].iter().map(adjusted).collect()
}
