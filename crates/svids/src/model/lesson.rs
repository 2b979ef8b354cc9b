use svids_core::{Label, Rows};
use svids_features::oversample;

use crate::{Dataset, Features, Result, Spec};

/// Feature rows for a member to learn from.
#[derive(Debug, Clone)]
pub(crate) struct Lesson {
    pub(crate) rows: Rows<'static>,
    pub(crate) labels: Vec<Label>,
    pub(crate) unlabelled: Rows<'static>,
}

impl Lesson {
    /// `data` under `features`, oversampled if the spec says so.
    pub(crate) fn new(features: &Features, data: &Dataset, spec: &Spec) -> Result<Self> {
        let all = features.transform(&data.samples)?;
        let unlabelled = all.select(&data.rows_with(None));
        let (mut kept, mut labels): (Vec<usize>, Vec<Label>) =
            data.labels.iter().enumerate().filter_map(|(row, label)| Some((row, (*label)?))).unzip();
        if spec.oversample {
            (kept, labels) = oversample(&labels, spec.seed).into_iter().map(|row| (kept[row], labels[row])).unzip();
        }
        let rows = if kept.iter().copied().eq(0..all.len()) { all } else { all.select(&kept) };
        Ok(Self { rows, labels, unlabelled })
    }

    /// The labelled rows at `indices`.
    pub(crate) fn select(&self, indices: &[usize]) -> Self {
        let labels = indices.iter().map(|row| self.labels[*row]).collect();
        Self { rows: self.rows.select(indices), labels, unlabelled: self.unlabelled.select(&[]) }
    }

    pub(crate) fn rows_with(&self, label: Label) -> Vec<usize> {
        (0..self.labels.len()).filter(|row| self.labels[*row] == label).collect()
    }

    pub(crate) fn normal(&self) -> Self {
        self.select(&self.rows_with(Label::Normal))
    }
}
