use super::variable::{Variable, scramble};

/// Makes any start feasible: within the box, with the group's coefficients summing to `sum`.
///
/// It moves as few variables as it can, free ones first, since each one that leaves a bound is more work to come.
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
    let mut order: Vec<_> = group.iter().enumerate().map(|(at, v)| (tier(v), scramble(at), at)).collect();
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
