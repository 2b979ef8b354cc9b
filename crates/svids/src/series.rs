//! Sets each record of a time series against its past, after which it can be scored like any other.

use std::borrow::Cow;

use svids_features::{Baseline, Column, Shifts, Table};

use crate::{Dataset, Error, Method, Result, Samples, Spec};

const MEAN: &str = " (recent mean)";
/// Enough records to calm the noise, and few enough that a short event is not smeared out.
const WINDOW: usize = 5;

/// The last records of one input, which a detector for time series needs in order to score the next.
#[derive(Debug, Clone, Default)]
pub struct History {
    recent: Table,
    /// Absent before the first record.
    shifts: Option<Shifts>,
}

/// What is done to a time series.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Series {
    /// The records in a window, the newest included.
    pub(crate) window: usize,
    pub(crate) baseline: Option<Baseline>,
    /// Where the levels were after the latest normal data that was learnt. Every input starts from there.
    pub(crate) shifts: Shifts,
}

impl Series {
    /// Chooses the columns from training data in time order.
    pub(crate) fn fit(data: &Dataset, spec: &Spec) -> Result<Self> {
        let Samples::Table(table) = &data.samples else {
            return Err(Error::unfit(format!("a time series must be a table, not {}", data.samples.form())));
        };
        // Labelled attacks may differ from normal records by their level alone. LASVM's may be in a later part.
        let follows = spec.baseline > 0 && data.counts().attack == 0 && !matches!(spec.method, Method::Lasvm(_));
        let baseline = follows.then(|| Baseline::fit(table, spec.baseline)).transpose()?;
        Ok(Self { window: WINDOW, baseline, shifts: Shifts::default() })
    }

    /// Lets later inputs start from the levels at which `history` ends.
    pub(crate) fn go_on_from(&mut self, history: &History) {
        history.shifts.iter().for_each(|shifts| self.shifts.clone_from(shifts));
    }

    /// The input column that `name` is, or was made from.
    pub(crate) fn source_of(name: &str) -> &str {
        name.strip_suffix(MEAN).unwrap_or(name)
    }

    /// `samples`, which follow `history`, with the added columns. The result does not depend on how an input is cut up.
    pub(crate) fn expand<'a>(&self, samples: &'a Samples, history: &mut History) -> Result<Cow<'a, Samples>> {
        let Samples::Table(table) = samples else { return Ok(Cow::Borrowed(samples)) };
        let shifts = history.shifts.get_or_insert_with(|| self.shifts.clone());
        let steady = self.baseline.as_ref().map(|baseline| baseline.steady(table, shifts)).transpose()?;
        let table = steady.as_ref().unwrap_or(table);
        let earlier = history.recent.len();
        history.recent.append(table)?;
        let mut columns = table.columns().to_vec();
        for (name, column) in history.recent.columns() {
            let Column::Numbers(values) = column else { continue };
            let mean = |end: usize| {
                let window =
                    values[(end + 1).saturating_sub(self.window)..=end].iter().filter(|value| value.is_finite());
                window.clone().sum::<f64>() / window.count() as f64
            };
            columns.push((format!("{name}{MEAN}"), Column::Numbers((earlier..values.len()).map(mean).collect())));
        }
        let total = history.recent.len();
        history.recent = history.recent.select(&(total.saturating_sub(self.window)..total).collect::<Vec<_>>());
        Ok(Cow::Owned(Samples::Table(Table::new(columns)?)))
    }
}
