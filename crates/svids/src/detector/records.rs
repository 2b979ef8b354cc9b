//! Scores batches of records as they arrive.

use std::sync::OnceLock;

use svids_core::Rows;
use svids_datasets::{Batch, Flow, Flows, Identity, Skipped};
use svids_features::Series;
use svids_flows::behaviour::Activity;

use super::explain::{Explainer, Explanation};
use super::traffic::Observed;
use crate::model::{Assessment, Unseen};
use crate::{Detector, Form, History, Result, Samples};

/// The detector's answer for one record.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdict {
    /// The record's position in its batch.
    pub record: usize,
    /// A higher score is more suspicious.
    pub score: f64,
    /// The threshold for this record. Only in a time series does it vary.
    pub threshold: f64,
    /// Whether the score is above it.
    pub alert: bool,
    /// Whether the record holds a category or numbered column that training did not.
    pub unseen: bool,
}

/// A batch for which all is done that does not depend on earlier records.
pub struct Prepared {
    scored: Scored,
    /// The positions of the valid records.
    records: Vec<usize>,
    samples: Samples,
    /// Absent if the model looks at earlier records.
    assessed: Option<(Assessment, Vec<bool>)>,
}

/// The detector's answers for one batch.
#[derive(Debug, Clone)]
pub struct Scored {
    /// One for each valid record, in order.
    pub verdicts: Vec<Verdict>,
    /// One for each of the batch's records that could not be scored, such as for a word in a column of numbers.
    pub errors: Vec<svids_datasets::Error>,
    /// The records that are no flows, and the flows that were scored without their hosts' behaviour.
    pub skipped: Skipped,
    /// The batch's column that says when a record was made.
    pub time: Option<usize>,
    /// The batch's column that names a record.
    pub id: Option<usize>,
    /// The batch's column that says where a record comes from.
    pub host: Option<usize>,
    /// The batch's columns of a flow's source and destination.
    pub hosts: Option<[usize; 2]>,
    /// The distinct records under the model's features.
    pub(super) rows: Rows<'static>,
    /// Each verdict's row. It is empty if each has its own.
    row_of: Vec<usize>,
    /// The rows as read, if their columns are numbered.
    pub(super) numbered: Option<Rows<'static>>,
    /// The batch's column behind each field that an alert can name.
    pub(super) columns: Vec<Option<usize>>,
    families: Vec<Option<String>>,
    pub(super) new_values: Vec<Unseen>,
    /// Each row's is made when it is first asked for.
    explanations: Vec<OnceLock<Explanation>>,
    pub(super) flows: Flows,
    pub(super) observed: Vec<Option<Observed>>,
}

impl Scored {
    pub(super) fn row(&self, verdict: usize) -> usize {
        self.row_of.get(verdict).copied().unwrap_or(verdict)
    }

    pub(super) fn explanation(&self, explainer: &Explainer, verdict: usize) -> &Explanation {
        let row = self.row(verdict);
        self.explanations[row].get_or_init(|| explainer.explain(self.rows.row(row)))
    }

    /// For an alert, the likeliest of the families of attack in training, or [`UNKNOWN_FAMILY`](crate::UNKNOWN_FAMILY)
    /// if it resembles none. `None` if the detector tells no families apart.
    pub fn family(&self, verdict: usize) -> Option<&str> {
        self.families.get(self.row(verdict))?.as_deref().filter(|_| self.verdicts[verdict].alert)
    }

    /// A number that this verdict shares with those of its record's duplicates, if they share their reasons too.
    pub fn duplicate_group(&self, verdict: usize) -> Option<usize> {
        self.row_of.get(verdict).copied().filter(|_| self.observed.is_empty())
    }

    /// The record's time and hosts, if it is a flow.
    pub fn flow(&self, verdict: usize) -> Option<&Flow> {
        self.flows.flows.get(verdict)?.as_ref()
    }

    /// What the flow's hosts are doing, if that is unusual.
    pub fn activity(&self, verdict: usize) -> Option<Activity> {
        self.observed.get(verdict)?.as_ref()?.activity()
    }

    /// The name and the count of each column of behaviour that is unusually high.
    pub fn unusual_behaviour(&self, verdict: usize) -> Vec<(&'static str, f32)> {
        self.observed.get(verdict).into_iter().flatten().flat_map(Observed::unusual).collect()
    }
}

impl Detector {
    /// Scores a batch of records, finding its columns by name. An error means that none can be scored.
    ///
    /// If the detector [is sequential](Detector::is_sequential), pass the batches in order with one `history`. Otherwise
    /// that is not used, and batches may be scored on any thread.
    pub fn score_batch(&self, batch: &Batch, history: &mut History) -> Result<Scored> {
        self.score_prepared(self.prepare(batch)?, history)
    }

    /// The first and larger part of [`Detector::score_batch`], which any thread may do in any order.
    pub fn prepare(&self, batch: &Batch) -> Result<Prepared> {
        let log = self.schema.flows.as_ref();
        let Some(flows) = log.and_then(|log| log.flow_records(batch)) else { return self.prepare_all(batch) };
        let mut prepared = self.prepare_all(&batch.select(&flows))?;
        prepared.records.iter_mut().for_each(|record| *record = flows[*record]);
        prepared.scored.skipped.other_records = (batch.len() - flows.len()) as u64;
        Ok(prepared)
    }

    fn prepare_all(&self, batch: &Batch) -> Result<Prepared> {
        let looks_back = self.is_series() || self.traffic.as_ref().is_some_and(|traffic| traffic.as_features);
        let (bound, row_of) = match self.schema.form == Form::Table && !looks_back {
            true => self.bind_distinct(batch)?,
            false => (self.schema.bind(batch)?, Vec::new()),
        };
        let records = if row_of.is_empty() { bound.records } else { Vec::from_iter(0..batch.len()) };
        let columns = match self.main.explainer()? {
            Explainer::Fields(fields) => {
                let position = |(at, name): (usize, &String)| match self.schema.fields.get(at) {
                    Some(field) if field.name == *name => bound.positions[at],
                    _ => batch.columns().position(Series::source_of(name)),
                };
                fields.names.iter().enumerate().map(position).collect()
            }
            Explainer::Sparse { .. } => Vec::new(),
        };
        let mut flows = self.schema.flows.as_ref().map(|log| log.read(batch)).unwrap_or_default();
        if records.len() < flows.flows.len() {
            flows.flows = records.iter().map(|record| flows.flows[*record]).collect();
        }
        let Identity { time, id, host } = Identity::find(&self.schema, batch.columns());
        let scored = Scored {
            errors: bound.errors,
            skipped: if self.scores_behaviour() { std::mem::take(&mut flows.skipped) } else { Skipped::default() },
            time: time.or(flows.time),
            id,
            host: flows.hosts.map(|[source, _]| source).or(host),
            hosts: flows.hosts,
            explanations: vec![OnceLock::new(); bound.samples.len()],
            row_of,
            columns,
            flows,
            verdicts: Vec::with_capacity(records.len()),
            rows: Rows::new_dense(0),
            numbered: None,
            families: Vec::new(),
            new_values: Vec::new(),
            observed: Vec::new(),
        };
        let assessed = (!looks_back).then(|| self.assess(&bound.samples, &mut History::default())).transpose()?;
        Ok(Prepared { scored, records, samples: bound.samples, assessed })
    }

    /// A flood repeats one record, so each distinct one is bound once. Gives each record's row, or none if all are bound.
    fn bind_distinct(&self, batch: &Batch) -> Result<(svids_datasets::Bound, Vec<usize>)> {
        let duplicates =
            batch.duplicates(&Vec::from_iter(self.schema.positions(batch.columns()).into_iter().flatten()));
        if 10 * duplicates.len() < 9 * batch.len() {
            let bound = self.schema.bind(&batch.select(&duplicates.first_row))?;
            // Otherwise each duplicate of a bad record has to be reported.
            if bound.errors.is_empty() {
                return Ok((bound, duplicates.group_of));
            }
        }
        Ok((self.schema.bind(batch)?, Vec::new()))
    }

    /// The model's answers for samples that have all their columns, and whether each holds a value never seen.
    fn assess(&self, samples: &Samples, history: &mut History) -> Result<(Assessment, Vec<bool>)> {
        let assessment = self.model().assess(samples, &mut history.novelty)?;
        let unseen = self.model().has_unseen(samples, &assessment)?;
        Ok((assessment, unseen))
    }

    /// The rest of [`Detector::score_batch`], which a sequential detector must do in the order of the batches.
    pub fn score_prepared(&self, prepared: Prepared, history: &mut History) -> Result<Scored> {
        let Prepared { mut scored, records, samples, assessed } = prepared;
        scored.observed = self.observe(&scored.flows.flows, history);
        let (Assessment { rows, scores, unseen: new_values, .. }, unseen) = match assessed {
            Some(assessed) => assessed,
            None => self.assess(&*self.in_context(&samples, &scored.observed, history)?, history)?,
        };
        let mut scores: Vec<f64> = (0..records.len()).map(|verdict| scores[scored.row(verdict)]).collect();
        self.add_behaviour(&mut scores, &mut scored.observed);
        let thresholds = self.main.thresholds(&scores, &mut history.scores);
        let mut has_alert = vec![false; rows.len()];
        for (at, (record, (score, threshold))) in
            records.into_iter().zip(scores.into_iter().zip(thresholds)).enumerate()
        {
            let (row, alert) = (scored.row(at), score > threshold);
            has_alert[row] |= alert;
            scored.verdicts.push(Verdict { record, score, threshold, alert, unseen: unseen[row] });
        }
        let families = self.model().name_alerts(&rows, has_alert.into_iter())?;
        let numbered = if let Samples::Sparse(rows) = samples { Some(rows) } else { None };
        Ok(Scored { rows, numbered, families, new_values, ..scored })
    }
}
