//! Dual coordinate descent with shrinking (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008), for wide sparse rows.
//!
//! That method has no bias. Here the equality constraint enters through an augmented Lagrangian, whose multiplier is
//! the bias and is updated after each pass.

use rand::seq::SliceRandom;
use svids_core::{Row, seeded};
use svids_kernels::linear::{add_scaled, dot};

use super::problem::{Problem, violation};
use crate::Error;
use crate::qp::variable::Variable;

/// The penalty on the equality constraint, as a share of the median `x·x`.
const PENALTY: f64 = 0.1;

/// The passes over all the variables that a well-conditioned problem takes, and the most that any is given.
const USUAL_PASSES: f64 = 30.0;
const MAX_PASSES: f64 = 2000.0;

/// Roughly the processor cycles that SMO would take for each pair of free variables. Having spent as many, coordinate
/// descent leaves an ill-conditioned problem to SMO.
const SMO_CYCLES_PER_PAIR: f64 = 40.0;

/// The rows that are prefetched together.
const PREFETCHED: usize = 32;

/// Roughly the processor cycles for `count` variables whose rows have `nonzeros` values.
pub(super) fn cycles(count: f64, nonzeros: f64) -> f64 {
    USUAL_PASSES * count * cycles_per_row(nonzeros)
}

fn cycles_per_row(nonzeros: f64) -> f64 {
    200.0 + 8.0 * nonzeros
}

/// Loads rows and their norms into the processor's cache. In so short a loop, their cache misses overlap.
fn prefetch<'a>(rows: impl Iterator<Item = (Row<'a>, f64)>) {
    let mut touched = 0;
    for (row, norm) in rows {
        let stored = row.columns().unwrap_or_default().iter().zip(row.values()).step_by(16);
        touched ^= stored.fold(norm.to_bits(), |bits, (column, value)| bits ^ u64::from(column ^ value.to_bits()));
    }
    std::hint::black_box(touched);
}

/// Returns the number of passes.
pub(super) fn solve(problem: &Problem<'_>, variables: &mut [Variable]) -> Result<u64, Error> {
    let count = variables.len();
    let norms: Vec<f64> = variables.iter().map(|v| problem.row(v).squared_norm()).collect();
    let median_norm = *norms.clone().select_nth_unstable_by(count / 2, f64::total_cmp).1;
    let penalty = PENALTY * median_norm;
    let mut weights = problem.weights(variables);
    // Each bias includes the penalty times its group's excess over the required sum.
    let (mut biases, mut excess) = ([0.0; 2], [0.0_f64; 2]);
    let (mut active, mut rng): (Vec<usize>, _) = ((0..count).collect(), seeded(0));
    let (mut passes, mut last_worst, mut last_full_worst) = (0, f64::INFINITY, f64::INFINITY);
    let costs: Vec<f64> = variables.iter().map(|v| cycles_per_row(problem.row(v).nonzeros().count() as f64)).collect();
    let (pass_cycles, mut cycles, mut max_cycles) = (costs.iter().sum::<f64>(), 0.0, f64::INFINITY);
    while penalty > 0.0 && cycles < max_cycles && problem.poll(passes)? {
        passes += 1;
        cycles += pass_cycles / 100.0 + active.iter().map(|at| costs[*at]).sum::<f64>();
        let free = active.iter().filter(|at| variables[**at].is_free()).count() as f64;
        max_cycles = (SMO_CYCLES_PER_PAIR * free * free).clamp(USUAL_PASSES * pass_cycles, MAX_PASSES * pass_cycles);
        let (full, mut worst) = (active.len() == count, 0.0_f64);
        active.shuffle(&mut rng);
        let order = std::mem::take(&mut active);
        for (position, &at) in order.iter().enumerate() {
            if position % PREFETCHED == 0 {
                prefetch(
                    order[position..].iter().take(PREFETCHED).map(|at| (problem.row(&variables[*at]), norms[*at])),
                );
            }
            let v = &mut variables[at];
            let (row, group) = (problem.row(v), v.group());
            let gradient = v.linear - dot(row, &weights) - biases[group];
            let violation = violation(v, gradient);
            if violation > 0.0 {
                let alpha = (v.alpha + gradient / (norms[at] + penalty)).clamp(v.lower, v.upper);
                let change = alpha - std::mem::replace(&mut v.alpha, alpha);
                add_scaled(&mut weights, change, row);
                biases[group] += penalty * change;
                excess[group] += change;
                worst = worst.max(violation);
            }
            if violation >= -last_worst {
                active.push(at);
            }
        }
        for (bias, excess) in biases.iter_mut().zip(excess) {
            *bias += penalty * excess;
            // Restoring the sum will move a gradient by about this much.
            worst = worst.max(excess.abs() * median_norm);
        }
        let converged = worst <= 0.25 * problem.tolerance;
        if full && converged {
            break;
        } else if full {
            last_full_worst = worst;
        } else if converged || worst <= 0.03 * last_full_worst {
            active = (0..count).collect();
        }
        last_worst = worst;
    }
    Ok(passes)
}
