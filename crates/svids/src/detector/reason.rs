//! Says why a record is an alert.

use svids_flows::behaviour::{Activity, Column};

use super::explain::{Explainer, REASONS};
use crate::model::Unseen;
use crate::{Detector, Features, Scored, UNKNOWN_FAMILY};

/// The usual count of a column of behaviour is the one that this share of the normal flows exceeds.
const UNUSUAL_SHARE: f32 = 0.05;

/// Something that made a record an alert.
#[derive(Debug, Clone, PartialEq)]
pub enum Reason<'a> {
    /// A field of a table.
    Field {
        /// Its column in the batch, unless the batch leaves it out.
        column: Option<usize>,
        /// Its name in the training data.
        name: &'a str,
    },
    /// An index of LIBSVM text, as written there.
    Index(u32),
    /// What the hosts of a flow have been doing.
    Behaviour {
        /// The name of the count, such as `pair_ports_1m`.
        field: &'static str,
        /// Such as "412 new ports on 10.0.0.7 in a minute; usually at most 3".
        sentence: String,
        /// The count.
        seen: f32,
        /// The count that one normal flow in twenty exceeds.
        usual: f32,
        /// What it is evidence of.
        activity: Activity,
    },
}

impl Detector {
    /// Up to three reasons for the score of `scored.verdicts[verdict]`, the strongest first.
    ///
    /// # Panics
    /// Like a slice, if there is no such verdict; and if `scored` is from another detector.
    pub fn explain(&self, scored: &Scored, verdict: usize) -> Vec<Reason<'_>> {
        let Some(observed) = scored.observed.get(verdict).and_then(Option::as_ref) else {
            return self.explain_record(scored, verdict);
        };
        let notable =
            observed.notable().into_iter().filter_map(|column| self.behaviour_reason(scored, verdict, column));
        let mut reasons: Vec<Reason<'_>> = notable.take(REASONS).collect();
        if reasons.is_empty() && observed.leads() {
            reasons.extend(self.behaviour_reason(scored, verdict, observed.strongest()));
        }
        if observed.is_record_odd() {
            let mut of_record = self.explain_record(scored, verdict);
            of_record.retain(|reason| !reasons.contains(reason));
            let (mut first, second) = if observed.leads() { (reasons, of_record) } else { (of_record, reasons) };
            first.truncate(REASONS - second.len().min(1));
            reasons = first.into_iter().chain(second).take(REASONS).collect();
        }
        if reasons.is_empty() {
            reasons.extend(self.behaviour_reason(scored, verdict, observed.strongest()));
        }
        reasons
    }

    /// What sets an alert apart from others that should not share its incident: what its hosts are doing, else its
    /// family, else its strongest field. One fault moves many columns of a series, so its alerts are all of one kind.
    pub fn kind_of_alert<'a>(&'a self, scored: &'a Scored, verdict: usize) -> &'a str {
        let family = || scored.family(verdict).filter(|family| *family != UNKNOWN_FAMILY);
        let field = || match self.explain_record(scored, verdict).first().filter(|_| !self.is_series())? {
            Reason::Field { name, .. } => Some(*name),
            Reason::Behaviour { activity, .. } => Some(activity.name()),
            Reason::Index(_) => None,
        };
        scored.activity(verdict).map(Activity::name).or_else(family).or_else(field).unwrap_or_default()
    }

    fn behaviour_reason(&self, scored: &Scored, verdict: usize, column: Column) -> Option<Reason<'_>> {
        let (flow, behaviour) = (scored.flow(verdict)?, &scored.observed.get(verdict)?.as_ref()?.behaviour);
        let usual = self.traffic.as_ref()?.model.count_exceeded_by(column, UNUSUAL_SHARE);
        let [source, destination] = [flow.source, flow.destination].map(|host| scored.flows.name(host));
        let sentence = behaviour.reason(column, flow, [&source, &destination], usual);
        let (seen, usual) = (behaviour[column].round(), usual.ceil());
        Some(Reason::Behaviour { field: column.name(), sentence, seen, usual, activity: column.activity() })
    }

    /// The reasons among the model's own features.
    fn explain_record(&self, scored: &Scored, verdict: usize) -> Vec<Reason<'_>> {
        let (Ok(explainer), row) = (self.main.explainer(), scored.row(verdict)) else { return Vec::new() };
        let reasons = scored.explanation(explainer, verdict).reasons.iter().copied();
        match (explainer, &self.main.model.features, &scored.numbered) {
            (Explainer::Fields(fields), ..) => {
                // A value that normal records never had comes first, even where the features hide it.
                let new = scored.new_values.get(row).and_then(Unseen::notable_column);
                let named = new.into_iter().chain(reasons.filter(|field| Some(*field) != new)).take(REASONS);
                let reason = |field: usize| {
                    let (column, name) = (*scored.columns.get(field)?, fields.names.get(field)?);
                    let counted = Column::named(name).and_then(|column| self.behaviour_reason(scored, verdict, column));
                    counted.or((!self.schema.fields.is_empty()).then_some(Reason::Field { column, name }))
                };
                named.filter_map(reason).collect()
            }
            (_, Features::Sparse(encoder), Some(numbered)) => {
                let indices = || numbered.row(row).nonzeros().map(|(index, _)| index as u32);
                let index_of = |feature: usize| indices().find(|index| encoder.feature_of(*index) as usize == feature);
                reasons.filter_map(index_of).map(Reason::Index).collect()
            }
            _ => Vec::new(),
        }
    }
}
