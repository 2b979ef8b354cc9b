//! The proximal point method on the dual (Rockafellar, 1976), with Newton's method for each step. It suits rows with
//! few columns, and its speed depends little on C or on the columns' scales.
//!
//! A proximal step maximises the dual less `|a - centre|² / (2 sigma)`. Its solution is
//! `a_i = clip(centre_i + sigma (p_i - w·x_i - b))`, where `w` and `b` minimise a convex piecewise quadratic whose
//! gradient is the residual of `w = Σ a_i x_i` and of the equality constraint. Newton's method with an exact line
//! search solves that in finitely many steps. Its Hessian involves only the free variables.

use svids_kernels::linear::add_scaled;

use super::hessian::Hessian;
use super::problem::Problem;
use crate::Error;
use crate::qp::variable::Variable;

/// The first `sigma`, as a share of the one at which a typical variable would cross its box.
const FIRST_SIGMA: f64 = 0.5;

/// The factor by which `sigma` grows from one proximal step to the next.
const GROWTH: f64 = 4.0;

/// The most proximal steps, and the most Newton steps within one.
const MAX_PROXIMAL_STEPS: usize = 40;
const MAX_NEWTON_STEPS: u64 = 60;

/// The most evaluations in a line search.
const MAX_EVALUATIONS: usize = 60;

/// The state between proximal steps.
pub(super) struct Proximal<'a> {
    problem: &'a Problem<'a>,
    pub variables: &'a mut [Variable],
    /// `w`, and then each group's bias.
    primal: Vec<f64>,
    /// `Σ a_i x_i - w`, and then each group's excess over its required sum.
    pub residual: Vec<f64>,
    pub sigma: f64,
    /// The largest violation of the KKT conditions after the last step.
    pub worst: f64,
}

/// One proximal step, on the variables that were not shrunk.
pub(super) struct Newton<'a> {
    problem: &'a Problem<'a>,
    pub variables: Vec<Variable>,
    /// The coefficients before clipping.
    unclipped: Vec<f64>,
    pub sigma: f64,
    primal: &'a mut [f64],
    pub residual: &'a mut [f64],
}

/// What a Newton step found.
pub(super) struct Step {
    /// The rate at which the objective began to fall.
    pub slope: f64,
    /// Whether any variable reached or left a bound.
    pub crossed: bool,
}

/// Roughly the processor cycles for `count` variables whose rows have `nonzeros` values in `width` columns.
pub(super) fn cycles(count: f64, width: f64, nonzeros: f64) -> f64 {
    let (hessian, passes) = (0.25 * count * width * nonzeros, 30.0 * count * (60.0 + 1.5 * nonzeros));
    // Setting up an update of the Hessian takes less for very few rows.
    let setup = (200.0 * count).min(30_000.0);
    let factorisations = (40.0 + width / 4.0) * (setup + width * width * (50.0 + width / 20.0));
    hessian + passes + factorisations
}

/// Returns the number of Newton steps.
pub(super) fn solve(problem: &Problem<'_>, variables: &mut [Variable]) -> Result<u64, Error> {
    let (mut proximal, mut steps) = (Proximal::new(problem, variables), 0);
    for _ in 0..MAX_PROXIMAL_STEPS {
        let before = proximal.worst;
        let solved = proximal.step(&mut steps, |newton| {
            let mut hessian = Hessian::new(problem.width, newton.variables.len());
            move |newton: &mut Newton<'_>| {
                hessian.update(problem, &newton.variables)?;
                // A step that stays on one quadratic piece reaches the minimum.
                Ok(!newton.step(&hessian.solve(newton.sigma, newton.residual)).crossed)
            }
        })?;
        if solved && proximal.is_optimal() || !problem.poll(steps)? {
            break;
        }
        if !solved {
            // The step was too long. Its violations say little, and shrinking by them can make the method diverge.
            proximal.sigma /= GROWTH;
            proximal.worst = proximal.worst.max(before);
        } else if proximal.worst < 2.0 * before {
            proximal.sigma *= GROWTH;
        }
    }
    Ok(steps)
}

impl<'a> Proximal<'a> {
    pub fn new(problem: &'a Problem<'a>, variables: &'a mut [Variable]) -> Self {
        let (primal, residual) = ([problem.weights(variables), vec![0.0; 2]].concat(), vec![0.0; problem.width + 2]);
        let mut this = Self { problem, variables, primal, residual, sigma: 0.0, worst: f64::INFINITY };
        this.set_gradients();
        let total = |of: fn(&Variable) -> f64| this.variables.iter().map(|v| of(v).abs()).sum::<f64>();
        // An unfinished start can have gradients far larger than those at the optimum, which are of the order of `p`.
        let sizes = [total(|v| v.gradient), total(|v| v.linear)].into_iter().filter(|size| *size > 0.0);
        this.sigma = FIRST_SIGMA * total(|v| v.upper - v.lower) / sizes.reduce(f64::min).unwrap_or(1.0);
        this
    }

    /// Takes one proximal step, and returns whether it was solved. `start` makes the function that takes a Newton step
    /// and says so. Those are counted in `steps`.
    pub fn step<F>(&mut self, steps: &mut u64, start: impl FnOnce(&Newton<'_>) -> F) -> Result<bool, Error>
    where
        F: FnMut(&mut Newton<'_>) -> Result<bool, Error>,
    {
        let (variables, sigma) = (&mut *self.variables, self.sigma);
        // Shrinking: a variable that is pushed against its bound by more than the worst violation will hardly move.
        let is_active = |v: &Variable| v.violation(v.gradient) >= -self.worst;
        let active: Vec<usize> = (0..variables.len()).filter(|at| is_active(&variables[*at])).collect();
        let mut newton = Newton {
            problem: self.problem,
            variables: active.iter().map(|at| variables[*at]).collect(),
            unclipped: active.iter().map(|at| variables[*at].alpha + sigma * variables[*at].gradient).collect(),
            sigma,
            primal: &mut self.primal,
            residual: &mut self.residual,
        };
        let mut newton_step = start(&newton);
        newton.clip();
        let (mut solved, last_step) = (false, *steps + MAX_NEWTON_STEPS);
        while !solved && *steps < last_step && self.problem.poll(*steps)? {
            (solved, *steps) = (newton_step(&mut newton)?, *steps + 1);
        }
        active.iter().zip(newton.variables).for_each(|(at, v)| variables[*at] = v);
        self.set_gradients();
        self.worst = self.variables.iter().map(|v| v.violation(v.gradient)).fold(0.0, f64::max);
        Ok(solved)
    }

    /// Whether the KKT conditions hold for `w`, with room to spare.
    pub fn is_optimal(&self) -> bool {
        self.worst <= 0.25 * self.problem.tolerance
    }

    fn set_gradients(&mut self) {
        let projections = self.problem.project(self.variables, &self.primal);
        self.variables.iter_mut().zip(projections).for_each(|(v, projection)| v.gradient = v.linear - projection);
    }
}

impl Newton<'_> {
    /// Moves to the minimum along `direction`.
    pub fn step(&mut self, direction: &[f64]) -> Step {
        let (weights, rates) = (&direction[..self.problem.width], self.problem.project(&self.variables, direction));
        let slope: f64 = direction.iter().zip(&*self.residual).map(|(d, r)| d * r).sum();
        if !(slope.is_finite() && slope > 0.0) {
            return Step { slope: 0.0, crossed: false };
        }
        let length = self.line_search(slope, weights.iter().map(|d| d * d).sum(), &rates);
        self.primal.iter_mut().zip(direction).for_each(|(w, d)| *w += length * d);
        self.residual.iter_mut().zip(weights).for_each(|(r, d)| *r -= length * d);
        self.unclipped.iter_mut().zip(rates).for_each(|(unclipped, rate)| *unclipped -= self.sigma * length * rate);
        Step { slope, crossed: self.clip() }
    }

    /// Sets the coefficients from their unclipped values. Returns whether any reached or left a bound.
    fn clip(&mut self) -> bool {
        let mut crossed = false;
        for (v, unclipped) in self.variables.iter_mut().zip(&self.unclipped) {
            let alpha = unclipped.clamp(v.lower, v.upper);
            if alpha != v.alpha {
                let (change, was_free) = (alpha - v.alpha, v.is_free());
                v.alpha = alpha;
                crossed |= !(was_free && v.is_free());
                add_scaled(self.residual, change, self.problem.row(v));
                self.residual[self.problem.width + v.group()] += change;
            }
        }
        crossed
    }

    /// The step length at which the objective stops falling. It starts to fall at `slope`. Per unit of length, each
    /// gradient falls by its entry of `rates`, and `w` moves by a vector of squared norm `squared_norm`.
    fn line_search(&self, slope: f64, squared_norm: f64, rates: &[f64]) -> f64 {
        let (mut low, mut high, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..MAX_EVALUATIONS {
            let (mut derivative, mut curvature) = (length * squared_norm - slope, squared_norm);
            for ((v, unclipped), rate) in self.variables.iter().zip(&self.unclipped).zip(rates) {
                let moved = unclipped - self.sigma * length * rate;
                let clipped = moved.max(v.lower).min(v.upper);
                derivative -= (clipped - v.alpha) * rate;
                curvature += if clipped == moved { self.sigma * rate * rate } else { 0.0 };
            }
            if derivative.abs() <= 1e-3 * slope {
                break;
            }
            *(if derivative < 0.0 { &mut low } else { &mut high }) = length;
            length = match length - derivative / curvature {
                next if low < next && next < high => next,
                _ if high.is_infinite() => 2.0 * low,
                _ if low == 0.0 => high / 8.0,
                _ => low.midpoint(high),
            };
        }
        length
    }
}
