//! Expands a `[[study]]` into its trials.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::Result;
use crate::document::{Mode, Node};
use crate::keys::{Keys, Values, spell};
use crate::registry::Kinds;
use crate::trial::Trial;

const MAX_TRIALS: usize = 100_000;

/// A study in one mode.
pub struct Study {
    pub name: String,
    /// `path:line`.
    pub place: String,
    pub seeds: Vec<u64>,
    pub only_full: bool,
    pub timed: bool,
    pub resume: bool,
    pub points: Vec<Point>,
}

/// One value of every axis.
pub struct Point {
    /// The study's name and the axes' values.
    pub keys: Arc<Keys>,
    /// What the file says of the study and of these values.
    pub notes: Vec<String>,
    /// The settings as text, by which a journal recognises the point.
    pub settings: String,
    pub trial: Box<dyn Trial>,
}

/// One value of one axis.
struct Choice<'a> {
    label: String,
    note: Option<String>,
    patches: Vec<Node<'a>>,
}

/// A point whose later axes are still to be chosen.
#[derive(Clone)]
struct Draft<'a> {
    keys: Keys,
    notes: Vec<String>,
    settings: Node<'a>,
}

impl<'a> Draft<'a> {
    fn with(&self, axis: &str, choice: &Choice<'a>) -> Self {
        let mut draft = self.clone();
        draft.keys.push((axis.to_owned(), choice.label.clone()));
        draft.notes.extend(choice.note.as_ref().map(|note| format!("{}: {note}", choice.label)));
        choice.patches.iter().for_each(|patch| draft.settings.merge(patch));
        draft
    }

    fn finish(self, kinds: &Kinds) -> Result<Point> {
        let settings = self.settings.parse::<toml::Table>()?.to_string();
        Ok(Point { keys: Arc::new(self.keys), notes: self.notes, settings, trial: kinds.parse(self.settings)? })
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a count or a list of seeds")]
enum Seeds {
    Count(u16),
    List(Vec<u64>),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Only {
    Full,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sweep {
    key: Values,
    labels: Option<Values>,
}

/// Expands every study of a file. `defined` is its `[define]` table.
pub fn expand_all<'a>(
    studies: &[Node<'a>],
    defined: Option<&Node<'a>>,
    mode: Mode,
    kinds: &Kinds,
) -> Result<Vec<Study>> {
    let defined = defined.map(|defined| defined.in_mode(mode));
    let mut earlier = BTreeMap::<String, Node>::new();
    let mut expanded = Vec::new();
    for study in studies {
        let mut own = study.in_mode(mode);
        let name: String = own.take_as("name")?.ok_or_else(|| study.error("the study has no `name`"))?;
        let (axes, only) = (own.take("vary"), own.take_as::<Only>("only")?);
        let (timed, resume) = (own.take_as("timed")?.unwrap_or(false), own.take_as("resume")?.unwrap_or(false));
        let note: Option<String> = own.take_as("note")?;
        let mut settings = inherit(own, |like| earlier.get(like).cloned())?;
        if earlier.insert(name.clone(), settings.clone()).is_some() {
            return Err(study.error(format!("a second study is called `{name}`")));
        }
        let seeds = seeds(&mut settings)?;
        let keys = vec![("study".to_owned(), name.clone())];
        let mut drafts = vec![Draft { keys, notes: Vec::from_iter(note), settings }];
        for (axis, node) in axes.map(|axes| axes.entries()).transpose()?.unwrap_or_default() {
            let choices = choices(&axis, &node, defined.as_ref())?;
            if choices.len() * drafts.len() * seeds.len() > MAX_TRIALS {
                return Err(node.error(format!("the study has more than {MAX_TRIALS} trials")));
            }
            let crossed = drafts.iter().flat_map(|draft| choices.iter().map(|choice| draft.with(&axis, choice)));
            drafts = crossed.collect();
        }
        let points = drafts.into_iter().map(|draft| draft.finish(kinds)).collect::<Result<_>>()?;
        expanded.push(Study { name, place: study.place(), seeds, only_full: only.is_some(), timed, resume, points });
    }
    Ok(expanded)
}

/// `own` merged into the table that its `like` names, if it has one.
fn inherit<'a>(mut own: Node<'a>, find: impl FnOnce(&str) -> Option<Node<'a>>) -> Result<Node<'a>> {
    let Some(like) = own.take("like") else { return Ok(own) };
    let name: String = like.parse()?;
    let mut base = find(&name).ok_or_else(|| like.error(format!("nothing above is called `{name}`")))?;
    base.merge(&own);
    Ok(base)
}

fn seeds(settings: &mut Node) -> Result<Vec<u64>> {
    let Some(node) = settings.take("seeds") else { return Ok(vec![1]) };
    let seeds: Vec<u64> = match node.parse()? {
        Seeds::Count(count) => (1..=count.into()).collect(),
        Seeds::List(seeds) => seeds,
    };
    check_distinct(&node, &seeds)?;
    Ok(seeds)
}

fn check_distinct<T: Ord>(node: &Node, values: impl IntoIterator<Item = T>) -> Result<()> {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    if values.is_empty() || values.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(node.error("expected at least one value, and none twice"));
    }
    Ok(())
}

fn choices<'a>(axis: &str, node: &Node<'a>, defined: Option<&Node<'a>>) -> Result<Vec<Choice<'a>>> {
    if ["study", "metric", "seed", "value"].contains(&axis) {
        return Err(node.error(format!("an axis cannot be called `{axis}`")));
    }
    let choices = if node.is_list() { named(axis, node, defined)? } else { swept(node)? };
    check_distinct(node, choices.iter().map(|choice| &choice.label))?;
    Ok(choices)
}

fn named<'a>(axis: &str, names: &Node<'a>, defined: Option<&Node<'a>>) -> Result<Vec<Choice<'a>>> {
    let mut patches = BTreeMap::<String, Node>::new();
    let entries = defined.and_then(|defined| defined.get(axis)).map(|patches| patches.entries()).transpose()?;
    for (name, patch) in entries.unwrap_or_default() {
        let patch = inherit(patch, |like| patches.get(like).cloned())?;
        patches.insert(name, patch);
    }
    let choice = |name: &Node| {
        let label = spell(&name.parse()?).unwrap_or_default();
        let missing = || name.error(format!("there is no [define.{axis}.\"{label}\"]"));
        let mut patch = patches.get(&label).cloned().ok_or_else(missing)?;
        Ok(Choice { note: patch.take_as("note")?, patches: vec![patch], label })
    };
    names.items()?.iter().map(choice).collect()
}

fn swept<'a>(node: &Node<'a>) -> Result<Vec<Choice<'a>>> {
    let mut rest = node.clone();
    let values = rest.take("values");
    let sweep: Sweep = rest.parse()?;
    let values = values.ok_or_else(|| node.error("the axis has no `values`"))?.items()?;
    if sweep.labels.as_ref().is_some_and(|labels| labels.0.len() != values.len()) {
        return Err(node.error("give one label for each value"));
    }
    let written = node.get("key").unwrap_or_else(|| node.clone());
    let choice = |(index, value): (usize, &Node<'a>)| {
        let label = match &sweep.labels {
            Some(labels) => labels.0[index].clone(),
            None => spell(&value.parse()?).ok_or_else(|| value.error("values that are tables need `labels`"))?,
        };
        Ok(Choice { label, note: None, patches: sweep.key.0.iter().map(|key| value.under(key, &written)).collect() })
    };
    values.iter().enumerate().map(choice).collect()
}
