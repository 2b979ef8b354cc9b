use serde::Serialize;
use svids_eval::Rates;

use crate::Counts;

/// What an update did.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UpdateReport {
    /// The new samples.
    pub counts: Counts,
    /// The rates before the update, on samples kept from earlier data.
    pub before: Rates,
    /// The rates after it, on those same samples.
    pub after: Rates,
    /// The rates before the update, on up to 3,000 of the new samples.
    pub new_before: Rates,
    /// The rates after it on those, most of which it has now learnt.
    pub new_after: Rates,
    /// The old threshold.
    pub threshold_before: f64,
    /// The new threshold.
    pub threshold_after: f64,
    /// What has become much worse on the earlier samples, if anything.
    pub worsening: Option<String>,
    /// What the user should know.
    pub notes: Vec<String>,
}
