//! The model file. Its layout is that of the structs in `parts` and `v1` to `v3`, and of nothing else.

mod disk;
mod format;
mod parts;
mod stored;
mod v1;
mod v2;
mod v3;
mod validate;

use std::io;
use std::path::{Path, PathBuf};

use disk::Lock;
pub use format::FORMAT_VERSION;
use svids_core::Control;

use crate::{ColumnSpec, Detector, Error, HarmlessBehaviour, Inputs, Result, UpdateReport};

/// The options of [`update_file`].
#[derive(Debug, Clone, Default)]
pub struct UpdateOptions {
    /// Where to write the new model, if not over the old one.
    pub output: Option<PathBuf>,
    /// Whether to save even a model that has become much worse.
    pub force: bool,
    /// The label column and the normal label, where they differ from training's.
    pub columns: ColumnSpec,
    /// Inputs that are temporary copies, each with the name under which the model is to list it.
    pub shown_as: Vec<(PathBuf, String)>,
    /// Counts of behaviour that raised the false alarms among the inputs.
    pub harmless: Vec<HarmlessBehaviour>,
    /// Whether every normal record among the inputs was an alert, so that they say nothing of what is usual.
    pub are_alerts: bool,
}

/// Updates the model in a file, which keeps its owner and mode. Another update or save of the file that it writes
/// waits, so that neither is lost.
pub fn update_file(model: &Path, inputs: &Inputs, options: &UpdateOptions, control: &Control) -> Result<UpdateReport> {
    let output = options.output.as_deref().unwrap_or(model);
    let lock = Lock::acquire(output).map_err(at(output))?;
    let (mut updated, report) = Detector::load(model)?.updated_from_copies(
        inputs,
        &options.columns,
        options.are_alerts,
        &options.shown_as,
        control,
    )?;
    if report.worsening.is_some() && !options.force {
        return Err(Error::Worse(Box::new(report)));
    }
    options.harmless.iter().for_each(|harmless| updated.allow_behaviour(harmless));
    lock.replace(&updated.to_bytes()?, true).map_err(at(output))?;
    Ok(report)
}

/// Fails if [`Detector::save`] would refuse `path` because something other than a model is there.
pub fn check_model_path(path: &Path) -> Result<()> {
    disk::existing_model(path).map(drop).map_err(at(path))
}

impl Detector {
    /// Reads and validates a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let detector = format::decode(&disk::read(path).map_err(at(path))?, &path.display().to_string())?;
        detector.prepare_to_explain().map(|()| detector)
    }

    /// Writes a model file in one step. Only its owner may read it, since it holds training data. An existing
    /// file that is neither a model nor empty is not replaced.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes()?);
        Lock::acquire(path).and_then(|lock| lock.replace(&bytes, false)).map_err(at(path))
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
