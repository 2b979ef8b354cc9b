//! The quadratic program behind every formulation: maximise the dual `p'a - a'Ka/2` subject to box constraints and a
//! fixed sum of `a` in each of at most two groups.
//!
//! The coefficients are signed: `a_i` is LIBSVM's `y_i alpha_i`. [`decomposition`] reduces the problem to subproblems,
//! [`smo`] solves the smallest of them, and this module confirms the KKT conditions in `f64`.

mod cache;
mod decomposition;
mod linear;
mod matrix;
mod prepared;
mod repair;
mod select;
mod sizing;
mod small;
mod smo;
mod solver;
mod square;
mod variable;

use svids_core::Rows;
use svids_kernels::Precision;

use self::linear::LinearMethod;
pub(crate) use self::matrix::{Gram, Matrix};
pub(crate) use self::prepared::Prepared;
pub(crate) use self::repair::{follow_bounds, move_free, repair, rescaled};
use self::solver::Solver;
use self::variable::Kkt;
pub(crate) use self::variable::{Variable, pair_step};
use crate::{Error, Kernel, KernelError, Report, Settings, Stop};

/// Rounds of correcting `f32` results in `f64` after which the whole problem moves to `f64`.
const MAX_CORRECTIONS: usize = 4;

/// The error in gradients above which those of all support vectors are corrected, since the objective depends on them.
const OBJECTIVE_NOISE: f64 = 1e-4;

/// Gradients from an earlier solve are reused if their rounding error is at most this many times that of new ones.
const MAX_CARRIED_ERROR: f64 = 4.0;

/// Fewer variables than this are solved on the caller's thread.
const MIN_POOL_VARIABLES: usize = 1024;

/// The result of a solve. The coefficients and gradients are in the variables.
pub(crate) struct Outcome {
    /// For each group, the gradient that its free variables share.
    pub biases: [f64; 2],
    pub report: Report,
    /// The largest norm of the coefficient vectors that the gradients were computed from. Their rounding error is
    /// proportional to it.
    pub norm: f64,
}

/// Solves from the variables' coefficients, which must be feasible. The first group's variables come first.
pub(crate) fn solve(matrix: Matrix<'_>, variables: &mut [Variable], settings: &Settings) -> Result<Outcome, Error> {
    resume(matrix, variables, settings, f64::INFINITY, &mut None)
}

/// As [`solve`], but reuses the variables' gradients unless `carried`, their [`Outcome::norm`], shows them to be too
/// inexact. `prepared` is kept for the next solve on the same matrix and rows.
pub(crate) fn resume(
    matrix: Matrix<'_>,
    variables: &mut [Variable],
    settings: &Settings,
    carried: f64,
    prepared: &mut Option<Prepared>,
) -> Result<Outcome, Error> {
    let narrowed;
    let matrix = match matrix {
        Matrix::Kernel(kernel, rows) => {
            narrowed = for_solving(kernel, rows);
            Matrix::Kernel(kernel, &narrowed)
        }
        gram => gram,
    };
    if variables.len() < MIN_POOL_VARIABLES {
        return solve_in_order(matrix, variables, settings, carried);
    }
    // A parallel step that starts inside the thread pool wakes fewer threads, and there are many short ones.
    rayon::scope(|_| {
        let prepared = prepared.get_or_insert_with(|| Prepared::new(matrix, variables, settings));
        prepared.solve(matrix, variables, |matrix, variables| solve_in_order(matrix, variables, settings, carried))
    })
}

/// Rows with the same kernel values among them as `rows`, which are cheaper to solve on. A second call costs nothing.
pub(crate) fn for_solving<'a>(kernel: Kernel, rows: &'a Rows<'_>) -> Rows<'a> {
    let rows = kernel.narrow(rows.view());
    // Each pass over a weight vector costs its whole width, of which hashed features use very little.
    if kernel == Kernel::Linear && rows.width() > rows.values().len() { rows.without_empty_columns() } else { rows }
}

fn norm(variables: &[Variable]) -> f64 {
    variables.iter().map(|v| v.alpha * v.alpha).sum::<f64>().sqrt()
}

fn solve_in_order(
    matrix: Matrix<'_>,
    variables: &mut [Variable],
    settings: &Settings,
    mut carried: f64,
) -> Result<Outcome, Error> {
    let tolerance = settings.tolerance;
    let mut solver = Solver::new(matrix, variables, settings)?;
    // A kernel's gradients may have been carried from a solve in `f32`, but a Gram matrix is always solved in `f64`.
    let needs_double = solver.precision == Precision::Double && !matches!(matrix, Matrix::Gram(_));
    if needs_double || carried > MAX_CARRIED_ERROR * norm(variables) {
        solver.recompute(variables, solver.precision, |_| true)?;
        carried = 0.0;
    }
    if let Matrix::Gram(gram) = matrix
        && variables.len() <= small::MAX_VARIABLES
        && variables.iter().all(|v| !v.second)
    {
        solver.steps += small::solve(gram, variables, 0.99 * tolerance, solver.max_steps);
    }
    if let Some(method) = LinearMethod::choose(matrix, variables, settings)? {
        solver.max_cycles = method.smo_cycles;
        solver.decompose(variables, solver.target(tolerance), 0)?;
        solver.max_cycles = f64::INFINITY;
        solver.halted = None;
        if Kkt::of(variables).gap() > solver.target(tolerance) && solver.steps < solver.max_steps {
            solver.steps += method.solve(variables, settings, solver.max_steps - solver.steps)?;
            solver.recompute(variables, solver.precision, |_| true)?;
            carried = 0.0;
        }
    }
    let mut corrections = 0;
    loop {
        solver.decompose(variables, solver.target(tolerance), 0)?;
        if solver.precision == Precision::Double {
            break;
        }
        correct(&solver, variables, tolerance, carried.max(norm(variables)))?;
        if solver.halted.is_some() || Kkt::of(variables).gap() <= tolerance {
            break;
        }
        corrections += 1;
        if corrections == MAX_CORRECTIONS {
            solver.precision = Precision::Double;
            solver.recompute(variables, Precision::Double, |_| true)?;
        }
    }

    repair::round_to_bounds(variables, 1e-4 * tolerance / solver.magnitude);
    let kkt = Kkt::of(variables);
    let objective = -0.5 * variables.iter().map(|v| v.alpha * (v.linear + v.gradient)).sum::<f64>();
    if !objective.is_finite() {
        return Err(KernelError::Overflow.into());
    }
    let gap = kkt.gap().max(0.0);
    let stop = if gap <= tolerance { Stop::Converged } else { solver.halted.unwrap_or(Stop::Precision) };
    let report = settings.accept(Report { objective, gap, stop, steps: solver.steps })?;
    Ok(Outcome { biases: kkt.biases(), report, norm: carried.max(norm(variables)) })
}

/// Recomputes in `f64` each gradient that rounding in `f32` could have kept from showing a KKT violation.
fn correct(solver: &Solver<'_>, variables: &mut [Variable], tolerance: f64, norm: f64) -> Result<(), Error> {
    let mut noise = 4.0 * f64::from(f32::EPSILON) * solver.magnitude * norm;
    loop {
        let kkt = Kkt::of(variables);
        // Only variables this near the maximal violating pair could take the gap past the tolerance. The pair itself
        // is always recomputed, as a check on the estimate of the noise.
        let near = (2.0 * noise - (tolerance - kkt.gap()).max(0.0)).max(0.0);
        let largest = solver.recompute(variables, Precision::Double, |v| kkt.distance_from_pair(v) <= near)?;
        if 2.0 * largest <= noise {
            if largest > OBJECTIVE_NOISE {
                solver.recompute(variables, Precision::Double, |v| v.alpha != 0.0 && !v.is_free())?;
            }
            return Ok(());
        }
        noise = 4.0 * largest;
    }
}
