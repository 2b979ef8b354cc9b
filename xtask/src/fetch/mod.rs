//! `cargo xtask fetch`: the only part that downloads data.

mod counts;
mod download;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ureq::Agent;

use svids_experiments::data::{File, Manifest, Store};

/// Downloads and verifies the public data sets.
#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The sets or collections to get, named as in datasets/ [default: all]
    names: Vec<String>,
    /// The data directory [default: SVIDS_DATA, else the user's cache]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// A folder of manifests to use instead of datasets/
    #[arg(long, value_name = "DIR")]
    manifests: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let store = Store::with_manifests(arguments.data, arguments.manifests.as_deref())?;
    fetch(&store, &arguments.names, &download::agent(ureq::Proxy::try_from_env()), &mut std::io::stdout())
}

/// One set that fails does not keep the others from arriving. A set that awaits a download by hand is a failure only
/// if it was asked for by name.
fn fetch(store: &Store, asked: &[String], agent: &Agent, out: &mut dyn Write) -> Result<()> {
    let names = match asked {
        [] => store.names(),
        _ => asked.iter().map(|name| store.members(name)).collect::<Result<Vec<_>, _>>()?.concat(),
    };
    writeln!(out, "Data directory: {}", store.root().display())?;
    let sets = names.iter().map(|name| Ok((name, store.manifest(name)?))).collect::<Result<Vec<_>>>()?;
    let mut failed = Vec::new();
    for members in sets.chunk_by(|a, b| a.1.collection == b.1.collection) {
        let Manifest { collection, title, credit, terms, folder, by_hand, .. } = members[0].1;
        writeln!(out, "\n{collection}: {title}\n  Credit: {credit}\n  Terms: {terms}")?;
        let (failures, mut awaited) = (failed.len(), Vec::new());
        for (name, _) in members {
            if by_hand.is_some() && !store.has(name)? {
                awaited.push(name.as_str());
            } else if let Err(error) = fetch_set(store, name, agent, out) {
                writeln!(out, "  {name} failed: {error:#}")?;
                failed.push(name.as_str());
            }
        }
        if let Some(instructions) = by_hand.as_ref().filter(|_| !awaited.is_empty()) {
            writeln!(out, "  By hand, into {}: {instructions}", store.root().join(folder).display())?;
            failed.extend(awaited.into_iter().filter(|_| !asked.is_empty()));
        } else if failed.len() == failures {
            writeln!(out, "  Ready.")?;
        }
    }
    ensure!(failed.is_empty(), "not ready: {}", failed.join(", "));
    Ok(())
}

/// Tries every file, even after one has failed.
fn fetch_set(store: &Store, name: &str, agent: &Agent, out: &mut dyn Write) -> Result<()> {
    let manifest = store.manifest(name)?;
    let mut failed = Vec::new();
    for file in &manifest.files {
        let path = store.locate(manifest, &file.path);
        match fetch_file(file, &path, agent).with_context(|| file.path.display().to_string()) {
            Ok(done) => writeln!(out, "  {}: {done}", file.path.display())?,
            Err(error) if file.optional && !path.exists() => writeln!(out, "  Going without {error:#}")?,
            Err(error) => {
                writeln!(out, "  {error:#}")?;
                failed.push(file.path.display().to_string());
            }
        }
    }
    ensure!(failed.is_empty(), "it lacks {}", failed.join(", "));
    counts::check(store, manifest)
}

/// Makes sure that `path` holds the published file, and says what that took.
fn fetch_file(file: &File, path: &Path, agent: &Agent) -> Result<String> {
    let mut failures = Vec::new();
    if path.exists() {
        match file.verify_at(path) {
            Ok(()) => return Ok("verified".into()),
            Err(error) => failures.push(format!("the copy here: {error:#}")),
        }
    }
    for link in &file.links {
        match download::verified_content(agent, link, file) {
            Ok(content) => {
                let kept =
                    download::install(&content, path).with_context(|| format!("cannot write {}", path.display()))?;
                let kept = kept.map(|old| format!("; the differing copy is now {}", old.display()));
                return Ok(format!("downloaded{}", kept.unwrap_or_default()));
            }
            Err(error) => failures.push(format!("{link}: {error:#}")),
        }
    }
    ensure!(!failures.is_empty(), "the manifest has no link to it");
    bail!("{}", failures.join("; "))
}
