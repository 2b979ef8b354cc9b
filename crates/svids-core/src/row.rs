use std::hash::{BuildHasher, Hasher};

use serde::{Deserialize, Serialize};

use crate::DataError;

/// One borrowed feature vector. Columns that it does not have are zero, and rows are equal when their values are,
/// however each is stored.
#[derive(Debug, Clone, Copy)]
pub enum Row<'a> {
    /// A value for each column.
    Dense(&'a [f32]),
    /// Some columns and their values.
    Sparse {
        /// Column numbers from 0, strictly rising.
        columns: &'a [u32],
        /// One value for each of `columns`.
        values: &'a [f32],
    },
}

impl<'a> Row<'a> {
    /// The stored values: every column of a dense row, the listed ones of a sparse row.
    #[inline]
    pub fn values(self) -> &'a [f32] {
        let (Self::Dense(values) | Self::Sparse { values, .. }) = self;
        values
    }

    /// The non-zero values with their columns, in column order.
    #[inline]
    pub fn nonzeros(self) -> impl Iterator<Item = (usize, f32)> + 'a {
        let columns = match self {
            Self::Dense(_) => &[],
            Self::Sparse { columns, .. } => columns,
        };
        let stored = self.values().iter().enumerate();
        stored.filter(|(_, v)| **v != 0.0).map(|(k, v)| (columns.get(k).map_or(k, |c| *c as usize), *v))
    }

    /// One more than the last stored column.
    pub fn width(self) -> usize {
        match self {
            Self::Dense(values) => values.len(),
            Self::Sparse { columns, .. } => columns.last().map_or(0, |c| *c as usize + 1),
        }
    }

    /// The sum of the squared values.
    #[inline]
    pub fn squared_norm(self) -> f64 {
        self.values().iter().map(|v| f64::from(*v) * f64::from(*v)).sum()
    }

    /// Checks that the values are finite and a sparse row is well formed; an error names the row as `row`.
    pub fn check(self, row: usize) -> Result<(), DataError> {
        self.check_shape(row)?;
        // No early exit, so that the loop over good data is vectorised.
        if self.values().iter().fold(true, |finite, v| finite & v.is_finite()) {
            return Ok(());
        }
        let column = self.nonzeros().find(|(_, v)| !v.is_finite()).map_or(0, |(c, _)| c);
        Err(DataError::NotFinite { row, column })
    }

    pub(crate) fn check_shape(self, row: usize) -> Result<(), DataError> {
        let Self::Sparse { columns, values } = self else { return Ok(()) };
        let cause = if columns.len() != values.len() {
            "its columns and values differ in number"
        } else if !columns.is_sorted_by(|a, b| a < b) {
            "its columns are not strictly rising"
        } else {
            return Ok(());
        };
        Err(DataError::Sparse { row, cause })
    }

    /// A hash of the stored form: equal for two rows stored alike, but not to be saved to disk.
    #[inline]
    pub fn fingerprint(self) -> u64 {
        let mut hasher = foldhash::quality::FixedState::default().build_hasher();
        if let Self::Sparse { columns, .. } = self {
            hasher.write(bytemuck::cast_slice(columns));
        }
        hasher.write(bytemuck::cast_slice(self.values()));
        hasher.finish()
    }
}

impl PartialEq for Row<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Dense(a), Self::Dense(b)) if a.len() == b.len() => {
                a.iter().zip(*b).fold(true, |same, (a, b)| same & (a == b))
            }
            _ => self.nonzeros().eq(other.nonzeros()),
        }
    }
}

impl<'a> From<&'a [f32]> for Row<'a> {
    fn from(values: &'a [f32]) -> Self {
        Self::Dense(values)
    }
}

/// An owned [`Row`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RowBuf {
    /// A value for each column.
    Dense(Vec<f32>),
    /// Strictly rising column numbers, and a value for each.
    Sparse(Vec<u32>, Vec<f32>),
}

impl RowBuf {
    /// Borrows the row.
    #[inline]
    pub fn as_row(&self) -> Row<'_> {
        match self {
            Self::Dense(values) => Row::Dense(values),
            Self::Sparse(columns, values) => Row::Sparse { columns, values },
        }
    }
}

impl From<Row<'_>> for RowBuf {
    fn from(row: Row<'_>) -> Self {
        match row {
            Row::Dense(values) => Self::Dense(values.to_vec()),
            Row::Sparse { columns, values } => Self::Sparse(columns.to_vec(), values.to_vec()),
        }
    }
}
