//! The model file: written whole or not at all, for its owner only, and under a lock.

mod format;
mod tensors;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub use format::FORMAT_VERSION;
use same_file::Handle;
use svids_core::Control;

use crate::{ColumnSpec, Detector, Error, Inputs, Result, UpdateReport};

/// How [`update_file`] is to go about it.
#[derive(Debug, Clone, Default)]
pub struct UpdateOptions {
    /// Where to write the new model, if not over the old.
    pub output: Option<PathBuf>,
    /// Whether to save even a model that has become much worse.
    pub force: bool,
    /// The label column and the normal label, where they differ from training's.
    pub columns: ColumnSpec,
}

/// Updates the model in a file. Another update or save of that file waits its turn, so that neither is lost.
pub fn update_file(model: &Path, inputs: &Inputs, options: &UpdateOptions, control: &Control) -> Result<UpdateReport> {
    let elsewhere = options.output.as_deref().filter(|output| !same_path(output, model));
    let _turn = if elsewhere.is_none() { lock(model).map_err(at(model))? } else { None };
    let (updated, report) = Detector::load(model)?.updated_from(inputs, &options.columns, control)?;
    if report.worsening.is_some() && !options.force {
        return Err(Error::Worse(Box::new(report)));
    }
    match elsewhere {
        Some(output) => updated.save(output)?,
        None => replace(model, &updated.to_bytes()?).map_err(at(model))?,
    }
    Ok(report)
}

impl Detector {
    /// Reads a model file and checks that it is whole.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let detector = format::decode(&read_model(path).map_err(at(path))?, &path.display().to_string())?;
        detector.0.prepare_to_explain().map(|()| detector)
    }

    /// Writes a model file that only its owner may read, since it holds training data. Whatever happens meanwhile,
    /// `path` holds either all of the old file or all of the new.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes()?);
        lock(path).and_then(|_turn| replace(path, &bytes)).map_err(at(path))
    }

    /// The bytes of its model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        format::encode(self)
    }

    /// The detector in the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        format::decode(bytes, "the model")
    }
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Io { path: path.to_owned(), cause }
}

/// The file's bytes, or only its first ones if they show that it is something else, such as a huge log.
fn read_model(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(format::OPENING as u64).read_to_end(&mut bytes)?;
    if format::may_open_with(&bytes) {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn same_path(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Waits for sole use of the file at `path`, if there is one. The turn ends when the result is dropped.
fn lock(path: &Path) -> io::Result<Option<Handle>> {
    loop {
        match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            // Renaming over a device or a pipe would destroy it.
            Ok(found) if !found.is_file() => return Err(io::Error::other("it is not a regular file")),
            found => found?,
        };
        let file = File::open(path)?;
        file.lock()?;
        // Whoever had the turn before has put another file in this one's place; that is the one to wait for.
        let locked = Handle::from_file(file)?;
        if locked == Handle::from_path(path)? {
            return Ok(Some(locked));
        }
    }
}

/// Puts `bytes` at `path` in one step, following a symbolic link.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // Temporary files are made readable by their owner only.
    let mut draft = tempfile::Builder::new().prefix(".svids-").tempfile_in(folder)?;
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    // The new file is in place either way, and not every system can sync a folder.
    _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}
