//! An experiment's file, checked in every mode before anything runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::study::{Study, expand_all};
use crate::Result;
use crate::document::{Mode, Node};
use crate::error::{Within, ensure};
use crate::metrics::{Metric, Metrics};
use crate::registry::Kinds;
use crate::views::{Published, View};

/// An experiment's file, parsed and checked.
pub struct Experiment {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) full: bool,
    pub(crate) header: Header,
    pub(crate) metrics: Metrics,
    /// The file as it reads with the real data.
    pub(crate) real: Plan,
    /// The same studies and views with their `bundled` patches.
    pub(crate) bundled: Plan,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    pub title: String,
    pub paper: Option<String>,
    pub about: Option<String>,
    /// The author's conclusion from the real data, in a sentence.
    pub verdict: Option<String>,
    /// The name of the plot that the page opens with.
    pub headline: Option<String>,
}

/// What to measure and show, in one mode.
pub struct Plan {
    pub studies: Vec<Study>,
    pub published: Vec<Published>,
    /// In the order of the file.
    pub views: Vec<View>,
}

const LISTS: [&str; 5] = ["study", "published", "table", "plot", "claim"];

impl Experiment {
    /// Reads the file at `path`, whose studies may name any of `kinds`. With `full`, its `full` patches apply.
    pub fn load(path: impl AsRef<Path>, kinds: &Kinds, full: bool) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let text = std::fs::read_to_string(&path).within(path.display())?;
        let mut root = Node::root(&path, &text)?;
        let declared: BTreeMap<String, Metric> = root.take_as("metric")?.unwrap_or_default();
        let metrics = Metrics::with(declared);
        let mut header = root.clone();
        LISTS.into_iter().chain(["define"]).for_each(|key| drop(header.take(key)));
        let header: Header = header.parse()?;

        let plan = |full, bundled| Plan::parse(&root, &metrics, Mode { full, bundled }, kinds);
        let (real, bundled) = (plan(full, false)?, plan(full, true)?);
        // The `full` patches are checked in every mode, so that a mistake shows before the long run.
        plan(!full, false)?;
        if let Some((name, node)) = header.headline.as_ref().zip(root.get("headline"))
            && !real.views.iter().any(|view| view.is_plot() && view.name() == name)
        {
            return Err(node.error(format!("no plot is called `{name}`")));
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        ensure!(
            !name.starts_with('.'),
            "{}: the file's name is given to a folder, so it must not start with a dot",
            path.display()
        );
        Ok(Self { name, path, text, full, header, metrics, real, bundled })
    }

    /// The file's name without its extension, which the folder of its results takes.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Plan {
    fn parse(root: &Node, metrics: &Metrics, mode: Mode, kinds: &Kinds) -> Result<Self> {
        let list = |key| root.get(key).map_or(Ok(Vec::new()), |list| list.items());
        let studies = expand_all(&list("study")?, root.get("define").as_ref(), mode, kinds)?;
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
            if kind != "claim" && !files.insert((kind, view.name().to_owned())) {
                return Err(node.error(format!("a second {kind} is called `{}`", view.name())));
            }
            views.push(view);
        }
        Ok(Self { studies, published, views })
    }
}
