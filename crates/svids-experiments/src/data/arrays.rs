//! Reads a labelled table from NumPy's `.npz`, as ADBench keeps them.

use std::io::Read;
use std::path::Path;

use ndarray::ArrayD;
use ndarray_npy::{ReadNpyError, ReadNpyExt, ReadableElement};
use svids::{Column, Dataset, Label, Samples, Table};

use crate::error::ensure;
use crate::{Error, Result};

/// The rows `X` with their labels `y`, in which 1 is an attack and 0 is normal.
pub fn read(path: &Path) -> Result<Dataset> {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(path)?).map_err(Error::other)?;
    let mut array = |name: &str| -> Result<ArrayD<f64>> {
        let mut bytes = Vec::new();
        let member = archive.by_name(&format!("{name}.npy"));
        member.map_err(|error| Error::other(format!("the array {name}: {error}")))?.read_to_end(&mut bytes)?;
        numbers(&bytes).map_err(|error| Error::other(format!("the array {name}: {error}")))
    };
    let (rows, labels) = (array("X")?, array("y")?);
    ensure!(rows.ndim() == 2, "X must have two dimensions, not {}", rows.ndim());
    ensure!(labels.iter().all(|label| [0.0, 1.0].contains(label)), "y must hold only 0 and 1");
    let columns = rows.columns().into_iter().enumerate();
    let table =
        Table::new(columns.map(|(index, values)| (format!("x{index}"), Column::Numbers(values.to_vec()))).collect())?;
    Ok(Dataset::new(Samples::Table(table), labels.iter().map(|label| Some(Label::from(*label == 1.0))).collect())?)
}

/// An array of any usual numeric type.
fn numbers(bytes: &[u8]) -> Result<ArrayD<f64>, ReadNpyError> {
    fn read<T: ReadableElement + Copy>(bytes: &[u8], widen: fn(T) -> f64) -> Result<ArrayD<f64>, ReadNpyError> {
        Ok(ArrayD::<T>::read_npy(bytes)?.mapv(widen))
    }
    read::<f32>(bytes, f64::from)
        .or_else(|_| read::<i32>(bytes, f64::from))
        .or_else(|_| read::<i64>(bytes, |value| value as f64))
        .or_else(|_| read::<bool>(bytes, f64::from))
        .or_else(|_| ArrayD::read_npy(bytes))
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use ndarray_npy::WriteNpyExt;
    use zip::write::SimpleFileOptions;

    use super::*;

    fn archive(labels: [i32; 3]) -> Result<Dataset> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = zip::ZipWriter::new(file.as_file());
        writer.start_file("X.npy", SimpleFileOptions::default()).unwrap();
        // Transposed, so that it is written column by column, as ADBench's are.
        array![[1.0, 2.0, 3.0], [10.0, 20.0, 30.0]].t().write_npy(&mut writer).unwrap();
        writer.start_file("y.npy", SimpleFileOptions::default()).unwrap();
        ndarray::arr1(&labels).write_npy(&mut writer).unwrap();
        writer.finish().unwrap();
        read(file.path())
    }

    #[test]
    fn columns_and_labels_arrive_in_order() {
        let data = archive([0, 1, 0]).unwrap();
        assert_eq!(data.rows_with(Some(Label::Attack)), [1]);
        let Samples::Table(table) = data.samples else { panic!("not a table") };
        assert!(matches!(&table.columns()[1].1, Column::Numbers(values) if *values == [10.0, 20.0, 30.0]));
        assert!(archive([0, 2, 0]).unwrap_err().to_string().contains("only 0 and 1"));
    }
}
