//! What the words in a column of labels mean.

use std::collections::BTreeSet;

use svids_core::Label;

use super::category::{boolean, is_missing};
use super::scan::{Scan, Scanned};
use crate::{Cell, Error, Remedy};

const NORMAL_WORDS: [&str; 4] = ["normal", "benign", "0", "-1"];
/// The labels of records that nobody has judged. The Stratosphere data sets call those background.
const UNKNOWN_WORDS: [&str; 3] = ["", "unknown", "background"];
/// The most labels that an error lists.
const LISTED: usize = 20;

/// A label without what differs between spellings of it: case, KDD's final dot, `1` or `1.0`, `T` or `true`.
pub(crate) fn canonical(label: &str) -> String {
    let word = type_name(label).to_lowercase();
    match word.parse::<f64>() {
        _ if is_missing(&word) => String::new(),
        Ok(number) => (number + 0.0).to_string(),
        Err(_) => boolean(&word).map_or(word, |truth| truth.to_string()),
    }
}

/// A label as the name of a type of attack.
pub(crate) fn type_name(label: &str) -> &str {
    let label = label.trim();
    label.strip_suffix('.').unwrap_or(label)
}

pub(crate) fn means_normal(label: &str) -> bool {
    NORMAL_WORDS.contains(&canonical(label).as_str())
}

/// The label of a table with no header: the last column that has a word for normal. A column of zeros proves nothing.
pub(crate) fn headerless_label(Scanned { batch, scans }: Scanned<'_>) -> Option<usize> {
    let says_normal = |cell| matches!(cell, Cell::Text(word) if means_normal(word));
    let with_words = (0..batch.columns().len()).filter(|column| !scans.get(*column).is_some_and(Scan::lacks_words));
    with_words.rev().find(|column| batch.records().any(|record| says_normal(record.cell(*column))))
}

/// Turns words into labels as they arrive, and checks that they leave no doubt about which is normal.
#[derive(Debug, Default)]
pub(crate) struct Labeller {
    /// The normal label, where the user or the model names one that the usual words might not find.
    given: Option<String>,
    /// The words met that may mean normal. More than one is an error.
    normal: BTreeSet<String>,
    others: BTreeSet<String>,
    /// The first word for normal in data whose class was given.
    given_normal: Option<String>,
}

impl Labeller {
    pub(crate) fn new(given: Option<&str>) -> Self {
        Self { given: given.map(canonical), ..Self::default() }
    }

    /// `word` is in its [`canonical`] spelling.
    pub(crate) fn is_normal(&self, word: &str) -> bool {
        self.given.as_ref().map_or_else(|| NORMAL_WORDS.contains(&word), |given| given == word)
    }

    /// `word` is in its [`canonical`] spelling.
    pub(crate) fn meaning(&self, word: &str) -> Option<Label> {
        if self.is_normal(word) {
            Some(Label::Normal)
        } else {
            (!UNKNOWN_WORDS.contains(&word)).then_some(Label::Attack)
        }
    }

    pub(crate) fn label(&mut self, word: &str) -> Option<Label> {
        let word = canonical(word);
        let label = self.meaning(&word)?;
        if label == Label::Normal {
            self.normal.insert(word);
        } else if self.others.len() <= LISTED {
            self.others.insert(word);
        }
        Some(label)
    }

    pub(crate) fn note_given_normal(&mut self, word: &str) {
        self.given_normal.get_or_insert_with(|| canonical(word));
    }

    pub(crate) fn normal_label(&self) -> Option<String> {
        self.given.as_ref().or(self.normal.first()).or(self.given_normal.as_ref()).cloned()
    }

    /// Fails as soon as two words could each mean normal.
    pub(crate) fn check(&self, source: &str) -> Result<(), Error> {
        if self.normal.len() > 1 { Err(self.doubt(source, "more than one could mean normal")) } else { Ok(()) }
    }

    /// Fails if there were labels but none was the normal one. `attacks_only` says whether such words may be taken as
    /// nothing but attacks.
    pub(crate) fn finish(&self, source: &str, attacks_only: impl Fn(&BTreeSet<String>) -> bool) -> Result<(), Error> {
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
        Error::new(source, None, Remedy::NormalLabel.of(format!("the labels are {listed}, and {cause}")))
    }
}
