//! An alert's reasons, each with the usual value beside the seen one.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use svids_datasets::Record;

use crate::{Detector, Reason, Scored, Usual};

/// What stands for a field without a value, so that no reason is blank.
const NO_VALUE: &str = "(none)";

/// A [`Reason`] with its values, in the form that an alert's JSON has.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Evidence<'a> {
    /// What the hosts of a flow have been doing.
    Behaviour {
        /// The name of the count.
        field: Cow<'a, str>,
        /// The count.
        value: String,
        /// The count that few normal flows exceed.
        usual: String,
        /// The same as a sentence.
        text: String,
    },
    /// A field of a table.
    Field {
        /// Its name.
        field: Cow<'a, str>,
        /// Its value in the record.
        value: Cow<'a, str>,
        /// Its value in similar normal records.
        #[serde(skip_serializing_if = "Option::is_none")]
        usual: Option<Cow<'a, str>>,
    },
    /// An index of LIBSVM text.
    Index {
        /// The index as written.
        index: u32,
        /// Its value in the record.
        value: f64,
        /// Its median in normal records.
        #[serde(skip_serializing_if = "Option::is_none")]
        usual: Option<f32>,
    },
    /// A run of system calls.
    Calls {
        /// The calls, with spaces between them.
        kgram: Cow<'a, str>,
        /// The share of normal windows that hold it.
        #[serde(skip_serializing_if = "Option::is_none")]
        usual_share: Option<f64>,
    },
}

/// Three significant digits.
fn brief(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

fn shown(text: &str) -> Cow<'_, str> {
    Cow::Borrowed(if text.is_empty() { NO_VALUE } else { text })
}

impl Detector {
    /// What is usual for records like that of `scored.verdicts[verdict]`.
    ///
    /// # Panics
    /// As [`Detector::explain`].
    pub fn usual(&self, scored: &Scored, verdict: usize) -> Usual<'_> {
        let explainer = self.main.explainer();
        explainer.map(|explainer| explainer.usual(scored.explanation(explainer, verdict))).unwrap_or_default()
    }
}

impl<'a> Evidence<'a> {
    /// The reasons of `scored.verdicts[verdict]`, which is about `record`.
    pub fn of_record(detector: &'a Detector, scored: &Scored, verdict: usize, record: Record<'a>) -> Vec<Self> {
        let usual = detector.usual(scored, verdict);
        let evidence = |reason: Reason<'a>| match reason {
            Reason::Field { column, name } => Self::Field {
                field: name.into(),
                value: shown(column.map_or("", |at| record.text(at))),
                usual: usual.field(name).map(shown),
            },
            Reason::Behaviour { field, sentence, seen, usual, .. } => Self::Behaviour {
                field: field.into(),
                value: seen.to_string(),
                usual: usual.to_string(),
                text: sentence,
            },
            Reason::Index(index) => {
                let (indices, values) = record.sparse();
                let value = indices.binary_search(&index).map_or(0.0, |at| values[at]);
                Self::Index { index, value, usual: usual.index(index) }
            }
        };
        // A usual value explains little, except in a series, where it may be a sudden change.
        let is_usual = |reason: &Reason<'_>| match reason {
            Reason::Field { column: Some(at), name } => !detector.is_series() && usual.includes(name, record.text(*at)),
            _ => false,
        };
        let mut reasons = detector.explain(scored, verdict);
        if !reasons.iter().all(is_usual) {
            reasons.retain(|reason| !is_usual(reason));
        }
        reasons.into_iter().map(evidence).collect()
    }

    /// A run of calls, with the share of normal windows that hold it.
    pub fn of_calls((kgram, usual_share): (&'a String, &f64)) -> Self {
        Self::Calls { kgram: kgram.into(), usual_share: Some(brief(*usual_share)) }
    }

    /// The name of the field or count, if it is about one.
    pub fn field(&self) -> Option<&str> {
        if let Self::Field { field, .. } | Self::Behaviour { field, .. } = self { Some(field) } else { None }
    }

    /// What it is about, what was seen and what is usual, in words.
    pub fn parts(&self) -> (String, String, Option<String>) {
        match self {
            Self::Behaviour { text, value, usual, .. } => {
                let seen = text.split_once("; usually").map_or(&**text, |(seen, _)| seen);
                (seen.into(), value.clone(), Some(format!("at most {usual}")))
            }
            Self::Field { field, value, usual } => {
                (field.to_string(), value.to_string(), usual.as_deref().map(Into::into))
            }
            Self::Index { index, value, usual } => {
                (format!("index {index}"), value.to_string(), usual.map(|usual| usual.to_string()))
            }
            Self::Calls { kgram, usual_share } => {
                let usual = usual_share.map(|share| format!("in {}% of normal windows", brief(100.0 * share)));
                ("calls".into(), kgram.to_string(), usual)
            }
        }
    }

    /// The same as a phrase.
    pub fn phrase(&self) -> String {
        match (self, self.parts()) {
            (Self::Behaviour { text, .. }, _) => text.clone(),
            (_, (what, seen, None)) => format!("{what} {seen}"),
            (Self::Calls { .. }, (what, seen, Some(usual))) => format!("{what} {seen} ({usual})"),
            (_, (what, seen, Some(usual))) => format!("{what} {seen} (usually {usual})"),
        }
    }
}
