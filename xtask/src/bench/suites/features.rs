//! Fitting and applying each transform of records, against scikit-learn's. K-grams are in the `traces` suite.

use anyhow::{Result, bail};
use svids::{ColumnSpec, Dataset, Inputs, Samples};
use svids_features::{Encoder, EncoderSpec, Scale, SparseEncoder, SymbolEncoding, Transform};

use crate::bench::{Bench, Case, Contender, Data, Measurement, timed};

const TABLE: &str = "nsl-kdd/KDDTrain+.txt";
const SPARSE: Data = Data::News20(15_000);

pub fn cases() -> Vec<Case> {
    let case = |name: &'static str, about: &str, symbols, transform, scale| {
        let spec = EncoderSpec { symbols, transform, scale, ..EncoderSpec::default() };
        let arguments = move |bench: &Bench| Ok(vec![name.into(), bench.data(TABLE)?.into()]);
        Case::new(name, format!("KDDTrain+: {about}"))
            .ours(Contender::rust("svids", move |bench| encode(bench, &spec)))
            .peer(Contender::python("scikit-learn", "features.py", arguments))
    };
    let arguments = |bench: &Bench| Ok(vec!["encode-sparse".into(), bench.dataset_path(SPARSE)?.into()]);
    let (integer, one_hot) = (SymbolEncoding::Integer, SymbolEncoding::OneHot);
    let cases = [
        case("encode-range", "integer symbols, min-max", integer, Transform::None, Scale::MinMax),
        case("encode-log", "one-hot symbols, standardised logarithms", one_hot, Transform::Log, Scale::Standard),
        case("encode-rank", "one-hot symbols, ranks", one_hot, Transform::Rank, Scale::None),
        Case::new("encode-sparse", "15,000 rows of news20: logarithms over their range")
            .prepare(|bench| bench.dataset_path(SPARSE).map(drop))
            .ours(Contender::rust("svids", encode_sparse))
            .peer(Contender::python("scikit-learn", "features.py", arguments)),
    ];
    cases.into_iter().map(|case| case.target(1.0).same("rows")).collect()
}

fn encode(bench: &Bench, spec: &EncoderSpec) -> Result<Measurement> {
    let data = Dataset::read(&Inputs::labelled([bench.data(TABLE)?]), &ColumnSpec::default())?;
    let Samples::Table(table) = data.samples else { bail!("{TABLE} is not a table") };
    let (measurement, rows) = timed(|| Ok(Encoder::fit(&table, spec)?.transform(&table)?))?;
    Ok(measurement.with("rows", rows.len() as f64))
}

fn encode_sparse(bench: &Bench) -> Result<Measurement> {
    let (data, spec) = (bench.dataset(SPARSE)?, EncoderSpec { transform: Transform::Log, ..EncoderSpec::default() });
    let (measurement, rows) = timed(|| Ok(SparseEncoder::fit(&data.rows, &spec)?.transform(&data.rows)?))?;
    Ok(measurement.with("rows", rows.len() as f64))
}
