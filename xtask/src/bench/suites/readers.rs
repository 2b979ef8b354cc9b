//! Each format, from a file to typed samples in memory, as `svids train` reads it. UNM's is in the `traces` suite.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use svids::{ColumnSpec, Dataset, Inputs, Samples};

use crate::bench::{Bench, Case, Contender, Measurement, timed};

/// A real file whose records are repeated to make a large one.
#[derive(Clone, Copy)]
struct Source {
    format: &'static str,
    path: &'static str,
    /// The start of the last line of the header, which is not repeated.
    header: Option<&'static str>,
    copies: usize,
    labelled: bool,
    peer: &'static str,
}

const BY_HAND: &str = "Python's re and split";

pub fn cases() -> Vec<Case> {
    let source = |format, path, header, copies, labelled, peer| Source { format, path, header, copies, labelled, peer };
    let sources = [
        source("kdd", "nsl-kdd/KDDTrain+.txt", None, 4, true, "polars"),
        source("csv", "cic-ids2017/web-attacks-subsample.csv", Some(""), 20, true, "polars"),
        source("arff", "nsl-kdd/KDDTest+.arff", Some("@data"), 20, true, "polars"),
        source("zeek", "zeek/iot23-34-1.conn.log.labeled", Some("#types"), 20, true, "polars"),
        source("zeek-json", "zeek/json.conn.log", None, 300, false, "polars"),
        source("libsvm", "libsvm/a9a", None, 20, true, "scikit-learn"),
        source("strace", "strace/threads.log", None, 200, false, BY_HAND),
        source("auditd", "auditd/audit-rhel7.log", None, 3000, false, BY_HAND),
        source("adfa", "adfa-ld/ADFA-LD.zip", None, 1, false, BY_HAND),
        source("sea", "sea/MasqueradeDat.zip", None, 1, false, BY_HAND),
    ];
    sources.into_iter().map(Source::case).collect()
}

impl Source {
    fn case(self) -> Case {
        let about = if self.copies > 1 { format!("{} copies of {}", self.copies, self.path) } else { self.path.into() };
        let arguments = move |bench: &Bench| Ok(vec![self.format.into(), self.file(bench)?.into()]);
        Case::new(format!("read-{}", self.format), about)
            .target(1.0)
            .prepare(move |bench| self.file(bench).map(drop))
            .ours(Contender::rust("svids", move |bench| self.read(bench)))
            .peer(Contender::python(self.peer, "readers.py", arguments))
            .same("count")
    }

    fn file(self, bench: &Bench) -> Result<PathBuf> {
        let source = bench.data(self.path)?;
        if self.copies == 1 {
            return Ok(source);
        }
        bench.file(&format!("read.{}", self.format), |path| {
            let text = fs::read_to_string(source)?;
            let end_of = |start| text.find(start).and_then(|at| Some(at + text[at..].find('\n')? + 1));
            let (header, records) = text.split_at(self.header.map_or(Some(0), end_of).context("no header")?);
            Ok(fs::write(path, header.to_owned() + &format!("{}\n", records.trim_end()).repeat(self.copies))?)
        })
    }

    fn read(self, bench: &Bench) -> Result<Measurement> {
        let files = vec![self.file(bench)?];
        let inputs =
            if self.labelled { Inputs::labelled(files) } else { Inputs { normal: files, ..Inputs::default() } };
        let (measurement, data) = timed(|| Ok(Dataset::read(&inputs, &ColumnSpec::default())?))?;
        let count = match &data.samples {
            Samples::Traces(traces) => traces.calls.iter().map(Vec::len).sum(),
            samples => samples.len(),
        };
        Ok(measurement.with("count", count as f64))
    }
}
