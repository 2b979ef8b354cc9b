//! What a detector was trained on, with what, and how well it validated.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use svids_core::Label;
use svids_datasets::Format;
use svids_kernels::Kernel;

use crate::{Calibration, Counts, Dataset, Detector, Form, LeftOut, Member, Method, Model, Rates, SearchReport};

/// The most paths and types of attack that a model lists, so that endless updates do not make it grow.
const LISTED: usize = 1000;

/// The data that a detector has been given.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) sources: Vec<String>,
    pub(super) counts: Counts,
    pub(super) attack_types: BTreeMap<String, u64>,
    pub(super) updates: u64,
    pub(super) notes: Vec<String>,
}

impl Record {
    pub(super) fn add(&mut self, data: &Dataset) {
        self.counts += data.counts();
        for source in &data.sources {
            if self.sources.len() < LISTED && !self.sources.contains(source) {
                self.sources.push(source.clone());
            }
        }
        let attacks = data.types.select(&data.rows_with(Some(Label::Attack)));
        for (name, count) in attacks.names().iter().zip(attacks.counts()) {
            if self.attack_types.len() < LISTED || self.attack_types.contains_key(name) {
                *self.attack_types.entry(name.clone()).or_default() += count as u64;
            }
        }
    }
}

/// One kernel model of a detector.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MemberSummary {
    /// Its method's name.
    pub method: &'static str,
    /// Its kernel.
    pub kernel: Kernel,
    /// Its cost, if it learnt from both classes.
    pub c: Option<f64>,
    /// Its share of outliers, if it learnt from normal samples alone.
    pub nu: Option<f64>,
    /// Its weight in the detector's score.
    pub weight: f64,
    /// Its distinct support vectors.
    pub support_vectors: usize,
    /// The number of its features.
    pub features: usize,
    /// What its method counts, such as `rows_kept` by pre-selection or `labels_used`.
    pub figures: BTreeMap<String, f64>,
}

/// What a detector was trained on, with what, and how well it validated.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    /// The name of the method that was asked for.
    pub method: &'static str,
    /// The paths that it has learnt from.
    pub sources: Vec<String>,
    /// The format of the first.
    pub format: Option<Format>,
    /// The samples that it has been given, in training and updates.
    pub counts: Counts,
    /// The attacks among them, by type.
    pub attack_types: BTreeMap<String, u64>,
    /// The columns that features are made from.
    pub columns: Vec<String>,
    /// The column of labels.
    pub label: Option<String>,
    /// The label of normal records.
    pub normal_label: Option<String>,
    /// The columns that are no features, and why.
    pub left_out: Vec<LeftOut>,
    /// The kernel models.
    pub members: Vec<MemberSummary>,
    /// The search for their parameters, if there was one.
    pub search: Option<SearchReport>,
    /// The threshold for records and whole traces.
    pub calibration: Calibration,
    /// The threshold for the windows of a running process. Its rates are for a process, not for a window.
    pub live: Option<Calibration>,
    /// The rates on held-out samples, whose normal ones also set the threshold.
    pub validation: Rates,
    /// The number of updates.
    pub updates: u64,
    /// What the user should know.
    pub notes: Vec<String>,
}

fn summarise(member: &Member, weight: f64, model: &Model) -> MemberSummary {
    let recipe = member.recipe();
    MemberSummary {
        method: recipe.method.name(),
        kernel: recipe.kernel,
        c: Some(recipe.c).filter(|_| recipe.method.nu().is_none()),
        nu: recipe.method.nu(),
        weight,
        support_vectors: member.expansion.combination().coefficients().len(),
        features: model.features[member.features].known(),
        figures: member.figures().clone(),
    }
}

impl Detector {
    /// What it was trained on, with what, and how well it validated.
    pub fn summary(&self) -> Summary {
        let super::Parts { spec, schema, main, live, record, .. } = &self.0;
        let weighted = main.model.members.iter().zip(main.model.join.weights());
        Summary {
            method: spec.method.name(),
            sources: record.sources.clone(),
            format: schema.format,
            counts: record.counts,
            attack_types: record.attack_types.clone(),
            columns: schema.fields.iter().map(|field| field.name.clone()).collect(),
            label: schema.label.clone(),
            normal_label: schema.normal_label.clone(),
            left_out: schema.left_out.clone(),
            members: weighted.map(|(member, weight)| summarise(member, *weight, &main.model)).collect(),
            search: main.search.clone(),
            calibration: main.calibration,
            live: live.as_ref().map(|live| live.calibration),
            validation: main.validation,
            updates: record.updates,
            notes: [record.notes.clone(), self.notes_on(record.counts)].concat(),
        }
    }

    /// What became of samples that the members do not learn from, and any doubt about the thresholds.
    pub(super) fn notes_on(&self, counts: Counts) -> Vec<String> {
        let samples = if self.0.schema.form == Form::Traces { "traces" } else { "records" };
        let mut methods = self.model().members.iter().map(|member| &member.recipe().method);
        let mut notes = Vec::new();
        if counts.unlabelled > 0 && !methods.clone().any(|method| matches!(method, Method::DcTsvm(_))) {
            notes.push(format!(
                "{} unlabelled {samples} were not learnt from: only dc-tsvm does that",
                counts.unlabelled
            ));
        }
        if counts.attack > 0 && methods.all(|method| method.nu().is_some()) {
            notes.push(format!(
                "the {} attacks only tested the model: it learns from normal {samples} alone",
                counts.attack
            ));
        }
        notes.extend(self.0.main.calibration.shortfall(samples));
        notes.extend(self.0.live.as_ref().and_then(|live| live.calibration.shortfall("processes (for live windows)")));
        notes
    }
}
