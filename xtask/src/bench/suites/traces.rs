//! Reading and featurising system calls.

use anyhow::Result;
use svids_datasets::{Options, read_traces};
use svids_features::{KGramSpec, KGrams};

use crate::bench::{Bench, Case, Contender, Measurement, timed};

const FOLDER: &str = "unm/lpr";
const K: usize = 6;

pub fn cases() -> Vec<Case> {
    let peer = Contender::python("CountVectorizer", "kgrams.py", |bench| {
        Ok(vec![K.to_string().into(), bench.data(FOLDER)?.into()])
    });
    let case = Case::new("lpr-kgrams", "Read UNM lpr's 2 million calls from their archives and count 6-grams")
        .target(10.0)
        .ours(Contender::rust("svids", featurise))
        .peer(peer)
        .same("traces")
        .same("columns")
        .same("count");
    vec![case]
}

fn featurise(bench: &Bench) -> Result<Measurement> {
    let (folder, spec) = (bench.data(FOLDER)?, KGramSpec { lengths: vec![K], ..KGramSpec::default() });
    let (measurement, (distinct, rows)) = timed(|| {
        let traces = read_traces(&folder, &Options::default())?.traces;
        let grams = KGrams::fit(&traces, &spec)?;
        Ok((grams.known(), grams.transform(&traces)?))
    })?;
    let counted = rows.values().iter().copied().map(f64::from).sum();
    Ok(measurement.with("traces", rows.len() as f64).with("columns", distinct as f64).with("count", counted))
}
