//! Tells formats apart by their first lines. A majority decides, so a bad first record does not change the format.

use crate::lines::{Lines, line_ranges};
use crate::table::{is_zeek_json, libsvm};
use crate::trace::{auditd, is_system_call, is_whole_number, strace, syslog};
use crate::{Cause, Cell, Format, Options, Shape};

const SAMPLE_LINES: usize = 24;
const SAMPLE_WORDS: usize = 32;

/// Whether most of the first words of `line` name system calls.
fn is_call_names(line: &str) -> bool {
    let words = || line.split_ascii_whitespace().take(SAMPLE_WORDS);
    2 * words().filter(|word| is_system_call(word)).count() > words().count()
}

/// `None` means that the lines so far do not tell. Every kind of delimited text comes back as CSV.
pub(crate) fn recognise(lines: &Lines<'_>, options: &Options) -> Result<Option<Format>, Cause> {
    let head = lines.available();
    if head.iter().take(256).filter(|byte| matches!(byte, 0..=8 | 14..=26)).count() > 8 {
        return Err(
            "this is not text in the expected encoding, nor Parquet, nor a tar, zip, gzip, zstd, xz or bzip2 file"
                .into(),
        );
    }
    if options.format == Some(Format::Parquet) {
        return Err("this is not a Parquet file".into());
    }
    if options.format.is_some() {
        return Ok(options.format);
    }
    let mut sample = Vec::new();
    for line in line_ranges(head).map(|range| head[range].trim_ascii()) {
        match line {
            _ if line.starts_with(b"#separator") || line.starts_with(b"#fields") => return Ok(Some(Format::Zeek)),
            [] | [b'#', ..] => {}
            // ARFF's comments, unless this is a header such as `%user,%system`.
            [b'%', ..] if sample.is_empty() => {}
            _ if sample.len() == SAMPLE_LINES => break,
            _ => sample.push(String::from_utf8_lossy(line)),
        }
    }
    let Some(first) = sample.first() else { return Ok(None) };
    let any = |test: &dyn Fn(&str) -> bool| sample.iter().any(|line| test(line));
    let most =
        |test: &dyn Fn(&str) -> bool| sample.iter().filter(|line| test(line)).nth((sample.len() - 1) / 2).is_some();
    let numbers =
        |line: &str| line.split_ascii_whitespace().try_fold(0, |n, word| is_whole_number(word).then_some(n + 1));

    if options.expect != Some(Shape::Table) && most(&|line| numbers(line).is_some()) {
        let has_header = first.contains('\t') && numbers(first).is_none();
        let is_ragged = || !most(&|line| numbers(line) == sample.last().and_then(|last| numbers(last)));
        let is_one_line = sample.len() == 1 && !first.contains('\t');
        if most(&|line| numbers(line) == Some(2)) && !has_header {
            return Ok(Some(Format::Unm));
        } else if options.expect == Some(Shape::Traces) || is_one_line && lines.ended() {
            return Ok(Some(Format::Adfa));
        } else if is_one_line {
            return Ok(None);
        } else if is_ragged() && !any(&libsvm::looks_like) && !has_header {
            return Ok(Some(Format::Adfa));
        }
    }
    // One name on each line is a list of commands, even if they are named like system calls.
    let is_one_trace = sample.len() == 1 || any(&|line| line.contains([' ', '\t']));
    if options.expect != Some(Shape::Table) && is_one_trace && sample.iter().all(|line| is_call_names(line)) {
        // Until more arrives it could also be a header, such as `read write`.
        let is_sure = lines.seen_enough() || sample.len() > 1 || options.expect.is_some() && first.contains(' ');
        return Ok(is_sure.then_some(Format::Plaid));
    }
    let is_command =
        |line: &str| !line.contains([' ', '\t', ',', ';', '|']) && matches!(Cell::parse(line), Cell::Text(_));
    Ok(if any(&|line| line.get(..9).is_some_and(|word| word.eq_ignore_ascii_case("@relation"))) {
        Some(Format::Arff)
    } else if &**first == "[" || &**first == "{" || first.starts_with("[{") {
        return Err("this is one JSON document; write one object on each line, as `jq -c '.[]'` does".into());
    } else if most(&|line| line.starts_with('{')) {
        Some(if any(&is_zeek_json) { Format::ZeekJson } else { Format::Jsonl })
    } else if any(&auditd::looks_like) {
        Some(Format::Auditd)
    } else if any(&strace::looks_like) {
        Some(Format::Strace)
    } else if options.expect != Some(Shape::Table) && most(&syslog::looks_like) {
        // The first audit record may come long after the other messages of a system log.
        Some(Format::Auditd)
    } else if options.expect != Some(Shape::Table) && sample.iter().all(|line| line.starts_with("-- ")) {
        // journalctl starts with such a remark.
        None
    } else if any(&libsvm::looks_like) && most(&|line| libsvm::looks_like(line) || line.parse::<f64>().is_ok()) {
        Some(Format::Libsvm)
    } else if options.expect != Some(Shape::Table) && sample.iter().all(|line| is_command(line)) {
        // So far it could also be a title, or what `ausearch` prints above a record.
        let is_sure = lines.seen_enough() || sample.len() >= 3;
        is_sure.then_some(Format::Sea)
    } else {
        Some(Format::Csv)
    })
}
