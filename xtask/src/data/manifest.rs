use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::checksum;

/// One file of `datasets/`; docs/data.md describes the keys.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub title: String,
    pub kind: Kind,
    pub folder: PathBuf,
    pub credit: String,
    pub terms: String,
    /// Where to get a set that has no links.
    pub by_hand: Option<String>,
    #[serde(rename = "role")]
    pub roles: BTreeMap<String, Role>,
    #[serde(default, rename = "file")]
    pub files: Vec<File>,
}

/// What a set's files hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Records,
    Traces,
    Commands,
    Series,
    Libsvm,
}

/// A part of a set, such as its training data. The counts leave out optional files.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    /// Files, folders, or folders inside an archive.
    pub paths: Vec<PathBuf>,
    pub rows: Option<usize>,
    pub traces: Option<usize>,
    pub calls: Option<usize>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub path: PathBuf,
    sha256: Option<String>,
    git_blob: Option<String>,
    /// Mirrors, tried in order.
    #[serde(default)]
    pub links: Vec<String>,
    /// How the links pack the file, where that differs from what its name says.
    pub arrives: Option<Arrival>,
    #[serde(default)]
    pub optional: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arrival {
    Plain,
    Gzip,
    Bzip2,
}

impl Manifest {
    /// Every manifest in `folder`, by name.
    pub fn read_all(folder: &Path) -> Result<BTreeMap<String, Self>> {
        let mut manifests = BTreeMap::new();
        for entry in folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))? {
            let path = entry?.path();
            if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml")) {
                manifests.insert(name.to_owned(), Self::read(&path).with_context(|| path.display().to_string())?);
            }
        }
        Ok(manifests)
    }

    fn read(path: &Path) -> Result<Self> {
        let manifest: Self = toml::from_str(&std::fs::read_to_string(path)?)?;
        let in_roles = manifest.roles.values().flat_map(|role| &role.paths);
        for path in manifest.files.iter().map(|file| &file.path).chain(in_roles).chain([&manifest.folder]) {
            let inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            ensure!(inside, "{} leads out of the data directory", path.display());
        }
        for file in &manifest.files {
            ensure!(file.sha256.is_some() || file.git_blob.is_some(), "{} has no sha256", file.path.display());
        }
        Ok(manifest)
    }

    /// Whether the set is whole without `path`.
    pub fn is_optional(&self, path: &Path) -> bool {
        self.files.iter().any(|file| file.optional && file.path == path)
    }
}

impl File {
    /// Checks unpacked content against the manifest.
    pub fn verify(&self, content: &[u8]) -> Result<()> {
        let check = |expected: &Option<String>, hash: fn(&[u8]) -> String| {
            let Some(expected) = expected else { return Ok(()) };
            let found = hash(content);
            ensure!(found.eq_ignore_ascii_case(expected), "its checksum is {found}, not {expected}");
            Ok(())
        };
        check(&self.sha256, checksum::sha256)?;
        check(&self.git_blob, checksum::git_blob)
    }

    /// Checks the copy at `path`.
    pub fn verify_at(&self, path: &Path) -> Result<()> {
        self.verify(&checksum::content(path)?)
    }
}
