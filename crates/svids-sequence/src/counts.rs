use std::hash::Hash;

/// One owner's training traces, oldest first. None is empty.
pub(crate) type History<'a> = Vec<&'a [u32]>;

/// Hashes with a fixed seed, so that sums over a map are taken in the same order in every run.
pub(crate) type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;

/// How often each symbol, pair or window has been seen.
#[derive(Debug, Clone, Default)]
pub(crate) struct Counts<K = u32> {
    counts: Map<K, f64>,
    total: f64,
}

impl<K: Copy + Eq + Hash> Counts<K> {
    pub fn add(&mut self, key: K, count: f64) {
        *self.counts.entry(key).or_default() += count;
        self.total += count;
    }

    pub fn get(&self, key: K) -> f64 {
        self.counts.get(&key).copied().unwrap_or(0.0)
    }

    pub fn total(&self) -> f64 {
        self.total
    }

    pub fn distinct(&self) -> usize {
        self.counts.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, f64)> {
        self.counts.iter().map(|(key, count)| (*key, *count))
    }

    /// The frequency of `key` under Dirichlet smoothing: `strength` pseudocounts, of which it gets the share `prior`.
    pub fn smoothed(&self, key: K, prior: f64, strength: f64) -> f64 {
        (self.get(key) + strength * prior) / (self.total + strength)
    }
}

impl<K: Copy + Eq + Hash> Extend<K> for Counts<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        keys.into_iter().for_each(|key| self.add(key, 1.0));
    }
}

impl<K: Copy + Eq + Hash + Default> FromIterator<K> for Counts<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut counts = Self::default();
        counts.extend(keys);
        counts
    }
}

impl Counts {
    pub fn of(traces: &[&[u32]]) -> Self {
        traces.iter().flat_map(|trace| trace.iter().copied()).collect()
    }

    pub fn pooled(histories: &[History<'_>]) -> Self {
        Self::of(&histories.concat())
    }

    /// The size of the vocabulary: the symbols seen, and one for all unseen symbols.
    pub fn alphabet(&self) -> f64 {
        (self.distinct() + 1) as f64
    }

    /// The frequency of `symbol` under Laplace smoothing, which is never 0.
    pub fn laplace(&self, symbol: u32) -> f64 {
        (self.get(symbol) + 1.0) / (self.total + self.alphabet())
    }

    /// The mean of `value` over the symbols counted.
    pub fn mean(&self, value: impl Fn(u32) -> f64) -> f64 {
        self.iter().map(|(symbol, count)| count * value(symbol)).sum::<f64>() / self.total
    }
}

/// The sliding windows of a trace that is not empty. A trace shorter than `length` is one short window.
pub(crate) fn windows(trace: &[u32], length: usize) -> std::slice::Windows<'_, u32> {
    trace.windows(length.min(trace.len()))
}
