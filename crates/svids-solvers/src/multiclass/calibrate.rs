//! A pair's sigmoid, fitted to decision values from cross-validation.

use rand::seq::SliceRandom;
use svids_kernels::Precision;

use crate::classify::{Penalty, Separation};
use crate::distinct::{Distinct, Point};
use crate::probability::{HeldOut, Sigmoid};
use crate::qp::Matrix;
use crate::{Error, Settings};

const FOLDS: usize = 5;

/// Stratified folds, which all pairs share. The duplicates of a row are spread over the folds, as if they were
/// unmerged.
pub(super) struct Folds {
    /// The weight that each point has in each fold. A class's only row is in none, since no pair can do without it.
    weights: Vec<[f64; FOLDS]>,
    /// The weight that counts as one observation. It is below 1 only if the mean weight is, so that weights which add
    /// up to 1 do not pass for a single row.
    unit: f64,
}

impl Folds {
    pub fn new(distinct: &Distinct, classes: &[usize], count: usize, weights: Option<&[f64]>, seed: u64) -> Self {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let mut members = vec![Vec::new(); count];
        (0..classes.len()).filter(|row| weight(*row) > 0.0).for_each(|row| members[classes[row]].push(row));
        let (mut rng, mut shares) = (svids_core::seeded(seed), vec![[0.0; FOLDS]; distinct.points.len()]);
        for rows in members.iter_mut().filter(|rows| rows.len() > 1) {
            rows.shuffle(&mut rng);
            for (place, row) in rows.iter().enumerate() {
                distinct.point_of(*row).into_iter().for_each(|point| shares[point][place % FOLDS] += weight(*row));
            }
        }
        let mean = distinct.total_weight() / members.iter().map(Vec::len).sum::<usize>() as f64;
        Self { weights: shares, unit: mean.min(1.0) }
    }
}

/// One pair's problem and its solution on all rows.
pub(super) struct Solved<'a> {
    pub matrix: Matrix<'a>,
    pub penalty: &'a Penalty,
    /// The pair's points, and the place of each among all points.
    pub points: &'a [Point],
    pub places: &'a [usize],
    pub positive: usize,
    pub solution: &'a Separation,
}

impl Solved<'_> {
    /// Sample weights count in the likelihood. Class weights do not, so the probabilities keep the classes' shares.
    pub fn sigmoid(&self, folds: &Folds, settings: &Settings) -> Result<Sigmoid, Error> {
        let settings = Settings { accept_unconverged: true, control: settings.control.silent(), ..settings.clone() };
        let (all, shares) = (0..self.points.len(), |at: usize| folds.weights[self.places[at]]);
        let is_alone = |at: usize| shares(at) == [0.0; FOLDS];
        let sample = |at: usize, decision: f64, weight: f64| HeldOut {
            decision,
            positive: self.points[at].class == self.positive,
            weight: weight / folds.unit,
        };
        let alone = all.clone().filter(|at| is_alone(*at));
        let mut samples: Vec<_> =
            alone.map(|at| sample(at, self.solution.decision_values[at], self.points[at].weight)).collect();
        for fold in 0..FOLDS {
            let held_out: Vec<usize> = all.clone().filter(|at| shares(*at)[fold] > 0.0).collect();
            if held_out.is_empty() {
                continue;
            }
            let without_fold = |at: usize| {
                let rest = shares(at).iter().enumerate().filter(|(other, _)| *other != fold).map(|(_, w)| w).sum();
                let (point, total) = (self.points[at], self.points[at].weight);
                let weight = if is_alone(at) { total } else { rest };
                Point { weight, start: self.solution.coefficients[at] * weight / total, ..point }
            };
            let training: Vec<Point> = all.clone().map(without_fold).filter(|point| point.weight > 0.0).collect();
            let decisions = self.decide(&training, &held_out, &settings)?;
            samples.extend(held_out.iter().zip(decisions).map(|(at, value)| sample(*at, value, shares(*at)[fold])));
        }
        Ok(Sigmoid::fit(&samples))
    }

    /// The decision values of the points `held_out`, by a machine of the points `training`.
    fn decide(&self, training: &[Point], held_out: &[usize], settings: &Settings) -> Result<Vec<f64>, Error> {
        let solve = |penalty: &Penalty| penalty.separate(self.matrix, training, self.positive, settings);
        let solved = match solve(self.penalty) {
            // A fold's classes may be a little less even than those of all the rows.
            Err(Error::InfeasibleNu { largest, .. }) => solve(&Penalty { nu: Some(largest), ..self.penalty.clone() }),
            solved => solved,
        };
        let solved = match solved {
            Err(Error::NoMargin { .. }) => return Ok(vec![0.0; held_out.len()]),
            solved => solved?,
        };
        let terms = training.iter().map(|point| point.row).zip(solved.coefficients).filter(|(_, c)| *c != 0.0);
        let rows: Vec<usize> = held_out.iter().map(|at| self.points[*at].row).collect();
        let sums = self.matrix.product(Precision::Double, &rows, &terms.collect::<Vec<_>>(), &settings.control)?;
        Ok(sums.into_iter().map(|sum| sum + solved.bias).collect())
    }
}
