//! What all the fits on one fold have in common.

use svids_core::{Duplicates, Rows, TrainingSet};
use svids_eval::Fold;
use svids_kernels::{Combination, Kernel};
use svids_solvers::Distinct;
use svids_solvers::ndarray::{ArcArray2, Array1, Array2};

use crate::Result;

/// `exp` of minus this is zero in `f64`.
const UNDERFLOW: f64 = 750.0;

/// A fold that holds identical rows once.
pub(super) struct MergedFold {
    /// Each row has the total weight of its duplicates.
    pub train: TrainingSet<'static>,
    pub test: Rows<'static>,
    /// The merged row of each of the fold's test rows.
    merged_test_row: Vec<usize>,
    /// The training rows' squared distances or dot products, with one another and with the test rows.
    inner: Option<[Array2<f64>; 2]>,
}

/// One kernel's values on a fold.
pub(super) struct KernelMatrices {
    /// Among the training rows.
    pub gram: ArcArray2<f64>,
    /// Of each training row with the test rows.
    test: Array2<f64>,
}

impl MergedFold {
    pub fn new(Fold { train, test }: &Fold) -> Result<Self> {
        let class = |row: usize| train.labels[row].index();
        let points = Distinct::new(Some(&train.rows), train.len(), &class, train.weights.as_deref(), None)?.points;
        let (rows, weights): (Vec<usize>, Vec<f64>) = points.iter().map(|point| (point.row, point.weight)).unzip();
        let Duplicates { group_of, first_row } = Duplicates::find(&test.rows);
        let (train, test) = (train.select(&rows).weights(weights), test.rows.select(&first_row));
        Ok(Self { train, test, merged_test_row: group_of, inner: None })
    }

    /// The memory that [`MergedFold::compute_inner`] takes.
    pub fn matrix_bytes(&self) -> usize {
        self.train.len() * (self.train.len() + self.test.len()) * size_of::<f64>()
    }

    /// Computes what `kernel` and those of a smaller gamma are functions of.
    pub fn compute_inner(&mut self, kernel: Kernel) -> Result<()> {
        let train = &self.train.rows;
        self.inner = Some([kernel.inner_matrix(train, train)?, kernel.inner_matrix(train, &self.test)?]);
        Ok(())
    }

    /// The gamma from which the RBF kernel is zero between all rows that differ; infinite if it is not known.
    pub fn saturating_gamma(&self) -> f64 {
        let distances = self.inner.iter().flatten().flatten().copied();
        distances.filter(|distance| *distance > 0.0).reduce(f64::min).map_or(f64::INFINITY, |least| UNDERFLOW / least)
    }

    /// There are none before [`MergedFold::compute_inner`].
    pub fn matrices(&self, kernel: Kernel) -> Result<Option<KernelMatrices>> {
        let Some([train, test]) = &self.inner else { return Ok(None) };
        Ok(Some(KernelMatrices { gram: kernel.of_inner(train.view())?.into(), test: kernel.of_inner(test.view())? }))
    }

    /// `Σ_j coefficients[j] K(row, j)` for each merged test row.
    pub fn project(&self, kernel: Kernel, matrices: Option<&KernelMatrices>, coefficients: &[f64]) -> Result<Vec<f64>> {
        let support = coefficients.iter().copied().enumerate().filter(|(_, coefficient)| *coefficient != 0.0);
        let Some(KernelMatrices { test, .. }) = matrices else {
            let (rows, coefficients): (Vec<usize>, Vec<f64>) = support.unzip();
            return Ok(Combination::new(kernel, self.train.rows.select(&rows), coefficients)?.project(&self.test)?);
        };
        let mut sums = Array1::zeros(test.ncols());
        support.for_each(|(row, coefficient)| sums.scaled_add(coefficient, &test.row(row)));
        Ok(sums.to_vec())
    }

    /// Gives each of the fold's test rows the value of its merged row, plus `bias`.
    pub fn spread(&self, values: &[f64], bias: f64) -> Vec<f64> {
        self.merged_test_row.iter().map(|row| values[*row] + bias).collect()
    }
}
