//! What is worked out about the rows once, before one solve or several on the same variables.

use svids_kernels::{BinaryRows, TruncatedMatrix};

use super::{Matrix, Variable};
use crate::Settings;

/// For fewer variables, a truncated matrix saves less than it takes to compute.
const MIN_TRUNCATED_VARIABLES: usize = 2048;

/// The order in which the variables are solved, and a faster form of their matrix if there is one.
#[derive(Debug, Clone)]
pub(crate) struct Prepared {
    /// For each position in turn, the one to swap it with. Every subproblem inherits the order that this gives.
    swaps: Vec<usize>,
    binary: Option<BinaryRows>,
    truncated: Option<TruncatedMatrix>,
}

impl Prepared {
    pub(super) fn new(matrix: Matrix<'_>, variables: &[Variable], settings: &Settings) -> Self {
        let (first, second) = variables.split_at(variables.partition_point(|v| !v.second));
        let mut order = matrix.order(first);
        order.extend(matrix.order(second).into_iter().map(|at| first.len() + at));
        let (mut binary, mut truncated) = (None, None);
        if let Matrix::Kernel(kernel, rows) = matrix {
            // In regression, two variables share a row.
            let mut is_new = vec![true; rows.len()];
            let used = order.iter().map(|at| variables[*at].row).filter(|row| std::mem::take(&mut is_new[*row]));
            let used: Vec<usize> = used.collect();
            binary = BinaryRows::new(kernel, rows, &used);
            if binary.is_none() && used.len() >= MIN_TRUNCATED_VARIABLES {
                let is_cancelled = || settings.control.check().is_err();
                truncated = TruncatedMatrix::new(kernel, rows, &used, settings.memory_bytes / 8 * 7, &is_cancelled);
            }
        }
        Self { swaps: swaps_into(order), binary, truncated }
    }

    /// Runs `solve` on the fastest form of `matrix`, with the variables in order.
    pub(super) fn solve<R>(
        &self,
        matrix: Matrix<'_>,
        variables: &mut [Variable],
        solve: impl FnOnce(Matrix<'_>, &mut [Variable]) -> R,
    ) -> R {
        let matrix = match (matrix, &self.binary, &self.truncated) {
            (_, Some(rows), _) => Matrix::Binary(rows),
            (Matrix::Kernel(kernel, rows), _, Some(values)) => Matrix::Truncated(values, kernel, rows),
            _ => matrix,
        };
        self.swaps.iter().enumerate().for_each(|(at, other)| variables.swap(at, *other));
        let result = solve(matrix, variables);
        self.swaps.iter().enumerate().rev().for_each(|(at, other)| variables.swap(at, *other));
        result
    }
}

/// The swaps after which position `i` has what was at `order[i]`.
fn swaps_into(mut order: Vec<usize>) -> Vec<usize> {
    // From here on, `order` says where the wanted item lies now, and `wanted_at` where the item at a position belongs.
    let mut wanted_at = vec![0; order.len()];
    order.iter().enumerate().for_each(|(at, from)| wanted_at[*from] = at);
    for at in 0..order.len() {
        let (from, displaced) = (order[at], wanted_at[at]);
        (order[displaced], wanted_at[from]) = (from, displaced);
    }
    order
}
