//! Sliding windows over traces, and a threshold that allows for a process's age.

use std::ops::Range;

use foldhash::HashSet;
use svids_core::Label;
use svids_features::stratified_sample;

use crate::{CallTraces, Dataset, LiveSpec, Samples, Spec};

/// The most windows with one label that are learnt from at a time.
const LEARNT: [(Option<Label>, usize); 3] = [(Some(Label::Normal), 3500), (Some(Label::Attack), 1500), (None, 2000)];
/// The most windows that these are drawn from.
const DRAWN_FROM: usize = 2_000_000;
/// Below this many traces, long ones are cut finer so that enough can be held out.
const ENOUGH_TRACES: usize = 300;
/// A window alerts only if it is at least this far along the way from a usual window to one of unknown calls.
const LEAST_EXCESS: f64 = 0.05;
/// The same where the lives are cut from a few processes, which show one workload and not how far another may differ.
const WORKLOAD_EXCESS: f64 = 0.8;

impl LiveSpec {
    /// Whether the window that ends with a process's `calls`-th call is scored.
    pub(super) fn is_due(&self, calls: u64) -> bool {
        calls.checked_sub(self.length as u64).is_some_and(|more| more % self.stride as u64 == 0)
    }

    /// The windows scored over a life of `calls` calls. The last ends with it, and a short life is one window.
    pub(super) fn windows(&self, calls: usize) -> impl Iterator<Item = Range<usize>> {
        (self.length..calls).step_by(self.stride).chain([calls]).map(|end| end.saturating_sub(self.length)..end)
    }

    /// Every window of `lives`, and the life that each is from.
    pub(super) fn cut(&self, lives: &Samples) -> (Samples, Vec<usize>) {
        pieces(lives, spans(lives, |calls| self.windows(calls).collect()))
    }

    /// Traces cut into lives of bounded length, which are the units of calibration.
    pub(super) fn lives(&self, data: &Dataset) -> Dataset {
        let normal = data.rows_with(Some(Label::Normal));
        let calls: usize = normal.iter().map(|row| data.samples.size(*row)).sum();
        let wanted = if normal.len() >= ENOUGH_TRACES { usize::MAX } else { calls / 1000 };
        let longest = wanted.clamp(4 * self.length, 20 * self.length);
        let even_parts = |calls: usize| {
            let parts = calls.div_ceil(longest).max(1);
            (0..parts).map(|part| calls * part / parts..calls * (part + 1) / parts).collect()
        };
        let (samples, origins) = pieces(&data.samples, spans(&data.samples, even_parts));
        data.with_samples(samples, &origins)
    }

    /// A bounded sample of the distinct windows of `lives`. Much of an attack's trace is ordinary work, so a window
    /// that a normal life has too counts as normal.
    pub(super) fn training_windows(&self, lives: &Dataset, spec: &Spec) -> Dataset {
        let Samples::Traces(traces) = &lives.samples else { return lives.clone() };
        let mut seen: HashSet<&[u32]> = HashSet::default();
        let mut chosen = Vec::new();
        for (label, most) in LEARNT {
            let of_life = |life: usize| self.windows(traces.calls[life].len()).map(move |span| (life, span));
            let windows: Vec<_> = lives.rows_with(label).into_iter().flat_map(of_life).collect();
            let thinned = windows.iter().step_by(windows.len() / DRAWN_FROM + 1);
            if label.is_none() {
                seen.clear();
            }
            let distinct: Vec<_> =
                thinned.filter(|(life, span)| seen.insert(&traces.calls[*life][span.clone()])).collect();
            let drawn = stratified_sample(&vec![(); distinct.len()], most, spec.seed);
            chosen.extend(drawn.into_iter().map(|window| distinct[window].clone()));
        }
        let (samples, origins) = pieces(&lives.samples, chosen);
        lives.with_samples(samples, &origins)
    }

    /// A window of calls that no model knows.
    pub(super) fn unknown_window(&self) -> Samples {
        Samples::Traces(CallTraces { names: Vec::new(), calls: vec![(0..self.length as u32).collect()] })
    }
}

fn spans(samples: &Samples, of_length: impl Fn(usize) -> Vec<Range<usize>>) -> Vec<(usize, Range<usize>)> {
    (0..samples.len()).flat_map(|row| of_length(samples.size(row)).into_iter().map(move |span| (row, span))).collect()
}

/// The given spans of traces as traces of their own, and where each is from.
fn pieces(samples: &Samples, spans: Vec<(usize, Range<usize>)>) -> (Samples, Vec<usize>) {
    let Samples::Traces(traces) = samples else { return (samples.clone(), (0..samples.len()).collect()) };
    let (calls, origins) = spans.into_iter().map(|(row, span)| (traces.calls[row][span].to_vec(), row)).unzip();
    (Samples::Traces(CallTraces { names: traces.names.clone(), calls }), origins)
}

/// The lowest sensible threshold, given the scores of normal lives and that of a clear anomaly.
pub(super) fn lowest_threshold(normal_scores: &[f64], anomalous: f64, is_one_workload: bool) -> f64 {
    let usual = median(normal_scores).unwrap_or(anomalous);
    usual + if is_one_workload { WORKLOAD_EXCESS } else { LEAST_EXCESS } * (anomalous - usual).max(0.0)
}

pub(super) fn median(scores: &[f64]) -> Option<f64> {
    (!scores.is_empty()).then(|| *scores.to_vec().select_nth_unstable_by(scores.len() / 2, f64::total_cmp).1)
}
