//! C-SVC on millions of distinct rows, of which few are support vectors.
//!
//! Only the rows near the margin become variables. A sample's solution picks the first of them, and each later pass over
//! all rows adds those that were missed (Vapnik's chunking). Any other row takes about 20 bytes, where a
//! variable takes 150.

use rand::RngExt;
use svids_core::{Rows, check_weights, seeded};
use svids_kernels::{Precision, Product};

use crate::classify::Penalty;
use crate::distinct::Distinct;
use crate::qp::Matrix;
use crate::{Error, Fit, Kernel, Settings};

/// With fewer rows, the whole problem is solved at once.
pub(crate) const MIN_ROWS: usize = 1 << 20;

/// The share of the rows that is sampled.
const SAMPLE: f64 = 0.06;

/// The share of the rows that is added after the first pass, and after each later one.
const ADDED: [f64; 2] = [0.08, 0.01];

/// The least share of distinct rows in the sample. With many duplicates, merging them saves more.
const MIN_DISTINCT: f64 = 0.9;

/// The largest share of support vectors in the sample.
const MAX_SUPPORT: f64 = 0.05;

/// The rounding error that is allowed in a pass. Rows this near the margin become variables, so it only costs time.
const PASS_TOLERANCE: f64 = 0.01;

/// The rows that are scored between two checks for cancellation.
const ROWS_BETWEEN_CHECKS: usize = 1 << 18;

pub(crate) struct Screening<'a> {
    pub kernel: Kernel,
    pub penalty: &'a Penalty,
    pub rows: &'a Rows<'a>,
    /// Each row's class, 0 or 1.
    pub class: &'a (dyn Fn(usize) -> usize + Sync),
    pub weights: Option<&'a [f64]>,
    pub settings: &'a Settings,
}

impl Screening<'_> {
    /// The optimum for all the rows, or `None` if the problem does not suit this method.
    pub fn fit(&self) -> Result<Option<Fit>, Error> {
        let (len, mut rng) = (self.rows.len(), seeded(0));
        // Only the RBF kernel's rounding errors have a bound that holds for every row.
        if !matches!(self.kernel, Kernel::Rbf { .. }) || self.penalty.nu.is_some() || self.settings.max_steps.is_some()
        {
            return Ok(None);
        }
        self.weights.map_or(Ok(()), |weights| check_weights(weights, len))?;
        self.rows.check_finite()?;
        let sample: Vec<usize> = (0..len).filter(|row| rng.random_bool(SAMPLE) && self.weight(*row) > 0.0).collect();
        let (mut coefficients, size) = (vec![0.0; len], sample.len() as f64);
        let fit = match self.merge(&sample, &coefficients) {
            Ok(distinct) if distinct.points.len() as f64 >= MIN_DISTINCT * size => self.solve(&distinct),
            _ => return Ok(None),
        };
        let mut fit = match fit {
            Ok(fit) if fit.vector_weights.len() as f64 <= MAX_SUPPORT * size => fit,
            Ok(_) | Err(Error::OneLabel | Error::NotConverged(_)) => return Ok(None),
            Err(error) => return Err(error),
        };

        let (mut held, mut is_held) = (sample, vec![false; len]);
        let (mut sums, mut noise, mut steps) = (vec![0.0; len], 0.0, 0);
        for round in 0.. {
            // Only changes are written, so that most pages of the coefficients never take memory.
            let mut changes = Vec::new();
            for (row, new) in held.iter().zip(&fit.coefficients) {
                if coefficients[*row] != *new {
                    changes.push((*row, new - std::mem::replace(&mut coefficients[*row], *new)));
                }
            }
            noise += self.add_to(&mut sums, &changes)?;
            steps += fit.report.steps;
            let margin = |row: usize| [-1.0, 1.0][(self.class)(row)] * (sums[row] + fit.model.bias());
            let outside = (0..len).filter(|row| !is_held[*row] && self.weight(*row) > 0.0);
            if round > 0 && (!fit.report.converged() || outside.clone().all(|row| margin(row) > 1.0 + noise)) {
                break;
            }
            // A limit on the margin, not on the count, keeps duplicates together.
            let mut margins: Vec<f64> = outside.clone().step_by(1 + len / 50_021).map(margin).collect();
            let rank = (ADDED[round.min(1)] * margins.len() as f64) as usize;
            let limit = margins.select_nth_unstable_by(rank, f64::total_cmp).1.max(1.1 + noise);
            let added: Vec<usize> = outside.filter(|row| margin(*row) <= limit || coefficients[*row] != 0.0).collect();
            added.into_iter().for_each(|row| is_held[row] = true);
            held = (0..len).filter(|row| is_held[*row]).collect();
            fit = self.solve(&self.merge(&held, &coefficients)?)?;
        }
        sums.iter_mut().for_each(|sum| *sum += fit.model.bias());
        held.into_iter().zip(&fit.decision_values).for_each(|(row, value)| sums[row] = *value);
        fit.report.steps = steps;
        let total_weight = (0..len).map(|row| self.weight(row)).sum();
        Ok(Some(Fit { coefficients, decision_values: sums, total_weight, ..fit }))
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The distinct ones of the rows `held`, which start from `coefficients`.
    fn merge(&self, held: &[usize], coefficients: &[f64]) -> Result<Distinct, Error> {
        let of_held = |values: &[f64]| held.iter().map(|row| values[*row]).collect::<Vec<_>>();
        Distinct::among(self.rows, held, self.class, self.weights.map(of_held).as_deref(), &of_held(coefficients))
    }

    fn solve(&self, distinct: &Distinct) -> Result<Fit, Error> {
        let solved =
            self.penalty.separate(Matrix::Kernel(self.kernel, self.rows), &distinct.points, 1, self.settings)?;
        solved.into_fit(self.kernel, self.rows, distinct, self.penalty)
    }

    /// Adds the effect of `changes` in coefficients to each row's sum. Returns a bound on the rounding error.
    fn add_to(&self, sums: &mut [f64], changes: &[(usize, f64)]) -> Result<f64, Error> {
        let (vectors, changes): (Vec<_>, Vec<_>) = changes.iter().map(|(row, c)| (self.rows.row(*row), *c)).unzip();
        let norm = changes.iter().map(|change| change * change).sum::<f64>().sqrt();
        let precision = Precision::needed(self.kernel, 1.0, norm, PASS_TOLERANCE);
        let product = Product::new(self.kernel, precision, &vectors, &changes, 1);
        for (part, sums) in sums.chunks_mut(ROWS_BETWEEN_CHECKS).enumerate() {
            self.settings.control.check()?;
            let terms = product.apply(sums.len(), &|at| self.rows.row(part * ROWS_BETWEEN_CHECKS + at));
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        Ok(4.0 * norm * if precision == Precision::Single { f64::from(f32::EPSILON) } else { f64::EPSILON })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::{Estimator, Svc, TrainingSet};

    #[test]
    fn the_optimum_is_that_of_the_whole_problem() {
        let (mut rng, len) = (seeded(3), 30_000);
        // A slanted boundary with a gap, a small island that the sample misses, and a few duplicates.
        let mut values = Array2::from_shape_fn((len, 2), |_| rng.random_range(-3.0..3.0_f32));
        let mut labels: Vec<bool> = values.rows().into_iter().map(|row| row[0] > row[1]).collect();
        labels.iter().enumerate().for_each(|(row, label)| values[[row, 0]] += if *label { 0.2 } else { -0.2 });
        for row in 0..4 {
            (values[[row, 0]], values[[row, 1]], labels[row]) = (4.0, -3.0 - (row / 2) as f32 / 10.0, false);
        }
        let (rows, weights) = (Rows::from(&values), (0..len).map(|row| (row % 7).min(2) as f64).collect::<Vec<_>>());
        let svc = Svc::new(Kernel::Rbf { gamma: 0.3 }).c(10.0).class_weights([1.0, 2.0]);
        let svc = svc.settings(Settings { tolerance: 1e-6, ..Settings::default() });
        let whole = svc.fit_set(&TrainingSet::new(&rows, &labels).unwrap().weights(&weights)).unwrap();
        let (penalty, class) = (&svc.penalty().unwrap(), &|row: usize| usize::from(labels[row]));
        let (kernel, settings) = (svc.kernel, &svc.settings);
        let screening = Screening { kernel, penalty, rows: &rows, class, weights: Some(&weights), settings };
        let fit = screening.fit().unwrap().unwrap();
        assert!((fit.report.objective / whole.report.objective - 1.0).abs() < 1e-7);
        assert_eq!((fit.total_weight, &fit.vector_weights), (whole.total_weight, &whole.vector_weights));
        for row in (0..len).filter(|row| weights[*row] > 0.0) {
            assert!((fit.decision_values[row] - whole.decision_values[row]).abs() < 1e-3);
            assert!((fit.coefficients[row] - whole.coefficients[row]).abs() < 0.1);
        }
    }
}
