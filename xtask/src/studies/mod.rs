//! The kinds of trial that a study can name.

mod holdout;
mod plane;
mod recorded;
mod rounds;
mod sea;
mod search;
mod sequence;
mod unseen;

use anyhow::Result;
use serde::de::DeserializeOwned;

use crate::reproduce::{Node, Trial};

type Parser = fn(&Node) -> Result<Box<dyn Trial>>;

/// The first is the default.
#[rustfmt::skip]
const KINDS: &[(&str, Parser)] = &[
    ("holdout", boxed::<holdout::Holdout>),
    ("recorded", boxed::<recorded::Recorded>),
    ("search", boxed::<search::Search>),
    ("rounds", boxed::<rounds::Rounds>),
    ("plane", boxed::<plane::Plane>),
    ("sea", boxed::<sea::Sea>),
    ("sequence", boxed::<sequence::Sequence>),
    ("unseen", boxed::<unseen::Unseen>),
];

fn boxed<T: Trial + DeserializeOwned + 'static>(settings: &Node) -> Result<Box<dyn Trial>> {
    Ok(Box::new(settings.parse::<T>()?))
}

/// The trial that `settings` describe.
pub fn parse(mut settings: Node) -> Result<Box<dyn Trial>> {
    let Some(node) = settings.take("kind") else { return KINDS[0].1(&settings) };
    let kind: String = node.parse()?;
    let Some((_, parser)) = KINDS.iter().find(|(name, _)| *name == kind) else {
        let names: Vec<&str> = KINDS.iter().map(|(name, _)| *name).collect();
        return Err(node.error(format!("unknown kind `{kind}`, expected one of {}", names.join(", "))));
    };
    parser(&settings)
}
