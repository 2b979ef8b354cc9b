use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use svids_core::{DataError, Row, Rows, check_weights};

use crate::kernel::check_queries;
use crate::product::KernelSums;
use crate::{Block, Error, Kernel, LANES, Precision, Product};

/// The point `Σ_j c_j φ(z_j)` of a kernel's feature space: a class centre, a sphere's centre, an SVM's normal vector.
///
/// A row's result is the same alone or in any batch, on any number of threads. Sparse rows may have columns past the
/// vectors' width; they count in distances.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Combination {
    kernel: Kernel,
    vectors: Rows<'static>,
    coefficients: Vec<f64>,
    #[serde(skip)]
    product: OnceLock<Product>,
    #[serde(skip)]
    squared_norm: OnceLock<f64>,
}

impl Combination {
    /// The point with one coefficient for each of `vectors`.
    pub fn new(kernel: Kernel, vectors: Rows<'static>, coefficients: Vec<f64>) -> Result<Self, Error> {
        kernel.check()?;
        let vectors = kernel.narrow(vectors);
        vectors.check_finite()?;
        DataError::check_length("coefficients", vectors.len(), coefficients.len())?;
        coefficients.iter().try_for_each(|c| Error::check_parameter("each coefficient", *c, true, "finite"))?;
        Ok(Self { kernel, vectors, coefficients, product: OnceLock::new(), squared_norm: OnceLock::new() })
    }

    /// The mean of `rows` in feature space, weighted if `weights` are given.
    pub fn mean<'a>(kernel: Kernel, rows: impl Into<Rows<'a>>, weights: Option<&[f64]>) -> Result<Self, Error> {
        let rows = kernel.narrow(rows.into()).into_owned();
        let mut shares = weights.map_or_else(|| vec![1.0; rows.len()], <[f64]>::to_vec);
        check_weights(&shares, rows.len())?;
        let total: f64 = shares.iter().sum();
        Error::check_positive("the total weight of the rows", total)?;
        shares.iter_mut().for_each(|share| *share /= total);
        Self::new(kernel, rows, shares)
    }

    /// The kernel whose feature space this is.
    pub fn kernel(&self) -> Kernel {
        self.kernel
    }

    /// The vectors `z_j`.
    pub fn vectors(&self) -> &Rows<'static> {
        &self.vectors
    }

    /// The coefficients `c_j`.
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The point times `factor`.
    pub fn scaled(&self, factor: f64) -> Result<Self, Error> {
        Self::new(self.kernel, self.vectors.clone(), self.coefficients.iter().map(|c| c * factor).collect())
    }

    /// `Σ_j c_j K(x, z_j)` for each row `x`: its dot product with the point.
    pub fn project<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<f64>, Error> {
        let rows = self.kernel.narrow(rows.into());
        check_queries(&rows, &self.vectors)?;
        Error::unless_overflowed(self.product().apply(rows.len(), &|index| rows.row(index)))
    }

    /// [`Combination::project`] for one row.
    pub fn project_row(&self, row: Row<'_>) -> Result<f64, Error> {
        if row.columns().is_none() && !self.vectors.is_sparse() {
            DataError::check_length("columns", self.vectors.width(), row.width())?;
        }
        row.check(0)?;
        Ok(Error::unless_overflowed(self.product().apply(1, &|_| row))?[0])
    }

    /// The squared length of the point.
    pub fn squared_norm(&self) -> f64 {
        *self.squared_norm.get_or_init(|| self.dot_unchecked(self))
    }

    /// The dot product of two points of one feature space.
    pub fn dot(&self, other: &Self) -> Result<f64, Error> {
        if self.kernel != other.kernel {
            return Err(Error::DifferentKernels);
        }
        check_queries(&other.vectors, &self.vectors)?;
        Ok(Error::unless_overflowed(vec![self.dot_unchecked(other)])?[0])
    }

    /// The feature-space distance from each row to the point.
    pub fn distances<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<f64>, Error> {
        let rows = self.kernel.narrow(rows.into());
        let distance = |(row, dot): (Row<'_>, f64)| root(self.kernel.diagonal(row) - 2.0 * dot + self.squared_norm());
        Error::unless_overflowed(rows.iter().zip(self.project(&rows)?).map(distance).collect())
    }

    fn dot_unchecked(&self, other: &Self) -> f64 {
        let dots = self.product().apply(other.vectors.len(), &|index| other.vectors.row(index));
        dots.iter().zip(&other.coefficients).map(|(dot, coefficient)| dot * coefficient).sum()
    }

    fn product(&self) -> &Product {
        self.product.get_or_init(|| {
            let precision = Precision::for_scoring(self.kernel, &self.coefficients);
            Product::new(self.kernel, precision, &self.vectors.iter().collect::<Vec<_>>(), &self.coefficients, 1)
        })
    }
}

impl PartialEq for Combination {
    fn eq(&self, other: &Self) -> bool {
        (self.kernel, &self.vectors, &self.coefficients) == (other.kernel, &other.vectors, &other.coefficients)
    }
}

/// The root of a squared distance that rounding may have taken below zero.
#[inline]
fn root(squared: f64) -> f64 {
    if squared < 0.0 { 0.0 } else { squared.sqrt() }
}

/// `Σ_j w_j |φ(x) - φ(z_j)|` for each row `x`: its summed feature-space distance to `vectors`.
pub fn summed_distances<'a, 'b>(
    kernel: Kernel,
    rows: impl Into<Rows<'a>>,
    vectors: impl Into<Rows<'b>>,
    weights: &[f64],
) -> Result<Vec<f64>, Error> {
    sum_distances(kernel, &kernel.narrow(rows.into()), &kernel.narrow(vectors.into()), weights)
}

fn sum_distances(kernel: Kernel, rows: &Rows<'_>, vectors: &Rows<'_>, weights: &[f64]) -> Result<Vec<f64>, Error> {
    kernel.check()?;
    vectors.check_finite()?;
    check_weights(weights, vectors.len())?;
    check_queries(rows, vectors)?;
    let mut diagonal: Vec<f64> = vectors.iter().map(|row| kernel.diagonal(row)).collect();
    diagonal.resize(diagonal.len().next_multiple_of(LANES), 0.0);
    let to_distances = |row: Row<'_>, block: usize, values: &mut [Block<f64>]| {
        let own = kernel.diagonal(row);
        for (value, other) in Block::flat_mut(values).iter_mut().zip(&diagonal[block * LANES..]) {
            *value = root(own + other - 2.0 * *value);
        }
    };
    let kernel_sums = KernelSums::new(kernel, &vectors.iter().collect::<Vec<_>>(), weights, 1);
    Error::unless_overflowed(kernel_sums.apply(rows.len(), &|index| rows.row(index), Some(&to_distances)))
}

#[derive(Deserialize)]
struct Unchecked {
    kernel: Kernel,
    vectors: Rows<'static>,
    coefficients: Vec<f64>,
}

impl TryFrom<Unchecked> for Combination {
    type Error = Error;

    fn try_from(raw: Unchecked) -> Result<Self, Error> {
        Self::new(raw.kernel, raw.vectors, raw.coefficients)
    }
}
