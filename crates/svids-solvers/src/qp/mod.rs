//! The one quadratic program: maximise `p'a - a'Ka/2` within a box, keeping the sum of `a` in each of two groups.

mod cache;
mod leaf;
mod matrix;
mod nest;
mod repair;
mod select;
mod sizing;
mod variable;

use svids_kernels::Precision;

pub(crate) use self::matrix::{Gram, Matrix};
use self::nest::Run;
pub(crate) use self::repair::{follow_bounds, repair};
pub(crate) use self::variable::{Standing, Variable, pair_step};
use crate::{Error, KernelError, Report, Settings, Stop};

/// Rounds of correcting `f32` results in `f64` after which the whole problem moves to `f64`.
const CORRECTIONS: usize = 4;

/// The error in gradients above which those of all support vectors are corrected, since the objective rests on them.
const OBJECTIVE_NOISE: f64 = 1e-4;

/// Gradients from an earlier solve may be this many times as rough as fresh ones.
const ROUGHEST_START: f64 = 4.0;

/// Fewer variables than this are solved on the caller's thread.
const POOL_WORTHY: usize = 1024;

/// The end of a solve. The coefficients and gradients are in the variables.
pub(crate) struct Outcome {
    /// For each group, the gradient that its free variables share.
    pub biases: [f64; 2],
    pub report: Report,
    /// The length of the longest coefficient vector that the gradients' rounding errors stem from.
    pub norm: f64,
}

/// Solves from the variables' coefficients, which must be feasible. The first group's variables come first.
pub(crate) fn solve(matrix: Matrix<'_>, variables: &mut [Variable], settings: &Settings) -> Result<Outcome, Error> {
    resume(matrix, variables, settings, f64::INFINITY)
}

/// As [`solve`], trusting the variables' gradients unless `carried`, their [`Outcome::norm`], makes them too rough.
pub(crate) fn resume(
    matrix: Matrix<'_>,
    variables: &mut [Variable],
    settings: &Settings,
    carried: f64,
) -> Result<Outcome, Error> {
    if variables.len() < POOL_WORTHY {
        return solve_here(matrix, variables, settings, carried);
    }
    // From inside the thread pool, each of the many short parallel steps needs one thread woken, not three.
    rayon::scope(|_| {
        // Every working set inherits this order.
        let (first, second) = variables.split_at(variables.partition_point(|v| !v.second));
        let mut order = matrix.order(first);
        order.extend(matrix.order(second).into_iter().map(|at| first.len() + at));
        let swaps = swaps_into(order);
        swaps.iter().enumerate().for_each(|(at, other)| variables.swap(at, *other));
        let outcome = solve_here(matrix, variables, settings, carried);
        swaps.iter().enumerate().rev().for_each(|(at, other)| variables.swap(at, *other));
        outcome
    })
}

/// For each position in turn, the one to swap it with, so that position `i` ends up with what was at `order[i]`.
fn swaps_into(mut order: Vec<usize>) -> Vec<usize> {
    for at in 0..order.len() {
        while order[at] < at {
            order[at] = order[order[at]];
        }
    }
    order
}

fn norm(variables: &[Variable]) -> f64 {
    variables.iter().map(|v| v.alpha * v.alpha).sum::<f64>().sqrt()
}

fn solve_here(
    matrix: Matrix<'_>,
    variables: &mut [Variable],
    settings: &Settings,
    mut carried: f64,
) -> Result<Outcome, Error> {
    let tolerance = settings.tolerance;
    let mut run = Run::new(matrix, variables, settings)?;
    if run.precision == Precision::Double || carried > ROUGHEST_START * norm(variables) {
        run.recompute(variables, run.precision, |_| true)?;
        carried = 0.0;
    }
    let mut corrections = 0;
    loop {
        if run.precision == Precision::Double {
            run.descend(variables, tolerance, 0)?;
            break;
        }
        // The slack leaves room for rounding, so that the check in f64 seldom sends the solver round again.
        run.descend(variables, 0.8 * tolerance, 0)?;
        correct(&run, variables, tolerance, carried.max(norm(variables)))?;
        if run.halted.is_some() || Standing::of(variables).gap() <= tolerance {
            break;
        }
        corrections += 1;
        if corrections == CORRECTIONS {
            run.precision = Precision::Double;
            run.recompute(variables, Precision::Double, |_| true)?;
        }
    }

    let standing = Standing::of(variables);
    let objective = -0.5 * variables.iter().map(|v| v.alpha * (v.linear + v.gradient)).sum::<f64>();
    if !objective.is_finite() {
        return Err(KernelError::Overflow.into());
    }
    let gap = standing.gap().max(0.0);
    let stop = if gap <= tolerance { Stop::Converged } else { run.halted.unwrap_or(Stop::Precision) };
    let report = settings.accept(Report { objective, gap, stop, steps: run.steps })?;
    Ok(Outcome { biases: standing.biases(), report, norm: carried.max(norm(variables)) })
}

/// Recomputes in `f64` each gradient that rounding in `f32` could have kept from showing a violation.
fn correct(run: &Run<'_>, variables: &mut [Variable], tolerance: f64, norm: f64) -> Result<(), Error> {
    let mut noise = 4.0 * f64::from(f32::EPSILON) * run.magnitude * norm;
    loop {
        let standing = Standing::of(variables);
        // Only variables this near an extreme could take the gap past the tolerance. The extremes themselves are always
        // recomputed, as a check on the estimate.
        let near = (2.0 * noise - (tolerance - standing.gap()).max(0.0)).max(0.0);
        let largest = run.recompute(variables, Precision::Double, |v| standing.behind_extreme(v) <= near)?;
        if 2.0 * largest <= noise {
            if largest > OBJECTIVE_NOISE {
                run.recompute(variables, Precision::Double, |v| v.alpha != 0.0 && !v.is_free())?;
            }
            return Ok(());
        }
        noise = 4.0 * largest;
    }
}
