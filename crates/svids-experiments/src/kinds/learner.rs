//! Fits any estimator to one part of the data and scores another.

use std::time::Instant;

use serde::Deserialize;
use svids::{Dataset, FeatureSpec, Features, Label};
use svids_core::{DecisionFunction, Estimator, TrainingSet};
use svids_eval::{Noise, Splitter, Threshold};

use crate::data::{DataSource, Split, with_noise};
use crate::trial::{Context, Outcome, Trial};
use crate::{Error, Result};

/// The share of the training part that sets the threshold, when there is a false-alarm rate to meet.
const CALIBRATION: f64 = 0.25;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Learner<E> {
    data: DataSource,
    #[serde(default)]
    split: Split,
    #[serde(default)]
    noise: Noise,
    #[serde(default)]
    features: FeatureSpec,
    /// The false-alarm rate to set the threshold for. Without one, the threshold is zero.
    far: Option<f64>,
    learner: E,
}

impl<E: Estimator + Send + Sync> Trial for Learner<E> {
    fn data(&self) -> Option<&DataSource> {
        Some(&self.data)
    }

    fn run(&self, context: &Context, out: &mut Outcome) -> Result<()> {
        let parts = self.split.draw(context.dataset()?, context.seed)?;
        let labelled = with_noise(parts.train, self.noise, context.seed)?;
        let (train, calibration) = match self.far {
            Some(far) => {
                let split = Splitter::new(&labelled.known_labels()?, context.seed).hold_out(CALIBRATION)?;
                let held = labelled.select(&split.test);
                (labelled.select(&split.train), Some((held.select(&held.rows_with(Some(Label::Normal))), far)))
            }
            None => (labelled.clone(), None),
        };

        let start = Instant::now();
        let features = Features::fit(&train.samples, &self.features)?;
        let mut set = TrainingSet::new(features.transform(&train.samples)?, train.known_labels()?)?;
        if !parts.pool.is_empty() {
            set = set.unlabelled(features.transform(&parts.pool.samples)?);
        }
        let model = self.learner.fit_set(&set).map_err(Error::other)?;
        out.put("seconds", start.elapsed().as_secs_f64());

        let scores = |data: &Dataset| -> Result<Vec<f64>> {
            Ok(model.decision_function(features.transform(&data.samples)?).map_err(Error::other)?.to_vec())
        };
        let threshold = match calibration {
            Some((normal, far)) => Threshold::for_rate(&scores(&normal)?, far)?.value,
            None => 0.0,
        };
        out.detection(&labelled, &parts.test, &scores(&parts.test)?, threshold)
    }
}
