//! Schonlau's masquerade data: each user's commands, and which of their later blocks someone else typed.

use std::path::Path;

use crate::{Cause, Error, Format, Symbols, read_table, read_traces};

/// The commands in a block.
pub const BLOCK: usize = 100;
/// The commands at the start of each user's list that are known to be their own.
pub const TRAINING: usize = 5_000;

/// The whole data set.
#[derive(Debug, Clone)]
pub struct Sea {
    /// The command names.
    pub symbols: Symbols,
    /// Each user's commands, from `User1` on.
    pub users: Vec<Vec<u32>>,
    /// For each user, whether each block after the training part is a masquerade.
    pub masquerades: Vec<Vec<bool>>,
}

/// Reads a folder that holds `label.txt` and `MasqueradeDat`, zipped or unpacked.
pub fn read(folder: impl AsRef<Path>) -> Result<Sea, Error> {
    let (zipped, labels) = (folder.as_ref().join("MasqueradeDat.zip"), folder.as_ref().join("label.txt"));
    let commands = if zipped.exists() { zipped } else { zipped.with_extension("") };
    let mut lists = read_traces(commands, &Format::Sea.into())?;
    // The shorter name has the smaller number.
    lists.traces.sort_by_key(|trace| (trace.source.len(), trace.source.clone()));

    let mut masquerades = vec![Vec::new(); lists.traces.len()];
    for batch in read_table(labels, &Format::Csv.into())? {
        for record in batch.records() {
            let (expected, found) = (masquerades.len(), batch.columns().len());
            if expected != found {
                return Err(record.error(Cause::Fields { expected, found }.to_string()));
            }
            for (user, blocks) in masquerades.iter_mut().enumerate() {
                match record.text(user) {
                    flag @ ("0" | "1") => blocks.push(flag == "1"),
                    other => return Err(record.error(Cause::expected("0 or 1", other).to_string())),
                }
            }
        }
    }
    for (trace, blocks) in lists.traces.iter().zip(&masquerades) {
        let (expected, found) = (TRAINING + BLOCK * blocks.len(), trace.calls.len());
        if expected != found {
            return Err(Error::invalid(
                trace.source.clone(),
                None,
                format!("expected {expected} commands, found {found}"),
            ));
        }
    }
    Ok(Sea { symbols: lists.symbols, users: lists.traces.into_iter().map(|trace| trace.calls).collect(), masquerades })
}
