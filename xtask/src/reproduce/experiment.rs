//! An experiment's file, checked in every mode before anything runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::document::{Mode, Node};
use super::metrics::{Metric, Metrics};
use super::study::{Study, expand_all};
use super::views::{Published, View};

/// A parsed file.
pub struct Experiment {
    pub name: String,
    pub path: PathBuf,
    pub text: String,
    pub header: Header,
    pub metrics: Metrics,
    /// The file as it reads with the real data.
    pub real: Plan,
    /// The same studies and views with their `bundled` patches.
    pub bundled: Plan,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    pub title: String,
    pub paper: Option<String>,
    pub about: Option<String>,
}

/// What to measure and show, in one mode.
pub struct Plan {
    pub studies: Vec<Study>,
    pub published: Vec<Published>,
    /// In the order of the file.
    pub views: Vec<View>,
}

const LISTS: [&str; 5] = ["study", "published", "table", "plot", "claim"];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("experiments")
}

/// The names of the project's own experiments.
pub fn built_in() -> Result<Vec<String>> {
    let paths = fs::read_dir(folder())?.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>>>()?;
    let files = paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "toml"));
    Ok(files.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect())
}

impl Experiment {
    /// Reads the built-in experiment `name`, or else the file at that path.
    pub fn load(name: &str, full: bool) -> Result<Self> {
        let known = built_in()?;
        let path =
            if known.iter().any(|known| known == name) { folder().join(format!("{name}.toml")) } else { name.into() };
        if !path.is_file() {
            bail!("`{name}` is neither a file nor one of the experiments {}", known.join(", "));
        }
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let mut root = Node::root(&path, &text)?;
        let declared: BTreeMap<String, Metric> = root.take_as("metric")?.unwrap_or_default();
        let metrics = Metrics::with(declared);
        let mut header = root.clone();
        LISTS.into_iter().chain(["define"]).for_each(|key| drop(header.take(key)));
        let header = header.parse()?;

        let plan = |full, bundled| Plan::parse(&root, &metrics, Mode { full, bundled });
        let (real, bundled) = (plan(full, false)?, plan(full, true)?);
        // A mistake in a `full` patch must not wait for the long run to be found.
        plan(!full, false)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if name.starts_with('.') {
            bail!("{}: the file's name is given to a folder, so it must not start with a dot", path.display());
        }
        Ok(Self { name, path, text, header, metrics, real, bundled })
    }
}

impl Plan {
    fn parse(root: &Node, metrics: &Metrics, mode: Mode) -> Result<Self> {
        let list = |key| root.get(key).map_or(Ok(Vec::new()), |list| list.items());
        let studies = expand_all(&list("study")?, root.get("define").as_ref(), mode)?;
        if studies.is_empty() {
            return Err(root.error("the file has no [[study]]"));
        }
        let names: Vec<&str> = studies.iter().map(|study| study.name.as_str()).collect();
        let published =
            list("published")?.into_iter().map(|node| Published::parse(node.in_mode(mode), &names, metrics));
        let published = published.collect::<Result<_>>()?;

        let mut nodes = Vec::new();
        for kind in ["table", "plot", "claim"] {
            nodes.extend(list(kind)?.into_iter().map(|node| (kind, node)));
        }
        nodes.sort_by_key(|(_, node)| node.offset());
        let (mut views, mut files) = (Vec::new(), BTreeSet::new());
        for (kind, node) in nodes {
            let view = View::parse(kind, node.in_mode(mode), &names, metrics)?;
            if kind != "claim" && !files.insert((kind, view.name.clone())) {
                return Err(node.error(format!("a second {kind} is called `{}`", view.name)));
            }
            views.push(view);
        }
        Ok(Self { studies, published, views })
    }
}
