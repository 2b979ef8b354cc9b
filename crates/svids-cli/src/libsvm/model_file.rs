//! LIBSVM's model file: a header of `key values` lines, `SV`, then a line for each support vector.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use svids_datasets::libsvm::Libsvm;
use svids_solvers::Kernel;

use super::model::{Kind, Model};
use super::number::{exact, parse, parse_all};
use super::{Place, data, numbered_lines, read_text};

const KEYS: [&str; 10] =
    ["svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label", "nr_sv"];
/// What `-b 1` adds. Labels are predicted without it.
const PROBABILITY_KEYS: [&str; 3] = ["probA", "probB", "prob_density_marks"];

impl Model {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let kind = match self.kind {
            Kind::C => "c_svc",
            Kind::Nu => "nu_svc",
            Kind::OneClass => "one_class",
        };
        write!(out, "svm_type {kind}\nkernel_type ")?;
        match self.kernel {
            Kernel::Linear => writeln!(out, "linear"),
            Kernel::Polynomial { gamma, coef0, degree } => {
                writeln!(out, "polynomial\ndegree {degree}\ngamma {}\ncoef0 {}", exact(gamma), exact(coef0))
            }
            Kernel::Rbf { gamma } => writeln!(out, "rbf\ngamma {}", exact(gamma)),
            Kernel::Sigmoid { gamma, coef0 } => {
                writeln!(out, "sigmoid\ngamma {}\ncoef0 {}", exact(gamma), exact(coef0))
            }
        }?;
        writeln!(out, "nr_class {}\ntotal_sv {}", self.classes(), self.vectors.starts.len() - 1)?;
        write_list(out, "rho", self.rho.iter().map(|rho| exact(*rho)))?;
        if self.kind != Kind::OneClass {
            write_list(out, "label", &self.labels)?;
            write_list(out, "nr_sv", &self.counts)?;
        }
        writeln!(out, "SV")?;
        for (vector, coefficients) in self.coefficients.chunks(self.classes().max(2) - 1).enumerate() {
            coefficients.iter().try_for_each(|value| write!(out, "{} ", exact(*value)))?;
            let (indices, values) = self.vectors.row(vector);
            // LIBSVM keeps eight digits here. The shortest exact form is as brief, and loses nothing.
            indices.iter().zip(values).try_for_each(|(index, value)| write!(out, "{index}:{value} "))?;
            writeln!(out)?;
        }
        Ok(())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let mut lines = numbered_lines(path, &text);
        let header = Header::read(path, &mut lines)?;
        let (kind, kernel) = (header.kind()?, header.kernel()?);
        let (classes, total) = (header.number::<u16>("nr_class")? as usize, header.number::<usize>("total_sv")?);
        let possible = if kind == Kind::OneClass { classes == 2 } else { classes > 0 };
        ensure!(possible, "{}: this model cannot have {classes} classes", header.line("nr_class")?.0);
        let rho = header.numbers("rho", classes * (classes - 1) / 2)?;
        let (labels, counts) = match kind {
            Kind::OneClass => (Vec::new(), Vec::new()),
            _ => (header.numbers("label", classes)?, header.numbers::<usize>("nr_sv", classes)?),
        };
        if kind != Kind::OneClass && counts.iter().map(|count| *count as u128).sum::<u128>() != total as u128 {
            bail!("{}: nr_sv does not add up to total_sv", header.line("nr_sv")?.0);
        }

        let (mut coefficients, mut vectors) = (Vec::new(), data::empty());
        for (place, line) in lines {
            read_vector(line, classes - 1, &mut coefficients, &mut vectors).context(place.to_string())?;
        }
        let found = vectors.starts.len() - 1;
        ensure!(found == total, "{}: total_sv is {total}, but {found} vectors follow", header.line("total_sv")?.0);
        // Both programs end every line, so a cut in the last one shows.
        ensure!(text.ends_with('\n'), "{}: the file ends in the middle of a line", Place(path, text.lines().count()));
        Ok(Self { kind, kernel, labels, counts, rho, coefficients, vectors })
    }
}

fn write_list(out: &mut impl Write, key: &str, values: impl IntoIterator<Item = impl Display>) -> io::Result<()> {
    write!(out, "{key}")?;
    values.into_iter().try_for_each(|value| write!(out, " {value}"))?;
    writeln!(out)
}

fn read_vector(line: &str, count: usize, coefficients: &mut Vec<f64>, vectors: &mut Libsvm) -> Result<()> {
    let mut words = line.split_whitespace();
    for _ in 0..count {
        coefficients.push(parse(words.next().context("too few coefficients")?)?);
    }
    let mut last = None;
    for word in words {
        let (index, value) = word.split_once(':').context("expected index:value")?;
        let index = parse(index)?;
        ensure!(last.replace(index) < Some(index), "the indices must rise");
        vectors.indices.push(index);
        vectors.values.push(parse(value)?);
    }
    vectors.starts.push(vectors.values.len());
    Ok(())
}

/// The lines above `SV`, by key.
struct Header<'a> {
    path: &'a Path,
    lines: BTreeMap<&'a str, (Place<'a>, &'a str)>,
}

impl<'a> Header<'a> {
    fn read(path: &'a Path, source: &mut impl Iterator<Item = (Place<'a>, &'a str)>) -> Result<Self> {
        let mut lines = BTreeMap::new();
        for (place, line) in source {
            let (key, values) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            if key == "SV" {
                return Ok(Self { path, lines });
            }
            ensure!(
                KEYS.contains(&key) || PROBABILITY_KEYS.contains(&key),
                "{place}: this is no line of a LIBSVM model's header"
            );
            lines.insert(key, (place, values.trim()));
        }
        bail!("{} is not a whole LIBSVM model: it has no line `SV`", path.display())
    }

    fn line(&self, key: &str) -> Result<(Place<'a>, &'a str)> {
        self.lines.get(key).copied().with_context(|| format!("{} has no line `{key}`", self.path.display()))
    }

    fn numbers<T: FromStr>(&self, key: &str, count: usize) -> Result<Vec<T>> {
        let (place, text) = self.line(key)?;
        let values = parse_all(text).context(place.to_string())?;
        ensure!(values.len() == count, "{place}: expected {count} values of {key}, found {}", values.len());
        Ok(values)
    }

    fn number<T: FromStr>(&self, key: &str) -> Result<T> {
        Ok(self.numbers(key, 1)?.remove(0))
    }

    fn kind(&self) -> Result<Kind> {
        Ok(match self.line("svm_type")? {
            (_, "c_svc") => Kind::C,
            (_, "nu_svc") => Kind::Nu,
            (_, "one_class") => Kind::OneClass,
            (place, name @ ("epsilon_svr" | "nu_svr")) => bail!("{place}: regression ({name}) is not supported"),
            (place, _) => bail!("{place}: unknown svm_type"),
        })
    }

    fn kernel(&self) -> Result<Kernel> {
        let (gamma, coef0) = (self.number("gamma"), self.number("coef0"));
        Ok(match self.line("kernel_type")? {
            (_, "linear") => Kernel::Linear,
            (_, "polynomial") => Kernel::Polynomial { gamma: gamma?, coef0: coef0?, degree: self.number("degree")? },
            (_, "rbf") => Kernel::Rbf { gamma: gamma? },
            (_, "sigmoid") => Kernel::Sigmoid { gamma: gamma?, coef0: coef0? },
            (place, "precomputed") => bail!("{place}: a precomputed kernel (-t 4) is not supported"),
            (place, _) => bail!("{place}: unknown kernel_type"),
        })
    }
}
