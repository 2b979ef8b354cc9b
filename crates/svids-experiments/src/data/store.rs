//! Finds the public data sets on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::checksum::{self, is_gzip};
use super::manifest::Manifest;
use crate::error::{ensure, invalid};
use crate::{Error, Result};

/// The data directory, and the manifests that describe it. It never touches the network.
#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
    /// The folder of the manifests, which also holds the bundled traces.
    pub(super) datasets: PathBuf,
    manifests: BTreeMap<String, Manifest>,
}

impl Store {
    /// Opens `directory`, else `SVIDS_DATA`, else the user's cache. A directory that was named must exist, or a
    /// misspelling would quietly swap the real data for the bundled.
    pub fn new(directory: Option<PathBuf>) -> Result<Self> {
        if let Some(named) = named_root(directory.clone()) {
            ensure!(named.is_dir(), "there is no data directory {}", named.display());
        }
        Self::with_manifests(directory, None)
    }

    /// As [`Store::new`], but the directory need not exist yet, and the manifests may come from another folder.
    pub fn with_manifests(directory: Option<PathBuf>, manifests: Option<&Path>) -> Result<Self> {
        let cache = || dirs::cache_dir().map(|cache| cache.join("svids"));
        let root = named_root(directory).or_else(cache);
        let root = root.ok_or_else(|| invalid!("no cache directory is known; name a data directory"))?;
        let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../datasets");
        let datasets = manifests.unwrap_or(&ours).to_owned();
        // A copy of this crate outside its repository has no manifests, and serves experiments on their own files.
        let is_absent = manifests.is_none() && !ours.is_dir();
        let manifests = if is_absent { BTreeMap::new() } else { Manifest::read_all(&datasets)? };
        Ok(Self { root, datasets, manifests })
    }

    /// The data directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The name of every set.
    pub fn names(&self) -> Vec<String> {
        self.manifests.keys().cloned().collect()
    }

    /// The members of the collection `name`, or else the one set of that name.
    pub fn members(&self, name: &str) -> Result<Vec<String>> {
        let members = self.manifests.iter().filter(|(_, manifest)| manifest.collection == name);
        let members: Vec<String> = members.map(|(name, _)| name.clone()).collect();
        if members.is_empty() { self.manifest(name).map(|_| vec![name.to_owned()]) } else { Ok(members) }
    }

    /// The manifest of the set `name`.
    pub fn manifest(&self, name: &str) -> Result<&Manifest> {
        self.manifests.get(name).ok_or_else(|| {
            invalid!("no data set is called {name}; the manifests describe [{}]", self.names().join(", "))
        })
    }

    /// Where `path` of a set is, or belongs. A gzip file that the user has unpacked serves as well.
    pub fn locate(&self, manifest: &Manifest, path: &Path) -> PathBuf {
        let path: PathBuf = self.root.join(&manifest.folder).join(path).components().collect();
        let unpacked = path.with_extension("");
        if is_gzip(&path) && !path.exists() && unpacked.is_file() { unpacked } else { path }
    }

    /// Whether all that the set needs is there.
    pub fn has(&self, name: &str) -> Result<bool> {
        let manifest = self.manifest(name)?;
        for path in sources(manifest).into_iter().filter(|path| !manifest.is_optional(path)) {
            if files_under(&self.locate(manifest, path))?.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What to read for `role`; nothing if the set has no such role.
    pub fn paths(&self, name: &str, role: &str) -> Result<Vec<PathBuf>> {
        let manifest = self.manifest(name)?;
        let paths = manifest.roles.get(role).into_iter().flat_map(|role| &role.paths);
        let wanted = paths.filter(|path| !manifest.is_optional(path) || self.locate(manifest, path).exists());
        Ok(wanted.map(|path| self.locate(manifest, path)).collect())
    }

    /// The name and SHA-256 of each of the set's files that is there.
    pub(crate) fn checksums(&self, name: &str) -> Result<Vec<(String, String)>> {
        let manifest = self.manifest(name)?;
        let sums =
            sources(manifest).into_par_iter().map(|path| checksums_under(&self.locate(manifest, path), &self.root));
        Ok(sums.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A line for each file that is there but is not the published one.
    pub fn differences(&self, name: &str) -> Result<Vec<String>> {
        let manifest = self.manifest(name)?;
        let differences = manifest.files.par_iter().filter_map(|file| {
            let path = Some(self.locate(manifest, &file.path)).filter(|path| path.exists())?;
            let error = file.verify_at(&path).err()?;
            Some(format!("{} is not the published file: {error}", manifest.folder.join(&file.path).display()))
        });
        Ok(differences.collect())
    }
}

/// The name, relative to `root`, and SHA-256 of each file at or below `path`.
pub fn checksums_under(path: &Path, root: &Path) -> Result<Vec<(String, String)>> {
    let entry = |path: &PathBuf| {
        let name = path.strip_prefix(root).unwrap_or(path).display().to_string();
        Ok((name, checksum::sha256(&checksum::content(path)?)))
    };
    files_under(path)?.par_iter().map(entry).collect()
}

fn named_root(directory: Option<PathBuf>) -> Option<PathBuf> {
    directory.or_else(|| std::env::var_os("SVIDS_DATA").filter(|value| !value.is_empty()).map(PathBuf::from))
}

/// The set's files or, where their names are not fixed, its folders.
fn sources(manifest: &Manifest) -> Vec<&PathBuf> {
    if manifest.files.is_empty() {
        manifest.roles.values().flat_map(|role| &role.paths).collect()
    } else {
        manifest.files.iter().map(|file| &file.path).collect()
    }
}

/// The files at or below `path`, in name order.
fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if path.exists() {
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            files.extend(
                Some(entry.map_err(Error::other)?)
                    .filter(|entry| entry.file_type().is_file())
                    .map(walkdir::DirEntry::into_path),
            );
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_set_is_there_once_all_its_files_are_and_foreign_files_are_named() -> Result<()> {
        let root = tempfile::tempdir()?;
        let store = Store::new(Some(root.path().into()))?;
        fs::create_dir_all(root.path().join("unm/lpr/normal"))?;
        assert!(store.names().iter().all(|name| !store.has(name).unwrap()));
        assert!(store.has("kdd").is_err() && Store::new(Some(root.path().join("misspelt"))).is_err());

        fs::create_dir(root.path().join("kdd99"))?;
        fs::write(root.path().join("kdd99/corrected"), "abc")?;
        assert!(!store.has("kdd99")?);
        fs::write(root.path().join("kdd99/kddcup.data_10_percent"), "abc")?;
        assert!(store.has("kdd99")?);
        assert_eq!(store.paths("kdd99", "test")?, [root.path().join("kdd99/corrected")]);
        assert!(store.checksums("kdd99")?[0].1.starts_with("ba7816bf8f01cfea"));
        assert_eq!(store.differences("kdd99")?.len(), 2);

        let before = store.checksums("kdd99")?;
        fs::write(root.path().join("kdd99/corrected"), "abd")?;
        assert_ne!(store.checksums("kdd99")?, before);
        Ok(())
    }
}
