//! Runs one experiment on the data at hand.

mod event;
mod journal;
mod provenance;
mod trials;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub use self::event::Event;
use self::event::Observer;
use self::journal::Journal;
use self::provenance::sources;
use self::trials::Runner;
use crate::Result;
use crate::config::{Experiment, Study};
use crate::data::{DataSource, Loader, Store};
use crate::error::{Within, ensure};
use crate::output::{DataRecord, README, Report, RunRecord, fingerprint, write, write_experiment, write_index};
use crate::results::{Conditions, Results, distinct};
use crate::views::{Sources, bundled_notice};

/// An experiment that is ready to run, with each study in its real or its bundled form.
pub struct Run<'a> {
    experiment: &'a Experiment,
    loader: Loader,
    observer: Observer,
    studies: Vec<(&'a Study, Conditions)>,
    /// Studies whose data is absent and has no substitute, with the names of that data.
    dropped: Vec<(&'a Study, Vec<String>)>,
}

impl<'a> Run<'a> {
    /// Works out which studies the data in `store` allows.
    pub fn plan(experiment: &'a Experiment, store: Store) -> Result<Self> {
        let loader = Loader::new(store, experiment.path.parent().unwrap_or(Path::new("")).to_owned());
        let (mut studies, mut dropped) = (Vec::new(), Vec::new());
        for (real, bundled) in experiment.real.studies.iter().zip(&experiment.bundled.studies) {
            let missing = provenance::missing(real, &loader).within(&real.place)?;
            if real.only_full && !experiment.full {
                continue;
            }
            if missing.is_empty() {
                studies.push((real, Conditions::default()));
                continue;
            }
            let substitute = |source: &DataSource| match source {
                DataSource::Named(name) => Some(loader.substitute(name)),
                DataSource::Files(_) => None,
            };
            let substitutes = sources(bundled).into_iter().filter_map(substitute).collect::<Result<Option<Vec<_>>>>();
            match substitutes.within(&real.place)? {
                Some(substitutes) => studies.push((bundled, Conditions { missing, substitutes, parallel: false })),
                None => dropped.push((real, missing)),
            }
        }
        Ok(Self { experiment, loader, observer: Arc::new(|_| {}), studies, dropped })
    }

    /// Sends the run's progress to `observer`, from any thread.
    pub fn on_event(self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    /// The real data that the studies read.
    fn data(&self) -> Result<BTreeMap<&'a DataSource, DataRecord>> {
        let mut records = BTreeMap::new();
        for (study, conditions) in &self.studies {
            for source in sources(study) {
                let is_read = conditions.missing.is_empty() || matches!(source, DataSource::Files(_));
                if is_read && !records.contains_key(source) {
                    records.insert(source, provenance::record(source, &self.loader).within(&study.place)?);
                }
            }
        }
        Ok(records)
    }

    /// A short hash of the real data that the run reads, or "bundled" if it reads none.
    pub fn fingerprint(&self) -> Result<String> {
        Ok(fingerprint(self.data()?.values()))
    }

    /// Measures, writes the experiment's folder in `out`, and brings `index.html` there up to date.
    pub fn execute(self, out: &Path) -> Result<Report> {
        let Experiment { name, header, metrics, .. } = self.experiment;
        let folder = out.join(name);
        let foreign = RunRecord::read(&folder)?.is_none() && folder.join(README).exists();
        ensure!(!foreign, "{} holds a README.md that no run wrote; choose another folder", folder.display());
        fs::create_dir_all(&folder).within(folder.display())?;

        let data = self.data()?;
        let mut results = self.measure(&folder, &data)?;
        let plan = |bundled| if bundled { &self.experiment.bundled } else { &self.experiment.real };
        plan(results.all_bundled).published.iter().for_each(|published| published.add_to(&mut results));
        // Written first, so that a mistake in a view loses no measurement.
        write(&folder.join("measurements.csv"), &results.to_csv()?)?;

        let mut shown = Vec::new();
        for (real, bundled) in plan(false).views.iter().zip(&plan(true).views) {
            let view = if real.is_bundled(&results) { bundled } else { real };
            shown.extend(view.show(Sources { results: &results, metrics })?);
        }
        let dropped = self.dropped.iter().map(|(study, missing)| {
            format!("The study {} did not run. For its data: cargo xtask fetch {}", study.name, missing.join(" "))
        });
        let differences = data.values().flat_map(|data| data.differences.iter().cloned());
        let notices: Vec<_> =
            bundled_notice(results.studies.values()).into_iter().chain(dropped).chain(differences).collect();
        let report = write_experiment(&folder, header, &notices, shown, self.record(data.into_values().collect()))?;
        write_index(out)?;
        Ok(report)
    }

    fn measure(&self, folder: &Path, data: &BTreeMap<&DataSource, DataRecord>) -> Result<Results> {
        let resumes = self.studies.iter().any(|(study, _)| study.resume);
        let journal = resumes.then(|| Journal::open(&folder.join("journal.jsonl"))).transpose()?;
        let mut results = Results { all_bundled: data.is_empty() && !self.missing().is_empty(), ..Results::default() };
        for (study, conditions) in &self.studies {
            let bundled = !conditions.missing.is_empty();
            let used = sources(study).into_iter().filter(|source| !bundled || matches!(source, DataSource::Files(_)));
            let runner = Runner {
                study,
                bundled,
                loader: &self.loader,
                journal: journal.as_ref().filter(|_| study.resume),
                fingerprint: fingerprint(used.filter_map(|source| data.get(source))),
                observer: &self.observer,
            };
            let start = Instant::now();
            runner.run(&mut results)?;
            (self.observer)(Event::StudyFinished { study: &study.name, elapsed: start.elapsed() });
            let conditions = Conditions { parallel: runner.is_parallel(), ..conditions.clone() };
            results.studies.insert(study.name.clone(), conditions);
        }
        results.dropped = self.dropped.iter().map(|(study, _)| study.name.clone()).collect();
        Ok(results)
    }

    fn missing(&self) -> Vec<String> {
        let replaced = self.studies.iter().flat_map(|(_, conditions)| &conditions.missing);
        distinct(replaced.chain(self.dropped.iter().flat_map(|(_, missing)| missing)).cloned())
    }

    fn record(&self, data: Vec<DataRecord>) -> RunRecord {
        RunRecord {
            name: self.experiment.name.clone(),
            title: self.experiment.header.title.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            verdict: self.experiment.header.verdict.clone(),
            full: self.experiment.full,
            config: self.experiment.text.clone(),
            seeds: self.studies.iter().map(|(study, _)| (study.name.clone(), study.seeds.clone())).collect(),
            data,
            missing: self.missing(),
            ..RunRecord::default()
        }
    }
}
