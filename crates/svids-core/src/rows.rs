use std::borrow::Cow;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize, Serializer};

use crate::row::{all_finite, rounding_error};
use crate::{DataError, DoubleRow, Row};

/// The values that one thread checks or rounds at a time.
const CHUNK: usize = 1 << 14;

/// Feature vectors, dense or sparse, borrowed or owned (`Rows<'static>`).
///
/// Functions take `impl Into<Rows>`, so `&Array2<f32>`, `&Array2<f64>` and `&Rows` all serve. A row-major `f32` array
/// is borrowed, not copied. A row-major `f64` array is borrowed too, beside a copy rounded to `f32`; a kernel reads the
/// `f64` values of only those rows for which rounding would matter.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Saved<'static>")]
pub struct Rows<'a> {
    len: usize,
    width: usize,
    values: Cow<'a, [f32]>,
    sparse: Option<Pattern<'a>>,
    doubles: Option<Doubles<'a>>,
}

/// The values before rounding. They are kept only if rounding changed one.
#[derive(Debug, Clone, PartialEq)]
struct Doubles<'a> {
    values: Cow<'a, [f64]>,
    rounding_error: f64,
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
        Ok(Self { len, width, values, sparse: None, doubles: None })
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
        let rows =
            Self { len: offsets.len() - 1, width, values, sparse: Some(Pattern { offsets, columns }), doubles: None };
        for (index, row) in rows.iter().enumerate() {
            row.check_shape(index)?;
            if row.width() > width {
                return Err(DataError::Sparse { row: index, cause: "a column lies past the matrix's width" });
            }
        }
        Ok(rows)
    }

    /// [`Rows::dense`] for values in `f64`.
    pub fn dense_f64(len: usize, width: usize, values: impl Into<Cow<'a, [f64]>>) -> Result<Self, DataError> {
        let (rounded, doubles) = round(values.into());
        Ok(Self { doubles, ..Self::dense(len, width, rounded)? })
    }

    /// [`Rows::sparse`] for values in `f64`.
    pub fn sparse_f64(
        width: usize,
        offsets: impl Into<Cow<'a, [usize]>>,
        columns: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Cow<'a, [f64]>>,
    ) -> Result<Self, DataError> {
        let (rounded, doubles) = round(values.into());
        Ok(Self { doubles, ..Self::sparse(width, offsets, columns, rounded)? })
    }

    /// No rows yet; [`Rows::push`] stores them dense.
    pub fn new_dense(width: usize) -> Self {
        Self { len: 0, width, values: Cow::default(), sparse: None, doubles: None }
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

    /// Every stored value in `f32`, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Every stored value at full precision, row after row.
    pub fn values_f64(&self) -> Cow<'_, [f64]> {
        match &self.doubles {
            Some(doubles) => Cow::Borrowed(&doubles.values),
            None => self.values.iter().copied().map(f64::from).collect(),
        }
    }

    /// The largest [`Row::rounding_error`] of the rows.
    pub fn rounding_error(&self) -> f64 {
        self.doubles.as_ref().map_or(0.0, |doubles| doubles.rounding_error)
    }

    /// The rows with their values rounded to `f32`. Nothing is copied.
    pub fn rounded(self) -> Self {
        Self { doubles: None, ..self }
    }

    /// Sparse rows with the columns that some row stores, in their order, and no others. The values are not copied.
    pub fn without_empty_columns(mut self) -> Self {
        if let Some(pattern) = &mut self.sparse {
            let mut numbers = foldhash::HashMap::default();
            pattern.columns.iter().for_each(|column| _ = numbers.entry(*column).or_insert(0));
            let mut used: Vec<_> = numbers.iter_mut().collect();
            used.sort_unstable();
            used.into_iter().zip(0..).for_each(|((_, number), rank)| *number = rank);
            pattern.columns = pattern.columns.iter().map(|column| numbers[column]).collect();
            self.width = numbers.len();
        }
        self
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
    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<'_> {
        let (span, columns) = match &self.sparse {
            None => (index * self.width..(index + 1) * self.width, None),
            Some(pattern) => {
                let span = pattern.offsets[index]..pattern.offsets[index + 1];
                (span.clone(), Some(&pattern.columns[span]))
            }
        };
        let values = &self.values[span.clone()];
        match (&self.doubles, columns) {
            (None, None) => Row::Dense(values),
            (None, Some(columns)) => Row::Sparse { columns, values },
            (Some(doubles), _) => Row::Double(DoubleRow { columns, values: &doubles.values[span], rounded: values }),
        }
    }

    /// The rows in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.len).map(|index| self.row(index))
    }

    /// Appends a row. Sparse storage widens to fit it; dense storage refuses a row of another width.
    pub fn push(&mut self, row: Row<'_>) -> Result<(), DataError> {
        row.check_shape(self.len)?;
        if !self.is_sparse() && (row.columns().is_none() || row.width() > self.width) {
            DataError::check_length("columns", self.width, row.width())?;
        }
        self.push_fitting(row);
        Ok(())
    }

    fn push_fitting(&mut self, row: Row<'_>) {
        let (error, start) = (row.rounding_error(), self.values.len());
        if error != 0.0 && self.doubles.is_none() {
            self.doubles = Some(Doubles { values: self.values_f64().into_owned().into(), rounding_error: 0.0 });
        }
        let values = self.values.to_mut();
        if let Some(doubles) = &mut self.doubles {
            doubles.rounding_error = std::cmp::max_by(doubles.rounding_error, error, f64::total_cmp);
            store(doubles.values.to_mut(), &mut self.sparse, self.width, row.entries());
            values.extend(doubles.values[start..].iter().map(|value| *value as f32));
        } else if let (None, Row::Dense(dense)) = (&self.sparse, row) {
            values.extend_from_slice(dense);
        } else {
            store(values, &mut self.sparse, self.width, row.nonzeros());
        }
        self.width = self.width.max(row.width());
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
        if self.doubles.is_some() {
            let values = Vec::with_capacity(chosen.values.to_mut().capacity()).into();
            chosen.doubles = Some(Doubles { values, rounding_error: 0.0 });
        }
        indices.iter().for_each(|index| chosen.push_fitting(self.row(*index)));
        if chosen.rounding_error() == 0.0 { chosen.rounded() } else { chosen }
    }

    /// The same rows, borrowed.
    pub fn view(&self) -> Rows<'_> {
        let sparse =
            self.pattern().map(|(offsets, columns)| Pattern { offsets: offsets.into(), columns: columns.into() });
        let doubles =
            self.doubles.as_ref().map(|doubles| Doubles { values: Cow::Borrowed(&doubles.values), ..*doubles });
        Rows { len: self.len, width: self.width, values: Cow::Borrowed(&self.values), sparse, doubles }
    }

    /// The same rows, owned; borrowed ones are copied.
    pub fn into_owned(self) -> Rows<'static> {
        let sparse = self.sparse.map(|pattern| Pattern {
            offsets: pattern.offsets.into_owned().into(),
            columns: pattern.columns.into_owned().into(),
        });
        let doubles = (self.doubles)
            .map(|Doubles { values, rounding_error }| Doubles { values: values.into_owned().into(), rounding_error });
        Rows { len: self.len, width: self.width, values: self.values.into_owned().into(), sparse, doubles }
    }

    /// Checks that no value is NaN or infinite.
    pub fn check_finite(&self) -> Result<(), DataError> {
        if self.values.par_chunks(CHUNK).with_min_len(4).all(all_finite) {
            return Ok(());
        }
        self.iter().enumerate().try_for_each(|(index, row)| row.check(index))
    }
}

/// Appends a row's non-zero `entries` to sparse storage, or to dense storage of `width` columns.
fn store<T: Copy + Default>(
    values: &mut Vec<T>,
    sparse: &mut Option<Pattern<'_>>,
    width: usize,
    entries: impl Iterator<Item = (usize, T)>,
) {
    if let Some(pattern) = sparse {
        let columns = pattern.columns.to_mut();
        for (column, value) in entries {
            columns.push(column as u32);
            values.push(value);
        }
        pattern.offsets.to_mut().push(values.len());
    } else {
        let start = values.len();
        values.resize(start + width, T::default());
        entries.for_each(|(column, value)| values[start + column] = value);
    }
}

/// Rounds `values` to `f32`, and keeps them too if that changes any.
fn round(values: Cow<'_, [f64]>) -> (Vec<f32>, Option<Doubles<'_>>) {
    let mut rounded = vec![0.0; values.len()];
    let round_chunk = |(rounded, values): (&mut [f32], &[f64])| {
        rounded.iter_mut().zip(values).for_each(|(rounded, value)| *rounded = *value as f32);
        rounding_error(values, rounded)
    };
    let chunks = rounded.par_chunks_mut(CHUNK).zip(values.par_chunks(CHUNK)).with_min_len(4);
    let rounding_error = chunks.map(round_chunk).max_by(f64::total_cmp).unwrap_or(0.0);
    (rounded, (rounding_error != 0.0).then_some(Doubles { values, rounding_error }))
}

impl<'a> From<&'a Rows<'_>> for Rows<'a> {
    fn from(rows: &'a Rows<'_>) -> Self {
        rows.view()
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Rows<'a> {
    fn from(array: ArrayView2<'a, f32>) -> Self {
        let values = array.to_slice().map_or_else(|| array.iter().copied().collect(), Cow::Borrowed);
        Self { len: array.nrows(), width: array.ncols(), values, sparse: None, doubles: None }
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

impl<'a> From<ArrayView2<'a, f64>> for Rows<'a> {
    fn from(array: ArrayView2<'a, f64>) -> Self {
        let (rounded, doubles) = round(array.to_slice().map_or_else(|| array.iter().copied().collect(), Cow::Borrowed));
        Self { len: array.nrows(), width: array.ncols(), values: rounded.into(), sparse: None, doubles }
    }
}

impl<'a> From<&'a Array2<f64>> for Rows<'a> {
    fn from(array: &'a Array2<f64>) -> Self {
        array.view().into()
    }
}

impl From<Array2<f64>> for Rows<'_> {
    fn from(array: Array2<f64>) -> Self {
        Rows::from(&array).into_owned()
    }
}

/// Rows as serde sees them. Where `doubles` holds the values, `values` is empty.
#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    len: usize,
    width: usize,
    values: Cow<'a, [f32]>,
    sparse: Option<Pattern<'a>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    doubles: Option<Cow<'a, [f64]>>,
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Rows { len, width, values, sparse, doubles } = self.view();
        let values = if doubles.is_some() { Cow::default() } else { values };
        Saved { len, width, values, sparse, doubles: doubles.map(|doubles| doubles.values) }.serialize(serializer)
    }
}

impl TryFrom<Saved<'static>> for Rows<'_> {
    type Error = DataError;

    fn try_from(saved: Saved<'static>) -> Result<Self, DataError> {
        let (values, doubles) = match saved.doubles.map(round) {
            Some((rounded, doubles)) => (rounded.into(), doubles),
            None => (saved.values, None),
        };
        let rows = match saved.sparse {
            None => Rows::dense(saved.len, saved.width, values),
            Some(pattern) => Rows::sparse(saved.width, pattern.offsets, pattern.columns, values),
        };
        Ok(Self { doubles, ..rows? })
    }
}
