//! TOML tables that can be merged, and still report the line of a mistake.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::{Error, Result};

/// Which of a file's `full` and `bundled` patches apply.
#[derive(Debug, Clone, Copy, Default)]
pub struct Mode {
    pub full: bool,
    pub bundled: bool,
}

/// A value, and the file that it came from.
#[derive(Clone)]
pub struct Node<'a> {
    path: &'a Path,
    text: &'a str,
    value: Spanned<DeValue<'a>>,
}

impl<'a> Node<'a> {
    /// The whole of a file.
    pub fn root(path: &'a Path, text: &'a str) -> Result<Self> {
        let blank = Self { path, text, value: Spanned::new(0..0, DeValue::Table(DeTable::new())) };
        let table = DeTable::parse(text).map_err(|error| blank.error_at(error.span(), error.message()))?;
        Ok(blank.wrap(Spanned::new(0..0, DeValue::Table(table.into_inner()))))
    }

    fn wrap(&self, value: Spanned<DeValue<'a>>) -> Self {
        Self { path: self.path, text: self.text, value }
    }

    /// Where the value starts, in bytes.
    pub fn offset(&self) -> usize {
        self.value.span().start
    }

    /// `path:line` of the value.
    pub fn place(&self) -> String {
        self.place_of(self.offset())
    }

    fn place_of(&self, offset: usize) -> String {
        let line = self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
        format!("{}:{line}", self.path.display())
    }

    /// An error on this value's line.
    pub fn error(&self, cause: impl Display) -> Error {
        self.error_at(None, cause)
    }

    fn error_at(&self, span: Option<Range<usize>>, cause: impl Display) -> Error {
        Error::Config { place: self.place_of(span.map_or(self.offset(), |span| span.start)), cause: cause.to_string() }
    }

    /// Whether this is a list.
    pub fn is_list(&self) -> bool {
        self.value.get_ref().is_array()
    }

    /// A copy of the value under `key`.
    pub fn get(&self, key: &str) -> Option<Self> {
        Some(self.wrap(self.value.get_ref().get(key)?.clone()))
    }

    /// Removes the value under `key`.
    pub fn take(&mut self, key: &str) -> Option<Self> {
        let DeValue::Table(table) = self.value.get_mut() else { return None };
        let value = table.remove(key)?;
        Some(self.wrap(value))
    }

    /// Removes and parses the value under `key`.
    pub fn take_as<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        self.take(key).map(|node| node.parse()).transpose()
    }

    /// The items of a list.
    pub fn items(&self) -> Result<Vec<Self>> {
        let items = self.value.get_ref().as_array().ok_or_else(|| self.error("expected a list"))?;
        Ok(items.iter().map(|item| self.wrap(item.clone())).collect())
    }

    /// The entries of a table, in the order of the file.
    pub fn entries(&self) -> Result<Vec<(String, Self)>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.error("expected a table"))?;
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        Ok(entries.into_iter().map(|(key, value)| (key.get_ref().to_string(), self.wrap(value.clone()))).collect())
    }

    /// Tables that hold this value under the dotted `path`, which was written at `written`.
    pub fn under(&self, path: &str, written: &Self) -> Self {
        self.wrap(path.rsplit('.').fold(self.value.clone(), |inner, key| {
            let mut table = DeTable::new();
            table.insert(Spanned::new(written.value.span(), key.to_owned().into()), inner);
            Spanned::new(written.value.span(), DeValue::Table(table))
        }))
    }

    /// Merges `patch` into this value: tables merge, and anything else is replaced.
    pub fn merge(&mut self, patch: &Self) {
        merge(&mut self.value, patch.value.clone());
    }

    /// This value with the patches of `mode` applied at every depth, the others dropped, and grids written out.
    pub fn in_mode(&self, mode: Mode) -> Self {
        let mut value = self.value.clone();
        apply(&mut value, mode);
        self.wrap(value)
    }

    /// The value as a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(ValueDeserializer::from(self.value.clone())).map_err(|error| {
            // Inside a tagged enum, serde knows only the table around a wrong name.
            let name = error.message().strip_prefix("unknown ").and_then(|rest| rest.split('`').nth(1));
            let mut spans = Vec::new();
            name.inspect(|name| find(&self.value, name, &mut spans));
            let from = error.span().map_or(0, |span| span.start);
            let nearest = spans.into_iter().min_by_key(|span| (span.start < from, span.start));
            self.error_at(nearest.or(error.span()), error.message())
        })
    }
}

fn merge<'a>(base: &mut Spanned<DeValue<'a>>, patch: Spanned<DeValue<'a>>) {
    let span = patch.span();
    match (base.get_mut(), patch.into_inner()) {
        (DeValue::Table(base), DeValue::Table(patch)) => {
            for (key, value) in patch {
                match base.get_mut(key.get_ref().as_ref()) {
                    Some(old) => merge(old, value),
                    None => drop(base.insert(key, value)),
                }
            }
        }
        (_, other) => *base = Spanned::new(span, other),
    }
}

fn apply(value: &mut Spanned<DeValue<'_>>, mode: Mode) {
    match value.get_mut() {
        DeValue::Array(items) => items.iter_mut().for_each(|item| apply(item, mode)),
        DeValue::Table(table) => {
            table.iter_mut().for_each(|(_, child)| apply(child, mode));
            let patches = [("full", mode.full), ("bundled", mode.bundled)].map(|(key, on)| {
                let is_patch = table.get(key).is_some_and(|patch| patch.get_ref().is_table());
                is_patch.then(|| table.remove(key)).flatten().filter(|_| on)
            });
            patches.into_iter().flatten().for_each(|patch| merge(value, patch));
            if let Some(list) = powers_of_two(value) {
                *value.get_mut() = list;
            }
        }
        _ => {}
    }
}

/// The list that `{ powers_of_two = [first, last, step] }` stands for.
fn powers_of_two(value: &Spanned<DeValue<'_>>) -> Option<DeValue<'static>> {
    let only = value.get_ref().as_table().filter(|table| table.len() == 1)?.get("powers_of_two")?;
    let [first, last, step] = <[f64; 3]>::deserialize(ValueDeserializer::from(only.clone())).ok()?;
    let steps = Some((last - first) / step).filter(|steps| (0.0..10_000.0).contains(steps) && steps.fract() == 0.0)?;
    // The parser borrows its text, so this leaks a few bytes for each point of a grid.
    let number =
        |power: f64| Some(Spanned::new(value.span(), DeValue::parse(format!("{power:?}").leak()).ok()?.into_inner()));
    svids_eval::powers_of_two(first, last, steps as usize + 1)
        .into_iter()
        .map(number)
        .collect::<Option<_>>()
        .map(DeValue::Array)
}

/// Collects the places where `name` stands as a key or a string.
fn find(value: &Spanned<DeValue<'_>>, name: &str, spans: &mut Vec<Range<usize>>) {
    match value.get_ref() {
        DeValue::String(text) if text == name => spans.push(value.span()),
        DeValue::Array(items) => items.iter().for_each(|item| find(item, name, spans)),
        DeValue::Table(table) => {
            for (key, child) in table {
                spans.extend((key.get_ref() == name).then(|| key.span()));
                find(child, name, spans);
            }
        }
        _ => {}
    }
}
