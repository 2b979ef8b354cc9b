//! Reading and writing the commands' files.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Refuses an output that would overwrite one of `inputs`.
pub fn check_output(output: &Path, inputs: &[&Path]) -> Result<()> {
    let Some(target) = output.canonicalize().ok().filter(|target| target.is_file()) else { return Ok(()) };
    let clash = inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target));
    anyhow::ensure!(!clash, "{} is an input too; writing to it would destroy it", output.display());
    Ok(())
}

/// Writes a finished result. The path is opened as it is, since scripts pass pipes and `/dev/null`.
pub fn write_file(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>) -> Result<()> {
    let written = File::create(path).map(BufWriter::new).and_then(|mut out| write(&mut out).and_then(|()| out.flush()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// A file's text, with every kind of line end as `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
