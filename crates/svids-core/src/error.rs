/// Rows, labels or weights that no algorithm can work with. Rows and columns count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DataError {
    /// A value is NaN or infinite.
    #[error("row {row}, column {column} is NaN or infinite")]
    NotFinite {
        /// The first such row.
        row: usize,
        /// Its column.
        column: usize,
    },
    /// Two things that must be equally long are not.
    #[error("expected {expected} {what}, found {found}")]
    Length {
        /// What was counted.
        what: &'static str,
        /// The right count.
        expected: usize,
        /// The count given.
        found: usize,
    },
    /// The parts of a sparse matrix do not fit together.
    #[error("sparse row {row}: {cause}")]
    Sparse {
        /// The first bad row.
        row: usize,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// A table lacks a column that is asked for.
    #[error("there is no column `{0}`")]
    NoColumn(String),
    /// Two columns of a table have one name.
    #[error("two columns are named `{0}`")]
    RepeatedColumn(String),
    /// A column holds numbers where symbols are expected, or the reverse.
    #[error("column `{column}` must hold {expected}")]
    ColumnType {
        /// Its name.
        column: String,
        /// `"numbers"` or `"symbols"`.
        expected: &'static str,
    },
    /// A sample weight is negative, NaN or infinite.
    #[error("the weight of row {row} is {weight}; weights must be finite and not negative")]
    Weight {
        /// The first such row.
        row: usize,
        /// Its weight.
        weight: f64,
    },
    /// A learner that draws rows at random was given a weight that is no count of duplicates.
    #[error("the weight of row {row} is {weight}; this learner needs whole numbers that sum to at most 100 million")]
    Count {
        /// The first such row.
        row: usize,
        /// Its weight.
        weight: f64,
    },
    /// An integer stands for neither class.
    #[error("the label of row {row} must be 1 for attack, or 0 or -1 for normal")]
    Label {
        /// The first such row.
        row: usize,
    },
}

impl DataError {
    /// The error for a `column` that does not hold what is `expected`.
    pub fn column_type(column: &str, expected: &'static str) -> Self {
        Self::ColumnType { column: column.to_owned(), expected }
    }

    /// Checks that there are `expected` of `what`.
    pub fn check_length(what: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Length { what, expected, found }) }
    }
}
