//! Replaces a model file in one step, under a lock.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::format::{OPENING, opens_as_model};

fn opening(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(OPENING as u64).read_to_end(&mut bytes).map(|_| bytes)
}

/// The file's bytes, or only its first ones if they show that it is something else, such as a huge log.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = opening(&mut file)?;
    if opens_as_model(&bytes) {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// The metadata of the model at `path`, or `None` if there is no file or an empty one. Anything else is an error.
pub(super) fn existing_model(path: &Path) -> io::Result<Option<Metadata>> {
    let found = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    if !found.is_file() {
        Err(io::Error::other("it is not a regular file"))
    } else if found.len() == 0 {
        Ok(None)
    } else if opens_as_model(&opening(&mut File::open(path)?)?) {
        Ok(Some(found))
    } else {
        Err(io::Error::other("it is not a svids model, so it is left as it is"))
    }
}

/// The sole right to replace one model file. It is held through a lock file beside the model, because NFS and Windows
/// cannot lock a file that is open for reading or is about to be replaced.
pub(super) struct Lock {
    /// The model's path, with symbolic links resolved.
    model: PathBuf,
    lock_file: PathBuf,
    _handle: Handle,
}

impl Lock {
    /// Waits until no other process or thread holds the lock.
    pub(super) fn acquire(path: &Path) -> io::Result<Self> {
        let old = existing_model(path)?;
        let model = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let name = [".".as_ref(), model.file_name().unwrap_or_default(), ".svids-lock".as_ref()];
        let lock_file = model.with_file_name(OsString::from_iter(name));
        loop {
            let file = match File::create_new(&lock_file) {
                Ok(file) => old.iter().try_for_each(|old| copy_access(old, &file, 0o200)).map(|()| file)?,
                Err(error) if error.kind() != ErrorKind::AlreadyExists || lock_file.is_symlink() => return Err(error),
                Err(_) => match File::options().read(true).write(true).open(&lock_file) {
                    Err(error) if error.kind() == ErrorKind::NotFound => continue,
                    opened => opened?,
                },
            };
            file.lock()?;
            // The last holder has deleted the file that it locked. Only the one that is there now counts.
            let handle = Handle::from_file(file)?;
            match Handle::from_path(&lock_file) {
                Ok(current) if current == handle => return Ok(Self { model, lock_file, _handle: handle }),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }

    /// Puts `bytes` in the model's place. Unless it is to `keep_access`, only its owner may read the new file.
    pub(super) fn replace(&self, bytes: &[u8], keep_access: bool) -> io::Result<()> {
        let folder = self.model.parent().unwrap_or(&self.model);
        let mut draft = tempfile::Builder::new().prefix(".svids-").tempfile_in(folder)?;
        draft.as_file_mut().write_all(bytes)?;
        if let Some(old) = existing_model(&self.model)?.filter(|_| keep_access) {
            copy_access(&old, draft.as_file(), 0)?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&self.model)?;
        // The new file is in place either way, and not every system can sync a folder.
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A lock file that stays behind does no harm.
        _ = fs::remove_file(&self.lock_file);
    }
}

/// Gives `new` the owner, group and mode of `old`, with `more_rights` added to the mode.
#[cfg(unix)]
fn copy_access(old: &Metadata, new: &File, more_rights: u32) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    // Only root may give a file away. Where the group cannot be kept either, its rights must not pass to another.
    let kept = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
    let mode = old.mode() & if kept.is_ok() { 0o777 } else { 0o707 } | more_rights;
    // A file system without modes, such as FAT, refuses any change.
    let is_same = new.metadata()?.mode() & 0o777 == mode;
    if is_same { Ok(()) } else { new.set_permissions(fs::Permissions::from_mode(mode)) }
}

/// Elsewhere a new file takes its access rights from its folder.
#[cfg(not(unix))]
fn copy_access(_: &Metadata, _: &File, _: u32) -> io::Result<()> {
    Ok(())
}
