//! Takes slow changes of level out of a time series.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::numbers::{finite, signed_log, spread};
use crate::table::wrong_type;
use crate::{Column, Error, Table};

/// Follows the level of each numeric column, and gives every value as it would be at the level of training.
///
/// It works on logarithms. For each record a level moves `1 / span` of the way to the value, but by at most `1 / span`
/// of the column's deviation in training: a spike hardly moves it, and a shift of `k` deviations takes about `k` spans.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    span: usize,
    levels: Vec<Level>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Level {
    name: String,
    mean: f64,
    deviation: f64,
}

/// How far each level of a [`Baseline`] has moved since training. The default is not at all.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shifts(Vec<f64>);

impl Baseline {
    /// Learns the level and deviation of each numeric column of `table`.
    pub fn fit(table: &Table, span: usize) -> Result<Self, Error> {
        require(span > 0, "span", "at least 1")?;
        let level = |(name, column): &(String, Column)| {
            let Column::Numbers(values) = column else { return None };
            let (mean, deviation) = spread(&finite(values).into_iter().map(signed_log).collect::<Vec<_>>());
            Some(Level { name: name.clone(), mean, deviation })
        };
        Ok(Self { span, levels: table.columns().iter().filter_map(level).collect() })
    }

    /// `table` without the changes of level. Pass the parts of a series in order, with the same `shifts`; the result
    /// does not depend on where it is cut.
    pub fn steady(&self, table: &Table, shifts: &mut Shifts) -> Result<Table, Error> {
        shifts.0.resize(self.levels.len(), 0.0);
        let (mut columns, mut next) = (table.columns().to_vec(), 0);
        for (Level { name, mean, deviation }, shift) in self.levels.iter().zip(&mut shifts.0) {
            next = table.position_near(name, next)? + 1;
            let Column::Numbers(values) = &mut columns[next - 1].1 else {
                return Err(wrong_type(name, "numbers"));
            };
            for value in values.iter_mut().filter(|value| value.is_finite()) {
                let steady = signed_log(*value) - *shift;
                if *shift != 0.0 {
                    *value = steady.abs().exp_m1().copysign(steady);
                }
                *shift += (steady - mean).min(*deviation).max(-deviation) / self.span as f64;
            }
        }
        Table::new(columns)
    }
}
