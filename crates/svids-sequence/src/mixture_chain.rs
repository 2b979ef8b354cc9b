use crate::counts::{Counts, Map};

/// The transition matrix is dense, so its states are limited whatever the coverage. Rarer symbols join "other".
const MAX_STATES: usize = 1024;
/// The state of every symbol that has none of its own.
const OTHER: u32 = 0;
/// Pseudocounts in each row of the matrix, so that no step is impossible.
const ROW_PRIOR: f64 = 1.0;

/// Raftery's mixture transition distribution: `P(c_t | past) = sum_i lag_i r(c_t | c_{t-i})`, with one matrix `r`.
#[derive(Debug, Clone)]
pub(crate) struct MixtureChain {
    state_of: Map<u32, u32>,
    /// The frequency of each state.
    marginal: Vec<f64>,
    /// The weight of each lag, nearest first.
    lags: Vec<f64>,
    /// The expected number of steps from each state (the row) to each.
    expected: Vec<f64>,
    /// `r`, laid out as `expected` is.
    transitions: Vec<f64>,
}

impl MixtureChain {
    /// Fits by EM, from equal lags and rows that all equal the marginal frequencies.
    pub fn fit(history: &[&[u32]], symbols: &Counts, order: usize, coverage: f64, iterations: usize) -> Self {
        let mut ranked: Vec<(u32, f64)> = symbols.iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let (mut state_of, mut counts) = (Map::default(), vec![symbols.total()]);
        for (symbol, count) in ranked {
            if symbols.total() - counts[OTHER as usize] >= coverage * symbols.total() || counts.len() == MAX_STATES {
                break;
            }
            state_of.insert(symbol, counts.len() as u32);
            counts[OTHER as usize] -= count;
            counts.push(count);
        }
        counts[OTHER as usize] += 1.0;
        let marginal: Vec<f64> = counts.iter().map(|count| count / (symbols.total() + 1.0)).collect();
        let transitions = marginal.repeat(marginal.len());
        let (lags, expected) = (vec![1.0 / order as f64; order], vec![0.0; transitions.len()]);
        let mut chain = Self { state_of, marginal, lags, expected, transitions };

        // Programs repeat themselves, so EM runs over the distinct contexts.
        let states: Vec<Vec<u32>> = history.iter().map(|trace| chain.states(trace)).collect();
        let contexts: Counts<&[u32]> = states.iter().flat_map(|states| contexts(states, order)).collect();
        for _ in 0..iterations {
            chain.expected.fill(0.0);
            let lags = chain.expect(&contexts);
            chain.maximise_transitions();
            let total: f64 = lags.iter().sum();
            if total > 0.0 {
                chain.lags = lags.iter().map(|lag| lag / total).collect();
            }
        }
        chain
    }

    /// One step of incremental EM. The states and lags stay as fitted.
    pub fn learn(&mut self, trace: &[u32]) {
        let states = self.states(trace);
        self.expect(&contexts(&states, self.lags.len()).collect());
        self.maximise_transitions();
    }

    pub fn is_other(&self, symbol: u32) -> bool {
        !self.state_of.contains_key(&symbol)
    }

    /// The log probability of the trace's states.
    pub fn log_likelihood(&self, trace: &[u32]) -> f64 {
        let states = self.states(trace);
        contexts(&states, self.lags.len()).map(|context| self.probability(context).ln()).sum()
    }

    fn states(&self, trace: &[u32]) -> Vec<u32> {
        trace.iter().map(|symbol| self.state_of.get(symbol).copied().unwrap_or(OTHER)).collect()
    }

    /// The probability of a context's last state. A lag that reaches before the trace's start predicts the marginal.
    fn probability(&self, context: &[u32]) -> f64 {
        let past = context.len() - 1;
        let known: f64 = self.cells(context).zip(&self.lags).map(|(cell, lag)| lag * self.transitions[cell]).sum();
        known + self.lags[past..].iter().sum::<f64>() * self.marginal[context[past] as usize]
    }

    /// The cell of the matrix that each lag reads.
    fn cells<'c>(&self, context: &'c [u32]) -> impl Iterator<Item = usize> + use<'c> {
        let (states, last) = (self.marginal.len(), context[context.len() - 1] as usize);
        context.iter().rev().skip(1).map(move |from| *from as usize * states + last)
    }

    /// The E step. It adds the contexts' expected transitions, and returns each lag's expected share of them.
    fn expect(&mut self, contexts: &Counts<&[u32]>) -> Vec<f64> {
        let mut lags = vec![0.0; self.lags.len()];
        for (context, count) in contexts.iter() {
            let scale = count / self.probability(context);
            for (lag, cell) in self.cells(context).enumerate() {
                let share = scale * self.lags[lag] * self.transitions[cell];
                lags[lag] += share;
                self.expected[cell] += share;
            }
            let past = context.len() - 1;
            (past..lags.len())
                .for_each(|lag| lags[lag] += scale * self.lags[lag] * self.marginal[context[past] as usize]);
        }
        lags
    }

    fn maximise_transitions(&mut self) {
        let states = self.marginal.len();
        for (row, expected) in self.transitions.chunks_mut(states).zip(self.expected.chunks(states)) {
            let total = expected.iter().sum::<f64>() + ROW_PRIOR;
            for ((cell, expected), marginal) in row.iter_mut().zip(expected).zip(&self.marginal) {
                *cell = (expected + ROW_PRIOR * marginal) / total;
            }
        }
    }
}

/// The context of each state: up to `order` earlier states, and then the state itself.
fn contexts(states: &[u32], order: usize) -> impl Iterator<Item = &[u32]> {
    (0..states.len()).map(move |last| &states[last.saturating_sub(order)..=last])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(trace: &[u32], order: usize, iterations: usize) -> MixtureChain {
        MixtureChain::fit(&[trace], &Counts::of(&[trace]), order, 1.0, iterations)
    }

    #[test]
    fn em_finds_the_lag_that_generated_the_data() {
        // With period 6, each symbol is the opposite of the one three back, and nearer ones say little.
        let chain = fit(&[0, 0, 0, 1, 1, 1].repeat(100), 3, 200);
        assert!(chain.lags[2] > 0.99, "{:?}", chain.lags);
    }

    #[test]
    fn the_probabilities_of_all_traces_of_a_length_sum_to_one() {
        let chain = fit(&[0, 1, 1, 0, 1, 0, 0, 0, 1], 2, 5);
        let traces = (0..81).map(|n| [n % 3, n / 3 % 3, n / 9 % 3, n / 27]);
        let total: f64 = traces.map(|trace| chain.log_likelihood(&trace).exp()).sum();
        assert!((total - 1.0).abs() < 1e-12, "{total}");
    }
}
