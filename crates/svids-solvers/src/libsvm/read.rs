use std::collections::BTreeMap;
use std::str::FromStr;

use svids_kernels::Kernel;

use super::file::{ModelFile, SvmType};
use super::number::{BadNumber, finite, real, whole};
use crate::DensityMarks;

/// The header's keys.
const KEYS: &str =
    "svm_type kernel_type degree gamma coef0 nr_class total_sv rho label nr_sv probA probB prob_density_marks";

/// Why a text is not a LIBSVM model.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ReadError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong with it.
    pub cause: String,
}

fn at(line: usize, cause: impl ToString) -> ReadError {
    ReadError { line, cause: cause.to_string() }
}

impl FromStr for ModelFile {
    type Err = ReadError;

    fn from_str(text: &str) -> Result<Self, ReadError> {
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let mut lines = lines.filter(|(_, line)| !line.is_empty());
        let header = Header::read(&mut lines)?;
        let mut model = header.model()?;
        for (number, line) in lines {
            model.read_vector(line).map_err(|cause| at(number, cause))?;
        }
        let (total, found) = (header.number("total_sv", whole::<usize>)?, model.vectors.len());
        if found != total {
            return Err(header.error("total_sv", format!("total_sv is {total}, but {found} vectors follow")));
        }
        if model.svm_type.is_classifier() && model.counts.iter().fold(0, |a, b| b.saturating_add(a)) != total {
            return Err(header.error("nr_sv", "nr_sv does not add up to total_sv"));
        }
        Ok(model)
    }
}

impl ModelFile {
    fn read_vector(&mut self, line: &str) -> Result<(), Box<dyn std::error::Error>> {
        let (mut words, mut vector) = (line.split_whitespace(), Vec::new());
        for _ in 1..self.classes() {
            self.coefficients.push(finite(words.next().ok_or("too few coefficients")?)?);
        }
        for word in words {
            let (index, value) = word.split_once(':').ok_or("expected index:value")?;
            vector.push((whole(index)?, finite(value)?));
        }
        if !vector.is_sorted_by(|a, b| a.0 < b.0) {
            return Err("the indices must rise".into());
        }
        if self.kernel.is_none() && !matches!(vector[..], [(0, row)] if row >= 1.0 && row.fract() == 0.0) {
            return Err("a vector of a precomputed kernel must be 0:N, where N is its training row's number".into());
        }
        self.vectors.push(vector);
        Ok(())
    }
}

type Parser<T> = fn(&str) -> Result<T, BadNumber>;

/// The lines above `SV`.
struct Header<'a> {
    /// Each key's line number and values.
    lines: BTreeMap<&'a str, (usize, &'a str)>,
    /// The line number of `SV`.
    end: usize,
}

impl<'a> Header<'a> {
    fn read(source: &mut impl Iterator<Item = (usize, &'a str)>) -> Result<Self, ReadError> {
        let mut header = Self { lines: BTreeMap::new(), end: 1 };
        for (number, line) in source {
            let (key, values) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            header.end = number;
            if key == "SV" {
                return Ok(header);
            }
            if !KEYS.split(' ').any(|known| known == key) {
                return Err(at(number, "this is no line of a LIBSVM model's header"));
            }
            if header.lines.insert(key, (number, values.trim())).is_some() {
                return Err(at(number, format!("{key} is given twice")));
            }
        }
        Err(at(header.end, "this is not a complete LIBSVM model: it has no line `SV`"))
    }

    /// The model without its vectors.
    fn model(&self) -> Result<ModelFile, ReadError> {
        let name = self.text("svm_type")?;
        let known = SvmType::ALL.into_iter().find(|(_, known)| *known == name);
        let (svm_type, _) = known.ok_or_else(|| self.error("svm_type", "unknown svm_type"))?;
        let classes = usize::from(self.number("nr_class", whole::<u16>)?);
        if classes == 0 || (classes != 2 && !svm_type.is_classifier()) {
            return Err(self.error("nr_class", format!("this model cannot have {classes} classes")));
        }
        let pairs = classes * (classes - 1) / 2;
        let optional = |key| self.lines.contains_key(key).then(|| self.numbers(key, pairs, finite)).transpose();
        let rho: Parser<f64> = match svm_type {
            SvmType::CSvc | SvmType::NuSvc => real,
            // At nu = 1 LIBSVM writes an infinite rho, which makes every row an outlier.
            SvmType::OneClass => |word| real(word).map(|rho| rho.clamp(f64::MIN, f64::MAX)),
            SvmType::EpsilonSvr | SvmType::NuSvr => finite,
        };
        let mut model = ModelFile {
            rho: self.numbers("rho", pairs, rho)?,
            prob_a: optional("probA")?,
            prob_b: optional("probB")?,
            ..ModelFile::new(svm_type, self.kernel()?, 0.0)
        };
        if svm_type.is_classifier() {
            model.labels = self.numbers("label", classes, whole)?;
            model.counts = self.numbers("nr_sv", classes, whole)?;
        }
        if self.lines.contains_key("prob_density_marks") {
            model.prob_density_marks =
                self.numbers("prob_density_marks", 10, finite)?.try_into().ok().map(DensityMarks);
        }
        Ok(model)
    }

    fn kernel(&self) -> Result<Option<Kernel>, ReadError> {
        let (gamma, coef0) = (self.number("gamma", finite), self.number("coef0", finite));
        Ok(Some(match self.text("kernel_type")? {
            "linear" => Kernel::Linear,
            "polynomial" => Kernel::Polynomial { gamma: gamma?, coef0: coef0?, degree: self.number("degree", whole)? },
            "rbf" => Kernel::Rbf { gamma: gamma? },
            "sigmoid" => Kernel::Sigmoid { gamma: gamma?, coef0: coef0? },
            "precomputed" => return Ok(None),
            _ => return Err(self.error("kernel_type", "unknown kernel_type")),
        }))
    }

    fn error(&self, key: &str, cause: impl ToString) -> ReadError {
        at(self.lines.get(key).map_or(self.end, |(number, _)| *number), cause)
    }

    fn text(&self, key: &str) -> Result<&'a str, ReadError> {
        let line = self.lines.get(key).ok_or_else(|| self.error(key, format!("the header has no line `{key}`")))?;
        Ok(line.1)
    }

    fn numbers<T>(&self, key: &str, count: usize, parse: Parser<T>) -> Result<Vec<T>, ReadError> {
        let values: Result<Vec<T>, _> = self.text(key)?.split_whitespace().map(parse).collect();
        let values = values.map_err(|cause| self.error(key, cause))?;
        if values.len() != count {
            return Err(self.error(key, format!("expected {count} values of {key}, found {}", values.len())));
        }
        Ok(values)
    }

    fn number<T>(&self, key: &str, parse: Parser<T>) -> Result<T, ReadError> {
        Ok(self.numbers(key, 1, parse)?.remove(0))
    }
}
