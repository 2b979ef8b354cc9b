//! Gives each record or trace its label and its type of attack.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use svids_core::{Label, Symbols};

use super::inputs::LabelSource;
use super::labelled::plain_type;
use crate::schema::labels::{self, Labeller};
use crate::{Batch, ColumnSpec, Error, Remedy, Schema, Traces};

/// Each sample's label and type.
pub(super) type Labelled = (Vec<Option<Label>>, Symbols);

/// The words of a batch that bear on its labels.
pub(super) struct LabelWords {
    /// The position and the words of its column of labels.
    pub(super) labels: Option<(usize, Symbols)>,
    /// The words of its column of attack types.
    pub(super) types: Option<Symbols>,
}

/// What one pass over the input has learnt about its labels.
pub(super) struct Labelling<'a> {
    spec: &'a ColumnSpec,
    /// Whether the schema comes from this input and not from earlier training.
    inferring: bool,
    labeller: Labeller,
    /// The first input with a column of labels.
    labelled_source: Option<Arc<str>>,
    /// Labels that are known to mean an attack.
    pub(super) attack_types: BTreeSet<String>,
    /// Whether data that was given as normal has shown the normal label.
    has_shown_normal: bool,
    /// A contradiction in a column that has not yet proved to be the label.
    suspected: Option<Error>,
}

impl<'a> Labelling<'a> {
    pub(super) fn new(spec: &'a ColumnSpec, trained: Option<&Schema>) -> Self {
        let named =
            trained.filter(|schema| schema.normal_label_named).and_then(|schema| schema.normal_label.as_deref());
        let labeller = Labeller::new(spec.normal_label.as_deref().or(named));
        let (labelled_source, attack_types, has_shown_normal, suspected) = Default::default();
        Self {
            spec,
            inferring: trained.is_none(),
            labeller,
            labelled_source,
            attack_types,
            has_shown_normal,
            suspected,
        }
    }

    pub(super) fn records(
        &mut self,
        schema: &Schema,
        batch: &Batch,
        words: LabelWords,
        (path, source): (&Path, LabelSource),
    ) -> Result<Labelled, Error> {
        let labels: Vec<Option<Label>> = match (source, &words.labels) {
            (LabelSource::Given(Some(given)), Some((column, words))) => {
                self.check_agreement(schema, batch, *column, words, given)?;
                vec![Some(given); batch.len()]
            }
            (LabelSource::Given(label), _) => vec![label; batch.len()],
            (LabelSource::Column, Some((_, words))) => {
                let meanings: Vec<_> = words.names().iter().map(|word| self.labeller.label(word)).collect();
                self.labelled_source.get_or_insert_with(|| batch.source().clone());
                self.labeller.check(batch.source())?;
                words.codes().iter().map(|code| meanings[*code as usize]).collect()
            }
            // An unlabelled JSON record leaves the key out.
            (LabelSource::Column, None)
                if schema.label.is_some() && batch.columns().format().omits_unset() && self.inferring =>
            {
                vec![None; batch.len()]
            }
            (LabelSource::Column, None) => {
                let wanted = self.spec.label.as_ref().map_or("of labels".into(), |name| format!("{name:?}"));
                let cause = Remedy::Label.of(format!("there is no column {wanted}"));
                return Err(Error::new(batch.source().clone(), None, cause));
            }
        };

        let normal = self.labeller.normal_label().unwrap_or_else(|| "normal".into());
        let namers = [words.types, words.labels.map(|(_, words)| words)].into_iter().flatten();
        let namers: Vec<_> = namers.map(|words| (type_names(&words, &normal), words)).collect();
        let unnamed = if source == LabelSource::Column { "attack".into() } else { stem(path) };
        let type_of = |(row, label): (usize, &Option<Label>)| match label {
            Some(Label::Attack) => {
                let mut names = namers.iter().map(|(names, words)| &names[words.codes()[row] as usize]);
                names.find_map(Option::as_deref).unwrap_or(&unnamed)
            }
            other => plain_type(*other),
        };
        let types = labels.iter().enumerate().map(type_of).collect();
        Ok((labels, types))
    }

    /// Fails if the labels in `column` contradict the class that the user gave for the whole batch.
    fn check_agreement(
        &mut self,
        schema: &Schema,
        batch: &Batch,
        column: usize,
        words: &Symbols,
        given: Label,
    ) -> Result<(), Error> {
        let meanings: Vec<_> =
            words.names().iter().map(|word| self.labeller.meaning(&labels::canonical(word))).collect();
        if let Some(code) = meanings.iter().position(|meaning| *meaning == Some(Label::Normal)) {
            self.labeller.note_given_normal(&words.names()[code]);
            self.has_shown_normal = true;
        }
        let contradicts = |code: &u32| meanings[*code as usize] == Some(given.opposite());
        if let (None, Some(row)) = (&self.suspected, words.codes().iter().position(contradicts)) {
            let (word, name) = (words.get(row), &batch.columns()[column].name);
            let class = if given.is_attack() { "attacks" } else { "normal" };
            let message = format!("the data was given as {class}, but this record has the label {word:?} in {name:?}");
            self.suspected = Some(batch.record(row).fault(Remedy::Class.of(message)));
        }
        let as_in_training = schema.label.as_ref().and_then(|name| batch.columns().position(name)) == Some(column);
        // An older model may have taken a column for its label by the name alone, and then knows no normal label.
        let is_label = self.spec.label.is_some() || as_in_training && (self.inferring || schema.normal_label.is_some());
        self.suspected.take_if(|_| is_label || self.has_shown_normal).map_or(Ok(()), Err)
    }

    /// Checks that the labels left no doubt about which is normal, and notes that one in a new schema.
    pub(super) fn finish(self, schema: &mut Schema, has_normal_paths: bool) -> Result<(), Error> {
        let named = self.spec.normal_label.is_some();
        let attacks_only = |words: &BTreeSet<String>| match self.inferring {
            true => has_normal_paths && (named || self.has_shown_normal),
            // A word that usually means normal is an attack only if training said so.
            false if words.difference(&self.attack_types).any(|word| labels::means_normal(word)) => false,
            false => named || words.len() == 1 || !words.is_disjoint(&self.attack_types),
        };
        self.labeller.finish(self.labelled_source.as_deref().unwrap_or_default(), attacks_only)?;
        if self.inferring {
            (schema.normal_label, schema.normal_label_named) = (self.labeller.normal_label(), named);
        }
        Ok(())
    }
}

/// For each distinct word, the type of attack that it names, if any.
fn type_names(words: &Symbols, normal: &str) -> Vec<Option<String>> {
    let name = |word: &String| {
        (!["", normal].contains(&labels::canonical(word).as_str())).then(|| labels::type_name(word).into())
    };
    words.names().iter().map(name).collect()
}

/// Attacks of no stated type go by the name of the file or folder that the user gave.
fn stem(path: &Path) -> String {
    path.file_prefix().filter(|stem| *stem != "-").map_or("attack".into(), |stem| stem.to_string_lossy().into())
}

pub(super) fn label_traces(read: &Traces, path: &Path, source: LabelSource) -> Result<Labelled, Error> {
    let LabelSource::Given(label) = source else {
        return Err(Error::new(path.to_string_lossy(), None, Remedy::GivenClass.of("traces carry no labels")));
    };
    let unnamed = stem(path);
    let types = read.traces.iter().map(|trace| match label {
        Some(Label::Attack) => trace.attack_type().unwrap_or(&unnamed),
        other => plain_type(other),
    });
    Ok((vec![label; read.traces.len()], types.collect()))
}
