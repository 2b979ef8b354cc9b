//! NumPy's and SciPy's arrays as rows.

use anyhow::{Result, bail};
use ndarray::ArrayView2;
use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use svids_core::{Label, Rows};
use svids_features::{DoubleRows, Origin};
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
    /// Its values are empty when `singles` holds them.
    doubles: DoubleRows<'a>,
    singles: Option<&'a [f32]>,
}

impl Matrix<'_> {
    pub fn view(&self) -> PyResult<View<'_>> {
        let Self(len, width, values, pattern) = self;
        let pattern = match pattern {
            Some((offsets, columns)) => Some((offsets.as_slice()?, columns.as_slice()?)),
            None => None,
        };
        let (singles, values) = match values {
            Values::Singles(singles) => (Some(singles.as_slice()?), &[][..]),
            Values::Doubles(doubles) => (None, doubles.as_slice()?),
        };
        Ok(View { doubles: DoubleRows { len: *len, width: *width, values, pattern }, singles })
    }
}

impl<'a> View<'a> {
    pub fn len(self) -> usize {
        self.doubles.len
    }

    /// The point to measure from, for a model of these rows.
    pub fn origin(self, kernel: Kernel) -> Result<Origin> {
        let movable = matches!(kernel, Kernel::Rbf { .. }) && self.singles.is_none();
        Ok(if movable { Origin::fit(self.doubles)? } else { Origin::default() })
    }

    /// The rows as seen from `origin`. Those in `f32` are borrowed, unless they must move.
    pub fn rows(self, origin: &Origin) -> Result<Rows<'a>> {
        let DoubleRows { len, width, pattern, .. } = self.doubles;
        Ok(match (self.singles, pattern) {
            (None, _) => origin.narrow(self.doubles)?,
            (Some(singles), _) if !origin.is_zero() => {
                let values: Vec<f64> = singles.iter().copied().map(f64::from).collect();
                origin.narrow(DoubleRows { values: &values, ..self.doubles })?
            }
            (Some(singles), None) => Rows::dense(len, width, singles)?,
            (Some(singles), Some((offsets, columns))) => Rows::sparse(width, offsets, columns, singles)?,
        })
    }

    /// The rows for a fit of which only the coefficients are kept, so that the origin can be forgotten.
    pub fn training_rows(self, kernel: Kernel) -> Result<Rows<'a>> {
        self.rows(&self.origin(kernel)?)
    }

    pub fn gram(self) -> Result<ArrayView2<'a, f64>> {
        let DoubleRows { len, width, values, pattern: None } = self.doubles else {
            bail!("a Gram matrix must be dense")
        };
        Ok(ArrayView2::from_shape((len, width), values)?)
    }
}

/// `true` is the positive class.
pub fn labels(positive: &Array<'_, bool>) -> Vec<Label> {
    positive.as_array().iter().map(|positive| Label::from(*positive)).collect()
}

pub fn optional<'a, T: Element>(array: &'a Option<Array<'_, T>>) -> PyResult<Option<&'a [T]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}
