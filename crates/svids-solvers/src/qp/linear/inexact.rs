//! The proximal point method of [`newton`](super::newton) with inexact steps, for wide sparse rows on which coordinate
//! descent stalls.
//!
//! Conjugate gradients slow down as `sigma` grows, so it starts small and grows only while progress is slow.

use super::conjugate::System;
use super::newton::{Newton, Proximal};
use super::problem::Problem;
use crate::Error;
use crate::qp::variable::Variable;

/// The most that the first `sigma` times the median `x·x` may be.
const MAX_FIRST_SIGMA: f64 = 100.0;

/// `sigma` grows by `GROWTH` after a proximal step that leaves more than the share `SLOW` of the worst violation.
const GROWTH: f64 = 2.0;
const SLOW: f64 = 0.4;

/// The accuracy of conjugate gradients: on the way, and once only the residual is left to remove.
const ACCURACY: [f64; 2] = [0.2, 1e-3];

/// A proximal step is solved when Newton's method has at most this share of the proximal term left to gain.
const INEXACTNESS: f64 = 0.1;

/// After this many Newton steps, the rest is left to SMO.
const MAX_STEPS: u64 = 1000;

/// Adds the number of Newton steps to the `steps` taken before, and returns the sum.
pub(super) fn solve(problem: &Problem<'_>, variables: &mut [Variable], mut steps: u64) -> Result<u64, Error> {
    let mut norms: Vec<f64> = variables.iter().map(|v| problem.row(v).squared_norm()).collect();
    let median_norm = *norms.select_nth_unstable_by(variables.len() / 2, f64::total_cmp).1;
    let largest_norm = norms.into_iter().fold(0.0, f64::max);
    let (mut proximal, last_step, mut last_error) =
        (Proximal::new(problem, variables), steps + MAX_STEPS, f64::INFINITY);
    proximal.sigma = proximal.sigma.min(MAX_FIRST_SIGMA / median_norm);
    while steps < last_step && problem.poll(steps)? {
        let (before, finishing) = (proximal.worst, proximal.is_optimal());
        let solved = proximal.step(&mut steps, |newton| {
            let centre: Vec<f64> = newton.variables.iter().map(|v| v.alpha).collect();
            move |newton: &mut Newton<'_>| {
                let system = System::new(problem, &newton.variables, newton.sigma);
                let step = newton.step(&system.solve(problem, newton.residual, ACCURACY[usize::from(finishing)])?);
                let moved: f64 = newton.variables.iter().zip(&centre).map(|(v, from)| (v.alpha - from).powi(2)).sum();
                Ok(step.slope * newton.sigma <= INEXACTNESS * moved || finishing && !step.crossed)
            }
        })?;
        if proximal.is_optimal() {
            // The gradients are those of `w`. Those of the coefficients, with their sums restored, differ by this much.
            let shifts = problem.project(proximal.variables, &proximal.residual);
            let excess: f64 = proximal.residual[problem.width..].iter().map(|excess| excess.abs()).sum();
            let error = shifts.into_iter().map(f64::abs).fold(0.0, f64::max) + excess * largest_norm;
            // An error that no longer falls is from rounding.
            if error <= 0.2 * problem.tolerance || error >= last_error {
                break;
            }
            last_error = if finishing { error } else { f64::INFINITY };
        } else if solved && (before.is_infinite() || (SLOW * before..2.0 * before).contains(&proximal.worst)) {
            proximal.sigma *= GROWTH;
        }
    }
    Ok(steps)
}
