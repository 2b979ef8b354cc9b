use std::hint::select_unpredictable;

use rayon::prelude::*;
use svids_kernels::sweep::MIN_CURVATURE;

/// The variables that one thread scans at a time.
pub(super) const SHARE: usize = 1 << 14;

/// One coefficient of the quadratic program.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Variable {
    /// Its row of the kernel matrix.
    pub row: usize,
    /// Whether it is in the second group, which only nu-SVC has.
    pub second: bool,
    /// Its entry of `p`.
    pub linear: f64,
    pub lower: f64,
    pub upper: f64,
    pub alpha: f64,
    /// Its entry of `p - Ka`.
    pub gradient: f64,
}

impl Variable {
    /// A variable between zero and `bound`, which may be negative.
    pub fn new(row: usize, linear: f64, bound: f64, alpha: f64) -> Self {
        Self { row, second: false, linear, lower: bound.min(0.0), upper: bound.max(0.0), alpha, gradient: 0.0 }
    }

    pub fn group(&self) -> usize {
        usize::from(self.second)
    }

    /// Whether it is in `I_up`: it can be raised.
    pub fn in_up(&self) -> bool {
        self.alpha < self.upper
    }

    /// Whether it is in `I_low`: it can be lowered.
    pub fn in_low(&self) -> bool {
        self.alpha > self.lower
    }

    pub fn is_free(&self) -> bool {
        self.in_up() & self.in_low()
    }

    /// By how much it violates the KKT conditions, given its `gradient` less the bias. This is negative at a bound that
    /// the gradient pushes against.
    #[inline]
    pub fn violation(&self, gradient: f64) -> f64 {
        let up = if self.in_up() { gradient } else { f64::NEG_INFINITY };
        up.max(if self.in_low() { -gradient } else { f64::NEG_INFINITY })
    }

    /// Adds `change`. A result within rounding error of a bound is set to the bound.
    pub fn shift(&mut self, change: f64) {
        let moved = self.alpha + change;
        let rounding = 4.0 * f64::EPSILON * self.alpha.abs().max(moved.abs());
        self.alpha = match change > 0.0 {
            true if moved >= self.upper - rounding => self.upper,
            false if moved <= self.lower + rounding => self.lower,
            _ => moved,
        };
    }
}

/// The SMO step that raises `up` and lowers `low`: the Newton step for `slope` and `curvature`, clipped to the box.
pub(crate) fn pair_step(up: &Variable, low: &Variable, slope: f64, curvature: f64) -> f64 {
    (slope / curvature.max(MIN_CURVATURE)).min(up.upper - up.alpha).min(low.alpha - low.lower)
}

/// The state of the Karush-Kuhn-Tucker (KKT) conditions in each group of a set of variables.
#[derive(Debug, Clone, Copy)]
pub(super) struct Kkt([Group; 2]);

#[derive(Debug, Clone, Copy)]
struct Group {
    /// The largest gradient in `I_up`.
    up: f64,
    /// The smallest gradient in `I_low`.
    low: f64,
    free: usize,
    free_sum: f64,
}

impl Group {
    const EMPTY: Self = Self { up: f64::NEG_INFINITY, low: f64::INFINITY, free: 0, free_sum: 0.0 };

    fn of(variables: &[Variable]) -> Self {
        let mut group = Self::EMPTY;
        for v in variables {
            // One branch that is seldom taken is faster than a branch on the bound, which cannot be predicted.
            if (v.gradient > group.up) & v.in_up() {
                group.up = v.gradient;
            }
            if (v.gradient < group.low) & v.in_low() {
                group.low = v.gradient;
            }
            group.free += usize::from(v.is_free());
            group.free_sum += select_unpredictable(v.is_free(), v.gradient, 0.0);
        }
        group
    }

    fn join(self, other: Self) -> Self {
        let (free, free_sum) = (self.free + other.free, self.free_sum + other.free_sum);
        Self { up: self.up.max(other.up), low: self.low.min(other.low), free, free_sum }
    }
}

impl Kkt {
    pub fn of(variables: &[Variable]) -> Self {
        let (first, second) = variables.split_at(variables.partition_point(|v| !v.second));
        Self([first, second].map(|variables| {
            match variables.len() > SHARE {
                true => variables
                    .par_chunks(SHARE)
                    .map(Group::of)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .fold(Group::EMPTY, Group::join),
                false => Group::of(variables),
            }
        }))
    }

    /// The KKT violation of the maximal violating pair, which is at most zero at the optimum.
    pub fn gap(&self) -> f64 {
        self.0.iter().map(|group| group.up - group.low).fold(f64::NEG_INFINITY, f64::max)
    }

    pub fn free(&self) -> usize {
        self.0[0].free + self.0[1].free
    }

    /// Each group's bias: the mean gradient of its free variables or, if there are none, the middle of the interval
    /// that the KKT conditions allow.
    pub fn biases(&self) -> [f64; 2] {
        self.0.map(|group| match (group.up.is_finite(), group.low.is_finite()) {
            _ if group.free > 0 => group.free_sum / group.free as f64,
            (true, true) => group.up.midpoint(group.low),
            (true, false) => group.up,
            (false, true) => group.low,
            (false, false) => 0.0,
        })
    }

    /// How far the gradient of `v` is from putting it in its group's maximal violating pair.
    pub fn distance_from_pair(&self, v: &Variable) -> f64 {
        let group = &self.0[v.group()];
        let up = if v.in_up() { group.up - v.gradient } else { f64::INFINITY };
        up.min(if v.in_low() { v.gradient - group.low } else { f64::INFINITY })
    }
}

/// A number for each position that is unique and looks random, so that ties are broken fairly and reproducibly.
pub(super) fn tie_breaker(position: usize) -> u32 {
    let mixed = (position as u32).wrapping_mul(0x9e37_79b1);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}
