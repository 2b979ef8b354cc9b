//! The state, limits and progress of one solve.

use svids_core::{Control, Progress};
use svids_kernels::Precision;

use super::cache::Arena;
use super::{Matrix, Variable};
use crate::{Error, KernelError, Settings, Stop};

/// The state that the levels of one solve share.
pub(super) struct Solver<'a> {
    pub matrix: Matrix<'a>,
    pub precision: Precision,
    /// A bound on the size of kernel values.
    pub magnitude: f64,
    pub cycles_per_value: f64,
    pub memory_bytes: usize,
    pub arena: Arena,
    pub steps: u64,
    pub max_steps: u64,
    /// Roughly the processor cycles spent so far, and the number at which the solve halts.
    cycles: f64,
    pub max_cycles: f64,
    /// Set to end the solve early. Each level still updates its gradients on the way out.
    pub halted: Option<Stop>,
    pub control: &'a Control,
    /// The whole problem's gap when it was last known.
    pub gap: f64,
    /// The most variables that SMO is given. It is lowered whenever the kernel cache fills.
    pub max_smo_size: usize,
}

impl<'a> Solver<'a> {
    pub fn new(matrix: Matrix<'a>, variables: &[Variable], settings: &'a Settings) -> Result<Self, Error> {
        let magnitude = matrix.magnitude(variables);
        let largest_bound = variables.iter().map(|v| v.upper - v.lower).fold(0.0, f64::max);
        if !(magnitude * magnitude * largest_bound).is_finite() {
            return Err(KernelError::Overflow.into());
        }
        // A merged row's bound is large, but its coefficient seldom is.
        let typical_bound = variables.iter().map(|v| v.upper - v.lower).sum::<f64>() / variables.len() as f64;
        let precision = match matrix {
            Matrix::Kernel(kernel, rows) if !variables.iter().any(|v| kernel.needs_f64(rows.row(v.row))) => {
                Precision::needed(kernel, magnitude, typical_bound, settings.tolerance)
            }
            Matrix::Binary(rows) => Precision::needed(rows.kernel(), magnitude, typical_bound, settings.tolerance),
            Matrix::Truncated(_, kernel, _) => Precision::needed(kernel, magnitude, typical_bound, settings.tolerance),
            _ => Precision::Double,
        };
        let stored = if let Matrix::Truncated(values, ..) = matrix { values.bytes() } else { 0 };
        let budget = settings.memory_bytes.saturating_sub(stored);
        Ok(Self {
            matrix,
            precision,
            magnitude,
            cycles_per_value: matrix.cycles_per_value(variables),
            // The rest is for the vectors that kernel products and SMO copy.
            memory_bytes: (budget - (budget / 4).min(8 << 20)).max(256 << 10),
            arena: Arena::default(),
            steps: 0,
            max_steps: settings.max_steps.unwrap_or(50_000_000 + 100 * variables.len() as u64),
            cycles: 0.0,
            max_cycles: f64::INFINITY,
            halted: None,
            control: &settings.control,
            gap: f64::INFINITY,
            max_smo_size: usize::MAX,
        })
    }

    /// The gap to aim for. In `f32` it leaves room for rounding, so that the check in `f64` seldom needs another round.
    pub fn target(&self, tolerance: f64) -> f64 {
        if self.precision == Precision::Single { 0.8 * tolerance } else { tolerance }
    }

    /// Counts `cycles` of work, and halts the solve once there have been too many.
    pub fn spend(&mut self, cycles: f64) {
        self.cycles += cycles;
        if self.cycles > self.max_cycles {
            self.halted.get_or_insert(Stop::StepLimit);
        }
    }

    /// Reports progress, and fails if the job has been cancelled.
    pub fn poll(&self) -> Result<(), Error> {
        self.control.report(Progress { stage: "solve", done: self.steps, total: None, gap: Some(self.gap) });
        Ok(self.control.check()?)
    }

    /// Computes from scratch the gradients of the variables that are `wanted`, and returns the largest change.
    pub fn recompute(
        &self,
        variables: &mut [Variable],
        precision: Precision,
        wanted: impl Fn(&Variable) -> bool,
    ) -> Result<f64, Error> {
        let sources: Vec<_> = variables.iter().filter(|v| v.alpha != 0.0).map(|v| (v.row, v.alpha)).collect();
        let targets: Vec<_> = variables.iter().filter(|v| !sources.is_empty() && wanted(v)).map(|v| v.row).collect();
        let sums = self.matrix.product(precision, &targets, &sources, self.control)?;
        let mut largest = 0.0_f64;
        for (v, sum) in variables.iter_mut().filter(|v| wanted(v)).zip(sums.into_iter().chain(std::iter::repeat(0.0))) {
            largest = largest.max((v.linear - sum - v.gradient).abs());
            v.gradient = v.linear - sum;
        }
        Ok(largest)
    }
}
