//! Dual coordinate descent with shrinking (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008), for wide sparse rows or a
//! small C.
//!
//! That method has no bias. Here the equality constraint enters through an augmented Lagrangian, whose multiplier is
//! the bias and is updated after each pass.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use svids_core::{Row, Rows, seeded};
use svids_kernels::linear::{add_scaled, fast_dot};
use svids_kernels::{Kernel, prefetch};

use super::problem::Problem;
use crate::qp::variable::Variable;
use crate::{Error, Settings};

/// The penalty on the equality constraint, as a share of the median `x·x`.
const PENALTY: f64 = 0.1;

/// The passes over all the variables that a well-conditioned problem takes, and the most that any is given.
const USUAL_PASSES: f64 = 30.0;
const MAX_PASSES: f64 = 2000.0;

/// Roughly the processor cycles that SMO would take for each pair of free variables. Having spent as many, coordinate
/// descent leaves an ill-conditioned problem to Newton's method.
const SMO_CYCLES_PER_PAIR: f64 = 40.0;

/// How many steps ahead a row is prefetched. Its coordinate is read that much earlier again.
const LOOKAHEAD: usize = 4;

/// A box is small if a variable crosses it on this share of its first gradient. Few such variables stay free.
const SMALL_BOX: f64 = 0.25;

/// The variables and the passes with which the share of support vectors is estimated.
const SAMPLE: usize = 512;
const SAMPLE_PASSES: u64 = 8;

/// With a smaller share of support vectors, SMO's decomposition is quicker than passes over all the variables.
const MIN_SUPPORT_SHARE: f64 = 0.12;

/// Whether C is so small that a few passes will do, and there are too many support vectors for SMO to be quicker.
pub(super) fn is_quickest(rows: &Rows<'_>, variables: &[Variable], settings: &Settings) -> Result<bool, Error> {
    if variables.len() < 8 * SAMPLE {
        return Ok(false);
    }
    // An odd stride meets both variables of a row in regression.
    let stride = (variables.len() / SAMPLE) | 1;
    let sample = variables.iter().step_by(stride);
    let is_small = |v: &&Variable| (v.upper - v.lower) * rows.row(v.row).squared_norm() < SMALL_BOX * v.linear.abs();
    if 2 * sample.clone().filter(is_small).count() < sample.len() {
        return Ok(false);
    }
    // Each variable of the sample stands for `stride` others.
    let widened =
        |v: &Variable| Variable { lower: v.lower * stride as f64, upper: v.upper * stride as f64, alpha: 0.0, ..*v };
    let (mut sample, silent): (Vec<_>, _) =
        (sample.map(widened).collect(), Settings { control: settings.control.silent(), ..settings.clone() });
    solve(&Problem::new(rows, &sample, &silent, SAMPLE_PASSES), &mut sample)?;
    Ok(sample.iter().filter(|v| v.alpha != 0.0).count() as f64 >= MIN_SUPPORT_SHARE * sample.len() as f64)
}

/// Roughly the processor cycles for `count` variables whose rows have `nonzeros` values.
pub(super) fn cycles(count: f64, nonzeros: f64) -> f64 {
    USUAL_PASSES * count * cycles_per_row(nonzeros)
}

fn cycles_per_row(nonzeros: f64) -> f64 {
    200.0 + 8.0 * nonzeros
}

/// A variable, with all that a step on it reads.
struct Coordinate<'a> {
    variable: Variable,
    row: Row<'a>,
    squared_norm: f64,
    cycles: f64,
}

/// Returns the number of passes, and whether they converged.
pub(super) fn solve(problem: &Problem<'_>, variables: &mut [Variable]) -> Result<(u64, bool), Error> {
    let coordinate = |v: &Variable| {
        let row = Kernel::Linear.narrow_row(problem.row(v));
        let cycles = cycles_per_row(row.values().iter().filter(|value| **value != 0.0).count() as f64);
        Coordinate { variable: *v, row, squared_norm: row.squared_norm(), cycles }
    };
    let mut all: Vec<Coordinate<'_>> = variables.par_iter().with_min_len(1024).map(coordinate).collect();
    let (count, mut norms) = (all.len(), all.iter().map(|c| c.squared_norm).collect::<Vec<_>>());
    let median_norm = *norms.select_nth_unstable_by(count / 2, f64::total_cmp).1;
    let penalty = PENALTY * median_norm;
    let mut weights = problem.weights(variables);
    // Each bias includes the penalty times its group's excess over the required sum.
    let (mut biases, mut excess) = ([0.0; 2], [0.0_f64; 2]);
    let (mut active, mut rng): (Vec<usize>, _) = ((0..count).collect(), seeded(0));
    let (mut passes, mut last_worst, mut last_full_worst) = (0, f64::INFINITY, f64::INFINITY);
    let (pass_cycles, mut cycles, mut max_cycles) = (all.iter().map(|c| c.cycles).sum::<f64>(), 0.0, f64::INFINITY);
    let mut solved = false;
    while penalty > 0.0 && cycles < max_cycles && problem.poll(passes)? {
        passes += 1;
        let (full, mut worst, mut free) = (active.len() == count, 0.0_f64, 0.0);
        active.shuffle(&mut rng);
        let order = std::mem::take(&mut active);
        for (position, &at) in order.iter().enumerate() {
            if let Some(&[next, .., later]) = order.get(position + LOOKAHEAD..=position + 2 * LOOKAHEAD) {
                prefetch(&all[later..=later]);
                prefetch(all[next].row.columns().unwrap_or_default());
                prefetch(all[next].row.values());
            }
            let Coordinate { variable: v, row, squared_norm, cycles: cost } = &mut all[at];
            let group = v.group();
            let gradient = v.linear - fast_dot(*row, &weights) - biases[group];
            let violation = v.violation(gradient);
            (cycles, free) = (cycles + *cost, free + f64::from(v.is_free()));
            if violation > 0.0 {
                let alpha = (v.alpha + gradient / (*squared_norm + penalty)).clamp(v.lower, v.upper);
                let change = alpha - std::mem::replace(&mut v.alpha, alpha);
                add_scaled(&mut weights, change, *row);
                biases[group] += penalty * change;
                excess[group] += change;
                worst = worst.max(violation);
            }
            if violation >= -last_worst {
                active.push(at);
            }
        }
        cycles += pass_cycles / 100.0;
        max_cycles = (SMO_CYCLES_PER_PAIR * free * free).clamp(USUAL_PASSES * pass_cycles, MAX_PASSES * pass_cycles);
        for (bias, excess) in biases.iter_mut().zip(excess) {
            *bias += penalty * excess;
            // Restoring the sum will move a gradient by about this much.
            worst = worst.max(excess.abs() * median_norm);
        }
        let converged = worst <= 0.25 * problem.tolerance;
        if full && converged {
            solved = true;
            break;
        } else if full {
            last_full_worst = worst;
        } else if converged || worst <= 0.03 * last_full_worst {
            active = (0..count).collect();
        }
        last_worst = worst;
    }
    variables.iter_mut().zip(all).for_each(|(v, coordinate)| *v = coordinate.variable);
    Ok((passes, solved))
}
