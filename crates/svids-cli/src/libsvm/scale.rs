//! `svids svm-scale`

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use svids_datasets::libsvm::Libsvm;
use svids_solvers::libsvm::number::{exact, finite, short, whole};

use super::data;
use super::files::{check_output, read_text, write_file};

#[derive(Debug, clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// The lower end of the features' new range
    #[arg(short, default_value_t = -1.0, value_parser = finite, allow_hyphen_values = true)]
    lower: f64,
    /// The upper end of the features' new range
    #[arg(short, default_value_t = 1.0, value_parser = finite, allow_hyphen_values = true)]
    upper: f64,
    /// Scale the labels too, to this range
    #[arg(short = 'y', num_args = 2, value_names = ["LOWER", "UPPER"], action = clap::ArgAction::Set, value_parser = finite, allow_hyphen_values = true)]
    labels: Option<Vec<f64>>,
    /// Save the ranges to this file
    #[arg(short, value_name = "FILE", conflicts_with = "restore")]
    save: Option<PathBuf>,
    /// Take the ranges from this file
    #[arg(short, value_name = "FILE")]
    restore: Option<PathBuf>,
    /// The rows to scale; the result goes to standard output
    data: PathBuf,
}

#[derive(Debug, Clone, Copy)]
struct Range {
    low: f64,
    high: f64,
}

impl Range {
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    fn including(self, value: f64) -> Self {
        Self { low: self.low.min(value), high: self.high.max(value) }
    }

    /// Where `value` lies once this range is laid onto `target`, rounded as LIBSVM rounds it.
    fn map(self, value: f64, target: Self) -> f64 {
        match value {
            _ if value == self.low => target.low,
            _ if value == self.high => target.high,
            _ => target.low + (target.high - target.low) * (value - self.low) / (self.high - self.low),
        }
    }

    fn parse(text: &str) -> Result<Self> {
        let ends = text.split_whitespace().map(finite).collect::<Result<Vec<_>, _>>()?;
        let [low, high] = ends[..] else { bail!("expected the two ends of a range") };
        ensure!(low <= high, "the range's lower end is above its upper end");
        Ok(Self { low, high })
    }
}

impl std::fmt::Display for Range {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", exact(self.low), exact(self.high))
    }
}

/// The contents of a range file.
struct Scaling {
    /// The labels' new range, and their old one.
    labels: Option<(Range, Range)>,
    target: Range,
    /// The features that vary. The others are dropped.
    features: BTreeMap<u32, Range>,
    /// Whether feature 0 is scaled as LIBSVM scales it: only where a row has it.
    sparse_zero: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let target = Range { low: args.lower, high: args.upper };
    let label_target = args.labels.as_ref().map(|ends| Range { low: ends[0], high: ends[1] });
    ensure!(
        label_target.iter().chain([&target]).all(|range| range.low < range.high),
        "a lower limit must be below its upper limit"
    );
    let rows = data::read(&args.data)?;
    let mut scaling = Scaling::fit(&rows, target, label_target);
    if let Some(path) = &args.restore {
        let mut saved = Scaling::read(path)?;
        saved.keep_feature_zero(&rows, path);
        for index in scaling.features.keys().filter(|index| !saved.features.contains_key(index)) {
            eprintln!(
                "WARNING: feature index {index} of {} is not in {}, and is scaled to 0.",
                args.data.display(),
                path.display()
            );
        }
        scaling = Scaling { labels: saved.labels.or(scaling.labels), ..saved };
    }
    if let Some(path) = &args.save {
        ensure!(!rows.labels.is_empty(), "{} has no rows to take ranges from", args.data.display());
        check_output(path, &[&args.data])?;
        write_file(path, |out| scaling.write(out))?;
    }
    let written = scaling.apply(&rows, &mut BufWriter::new(io::stdout().lock()))?;
    if written > rows.values.len() {
        eprintln!("WARNING: original #nonzeros {}\n       > new      #nonzeros {written}", rows.values.len());
        eprintln!("For sparse features that are never negative, -l 0 keeps the zeros.");
    }
    Ok(())
}

impl Scaling {
    fn fit(rows: &Libsvm, target: Range, label_target: Option<Range>) -> Self {
        let mut seen = BTreeMap::<u32, (Range, usize)>::new();
        for (index, value) in rows.indices.iter().zip(&rows.values) {
            let (range, count) = seen.entry(*index).or_insert((Range::EMPTY, 0));
            (*range, *count) = (range.including(*value), *count + 1);
        }
        let with_zeros = |(index, (range, count)): (u32, (Range, usize))| {
            (index, if count < rows.labels.len() { range.including(0.0) } else { range })
        };
        let features = seen.into_iter().map(with_zeros).filter(|(_, range)| range.low < range.high).collect();
        let labels =
            label_target.map(|target| (target, rows.labels.iter().copied().fold(Range::EMPTY, Range::including)));
        Self { labels, target, features, sparse_zero: false }
    }

    /// LIBSVM saves no range for feature 0, and scales it by the values that each file has.
    fn keep_feature_zero(&mut self, rows: &Libsvm, path: &Path) {
        let values = rows.indices.iter().zip(&rows.values).filter(|(index, _)| **index == 0);
        let range = values.map(|(_, value)| *value).fold(Range::EMPTY, Range::including);
        if range.low < range.high && !self.features.contains_key(&0) {
            eprintln!("WARNING: feature index 0 is not in {}, and is scaled by its own range.", path.display());
            self.features.insert(0, range);
            self.sparse_zero = true;
        }
    }

    /// Prints the scaled rows, and returns the number of values printed.
    fn apply(&self, rows: &Libsvm, out: &mut impl Write) -> io::Result<usize> {
        // An absent feature needs a visit only if zero does not stay zero.
        let moves_zero = self.features.iter().filter(|(_, range)| range.map(0.0, self.target) != 0.0);
        let moves_zero = moves_zero.filter(|(index, _)| **index > 0 || !self.sparse_zero);
        let moved: Vec<(u32, f64)> = moves_zero.map(|(index, _)| (*index, 0.0)).collect();
        let (mut written, mut entries) = (0, Vec::new());
        for (row, label) in rows.labels.iter().enumerate() {
            write!(out, "{} ", exact(self.labels.map_or(*label, |(target, range)| range.map(*label, target))))?;
            entries.clear();
            entries.extend(data::entries(rows, row).chain(moved.iter().copied()));
            entries.sort_by_key(|(index, _)| *index);
            entries.dedup_by_key(|(index, _)| *index);
            for (index, value) in &entries {
                let scaled = self.features.get(index).map_or(0.0, |range| range.map(*value, self.target));
                if scaled != 0.0 {
                    write!(out, "{index}:{} ", short(scaled))?;
                    written += 1;
                }
            }
            writeln!(out)?;
        }
        out.flush().map(|()| written)
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        if let Some((target, range)) = self.labels {
            writeln!(out, "y\n{target}\n{range}")?;
        }
        writeln!(out, "x\n{}", self.target)?;
        self.features.iter().try_for_each(|(index, range)| writeln!(out, "{index} {range}"))
    }

    fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let lines: Vec<(usize, &str)> = lines.filter(|(_, line)| !line.is_empty()).collect();
        let place = |number: usize| format!("{}:{number}", path.display());
        let range = |(number, line): &(usize, &str)| Range::parse(line).with_context(|| place(*number));
        let (labels, rest) = match &lines[..] {
            [(_, "y"), target, old, rest @ ..] => (Some((range(target)?, range(old)?)), rest),
            all => (None, all),
        };
        let [(_, "x"), target, lines @ ..] = rest else {
            bail!("{} is not a range file: expected a line `x`, then the lower and upper limit", path.display());
        };
        let mut features = BTreeMap::new();
        for (number, line) in lines {
            let (index, ends) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            features.insert(whole(index).with_context(|| place(*number))?, range(&(*number, ends))?);
        }
        features.retain(|_, range| range.low < range.high);
        Ok(Self { labels, target: range(target)?, features, sparse_zero: false })
    }
}
