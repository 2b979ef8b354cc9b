//! NumPy's and SciPy's arrays as rows.

use anyhow::{Result, bail};
use ndarray::ArrayView2;
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use svids_core::{Label, Rows};
use svids_solvers::Kernel;

pub type Array<'py, T> = PyReadonlyArray1<'py, T>;
pub type NewArray<'py, T> = Bound<'py, PyArray1<T>>;

/// What `native_rows` makes: the shape, the values, and a sparse matrix's offsets and columns.
#[derive(FromPyObject)]
pub struct Matrix<'py>(usize, usize, Values<'py>, Option<(Array<'py, usize>, Array<'py, u32>)>);

enum Values<'py> {
    Singles(Array<'py, f32>),
    Doubles(Array<'py, f64>),
}

impl<'py> FromPyObject<'_, 'py> for Values<'py> {
    type Error = PyErr;

    fn extract(values: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let single = values.is_instance_of::<PyArray1<f32>>();
        Ok(if single { Self::Singles(values.extract()?) } else { Self::Doubles(values.extract()?) })
    }
}

/// A [`Matrix`] that other threads can read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    len: usize,
    width: usize,
    pattern: Option<(&'a [usize], &'a [u32])>,
    /// Empty when `singles` holds the values.
    doubles: &'a [f64],
    singles: Option<&'a [f32]>,
}

impl Matrix<'_> {
    pub fn view(&self) -> PyResult<View<'_>> {
        let Self(len, width, values, pattern) = self;
        let pattern = match pattern {
            Some((offsets, columns)) => Some((offsets.as_slice()?, columns.as_slice()?)),
            None => None,
        };
        let (singles, doubles) = match values {
            Values::Singles(singles) => (Some(singles.as_slice()?), &[][..]),
            Values::Doubles(doubles) => (None, doubles.as_slice()?),
        };
        Ok(View { len: *len, width: *width, pattern, doubles, singles })
    }
}

impl<'a> View<'a> {
    pub fn len(self) -> usize {
        self.len
    }

    /// The rows, which borrow the arrays.
    pub fn rows(self) -> Result<Rows<'a>> {
        let Self { len, width, pattern, doubles, singles } = self;
        Ok(match (singles, pattern) {
            (Some(singles), None) => Rows::dense(len, width, singles),
            (Some(singles), Some((offsets, columns))) => Rows::sparse(width, offsets, columns, singles),
            (None, None) => Rows::dense_f64(len, width, doubles),
            (None, Some((offsets, columns))) => Rows::sparse_f64(width, offsets, columns, doubles),
        }?)
    }

    /// The rows, in `f64` only if `kernel` needs it, so that copies of them are no larger than need be.
    pub fn training_rows(self, kernel: Kernel) -> Result<Rows<'a>> {
        Ok(kernel.narrow(self.rows()?))
    }

    pub fn gram(self) -> Result<ArrayView2<'a, f64>> {
        let Self { len, width, doubles, pattern: None, .. } = self else { bail!("a Gram matrix must be dense") };
        Ok(ArrayView2::from_shape((len, width), doubles)?)
    }
}

/// `true` is the positive class.
pub fn labels(positive: &Array<'_, bool>) -> Vec<Label> {
    positive.as_array().iter().map(|positive| Label::from(*positive)).collect()
}

pub fn optional<'a, T: Element>(array: &'a Option<Array<'_, T>>) -> PyResult<Option<&'a [T]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}
