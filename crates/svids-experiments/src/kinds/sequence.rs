//! stide or a masquerade detector on system calls, with the normal traces and the attacks as two owners.

use rand::seq::SliceRandom;
use serde::Deserialize;
use svids::Samples;
use svids_core::{Label, distinct_traces, seeded};
use svids_eval::Threshold;
use svids_sequence::Method;

use crate::Result;
use crate::data::{DataSource, Split};
use crate::error::invalid;
use crate::trial::{Context, Outcome, Trial};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sequence {
    data: DataSource,
    #[serde(default)]
    split: Split,
    method: Method,
    /// The false-alarm rate to calibrate for, on normal training traces held out in `folds` turns.
    far: f64,
    folds: usize,
    /// Whether the folds take one of each group of identical traces, for a test part without duplicates of training traces.
    #[serde(default)]
    distinct_folds: bool,
}

impl Trial for Sequence {
    fn data(&self) -> Option<&DataSource> {
        Some(&self.data)
    }

    fn run(&self, context: &Context, out: &mut Outcome) -> Result<()> {
        let parts = self.split.draw(context.dataset()?, context.seed)?;
        let (Samples::Traces(train), Samples::Traces(test)) = (&parts.train.samples, &parts.test.samples) else {
            return Err(invalid!("the sequence methods need traces, not records"));
        };
        let history = |label| {
            let labelled = train.calls.iter().zip(&parts.train.labels);
            labelled.filter(|(_, known)| **known == Some(label)).map(|(calls, _)| calls.as_slice()).collect()
        };
        let [mut normal, attack]: [Vec<&[u32]>; 2] = Label::BOTH.map(history);
        // The test part is a random sample, so the folds must be too, not periods of time.
        normal.shuffle(&mut seeded(context.seed));
        let histories: Vec<Vec<&[u32]>> = if attack.is_empty() { vec![normal] } else { vec![normal, attack] };

        let mut folded = histories.clone();
        if self.distinct_folds {
            folded[Label::Normal.index()] = distinct_traces(&histories[Label::Normal.index()]).0;
        }
        let held_out = self.method.held_out_scores(&folded, self.folds)?;
        let threshold = Threshold::for_rate(&held_out[Label::Normal.index()], self.far)?;
        let profile = &self.method.fit_each(&histories)?[Label::Normal.index()];
        out.detection(&parts.train, &parts.test, &profile.scores(&test.calls), threshold.value)
    }
}
