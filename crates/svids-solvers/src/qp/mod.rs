//! The one quadratic program: maximise `p'a - a'Ka/2` within a box, keeping the sum of `a` in each of two groups.

mod cache;
mod leaf;
mod matrix;
mod nest;
mod repair;
mod select;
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

/// Fewer variables than this are solved on the caller's thread.
const POOL_WORTHY: usize = 1024;

/// The end of a solve. The coefficients and gradients are in the variables.
pub(crate) struct Outcome {
    /// For each group, the gradient that its free variables share.
    pub biases: [f64; 2],
    pub report: Report,
}

/// Solves from the variables' coefficients, which must be feasible. The first group's variables come first.
pub(crate) fn solve(matrix: Matrix<'_>, variables: &mut [Variable], settings: &Settings) -> Result<Outcome, Error> {
    if variables.len() < POOL_WORTHY {
        return solve_here(matrix, variables, settings);
    }
    // From inside the thread pool, each of the many short parallel steps needs one thread woken, not three.
    rayon::scope(|_| solve_here(matrix, variables, settings))
}

fn solve_here(matrix: Matrix<'_>, variables: &mut [Variable], settings: &Settings) -> Result<Outcome, Error> {
    let tolerance = settings.tolerance;
    let mut run = Run::new(matrix, variables, settings)?;
    run.recompute(variables, run.precision, |_| true)?;
    let mut corrections = 0;
    loop {
        if run.precision == Precision::Double {
            run.descend(variables, tolerance, 0)?;
            break;
        }
        // The slack leaves room for rounding, so that the check in f64 seldom sends the solver round again.
        run.descend(variables, 0.8 * tolerance, 0)?;
        correct(&run, variables, tolerance)?;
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
    Ok(Outcome { biases: standing.biases(), report })
}

/// Recomputes in `f64` each gradient that rounding in `f32` could have kept from showing a violation.
fn correct(run: &Run<'_>, variables: &mut [Variable], tolerance: f64) -> Result<(), Error> {
    let norm = variables.iter().map(|v| v.alpha * v.alpha).sum::<f64>().sqrt();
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
