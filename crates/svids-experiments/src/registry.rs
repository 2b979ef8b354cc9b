//! The kinds of trial that a study can name.

use serde::de::DeserializeOwned;

use crate::Result;
use crate::document::Node;
use crate::trial::Trial;

type Parser = fn(&Node) -> Result<Box<dyn Trial>>;

/// The kind of a study that names none.
pub const DEFAULT_KIND: &str = "holdout";

/// The values that a study's `kind` may take. The default holds the built-in kinds.
#[derive(Clone)]
pub struct Kinds(pub(crate) Vec<(String, Parser)>);

impl Kinds {
    /// Adds the kind `name`, whose settings deserialise into `T`. It replaces a kind of that name.
    pub fn with_trial<T: Trial + DeserializeOwned + 'static>(mut self, name: &str) -> Self {
        self.0.retain(|(known, _)| known != name);
        self.0.push((name.to_owned(), |settings| Ok(Box::new(settings.parse::<T>()?))));
        self
    }

    /// The trial that `settings` describe.
    pub(crate) fn parse(&self, mut settings: Node) -> Result<Box<dyn Trial>> {
        let node = settings.take("kind");
        let kind: String = node.as_ref().map_or(Ok(DEFAULT_KIND.to_owned()), Node::parse)?;
        let Some((_, parser)) = self.0.iter().find(|(name, _)| *name == kind) else {
            let names: Vec<&str> = self.0.iter().map(|(name, _)| name.as_str()).collect();
            return Err(node
                .unwrap_or(settings)
                .error(format!("unknown kind `{kind}`, expected one of {}", names.join(", "))));
        };
        parser(&settings)
    }
}
