use super::names::{HOSTS, RECORD_IDS, best_of};
use super::types::{ExclusionReason, Schema};
use crate::Columns;

/// The columns of one batch that identify a record to a person.
#[derive(Debug, Clone, Copy)]
pub struct Identity {
    /// When the record was made.
    pub time: Option<usize>,
    /// The record's own id.
    pub id: Option<usize>,
    /// The host that it comes from.
    pub host: Option<usize>,
}

impl Identity {
    /// Finds them by their names, and by why training left columns out.
    pub fn find(schema: &Schema, columns: &Columns) -> Self {
        let as_in_training = |reason: ExclusionReason| {
            let mut left_out = schema.left_out.iter().filter(|column| column.reason == reason);
            left_out.find_map(|column| columns.position(&column.name))
        };
        Self {
            time: as_in_training(ExclusionReason::Time).or_else(|| best_of(columns, "timestamp ts time datetime")),
            id: best_of(columns, RECORD_IDS).or_else(|| as_in_training(ExclusionReason::Id)),
            host: best_of(columns, HOSTS).or_else(|| as_in_training(ExclusionReason::Address)),
        }
    }
}
