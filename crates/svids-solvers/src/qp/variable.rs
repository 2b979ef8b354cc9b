use svids_kernels::sweep::LEAST_CURVATURE;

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

    pub fn can_rise(&self) -> bool {
        self.alpha < self.upper
    }

    pub fn can_fall(&self) -> bool {
        self.alpha > self.lower
    }

    pub fn is_free(&self) -> bool {
        self.can_rise() & self.can_fall()
    }

    /// Adds `change`, landing exactly on a bound that rounding would leave it beside.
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

/// The best step that raises one variable and lowers another, given the objective's slope and curvature that way.
pub(crate) fn pair_step(rising: &Variable, falling: &Variable, slope: f64, curvature: f64) -> f64 {
    (slope / curvature.max(LEAST_CURVATURE)).min(rising.upper - rising.alpha).min(falling.alpha - falling.lower)
}

/// How far from optimal each group of a set of variables is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Standing([Group; 2]);

#[derive(Debug, Clone, Copy)]
struct Group {
    /// The largest gradient of a variable that can rise.
    rising: f64,
    /// The smallest of one that can fall.
    falling: f64,
    free: usize,
    free_sum: f64,
}

impl Standing {
    pub fn of(variables: &[Variable]) -> Self {
        let (first, second) = variables.split_at(variables.partition_point(|v| !v.second));
        Self([first, second].map(|variables| {
            let mut group = Group { rising: f64::NEG_INFINITY, falling: f64::INFINITY, free: 0, free_sum: 0.0 };
            for v in variables {
                // Tests that seldom pass come first: which bound a variable is at cannot be predicted.
                if (v.gradient > group.rising) & v.can_rise() {
                    group.rising = v.gradient;
                }
                if (v.gradient < group.falling) & v.can_fall() {
                    group.falling = v.gradient;
                }
                if v.is_free() {
                    group.free += 1;
                    group.free_sum += v.gradient;
                }
            }
            group
        }))
    }

    /// The largest violation by a pair; at most zero at the optimum.
    pub fn gap(&self) -> f64 {
        self.0.iter().map(|group| group.rising - group.falling).fold(f64::NEG_INFINITY, f64::max)
    }

    pub fn free(&self) -> usize {
        self.0[0].free + self.0[1].free
    }

    /// Each group's mean free gradient or, with none free, the middle of the range that the bounded ones leave.
    pub fn biases(&self) -> [f64; 2] {
        self.0.map(|group| match (group.rising.is_finite(), group.falling.is_finite()) {
            _ if group.free > 0 => group.free_sum / group.free as f64,
            (true, true) => group.rising.midpoint(group.falling),
            (true, false) => group.rising,
            (false, true) => group.falling,
            (false, false) => 0.0,
        })
    }

    /// How far the gradient of `v` is from being one of its group's extremes.
    pub fn behind_extreme(&self, v: &Variable) -> f64 {
        let group = &self.0[v.group()];
        let rising = if v.can_rise() { group.rising - v.gradient } else { f64::INFINITY };
        rising.min(if v.can_fall() { v.gradient - group.falling } else { f64::INFINITY })
    }
}

/// A number for each position that is unique and looks random, so that ties are broken fairly and reproducibly.
pub(super) fn scramble(position: usize) -> u32 {
    let mixed = (position as u32).wrapping_mul(0x9e37_79b1);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
}
