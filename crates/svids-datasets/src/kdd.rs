//! The schema and attack families of KDD Cup 99 and NSL-KDD.

use std::path::Path;

use ndarray::Array2;
use rayon::prelude::*;
use svids_core::Label;

pub use crate::table::kdd::{FEATURES, FLAGS, PROTOCOLS, SERVICES, SYMBOLIC};
use crate::{Batch, Cause, Cell, Error, Format, Record, read_table};

/// Each attack type with its family, sorted by name.
#[rustfmt::skip]
pub const ATTACKS: [(&str, Family); 39] = [
    ("apache2", Family::Dos), ("back", Family::Dos), ("buffer_overflow", Family::U2r), ("ftp_write", Family::R2l),
    ("guess_passwd", Family::R2l), ("httptunnel", Family::U2r), ("imap", Family::R2l), ("ipsweep", Family::Probe),
    ("land", Family::Dos), ("loadmodule", Family::U2r), ("mailbomb", Family::Dos), ("mscan", Family::Probe),
    ("multihop", Family::R2l), ("named", Family::R2l), ("neptune", Family::Dos), ("nmap", Family::Probe),
    ("perl", Family::U2r), ("phf", Family::R2l), ("pod", Family::Dos), ("portsweep", Family::Probe),
    ("processtable", Family::Dos), ("ps", Family::U2r), ("rootkit", Family::U2r), ("saint", Family::Probe),
    ("satan", Family::Probe), ("sendmail", Family::R2l), ("smurf", Family::Dos), ("snmpgetattack", Family::R2l),
    ("snmpguess", Family::R2l), ("spy", Family::R2l), ("sqlattack", Family::U2r), ("teardrop", Family::Dos),
    ("udpstorm", Family::Dos), ("warezclient", Family::R2l), ("warezmaster", Family::R2l), ("worm", Family::R2l),
    ("xlock", Family::R2l), ("xsnoop", Family::R2l), ("xterm", Family::U2r),
];

/// The five classes of the KDD Cup, in the order of its cost matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// No attack.
    Normal,
    /// Scanning.
    Probe,
    /// Denial of service.
    Dos,
    /// A local user gains root.
    U2r,
    /// A remote user gains local access.
    R2l,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 5] = [Self::Normal, Self::Probe, Self::Dos, Self::U2r, Self::R2l];

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        ["normal", "probe", "dos", "u2r", "r2l"][self as usize]
    }
}

/// The family of a label, in any case and with or without its final dot.
pub fn family(label: &str) -> Option<Family> {
    look_up(label).map(|(_, family)| family)
}

fn look_up(label: &str) -> Option<(&'static str, Family)> {
    let label = label.trim_ascii().trim_end_matches('.');
    [&("normal", Family::Normal)]
        .into_iter()
        .chain(&ATTACKS)
        .find(|(name, _)| name.eq_ignore_ascii_case(label))
        .copied()
}

/// A whole labelled file.
#[derive(Debug, Clone, PartialEq)]
pub struct Kdd {
    /// A row of the 41 features for each record, unscaled. A symbol is its position in its list in [`SYMBOLIC`].
    pub values: Array2<f64>,
    /// Each record's type: `normal` or one of [`ATTACKS`].
    pub types: Vec<&'static str>,
}

impl Kdd {
    /// Each record's class.
    pub fn labels(&self) -> Vec<Label> {
        self.types.iter().map(|name| Label::from(*name != "normal")).collect()
    }
}

/// Reads a KDD or NSL-KDD file, plain or compressed. A symbol or attack type that neither set has is an error.
pub fn read(path: impl AsRef<Path>) -> Result<Kdd, Error> {
    let batches = read_table(path, &Format::Kdd.into())?;
    let parts: Vec<_> = batches.into_par_iter().map(|batch| encode_batch(&batch)).collect();
    let (values, types): (Vec<_>, Vec<_>) = parts.into_iter().collect::<Result<_, _>>()?;
    let types = types.concat();
    let values = Array2::from_shape_vec((types.len(), FEATURES.len()), values.concat());
    Ok(Kdd { values: values.expect("each record gives one value for each feature"), types })
}

fn encode_batch(batch: &Batch) -> Result<(Vec<f64>, Vec<&'static str>), Error> {
    let mut values = Vec::with_capacity(batch.len() * FEATURES.len());
    let mut types = Vec::with_capacity(batch.len());
    for record in batch.records() {
        for column in 0..FEATURES.len() {
            values.push(encode(record, column).ok_or_else(|| bad_value(record, column))?);
        }
        types.push(look_up(record.text(FEATURES.len())).ok_or_else(|| bad_value(record, FEATURES.len()))?.0);
    }
    Ok((values, types))
}

fn encode(record: Record<'_>, column: usize) -> Option<f64> {
    if let Some((_, symbols)) = SYMBOLIC.iter().find(|(symbolic, _)| *symbolic == column) {
        return symbols.binary_search(&record.text(column)).ok().map(|rank| rank as f64);
    }
    match record.cell(column) {
        Cell::Number(value) if value.is_finite() => Some(value),
        _ => None,
    }
}

fn bad_value(record: Record<'_>, column: usize) -> Error {
    let name = FEATURES.get(column).unwrap_or(&"label");
    record.error(Cause::expected(&format!("a KDD value for {name}"), record.text(column)).to_string())
}
