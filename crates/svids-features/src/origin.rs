use rayon::prelude::*;
use svids_core::{DataError, Rows};

/// A column is moved when all its values lie this close to its first, as a share of that value.
const SPREAD: f64 = 1.0 / 256.0;

/// Rows in `f64`, as other programs hold them.
#[derive(Debug, Clone, Copy)]
pub struct DoubleRows<'a> {
    /// The number of rows.
    pub len: usize,
    /// The number of columns.
    pub width: usize,
    /// Every stored value, row after row.
    pub values: &'a [f64],
    /// The offsets and columns of sparse rows, as [`Rows::sparse`] takes them.
    pub pattern: Option<(&'a [usize], &'a [u32])>,
}

impl DoubleRows<'_> {
    /// The value at a place; zero where nothing is stored.
    fn get(&self, row: usize, column: usize) -> f64 {
        let place = match self.pattern {
            None => (column < self.width).then_some(row * self.width + column),
            Some((offsets, columns)) => {
                let found = columns[offsets[row]..offsets[row + 1]].binary_search(&(column as u32));
                found.ok().map(|index| offsets[row] + index)
            }
        };
        place.map_or(0.0, |place| self.values[place])
    }
}

/// The point from which rows are measured when they are narrowed to `f32`.
///
/// Times since 1970 that differ by seconds are all the same `f32`. Measured from one of them they keep their
/// differences, which is all that the RBF kernel sees. Other kernels must use the default origin, zero.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Origin {
    /// The moved columns, in rising order, with their offsets.
    offsets: Vec<(usize, f64)>,
}

impl Origin {
    /// Finds the columns of `rows` that vary little beside their size.
    pub fn fit(rows: DoubleRows<'_>) -> Result<Self, DataError> {
        let first = match rows.pattern {
            _ if rows.len == 0 => return Ok(Self::default()),
            None => (0..rows.width).collect::<Vec<_>>(),
            Some((offsets, columns)) => {
                let stored = offsets.get(1).and_then(|end| columns.get(..*end)).unwrap_or_default();
                stored.iter().map(|column| *column as usize).collect()
            }
        };
        check(rows)?;
        let mut offsets: Vec<_> = first.into_iter().map(|column| (column, rows.get(0, column))).collect();
        offsets.retain(|&(column, offset)| {
            (0..rows.len).all(|row| (rows.get(row, column) - offset).abs() < SPREAD * offset.abs())
        });
        Ok(Self { offsets })
    }

    /// Whether this is the zero point, from which narrowing is mere rounding.
    pub fn is_zero(&self) -> bool {
        self.offsets.is_empty()
    }

    /// `rows` as seen from this point, stored as they were.
    pub fn narrow(&self, rows: DoubleRows<'_>) -> Result<Rows<'static>, DataError> {
        check(rows)?;
        let mut values: Vec<f32> = rows.values.par_iter().with_min_len(1 << 16).map(|value| *value as f32).collect();
        let moved = |row, &(column, offset): &(usize, f64)| (column, (rows.get(row, column) - offset) as f32);
        let Some((offsets, columns)) = rows.pattern else {
            for offset in &self.offsets {
                DataError::check_length("columns", rows.width.max(offset.0 + 1), rows.width)?;
                (0..rows.len).for_each(|row| values[row * rows.width + offset.0] = moved(row, offset).1);
            }
            return Rows::dense(rows.len, rows.width, values);
        };
        let rounded = Rows::sparse(rows.width, offsets.to_vec(), columns.to_vec(), values)?;
        if self.is_zero() {
            return Ok(rounded);
        }
        let mut narrowed = Rows::new_sparse(rows.width);
        for (index, row) in rounded.iter().enumerate() {
            // The sort is stable, so that of two entries for a column the moved one is kept.
            let mut entries: Vec<_> =
                self.offsets.iter().map(|offset| moved(index, offset)).chain(row.nonzeros()).collect();
            entries.sort_by_key(|(column, _)| *column);
            entries.dedup_by_key(|(column, _)| *column);
            let (columns, values): (Vec<u32>, Vec<f32>) = entries.iter().map(|(c, value)| (*c as u32, *value)).unzip();
            narrowed.push(svids_core::Row::Sparse { columns: &columns, values: &values })?;
        }
        Ok(narrowed)
    }
}

/// Checks what [`DoubleRows::get`] relies on.
fn check(rows: DoubleRows<'_>) -> Result<(), DataError> {
    let Some((offsets, columns)) = rows.pattern else {
        return DataError::check_length("values", rows.len.saturating_mul(rows.width), rows.values.len());
    };
    DataError::check_length("offsets", rows.len.saturating_add(1), offsets.len())?;
    DataError::check_length("values", columns.len(), rows.values.len())?;
    if offsets.is_sorted() && offsets[rows.len] <= columns.len() {
        Ok(())
    } else {
        Err(DataError::Sparse { row: 0, cause: "offsets must rise from 0 to the number of values" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: f64 = 1.7e9;

    #[test]
    fn a_large_offset_is_removed_and_other_columns_are_left() {
        let rows = DoubleRows { len: 2, width: 3, values: &[NOON, 5.0, 0.0, NOON + 1.5, 7.0, 0.0], pattern: None };
        assert_eq!(Origin::fit(rows).unwrap().narrow(rows).unwrap().values(), [0.0, 5.0, 0.0, 1.5, 7.0, 0.0]);
    }

    #[test]
    fn a_sparse_row_without_a_moved_column_is_far_away() {
        let pattern = Some((&[0, 1, 3][..], &[4, 2, 4][..]));
        let origin = Origin::fit(DoubleRows { len: 2, width: 5, values: &[NOON, 3.0, NOON + 2.0], pattern }).unwrap();
        let rows = origin.narrow(DoubleRows {
            len: 2,
            width: 5,
            values: &[NOON + 1.0, 8.0],
            pattern: Some((&[0, 1, 2], &[4, 0])),
        });
        let entries: Vec<Vec<_>> = rows.unwrap().iter().map(|row| row.nonzeros().collect()).collect();
        assert_eq!(entries, [vec![(4, 1.0)], vec![(0, 8.0), (4, -NOON as f32)]]);
    }

    #[test]
    fn parts_that_do_not_fit_are_refused() {
        assert!(Origin::fit(DoubleRows { len: 2, width: 2, values: &[1.0], pattern: None }).is_err());
        assert!(Origin::fit(DoubleRows { len: 1, width: 2, values: &[1.0], pattern: Some((&[0, 9], &[0])) }).is_err());
    }
}
