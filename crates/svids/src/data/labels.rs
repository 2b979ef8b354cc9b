//! What the words in a column of labels mean.

use std::collections::BTreeSet;

use svids_core::Label;

use crate::{Error, Result};

const NORMAL_WORDS: [&str; 4] = ["normal", "benign", "0", "-1"];
const NO_LABEL_WORDS: [&str; 7] = ["", "?", "-", "na", "n/a", "nan", "null"];
/// The most labels that an error lists.
const LISTED: usize = 20;

/// A label without what differs between spellings of it: case, KDD's final dot, and `1`, `+1` or `1.0`.
pub(super) fn canonical(label: &str) -> String {
    let word = type_name(label).to_lowercase();
    match word.parse::<f64>() {
        _ if NO_LABEL_WORDS.contains(&word.as_str()) => String::new(),
        Ok(number) => (number + 0.0).to_string(),
        Err(_) => word,
    }
}

/// A label as the name of a type of attack.
pub(super) fn type_name(label: &str) -> &str {
    let label = label.trim();
    label.strip_suffix('.').unwrap_or(label)
}

pub(super) fn means_normal(label: &str) -> bool {
    NORMAL_WORDS.contains(&canonical(label).as_str())
}

/// Turns words into labels as they arrive, and checks that they leave no doubt about which is normal.
#[derive(Debug, Default)]
pub(super) struct Labeller {
    /// The normal label, where the user or the model names one that the usual words might not find.
    given: Option<String>,
    /// The words met that may mean normal. More than one is an error.
    normal: BTreeSet<String>,
    others: BTreeSet<String>,
}

impl Labeller {
    pub(super) fn new(given: Option<&str>) -> Self {
        Self { given: given.map(canonical), ..Self::default() }
    }

    pub(super) fn label(&mut self, word: &str) -> Option<Label> {
        let word = canonical(word);
        if self.given.as_ref().map_or_else(|| NORMAL_WORDS.contains(&word.as_str()), |given| *given == word) {
            self.normal.insert(word);
            return Some(Label::Normal);
        }
        if word.is_empty() || word == "unknown" {
            return None;
        }
        if self.others.len() <= LISTED {
            self.others.insert(word);
        }
        Some(Label::Attack)
    }

    pub(super) fn normal_label(&self) -> Option<String> {
        self.given.as_ref().or(self.normal.first()).cloned()
    }

    /// Fails as soon as two words could each mean normal.
    pub(super) fn check(&self, source: &str) -> Result<()> {
        if self.normal.len() > 1 { Err(self.doubt(source, "more than one could mean normal")) } else { Ok(()) }
    }

    /// Fails if there were labels but none was the normal one. `attacks_only` says whether such words may be taken as
    /// nothing but attacks.
    pub(super) fn finish(&self, source: &str, attacks_only: impl Fn(&BTreeSet<String>) -> bool) -> Result<()> {
        if !self.normal.is_empty() || self.others.is_empty() || attacks_only(&self.others) {
            return Ok(());
        }
        Err(match &self.given {
            Some(given) => self.doubt(source, &format!("none is {given:?}")),
            None => self.doubt(source, "none is `normal`, `benign`, `0` or `-1`"),
        })
    }

    fn doubt(&self, source: &str, cause: &str) -> Error {
        let mut listed: Vec<String> = self.normal.iter().chain(&self.others).map(|word| format!("{word:?}")).collect();
        if self.others.len() > LISTED {
            listed.push("...".into());
        }
        let listed = listed.join(", ");
        Error::unfit(format!("{source}: the labels are {listed}, and {cause}; name the normal one with --normal-label"))
    }
}
