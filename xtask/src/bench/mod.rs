//! `cargo xtask bench`: svids beside its peers, each in a process of its own, on the same data.
//!
//! A suite is a file of `suites/` that lists [`Case`]s; its peers are scripts of `xtask/peers`.

mod args;
mod case;
mod context;
mod dataset;
mod fitting;
mod measure;
mod model;
mod outcome;
mod page;
mod record;
mod recorded;
mod runner;
mod sources;
mod suites;
mod tables;
mod watch;

use anyhow::{Context, Result, bail, ensure};

pub use args::Args;
pub use case::{Case, Contender};
pub use context::Bench;
pub use fitting::reference_fit;
pub use measure::{Measurement, timed};
pub use outcome::Outcome;
pub use record::Record;
pub use recorded::Recorded;
pub use sources::Data;

use case::Program;
use runner::Runner;
use suites::Suite;

/// Runs the command.
pub fn run(args: Args) -> Result<()> {
    if let (Some(watch), Some(scratch)) = (&args.watch, &args.scratch) {
        return report(&serde_json::from_str::<watch::Watch>(watch)?.watch(&args.watched, scratch)?);
    }
    let suites = select(suites::all(), &args.names)?;
    if let (Some(name), Some(scratch)) = (&args.contender, &args.scratch) {
        let mut contenders = suites.iter().flat_map(|suite| &suite.cases).flat_map(Case::contenders);
        let contender = contenders.find(|contender| contender.name == *name).context("no such contender")?;
        let Program::Rust(run) = &contender.program else { bail!("{name} is not Rust code") };
        return report(&run(&Bench::new(&args, scratch.clone())?)?);
    }
    if args.list {
        suites.iter().for_each(|suite| println!("{}", tables::listing(suite).to_text()));
        return Ok(());
    }
    if args.tables {
        return page::save(Record::committed()?);
    }
    compare(&suites, &args)
}

fn report(measurement: &Measurement) -> Result<()> {
    println!("{}", serde_json::to_string(measurement)?);
    Ok(())
}

/// Runs every case. One that fails does not keep the others from running.
fn compare(suites: &[Suite], args: &Args) -> Result<()> {
    ensure!(!(args.record && cfg!(debug_assertions)), "only a release build is recorded: run `cargo xtask bench`");
    std::fs::create_dir_all(context::work_folder())?;
    let scratch = tempfile::tempdir_in(context::work_folder())?;
    let bench = Bench::new(args, scratch.path().to_owned())?;
    let mut runner = Runner::new(&bench, args);
    let (mut results, mut failed) = (Record::default(), Vec::new());
    for case in suites.iter().flat_map(|suite| &suite.cases) {
        eprintln!("{}: {}", case.name, case.about);
        match runner.run(case) {
            Ok(mut outcome) => {
                if args.record {
                    outcome.machine = bench.machine()?;
                    page::save(Record::committed()?.with(&case.name, outcome.clone()))?;
                }
                results = results.with(&case.name, outcome);
            }
            Err(error) => {
                eprintln!("  failed: {error:#}");
                failed.push(case.name.as_str());
            }
        }
    }
    suites
        .iter()
        .filter_map(|suite| tables::summary(suite, &results, true))
        .for_each(|table| println!("{}", table.to_text()));
    ensure!(failed.is_empty(), "these cases could not be run: {}", failed.join(", "));
    Ok(())
}

/// Keeps the suites and cases that `names` ask for, or all of them.
fn select(mut suites: Vec<Suite>, names: &[String]) -> Result<Vec<Suite>> {
    for name in names {
        let known = suites.iter().any(|suite| suite.name == name || suite.cases.iter().any(|case| case.name == *name));
        ensure!(known, "no suite or case is called `{name}`; `cargo xtask bench --list` shows them");
    }
    for suite in suites.iter_mut().filter(|suite| !names.is_empty() && !names.iter().any(|name| name == suite.name)) {
        suite.cases.retain(|case| names.contains(&case.name));
    }
    suites.retain(|suite| !suite.cases.is_empty());
    Ok(suites)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(names: &[&str]) -> Result<Vec<String>> {
        let names: Vec<String> = names.iter().map(|name| name.to_string()).collect();
        Ok(select(suites::all(), &names)?.into_iter().flat_map(|suite| suite.cases).map(|case| case.name).collect())
    }

    #[test]
    fn names_pick_cases_and_whole_suites() {
        assert_eq!(selected(&["w8a", "lasvm"]).unwrap(), ["w8a", "lasvm-pass", "lasvm-stream"]);
        assert!(selected(&["w8"]).unwrap_err().to_string().contains("`w8`"));
    }

    #[test]
    fn no_name_is_used_twice() {
        let mut names = selected(&[]).unwrap();
        names.extend(suites::all().iter().map(|suite| suite.name.to_owned()));
        names.sort();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
