//! Version 1, and its upgrade to version 2.

use serde::Deserialize;

use super::parts::Form;
use super::v2;

/// The layout of version 2, without the keys that have defaults.
#[derive(Deserialize)]
pub(super) struct Detector(v2::Detector);

impl Detector {
    /// Writes into the spec the default that this version was trained with.
    pub(super) fn upgrade(mut self) -> v2::Detector {
        let multiplier = if matches!(self.0.schema.form, Form::Traces) { 8.0 } else { 4.0 };
        self.0.spec.auto.narrowness.get_or_insert(multiplier);
        self.0
    }
}
