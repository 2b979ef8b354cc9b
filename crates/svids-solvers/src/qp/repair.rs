use super::variable::{Variable, tie_breaker};

/// Makes any start feasible: within the box, with the group's coefficients summing to `sum`.
///
/// It moves as few variables as it can, free ones first, since each one that leaves a bound adds work for the solver.
pub(crate) fn repair(group: &mut [Variable], sum: f64) {
    group.iter_mut().for_each(|v| v.alpha = v.alpha.clamp(v.lower, v.upper));
    let mut missing = sum - group.iter().map(|v| v.alpha).sum::<f64>();
    let rounding = 8.0 * f64::EPSILON * group.iter().map(|v| v.alpha.abs()).sum::<f64>();
    if missing.abs() <= rounding {
        return;
    }
    let tier = |v: &Variable| {
        if v.is_free() {
            0
        } else if v.alpha != 0.0 {
            1
        } else {
            2
        }
    };
    let mut order: Vec<_> = group.iter().enumerate().map(|(at, v)| (tier(v), tie_breaker(at), at)).collect();
    order.sort_unstable();
    for (_, _, at) in order {
        let v = &mut group[at];
        let change = missing.clamp(v.lower - v.alpha, v.upper - v.alpha);
        if change != 0.0 {
            v.shift(change);
            missing -= change;
        }
        if missing.abs() <= rounding {
            return;
        }
    }
}

/// Scales a C-SVC start that was optimal for another C, so that what was at the old bounds is at the new ones.
///
/// Otherwise all of those would be free, which is slower than a cold start. The old C is recognised by several
/// variables of each class having the same, largest ratio of coefficient to bound.
pub(crate) fn follow_bounds(variables: &mut [Variable]) {
    let ratio = |v: &Variable| v.alpha / (v.upper + v.lower);
    let largest = variables.iter().map(ratio).fold(0.0, f64::max);
    let was_bounded = |v: &Variable| ratio(v) >= largest * (1.0 - 1e-9);
    let count = |positive: bool| variables.iter().filter(|v| (v.upper > 0.0) == positive && was_bounded(v)).count();
    if largest > 0.0 && largest != 1.0 && count(true) > 1 && count(false) > 1 {
        variables.iter_mut().for_each(|v| v.alpha = rescaled(v, v.alpha / largest, was_bounded(v)));
    }
}

/// Puts each coefficient that only the rounding of a solve keeps off a bound onto it, if that moves it by at most `limit`.
/// As the only free variable, it would put the bias at an end of its interval, where one class may be predicted throughout.
pub(super) fn round_to_bounds(variables: &mut [Variable], limit: f64) {
    let largest = variables.iter().map(|v| v.alpha.abs()).fold(0.0, f64::max);
    // Rounding adds up over the steps, to 1e-12 of the largest coefficient on a hundred rows and more on thousands.
    let rounding = limit.min(1e-9 * largest);
    for v in variables.iter_mut().filter(|v| v.is_free()) {
        // A row of tiny weight has a box that is itself as small as the rounding.
        let is_near = |bound: &f64| (v.alpha - bound).abs() <= rounding.min(1e-6 * (v.upper - v.lower));
        v.alpha = [v.lower, v.upper].into_iter().find(is_near).unwrap_or(v.alpha);
    }
}

/// The coefficient of `v` after a change of C: exactly its new bound if it was at the old one, and otherwise `scaled`.
pub(crate) fn rescaled(v: &Variable, scaled: f64, was_bounded: bool) -> f64 {
    if was_bounded { v.lower + v.upper } else { scaled.clamp(v.lower, v.upper) }
}

/// Moves the free variables of a feasible C-SVC start to their `guesses`, as far as it stays feasible. This leaves the
/// gradients out of date.
pub(crate) fn move_free(variables: &mut [Variable], guesses: impl Iterator<Item = f64>) {
    let before: Vec<f64> = variables.iter().map(|v| v.alpha).collect();
    for (v, guess) in variables.iter_mut().zip(guesses).filter(|(v, _)| v.is_free()) {
        v.shift(guess - v.alpha);
    }
    // What the bounds cut off is shared among the free variables, in proportion to their room.
    let missing: f64 = variables.iter().zip(before).map(|(v, before)| before - v.alpha).sum();
    let room = |v: &Variable| (v.upper - v.alpha).min(v.alpha - v.lower);
    let share = (missing / variables.iter().map(room).sum::<f64>()).clamp(-1.0, 1.0);
    variables.iter_mut().filter(|v| v.is_free()).for_each(|v| v.shift(share * room(v)));
    repair(variables, 0.0);
}
