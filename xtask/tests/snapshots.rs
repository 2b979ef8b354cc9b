//! Pins every experiment's tables, rounded and without timings.
//!
//! Each experiment is one test on the bundled data and one on the real data. The second is skipped unless `SVIDS_DATA`
//! holds the very files that its snapshot was made from. To make or change a snapshot, check the results and then run
//! `INSTA_UPDATE=always cargo test -p xtask --test snapshots -- NAME --include-ignored`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};

fn here() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn reproduce(name: &str, data: &Path, more: &[&std::ffi::OsStr]) -> Result<String> {
    let output =
        Command::new(env!("CARGO_BIN_EXE_xtask")).args(["reproduce", name, "--data"]).arg(data).args(more).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn real_data() -> Option<PathBuf> {
    // Tests run in the package's folder, but a relative path is meant from the workspace's.
    Some(here().join("..").join(std::env::var_os("SVIDS_DATA").filter(|path| !path.is_empty())?))
}

/// Whether the real data is there, and is that of the snapshot.
fn matches_snapshot(name: &str) -> Result<bool> {
    let Some(data) = real_data() else { return Ok(false) };
    let snapshot = fs::read_to_string(here().join(format!("tests/snapshots/{name}-real.snap")))?;
    let fingerprint = reproduce(name, &data, &["--fingerprint".as_ref()])?;
    Ok(snapshot.contains(&format!("data: {}", fingerprint.trim())))
}

fn check(name: &str, real: bool) -> Result<()> {
    let (empty, out) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let data = if real { real_data().context("needs SVIDS_DATA")? } else { empty.path().to_owned() };
    reproduce(name, &data, &["--out".as_ref(), out.path().as_os_str()])?;
    let tables = fs::read_to_string(out.path().join(name).join("snapshot.md"))?;
    ensure!(tables.starts_with("data: bundled") != real, "{} lacks the data of {name}", data.display());
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(format!("{name}-{}", if real { "real" } else { "bundled" }), tables);
    });
    Ok(())
}

fn main() -> Result<()> {
    let mut arguments = Arguments::from_args();
    // Each experiment fills every core.
    arguments.test_threads.get_or_insert(1);
    let mut trials = Vec::new();
    for entry in fs::read_dir(here().join("experiments"))? {
        let name = entry?.path().file_stem().context("a file has no name")?.to_string_lossy().into_owned();
        for (real, title) in [(false, "bundled"), (true, "real")] {
            let owned = name.clone();
            let trial = Trial::test(format!("{name}::{title}"), move || {
                Ok(check(&owned, real).map_err(|error| format!("{error:#}"))?)
            });
            // Only other data skips a test. After an error it runs, and so reports that error.
            let skipped = real && !arguments.is_filtered_out(&trial) && matches!(matches_snapshot(&name), Ok(false));
            trials.push(trial.with_ignored_flag(skipped));
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&arguments, trials).exit()
}
