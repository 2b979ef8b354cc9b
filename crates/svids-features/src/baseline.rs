//! Takes slow changes of level out of a time series.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::error::wrong_type;
use crate::numbers::{finite, signed_log, spread};
use crate::{Column, Error, Table};

/// The spans whose levels are remembered.
const REMEMBERED: usize = 11;

/// Follows the level of each numeric column, and gives every value as it would be at the level of training.
///
/// It works on logarithms. For each record a level moves `1 / span` of the way to the value, but by at most `1 / span`
/// of the column's deviation in training: a spike hardly moves it, and a shift of `k` deviations takes about `k` spans.
///
/// The levels also follow a long incident, and its end must not look like another. So each record is set against
/// whichever levels fit it best as a whole: the present ones, those of training, or those of one of the last 11 spans.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The records over which a level moves by one deviation.
    pub span: usize,
    /// One for each numeric column.
    pub levels: Vec<Level>,
}

/// A column's level in training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// The column's name.
    pub name: String,
    /// The mean of its logarithms.
    pub mean: f64,
    /// Their standard deviation.
    pub deviation: f64,
}

/// How far each level of a [`Baseline`] has moved since training. The default is not at all.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shifts {
    /// After the latest record.
    pub now: Vec<f64>,
    /// At the end of each of the last spans, the latest first.
    pub earlier: Vec<Vec<f64>>,
    /// The records since the last span ended.
    pub records: usize,
}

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
        let (mut columns, mut followed, mut next) = (table.columns().to_vec(), Vec::new(), 0);
        for Level { name, .. } in &self.levels {
            next = table.position_near(name, next)? + 1;
            let Column::Numbers(values) = &columns[next - 1].1 else { return Err(wrong_type(name, "numbers")) };
            followed.push((next - 1, values.clone()));
        }
        let (unmoved, mut logs) = (vec![0.0; self.levels.len()], Vec::new());
        shifts.now.resize(self.levels.len(), 0.0);
        for row in 0..table.len() {
            logs.clear();
            logs.extend(followed.iter().map(|(_, values)| signed_log(values[row])));
            let candidates = [&shifts.now, &unmoved].into_iter().chain(&shifts.earlier);
            let misfits = candidates.map(|shifts| (self.misfit(&logs, shifts), shifts));
            let best = misfits.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(&unmoved, |(_, shifts)| shifts);
            for (((_, values), log), shift) in followed.iter_mut().zip(&logs).zip(best) {
                if *shift != 0.0 {
                    values[row] = (log - shift).abs().exp_m1().copysign(log - shift);
                }
            }
            self.follow(&logs, shifts);
        }
        followed.into_iter().for_each(|(position, values)| columns[position].1 = Column::Numbers(values));
        Ok(Table::new(columns)?)
    }

    /// The sum of `ln(1 + z^2)` over the columns' distances `z`, so that one wild column cannot outvote the rest.
    fn misfit(&self, logs: &[f64], shifts: &[f64]) -> f64 {
        let (mut sum, mut product) = (0.0, 1.0_f64);
        for ((Level { mean, deviation, .. }, log), shift) in self.levels.iter().zip(logs).zip(shifts) {
            // A gap or a constant column gives NaN, and so the cap whatever the shift.
            product *= 1.0 + ((log - shift - mean) / deviation).powi(2).min(1e30);
            // Multiplying saves most of the logarithms.
            if product > 1e250 {
                (sum, product) = (sum + product.ln(), 1.0);
            }
        }
        sum + product.ln()
    }

    fn follow(&self, logs: &[f64], shifts: &mut Shifts) {
        for ((Level { mean, deviation, .. }, log), shift) in self.levels.iter().zip(logs).zip(&mut shifts.now) {
            if log.is_finite() {
                *shift += (log - *shift - mean).min(*deviation).max(-deviation) / self.span as f64;
            }
        }
        shifts.records = shifts.records.saturating_add(1);
        if shifts.records >= self.span {
            shifts.records = 0;
            shifts.earlier.insert(0, shifts.now.clone());
            shifts.earlier.truncate(REMEMBERED);
        }
    }
}
