//! Measures a detector on labelled data.

use svids_core::{Control, Label};
use svids_eval::{Evaluation, TypeRate, alerts_by_type};
use svids_features::Symbols;

use crate::{ColumnSpec, Dataset, Detector, Error, History, Inputs, Result};
use svids_datasets::DatasetReader;

impl Detector {
    /// Scores every record or whole trace of `data` and compares with its labels.
    pub fn evaluate(&self, data: &Dataset) -> Result<Evaluation> {
        data.check()?;
        self.evaluation(&data.labels, &data.types, &self.scores(&data.samples)?)
    }

    /// As [`Detector::evaluate`], holding only a part of the inputs at a time.
    pub fn evaluate_from(&self, inputs: &Inputs, columns: &ColumnSpec, control: &Control) -> Result<Evaluation> {
        let (mut labels, mut types, mut scores) = (Vec::new(), Symbols::default(), Vec::new());
        let mut history = History::default();
        self.reading(columns).in_parts::<Error>(inputs, control, &mut |part| {
            scores.extend(self.model().scores(&*self.in_context(&part.samples, &mut history)?)?);
            labels.extend(part.labels);
            types.append(&part.types);
            Ok(())
        })?;
        self.evaluation(&labels, &types, &scores)
    }

    /// A pass over more input like the training data.
    pub(super) fn reading<'a>(&self, columns: &'a ColumnSpec) -> DatasetReader<'a> {
        DatasetReader::bound_to(&self.schema, columns).knowing(self.provenance.attack_types.keys())
    }

    fn evaluation(&self, labels: &[Option<Label>], types: &Symbols, scores: &[f64]) -> Result<Evaluation> {
        let mut evaluation = Evaluation::of(labels, scores, self.threshold())?;
        if evaluation.records == 0 {
            return Err(Error::invalid_data("the input holds no labelled samples to measure on"));
        }
        let attacks = (0..labels.len()).filter(|row| labels[*row] == Some(Label::Attack));
        for (name, tally) in
            alerts_by_type(attacks.map(|row| (types.get(row), Label::from(scores[row] > self.threshold()))))
        {
            let seen_in_training = self.provenance.attack_types.keys().any(|known| known.eq_ignore_ascii_case(name));
            let rate =
                TypeRate { records: tally.rows, alerts: tally.alerts, detection_rate: tally.rate(), seen_in_training };
            evaluation.attack_types.insert(name.to_owned(), rate);
        }
        Ok(evaluation)
    }
}
