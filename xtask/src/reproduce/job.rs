//! One experiment, matched to the data at hand.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use svids_report::printable;

use super::corpus::{DataSource, Library};
use super::experiment::Experiment;
use super::journal::Journal;
use super::output::{README, write, write_experiment};
use super::provenance::{self, DataRecord, fingerprint, sources};
use super::record::RunRecord;
use super::results::{Conditions, Results, distinct};
use super::runner::Runner;
use super::study::Study;
use super::views::{Sources, bundled_notice};
use crate::data::Store;

/// The studies that will run, each in its real or its bundled form.
pub struct Job<'a> {
    experiment: &'a Experiment,
    full: bool,
    library: Library,
    studies: Vec<(&'a Study, Conditions)>,
    /// Studies whose data is absent and has no stand-in, with the names of that data.
    dropped: Vec<(&'a Study, Vec<String>)>,
}

impl<'a> Job<'a> {
    pub fn plan(experiment: &'a Experiment, store: Store, full: bool) -> Result<Self> {
        let library = Library::new(store, experiment.path.parent().unwrap_or(Path::new("")).to_owned());
        let (mut studies, mut dropped) = (Vec::new(), Vec::new());
        for (real, bundled) in experiment.real.studies.iter().zip(&experiment.bundled.studies) {
            let missing = provenance::missing(real, &library).with_context(|| real.place.clone())?;
            if real.only_full && !full {
                continue;
            }
            if missing.is_empty() {
                studies.push((real, Conditions::default()));
                continue;
            }
            let stand_in = |source: &DataSource| match source {
                DataSource::Named(name) => Some(library.stand_in(name)),
                DataSource::Files(_) => None,
            };
            let stand_ins = sources([bundled]).into_iter().filter_map(stand_in).collect::<Result<Option<Vec<_>>>>();
            match stand_ins.with_context(|| real.place.clone())? {
                Some(stand_ins) => studies.push((bundled, Conditions { missing, stand_ins, crowded: false })),
                None => dropped.push((real, missing)),
            }
        }
        Ok(Self { experiment, full, library, studies, dropped })
    }

    /// The real data that the studies read.
    fn data(&self) -> Result<BTreeMap<&'a DataSource, DataRecord>> {
        let mut records = BTreeMap::new();
        for (study, conditions) in &self.studies {
            for source in sources([*study]) {
                let is_read = conditions.missing.is_empty() || matches!(source, DataSource::Files(_));
                if is_read && !records.contains_key(source) {
                    records.insert(
                        source,
                        provenance::record(source, &self.library).with_context(|| study.place.clone())?,
                    );
                }
            }
        }
        Ok(records)
    }

    pub fn fingerprint(&self) -> Result<String> {
        Ok(fingerprint(self.data()?.values()))
    }

    /// Measures, and writes the experiment's folder in `out`.
    pub fn run(self, out: &Path) -> Result<()> {
        let Experiment { name, header, metrics, .. } = self.experiment;
        let folder = out.join(name);
        let foreign = RunRecord::read(&folder)?.is_none() && folder.join(README).exists();
        ensure!(!foreign, "{} holds a README.md that no run wrote; choose another --out", folder.display());
        fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;

        let data = self.data()?;
        let mut results = self.measure(&folder, &data)?;
        let plan = |bundled| if bundled { &self.experiment.bundled } else { &self.experiment.real };
        plan(results.all_bundled).published.iter().for_each(|published| published.add_to(&mut results));
        // Written first, so that a mistake in a view loses no measurement.
        write(&folder.join("measurements.csv"), &results.to_csv()?)?;

        let mut shown = Vec::new();
        for (real, bundled) in plan(false).views.iter().zip(&plan(true).views) {
            let view = if real.bundled_notice(&results).is_some() { bundled } else { real };
            shown.extend(view.show(Sources { results: &results, metrics })?);
        }
        let dropped = self.dropped.iter().map(|(study, missing)| {
            format!("The study {} did not run. For its data: cargo xtask fetch {}", study.name, missing.join(" "))
        });
        let differences = data.values().flat_map(|data| data.differences.iter().cloned());
        let notices: Vec<_> =
            bundled_notice(results.studies.values()).into_iter().chain(dropped).chain(differences).collect();
        write_experiment(&folder, header, &notices, shown, self.record(data.into_values().collect()))
    }

    fn measure(&self, folder: &Path, data: &BTreeMap<&DataSource, DataRecord>) -> Result<Results> {
        let resumes = self.studies.iter().any(|(study, _)| study.resume);
        let journal = resumes.then(|| Journal::open(&folder.join("journal.jsonl"))).transpose()?;
        let mut results = Results { all_bundled: data.is_empty() && !self.missing().is_empty(), ..Results::default() };
        for (study, conditions) in &self.studies {
            let bundled = !conditions.missing.is_empty();
            let used =
                sources([*study]).into_iter().filter(|source| !bundled || matches!(source, DataSource::Files(_)));
            let runner = Runner {
                study,
                bundled,
                library: &self.library,
                journal: journal.as_ref().filter(|_| study.resume),
                fingerprint: fingerprint(used.filter_map(|source| data.get(source))),
                experiment: &self.experiment.name,
            };
            let start = Instant::now();
            runner.run(&mut results)?;
            eprintln!("{}: {:.1?}", printable(&format!("{}/{}", self.experiment.name, study.name)), start.elapsed());
            results
                .studies
                .insert(study.name.clone(), Conditions { crowded: runner.is_crowded(), ..conditions.clone() });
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
            full: self.full,
            config: self.experiment.text.clone(),
            seeds: self.studies.iter().map(|(study, _)| (study.name.clone(), study.seeds.clone())).collect(),
            data,
            missing: self.missing(),
            ..RunRecord::default()
        }
    }
}
