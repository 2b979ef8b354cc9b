use std::borrow::Cow;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{DataError, Row};

/// Feature vectors, dense or sparse, borrowed or owned (`Rows<'static>`).
///
/// Functions take `impl Into<Rows>`, so `&Array2<f32>`, `&Array2<f64>` and `&Rows` all serve. A row-major `f32` array
/// is borrowed, not copied.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Rows<'a> {
    len: usize,
    width: usize,
    values: Cow<'a, [f32]>,
    sparse: Option<Pattern<'a>>,
}

/// Where the values of a compressed-sparse-row matrix lie.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Pattern<'a> {
    offsets: Cow<'a, [usize]>,
    columns: Cow<'a, [u32]>,
}

impl<'a> Rows<'a> {
    /// `len` dense rows of `width` values each, one row after another.
    pub fn dense(len: usize, width: usize, values: impl Into<Cow<'a, [f32]>>) -> Result<Self, DataError> {
        let values = values.into();
        DataError::check_length("values", len.saturating_mul(width), values.len())?;
        Ok(Self { len, width, values, sparse: None })
    }

    /// Compressed sparse rows: row `i` is `offsets[i]..offsets[i + 1]` of `columns` and `values`.
    pub fn sparse(
        width: usize,
        offsets: impl Into<Cow<'a, [usize]>>,
        columns: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [f32]>>,
    ) -> Result<Self, DataError> {
        let (offsets, columns, values) = (offsets.into(), columns.into(), values.into());
        DataError::check_length("values", columns.len(), values.len())?;
        if offsets.first() != Some(&0) || offsets.last() != Some(&values.len()) || !offsets.is_sorted() {
            return Err(DataError::Sparse { row: 0, cause: "offsets must rise from 0 to the number of values" });
        }
        let rows = Self { len: offsets.len() - 1, width, values, sparse: Some(Pattern { offsets, columns }) };
        for (index, row) in rows.iter().enumerate() {
            row.check_shape(index)?;
            if row.width() > width {
                return Err(DataError::Sparse { row: index, cause: "a column lies past the matrix's width" });
            }
        }
        Ok(rows)
    }

    /// No rows yet; [`Rows::push`] stores them dense.
    pub fn new_dense(width: usize) -> Self {
        Self { len: 0, width, values: Cow::default(), sparse: None }
    }

    /// No rows yet; [`Rows::push`] stores them sparse.
    pub fn new_sparse(width: usize) -> Self {
        Self { sparse: Some(Pattern { offsets: vec![0].into(), columns: Cow::default() }), ..Self::new_dense(width) }
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of columns.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// Every stored value, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The offsets and columns of sparse rows, as [`Rows::sparse`] takes them; `None` for dense rows.
    pub fn pattern(&self) -> Option<(&[usize], &[u32])> {
        self.sparse.as_ref().map(|pattern| (&*pattern.offsets, &*pattern.columns))
    }

    /// Whether the rows are stored sparse.
    pub fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }

    /// Row `index`.
    ///
    /// # Panics
    /// Like a slice, if `index` is not below [`Rows::len`].
    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        match &self.sparse {
            None => Row::Dense(&self.values[index * self.width..][..self.width]),
            Some(pattern) => {
                let span = pattern.offsets[index]..pattern.offsets[index + 1];
                Row::Sparse { columns: &pattern.columns[span.clone()], values: &self.values[span] }
            }
        }
    }

    /// The rows in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.len).map(|index| self.row(index))
    }

    /// Appends a row. Sparse storage widens to fit it; dense storage refuses a row of another width.
    pub fn push(&mut self, row: Row<'_>) -> Result<(), DataError> {
        row.check_shape(self.len)?;
        if !self.is_sparse() && (matches!(row, Row::Dense(_)) || row.width() > self.width) {
            DataError::check_length("columns", self.width, row.width())?;
        }
        self.push_fitting(row);
        Ok(())
    }

    fn push_fitting(&mut self, row: Row<'_>) {
        let values = self.values.to_mut();
        match (&mut self.sparse, row) {
            (None, Row::Dense(dense)) => values.extend_from_slice(dense),
            (None, _) => {
                let start = values.len();
                values.resize(start + self.width, 0.0);
                row.nonzeros().for_each(|(column, value)| values[start + column] = value);
            }
            (Some(pattern), _) => {
                let columns = pattern.columns.to_mut();
                for (column, value) in row.nonzeros() {
                    columns.push(column as u32);
                    values.push(value);
                }
                pattern.offsets.to_mut().push(values.len());
                self.width = self.width.max(row.width());
            }
        }
        self.len += 1;
    }

    /// Appends every row of `other`, as [`Rows::push`] does.
    pub fn append(&mut self, other: &Rows<'_>) -> Result<(), DataError> {
        other.iter().try_for_each(|row| self.push(row))
    }

    /// A copy of the rows at `indices`, in that order, stored as these are.
    ///
    /// # Panics
    /// Like a slice, if an index is not below [`Rows::len`].
    pub fn select(&self, indices: &[usize]) -> Rows<'static> {
        let mut chosen = if self.is_sparse() { Rows::new_sparse(self.width) } else { Rows::new_dense(self.width) };
        chosen.values.to_mut().reserve(indices.iter().map(|i| self.row(*i).values().len()).sum());
        indices.iter().for_each(|index| chosen.push_fitting(self.row(*index)));
        chosen
    }

    /// The same rows, borrowed.
    pub fn view(&self) -> Rows<'_> {
        let sparse =
            self.pattern().map(|(offsets, columns)| Pattern { offsets: offsets.into(), columns: columns.into() });
        Rows { len: self.len, width: self.width, values: Cow::Borrowed(&self.values), sparse }
    }

    /// The same rows, owned; borrowed ones are copied.
    pub fn into_owned(self) -> Rows<'static> {
        let sparse = self.sparse.map(|pattern| Pattern {
            offsets: pattern.offsets.into_owned().into(),
            columns: pattern.columns.into_owned().into(),
        });
        Rows { len: self.len, width: self.width, values: self.values.into_owned().into(), sparse }
    }

    /// Checks that no value is NaN or infinite.
    pub fn check_finite(&self) -> Result<(), DataError> {
        const CHUNK: usize = 1 << 16;
        let finite = |chunk: &[f32]| chunk.iter().fold(true, |finite, v| finite & v.is_finite());
        if self.values.par_chunks(CHUNK).all(finite) {
            return Ok(());
        }
        self.iter().enumerate().try_for_each(|(index, row)| row.check(index))
    }
}

impl<'a> From<&'a Rows<'_>> for Rows<'a> {
    fn from(rows: &'a Rows<'_>) -> Self {
        rows.view()
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Rows<'a> {
    fn from(array: ArrayView2<'a, f32>) -> Self {
        let values = array.to_slice().map_or_else(|| array.iter().copied().collect(), Cow::Borrowed);
        Self { len: array.nrows(), width: array.ncols(), values, sparse: None }
    }
}

impl<'a> From<&'a Array2<f32>> for Rows<'a> {
    fn from(array: &'a Array2<f32>) -> Self {
        array.view().into()
    }
}

impl From<Array2<f32>> for Rows<'_> {
    fn from(array: Array2<f32>) -> Self {
        Rows::from(&array).into_owned()
    }
}

impl From<ArrayView2<'_, f64>> for Rows<'_> {
    /// Rounds each value to `f32`.
    fn from(array: ArrayView2<'_, f64>) -> Self {
        let values = array.iter().map(|value| *value as f32).collect();
        Self { len: array.nrows(), width: array.ncols(), values, sparse: None }
    }
}

impl From<&Array2<f64>> for Rows<'_> {
    /// Rounds each value to `f32`.
    fn from(array: &Array2<f64>) -> Self {
        array.view().into()
    }
}

/// Rows as read from a file, before their parts are known to fit together.
#[derive(Deserialize)]
struct Unchecked {
    len: usize,
    width: usize,
    values: Vec<f32>,
    sparse: Option<Pattern<'static>>,
}

impl TryFrom<Unchecked> for Rows<'_> {
    type Error = DataError;

    fn try_from(raw: Unchecked) -> Result<Self, DataError> {
        match raw.sparse {
            None => Rows::dense(raw.len, raw.width, raw.values),
            Some(pattern) => Rows::sparse(raw.width, pattern.offsets, pattern.columns, raw.values),
        }
    }
}
