use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use svids_core::DataError;

use crate::Error;

/// The mean and spread of repeated measurements.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The number of measurements.
    pub count: usize,
    /// Their mean.
    pub mean: f64,
    /// Their sample standard deviation; NaN for a single one.
    pub deviation: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
}

impl Summary {
    /// Summarises at least one value.
    pub fn of(values: &[f64]) -> Result<Self, Error> {
        Error::check_count("values", 1, values.len())?;
        Error::check_numbers(values)?;
        let count = values.len();
        let min = values.iter().copied().fold(f64::INFINITY, f64::min);
        let max = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        // The clamp gives equal values their exact mean, and so a spread of exactly zero.
        let mean = (values.iter().sum::<f64>() / count as f64).clamp(min, max);
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Ok(Self { count, mean, deviation: (squares / (count - 1) as f64).sqrt(), min, max })
    }

    /// Student's two-sided interval for the mean, such as at `confidence` 0.95. One value bounds nothing: its interval
    /// is infinite.
    pub fn interval(&self, confidence: f64) -> Result<Interval, Error> {
        Error::check_fraction("the confidence", confidence)?;
        let count = self.count as f64;
        let margin = StudentsT::new(0.0, 1.0, count - 1.0).map_or(f64::INFINITY, |student| {
            student.inverse_cdf((1.0 + confidence) / 2.0) * self.deviation / count.sqrt()
        });
        Ok(Interval { estimate: self.mean, low: self.mean - margin, high: self.mean + margin })
    }
}

/// An estimate with its confidence interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The best single value.
    pub estimate: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    /// The mean of `first[i] - second[i]`, where each pair was measured on the same draw of the data.
    pub fn paired(first: &[f64], second: &[f64], confidence: f64) -> Result<Self, Error> {
        DataError::check_length("paired values", first.len(), second.len())?;
        let differences: Vec<f64> = first.iter().zip(second).map(|(a, b)| a - b).collect();
        Summary::of(&differences)?.interval(confidence)
    }

    /// Whether `value` lies within the interval, ends included.
    pub fn contains(&self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}
