//! A masquerade detector on Schonlau's command lists, the data that its published rates come from.

use rayon::prelude::*;
use serde::Deserialize;
use svids_core::Label;
use svids_datasets::sea::{self, BLOCK, TRAINING};
use svids_eval::{Confusion, Roc, Threshold};
use svids_sequence::{Method, Profile};

use crate::Result;
use crate::data::DataSource;
use crate::error::invalid;
use crate::trial::{Context, Outcome, Trial};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sea {
    data: DataSource,
    method: Method,
    /// Whether a profile learns each block that it accepts.
    updating: bool,
    /// The false-alarm rate to calibrate for, with one threshold for all users from `folds` folds of their training blocks.
    far: f64,
    folds: usize,
    /// The published false-alarm rate, at which the ROC curve is read too.
    published_far: Option<f64>,
}

impl Trial for Sea {
    fn data(&self) -> Option<&DataSource> {
        Some(&self.data)
    }

    fn run(&self, context: &Context, out: &mut Outcome) -> Result<()> {
        let DataSource::Named(name) = &self.data else {
            return Err(invalid!("`data` must name a set of command lists"));
        };
        let folder = context
            .loader
            .store
            .paths(name, "folder")?
            .pop()
            .ok_or_else(|| invalid!("it is not a set of command lists"))?;
        let data = sea::read(folder)?;
        let blocks: Vec<Vec<&[u32]>> = data.users.iter().map(|commands| commands.chunks(BLOCK).collect()).collect();
        let (train, test): (Vec<_>, Vec<_>) = blocks.iter().map(|blocks| blocks.split_at(TRAINING / BLOCK)).unzip();

        let threshold =
            Threshold::for_rate(&self.method.held_out_scores(&train, self.folds)?.concat(), self.far)?.value;
        let watch = |(mut profile, blocks): (Profile, &[&[u32]])| match self.updating {
            true => profile.scores_updating(blocks, threshold),
            false => profile.scores(blocks),
        };
        let scores: Vec<f64> = self.method.fit_each(&train)?.into_par_iter().zip(test).flat_map_iter(watch).collect();
        let truth: Vec<Label> = data.masquerades.concat().into_iter().map(Label::from).collect();

        let (confusion, roc) = (Confusion::from_scores(&truth, &scores, threshold)?, Roc::new(&truth, &scores)?);
        out.put("detection_rate", confusion.detection_rate());
        out.put("false_alarm_rate", confusion.false_alarm_rate());
        out.put("auc", roc.auc());
        out.put("detection_at_published", self.published_far.map_or(f64::NAN, |far| roc.detection_at(far)));
        Ok(())
    }
}
