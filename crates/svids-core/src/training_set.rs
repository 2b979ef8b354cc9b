use std::borrow::Borrow;

use serde::{Deserialize, Serialize};

use crate::{DataError, Duplicates, Label, Row, Rows, ToLabel};

/// The most rows that [`TrainingSet::repeated`] makes.
const MAX_REPEATED: f64 = 1e8;

/// All that a learner is given: labelled rows, their weights, a warm start and unlabelled rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrainingSet<'a> {
    /// The labelled rows.
    pub rows: Rows<'a>,
    /// The label of each row.
    pub labels: Vec<Label>,
    /// The weight of each row; all 1 if absent.
    pub weights: Option<Vec<f64>>,
    /// The dual coefficient of each row in an earlier fit, to start from; 0 for a new row. They need not be feasible,
    /// and the optimum is the same from any start.
    pub start: Option<Vec<f64>>,
    /// Rows without a label. Only transductive learners read them.
    pub unlabelled: Rows<'a>,
}

impl<'a> TrainingSet<'a> {
    /// `rows` with their `labels`, which may be of any type that is [`ToLabel`].
    pub fn new(rows: impl Into<Rows<'a>>, labels: impl IntoIterator<Item: ToLabel>) -> Result<Self, DataError> {
        let (rows, labels) = (rows.into(), read_labels(labels)?);
        DataError::check_length("labels", rows.len(), labels.len())?;
        Ok(Self::labelled(rows, labels))
    }

    /// Rows that are all normal.
    pub fn normal(rows: impl Into<Rows<'a>>) -> Self {
        let rows = rows.into();
        let labels = vec![Label::Normal; rows.len()];
        Self::labelled(rows, labels)
    }

    /// The labels that go with a precomputed kernel matrix. The rows have no columns.
    pub fn precomputed(labels: impl IntoIterator<Item: ToLabel>) -> Result<Self, DataError> {
        let labels = read_labels(labels)?;
        Ok(Self::labelled(Rows::dense(labels.len(), 0, Vec::<f32>::new())?, labels))
    }

    fn labelled(rows: Rows<'a>, labels: Vec<Label>) -> Self {
        Self { unlabelled: rows.select(&[]), rows, labels, weights: None, start: None }
    }

    /// Sets the weight of each row.
    pub fn weights(self, weights: impl IntoIterator<Item: Borrow<f64>>) -> Self {
        Self { weights: Some(weights.into_iter().map(|weight| *weight.borrow()).collect()), ..self }
    }

    /// Sets the warm start.
    pub fn start(self, coefficients: impl IntoIterator<Item: Borrow<f64>>) -> Self {
        Self { start: Some(coefficients.into_iter().map(|coefficient| *coefficient.borrow()).collect()), ..self }
    }

    /// Sets the unlabelled rows.
    pub fn unlabelled(self, rows: impl Into<Rows<'a>>) -> Self {
        Self { unlabelled: rows.into(), ..self }
    }

    /// The number of labelled rows.
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Whether there are no labelled rows.
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// The weight of `row`.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// Checks that each row has a label, a usable weight and a starting coefficient. The methods below assume so.
    pub fn check(&self) -> Result<(), DataError> {
        DataError::check_length("labels", self.rows.len(), self.labels.len())?;
        self.weights.iter().try_for_each(|weights| check_weights(weights, self.len()))?;
        self.start
            .iter()
            .try_for_each(|start| DataError::check_length("starting coefficients", self.len(), start.len()))
    }

    /// The rows of one class that have a weight above zero.
    pub fn class(&self, label: Label) -> Vec<usize> {
        (0..self.len()).filter(|row| self.labels[*row] == label && self.weight(*row) > 0.0).collect()
    }

    /// A copy of the labelled rows at `indices`, without the unlabelled rows.
    pub fn select(&self, indices: &[usize]) -> TrainingSet<'static> {
        let pick = |values: &Vec<f64>| indices.iter().map(|row| values[*row]).collect();
        let labels = indices.iter().map(|row| self.labels[*row]).collect();
        let (weights, start) = (self.weights.as_ref().map(pick), self.start.as_ref().map(pick));
        TrainingSet { weights, start, ..TrainingSet::labelled(self.rows.select(indices), labels) }
    }

    /// Appends a labelled row, which starts at coefficient 0.
    pub fn push(&mut self, row: Row<'_>, label: Label, weight: f64) -> Result<(), DataError> {
        self.rows.push(row)?;
        self.weights.get_or_insert_with(|| vec![1.0; self.labels.len()]).push(weight);
        self.start.iter_mut().for_each(|start| start.push(0.0));
        self.labels.push(label);
        Ok(())
    }

    /// Appends the labelled and unlabelled rows of `batch`, which start at coefficient 0.
    pub fn append(&mut self, batch: &TrainingSet<'_>) -> Result<(), DataError> {
        batch.check()?;
        batch.rows.check_finite()?;
        (0..batch.len()).try_for_each(|row| self.push(batch.rows.row(row), batch.labels[row], batch.weight(row)))?;
        self.unlabelled.append(&batch.unlabelled)
    }

    /// The same set, with its rows borrowed.
    pub fn view(&self) -> TrainingSet<'_> {
        let (labels, weights, start) = (self.labels.clone(), self.weights.clone(), self.start.clone());
        TrainingSet { rows: self.rows.view(), labels, weights, start, unlabelled: self.unlabelled.view() }
    }

    /// The same set, with its rows owned.
    pub fn into_owned(self) -> TrainingSet<'static> {
        let Self { rows, labels, weights, start, unlabelled } = self;
        TrainingSet { rows: rows.into_owned(), labels, weights, start, unlabelled: unlabelled.into_owned() }
    }

    /// The rows whose coefficient is not zero, with duplicates merged and the coefficients as the warm start.
    pub fn support_vectors(&self, coefficients: &[f64]) -> TrainingSet<'static> {
        let kept: Vec<usize> = (0..self.len()).filter(|row| coefficients[*row] != 0.0).collect();
        let set = self.select(&kept);
        let duplicates = Duplicates::find_keyed(&set.rows, |row| set.labels[row].index() as u64);
        let (mut weights, mut start) = (vec![0.0; duplicates.len()], vec![0.0; duplicates.len()]);
        for (row, group) in kept.into_iter().zip(duplicates.group_of) {
            weights[group] += self.weight(row);
            start[group] += coefficients[row];
        }
        TrainingSet { weights: Some(weights), start: Some(start), ..set.select(&duplicates.first_row) }
    }

    /// Each row as many times as its weight, for a learner that draws rows at random. Weights must be whole numbers.
    pub fn repeated(&self) -> Result<TrainingSet<'_>, DataError> {
        self.check()?;
        let Some(weights) = &self.weights else { return Ok(self.view()) };
        self.rows.check_finite()?;
        let mut indices = Vec::new();
        for (row, &weight) in weights.iter().enumerate() {
            if weight.fract() != 0.0 || indices.len() as f64 + weight > MAX_REPEATED {
                return Err(DataError::Count { row, weight });
            }
            indices.extend(std::iter::repeat_n(row, weight as usize));
        }
        Ok(TrainingSet { weights: None, start: None, unlabelled: self.unlabelled.view(), ..self.select(&indices) })
    }
}

fn read_labels(labels: impl IntoIterator<Item: ToLabel>) -> Result<Vec<Label>, DataError> {
    labels.into_iter().enumerate().map(|(row, label)| label.to_label().ok_or(DataError::Label { row })).collect()
}

/// Checks that there is one finite, non-negative weight for each of `rows` rows.
pub fn check_weights(weights: &[f64], rows: usize) -> Result<(), DataError> {
    DataError::check_length("weights", rows, weights.len())?;
    match weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
        Some(row) => Err(DataError::Weight { row, weight: weights[row] }),
        None => Ok(()),
    }
}
