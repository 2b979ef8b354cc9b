//! Builds sparse rows and counts the distinct ones.

use svids_core::{DataError, Duplicates, Row, Rows};

fn main() -> Result<(), DataError> {
    let mut rows = Rows::new_sparse(1000);
    for column in [7, 900, 7] {
        rows.push(Row::Sparse { columns: &[column], values: &[1.0] })?;
    }
    println!("{} rows, {} distinct", rows.len(), Duplicates::find(&rows).len());
    Ok(())
}
