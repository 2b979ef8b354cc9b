use std::borrow::Cow;

use ndarray::ArrayView2;
use rayon::prelude::*;
use svids_core::{Control, DataError, Rows};
use svids_kernels::{Basis, BinaryRows, Block, Kernel, Layout, Precision, Product, TruncatedMatrix, order_for_solving};

use super::Variable;
use crate::Error;

/// The kernel values computed between two checks for cancellation.
const VALUES_BETWEEN_CHECKS: usize = 1 << 28;

/// Feature values that a product lays out at a time, so that its memory does not grow with the support vectors.
const COPIED_VALUES: usize = 1 << 19;

/// For no more rows than this, laying out the support vectors takes longer than the plain sums.
const FEW_TARGETS: usize = 4;

/// The rows whose products with some `sources` are computed between two checks for cancellation.
fn rows_between_checks(sources: usize) -> usize {
    (VALUES_BETWEEN_CHECKS / sources).max(1 << 12)
}

/// A square matrix of finite kernel values.
pub(crate) struct Gram<'a> {
    values: Cow<'a, [f64]>,
    size: usize,
}

impl<'a> Gram<'a> {
    pub fn new(array: ArrayView2<'a, f64>) -> Result<Self, DataError> {
        let size = array.nrows();
        DataError::check_length("columns in the Gram matrix", size, array.ncols())?;
        let values: Cow<'_, [f64]> = array.to_slice().map_or_else(|| array.iter().copied().collect(), Cow::Borrowed);
        // A part has no early exit, so that it is vectorised.
        let is_finite = |part: &[f64]| part.iter().fold(true, |finite, value| finite & value.is_finite());
        if !values.par_chunks(1 << 14).with_min_len(4).all(is_finite) {
            let at = values.iter().take_while(|value| value.is_finite()).count();
            return Err(DataError::NotFinite { row: at / size, column: at % size });
        }
        Ok(Self { values, size })
    }

    /// A matrix of computed values. If one has overflowed, the solve fails.
    pub fn unchecked(values: impl Into<Cow<'a, [f64]>>, size: usize) -> Self {
        Self { values: values.into(), size }
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.size..][..self.size]
    }
}

/// Where kernel values come from.
#[derive(Clone, Copy)]
pub(crate) enum Matrix<'a> {
    Kernel(Kernel, &'a Rows<'a>),
    Gram(&'a Gram<'a>),
    /// This and the next stand in for a kernel and its rows during a solve.
    Binary(&'a BinaryRows),
    /// The stored values serve in `f32`, and the kernel and its rows in `f64`.
    Truncated(&'a TruncatedMatrix, Kernel, &'a Rows<'a>),
}

impl<'a> Matrix<'a> {
    pub fn is_radial(self) -> bool {
        matches!(self, Self::Kernel(Kernel::Rbf { .. }, _) | Self::Binary(_) | Self::Truncated(..))
    }

    pub fn diagonal(self, row: usize) -> f64 {
        match self {
            Self::Kernel(kernel, rows) => kernel.diagonal(rows.row(row)),
            Self::Gram(gram) => gram.row(row)[row],
            Self::Binary(_) | Self::Truncated(..) => 1.0,
        }
    }

    /// A bound on the size of the kernel values among `variables`.
    pub fn magnitude(self, variables: &[Variable]) -> f64 {
        let of = |v: &Variable| match self {
            Self::Kernel(kernel, rows) => kernel.magnitude(rows.row(v.row)),
            Self::Gram(gram) => gram.row(v.row)[v.row].abs(),
            Self::Binary(_) | Self::Truncated(..) => 1.0,
        };
        variables.iter().map(of).fold(0.0, f64::max)
    }

    /// Roughly the processor cycles that one value takes.
    pub fn cycles_per_value(self, variables: &[Variable]) -> f64 {
        let Self::Kernel(_, rows) = self else { return 2.0 };
        let sample: Vec<_> = variables.iter().step_by(variables.len() / 64 + 1).map(|v| rows.row(v.row)).collect();
        Layout::plan(&sample).1
    }

    /// The positions of `variables` in the order in which their rows are cheapest to compute with.
    pub fn order(self, variables: &[Variable]) -> Vec<usize> {
        match self {
            Self::Kernel(kernel, rows) => order_for_solving(kernel, variables.len(), &|at| rows.row(variables[at].row)),
            _ => (0..variables.len()).collect(),
        }
    }

    /// `Σ_j c_j K(i, j)` for each row `i` of `targets`, over `sources` of rows `j` and coefficients `c_j`.
    pub fn product(
        self,
        precision: Precision,
        targets: &[usize],
        sources: &[(usize, f64)],
        control: &Control,
    ) -> Result<Vec<f64>, Error> {
        if sources.is_empty() || targets.is_empty() {
            return Ok(vec![0.0; targets.len()]);
        }
        match self {
            Self::Gram(gram) => {
                // By symmetry, only the sources' rows are read.
                let add = |(sums, targets): (&mut [f64], &[usize])| {
                    for (row, c) in sources.iter().map(|(source, c)| (gram.row(*source), c)) {
                        sums.iter_mut().zip(targets).for_each(|(sum, target)| *sum += c * row[*target]);
                    }
                };
                let mut sums = vec![0.0; targets.len()];
                let share = targets.len().div_ceil(rayon::current_num_threads()).max((1 << 15) / sources.len()).max(64);
                sums.par_chunks_mut(share).zip(targets.par_chunks(share)).for_each(add);
                Ok(sums)
            }
            Self::Binary(rows) => {
                let mut sums = Vec::with_capacity(targets.len());
                for part in targets.chunks(rows_between_checks(sources.len())) {
                    control.check()?;
                    sums.extend(rows.product(precision, part, sources));
                }
                Ok(sums)
            }
            Self::Truncated(values, ..) if precision == Precision::Single => Ok(values.product(targets, sources)),
            Self::Truncated(_, kernel, rows) => {
                Self::Kernel(kernel, rows).product(precision, targets, sources, control)
            }
            // The linear kernel lays nothing out, and its weight vector is cheaper than many plain sums.
            Self::Kernel(kernel, rows)
                if targets.len() <= FEW_TARGETS
                    && precision == Precision::Double
                    && (kernel != Kernel::Linear || sources.len() <= 1024) =>
            {
                let term =
                    |target: usize, (source, c): &(usize, f64)| c * kernel.value(rows.row(target), rows.row(*source));
                let sum = |target: &usize| sources.iter().map(|source| term(*target, source)).sum::<f64>();
                let cost = sources.len() * (1 + rows.values().len() / rows.len());
                Ok(targets.par_iter().with_min_len(1 + (1 << 16) / cost).map(sum).collect())
            }
            Self::Kernel(kernel, rows) => {
                // The linear kernel's product copies nothing.
                let copied = if kernel == Kernel::Linear { 0 } else { rows.values().len() / rows.len() };
                let mut sums = vec![0.0; targets.len()];
                for sources in sources.chunks(COPIED_VALUES.checked_div(copied).map_or(usize::MAX, |n| n.max(1024))) {
                    let (vectors, coefficients): (Vec<_>, Vec<_>) =
                        sources.iter().map(|(j, c)| (rows.row(*j), *c)).unzip();
                    let product =
                        Product::new(kernel, precision, &vectors, &coefficients, 1).skipping_far(kernel, &vectors);
                    let step = rows_between_checks(sources.len());
                    for (part, sums) in targets.chunks(step).zip(sums.chunks_mut(step)) {
                        control.check()?;
                        let terms = product.apply_in_order(part.len(), &|at| rows.row(part[at]));
                        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                    }
                }
                Ok(sums)
            }
        }
    }

    /// The values of each of `rows` with each of `columns`, in `f64`.
    pub fn values(self, rows: &[usize], columns: &[usize]) -> Vec<f64> {
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        match self {
            Self::Gram(gram) => {
                for row in rows.iter().map(|row| gram.row(*row)) {
                    values.extend(columns.iter().map(|column| row[*column]));
                }
            }
            Self::Kernel(kernel, all) | Self::Truncated(_, kernel, all) => {
                let [queries, vectors] = [rows, columns].map(|at| at.iter().map(|at| all.row(*at)).collect::<Vec<_>>());
                let basis = Basis::<f64>::of(kernel, &vectors);
                let mut padded = vec![Block::splat(0.0); rows.len() * basis.blocks()];
                basis.fill(&queries, 0, &mut padded);
                for row in padded.chunks(basis.blocks().max(1)) {
                    values.extend_from_slice(&Block::flat(row)[..columns.len()]);
                }
            }
            Self::Binary(all) => {
                for row in rows {
                    values.extend(all.product(Precision::Double, columns, &[(*row, 1.0)]));
                }
            }
        }
        values
    }
}
