//! Encoded data on disk, as raw arrays that Rust and NumPy both read without a second copy in memory.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use svids_core::{Label, Rows};

/// Rows with their classes, numbered from 0. Of two classes, 1 is attack.
pub struct Dataset {
    /// The features.
    pub rows: Rows<'static>,
    /// The class of each row.
    pub classes: Vec<usize>,
}

impl Dataset {
    /// The classes as labels.
    pub fn labels(&self) -> Vec<Label> {
        self.classes.iter().map(|class| Label::from(*class > 0)).collect()
    }

    /// A copy of the rows at `indices`.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self { rows: self.rows.select(indices), classes: indices.iter().map(|row| self.classes[*row]).collect() }
    }

    /// The share of rows whose class is the `predicted` one.
    pub fn accuracy(&self, predicted: &[Label]) -> Result<f64> {
        Ok(svids_eval::Confusion::from_labels(&self.labels(), predicted)?.accuracy())
    }

    /// Writes the folder that `load` in `harness.py` reads.
    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("shape"), serde_json::to_vec(&[self.rows.len(), self.rows.width()])?)?;
        fs::write(folder.join("values"), bytemuck::cast_slice(self.rows.values()))?;
        fs::write(folder.join("classes"), bytemuck::cast_slice(&self.classes))?;
        if let Some((offsets, columns)) = self.rows.pattern() {
            fs::write(folder.join("offsets"), bytemuck::cast_slice(offsets))?;
            fs::write(folder.join("columns"), bytemuck::cast_slice(columns))?;
        }
        Ok(())
    }

    pub(super) fn read(folder: &Path) -> Result<Self> {
        let [len, width]: [usize; 2] = serde_json::from_slice(&fs::read(folder.join("shape"))?)?;
        let values: Vec<f32> = read_array(&folder.join("values"))?;
        let rows = if folder.join("offsets").exists() {
            Rows::sparse(width, read_array(&folder.join("offsets"))?, read_array(&folder.join("columns"))?, values)?
        } else {
            Rows::dense(len, width, values)?
        };
        Ok(Self { rows, classes: read_array(&folder.join("classes"))? })
    }
}

fn read_array<T: bytemuck::Pod>(path: &Path) -> Result<Vec<T>> {
    let mut file = File::open(path)?;
    let mut array = vec![T::zeroed(); file.metadata()?.len() as usize / size_of::<T>()];
    file.read_exact(bytemuck::cast_slice_mut(&mut array))?;
    Ok(array)
}
