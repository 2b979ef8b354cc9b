//! One-against-one classification.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use svids_core::{DataError, Progress, Rows};
use svids_kernels::{Kernel, Precision, Product};

use crate::classify::Penalty;
use crate::distinct::{Distinct, Point};
use crate::qp::Matrix;
use crate::{Error, KernelError, NuSvc, Report, Settings, Svc};

/// The most classes; the number of machines grows with its square.
const MOST_CLASSES: usize = 2048;

/// Decision values held at a time while predicting.
const VALUES_AT_A_TIME: usize = 1 << 20;

/// One machine for each pair of classes, over shared support vectors, laid out as in LIBSVM.
///
/// Pairs `(a, b)` with `a < b` come in the order (0, 1), (0, 2), .., (1, 2), ..; a decision value above zero is a vote
/// for `b`, as it is for attack among two labels. LIBSVM's signs are the opposite.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Parts", into = "Parts")]
pub struct Multiclass {
    parts: Parts,
    /// For each class, the sums over its vectors against each other class.
    products: OnceLock<Vec<Product>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Parts {
    kernel: Kernel,
    vectors: Rows<'static>,
    counts: Vec<usize>,
    coefficients: Vec<f64>,
    biases: Vec<f64>,
}

/// A trained [`Multiclass`], with its link to the training rows.
#[derive(Debug, Clone)]
pub struct MulticlassFit {
    /// The model. Copies of a row are separate vectors, each within its own bound.
    pub model: Multiclass,
    /// The training row of each of the model's vectors.
    pub support: Vec<usize>,
    /// Each pair's `C`; for nu-SVC, the one at which C-SVC gives the same machine.
    pub costs: Vec<f64>,
    /// How each pair's solve ended.
    pub reports: Vec<Report>,
}

fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |a| (a + 1..classes).map(move |b| (a, b)))
}

/// Where a vector of class `own` keeps its coefficient against class `other`.
fn slot(own: usize, other: usize) -> usize {
    other - usize::from(other > own)
}

impl Multiclass {
    /// A model of `vectors` sorted by class, `counts` of each. `coefficients` has, vector after vector, one value for
    /// each other class in rising order; `biases` has one for each pair.
    pub fn new(
        kernel: Kernel,
        vectors: Rows<'static>,
        counts: Vec<usize>,
        coefficients: Vec<f64>,
        biases: Vec<f64>,
    ) -> Result<Self, Error> {
        Parts { kernel, vectors, counts, coefficients, biases }.try_into()
    }

    /// The kernel.
    pub fn kernel(&self) -> Kernel {
        self.parts.kernel
    }

    /// The support vectors, sorted by class.
    pub fn vectors(&self) -> &Rows<'static> {
        &self.parts.vectors
    }

    /// The number of support vectors of each class.
    pub fn counts(&self) -> &[usize] {
        &self.parts.counts
    }

    /// Vector after vector, its coefficient against each other class.
    pub fn coefficients(&self) -> &[f64] {
        &self.parts.coefficients
    }

    /// The bias of each pair.
    pub fn biases(&self) -> &[f64] {
        &self.parts.biases
    }

    /// For each pair, its two classes and its non-zero coefficients, each with the number of its vector.
    pub fn machines(&self) -> impl Iterator<Item = ([usize; 2], Vec<(usize, f64)>)> {
        let counts = self.counts();
        let side = move |own: usize, other: usize| {
            let first: usize = counts[..own].iter().sum();
            let term = move |vector| (vector, self.coefficients()[vector * (counts.len() - 1) + slot(own, other)]);
            (first..first + counts[own]).map(term).filter(|(_, coefficient)| *coefficient != 0.0)
        };
        pairs(counts.len()).map(move |(a, b)| ([a, b], side(a, b).chain(side(b, a)).collect()))
    }

    /// A row of decision values, one for each pair, for each of `rows`.
    pub fn scores<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f64>, Error> {
        let (rows, mut values) = (rows.into(), Vec::new());
        self.decide(&rows, &mut |decisions| values.extend_from_slice(decisions))?;
        Ok(Array2::from_shape_vec((rows.len(), self.biases().len()), values).expect("one value for each pair"))
    }

    /// The class with the most votes for each row; of several, the lowest.
    pub fn predict<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Vec<usize>, Error> {
        let (mut votes, mut winners) = (vec![0_u32; self.counts().len()], Vec::new());
        self.decide(&rows.into(), &mut |decisions| {
            votes.fill(0);
            for ((a, b), decision) in pairs(votes.len()).zip(decisions) {
                votes[if *decision > 0.0 { b } else { a }] += 1;
            }
            winners.push((0..votes.len()).rev().max_by_key(|class| votes[*class]).unwrap_or(0));
        })?;
        Ok(winners)
    }

    /// Hands `sink` each row's decision values in turn.
    fn decide(&self, rows: &Rows<'_>, sink: &mut dyn FnMut(&[f64])) -> Result<(), Error> {
        if !rows.is_sparse() && !self.vectors().is_sparse() {
            DataError::check_length("columns", self.vectors().width(), rows.width())?;
        }
        rows.check_finite()?;
        let (classes, products) = (self.counts().len(), self.products.get_or_init(|| self.parts.products()));
        let (others, mut decisions) = (classes - 1, Vec::new());
        let step = (VALUES_AT_A_TIME / (classes * others)).max(1);
        for first in (0..rows.len()).step_by(step) {
            let count = step.min(rows.len() - first);
            let sums: Vec<_> =
                products.iter().map(|product| product.apply(count, &|at| rows.row(first + at))).collect();
            for at in 0..count {
                let part = |own: usize, other: usize| match &sums[..] {
                    [both] => {
                        if own == 0 {
                            both[at]
                        } else {
                            0.0
                        }
                    }
                    _ => sums[own][at * others + slot(own, other)],
                };
                decisions.clear();
                decisions
                    .extend(pairs(classes).zip(self.biases()).map(|((a, b), bias)| part(a, b) + part(b, a) + bias));
                if !decisions.iter().all(|decision| decision.is_finite()) {
                    return Err(KernelError::Overflow.into());
                }
                sink(&decisions);
            }
        }
        Ok(())
    }
}

impl Parts {
    fn products(&self) -> Vec<Product> {
        let others = self.counts.len() - 1;
        let precision = Precision::for_scoring(self.kernel, &self.coefficients);
        let vectors: Vec<_> = self.vectors.iter().collect();
        // Two classes feed one sum, so one pass over the rows serves both.
        let counts = if others == 1 { &[vectors.len()][..] } else { &self.counts };
        let mut end = 0;
        let product = |count: &usize| {
            let start = end;
            end += count;
            let coefficients = &self.coefficients[start * others..end * others];
            Product::new(self.kernel, precision, &vectors[start..end], coefficients, others)
        };
        counts.iter().map(product).collect()
    }
}

fn check_classes(classes: usize) -> Result<(), Error> {
    if classes < 2 {
        return Err(Error::OneLabel);
    }
    Ok(KernelError::check_parameter("the number of classes", classes as f64, classes <= MOST_CLASSES, "at most 2048")?)
}

impl TryFrom<Parts> for Multiclass {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        let (classes, vectors) = (parts.counts.len(), parts.vectors.len());
        check_classes(classes)?;
        parts.kernel.check()?;
        parts.vectors.check_finite()?;
        DataError::check_length("support vectors", parts.counts.iter().fold(0, |a, b| b.saturating_add(a)), vectors)?;
        DataError::check_length("coefficients", vectors.saturating_mul(classes - 1), parts.coefficients.len())?;
        DataError::check_length("biases", classes * (classes - 1) / 2, parts.biases.len())?;
        Ok(Self { parts, products: OnceLock::new() })
    }
}

impl From<Multiclass> for Parts {
    fn from(model: Multiclass) -> Self {
        model.parts
    }
}

macro_rules! one_against_one {
    ($($classifier:ty),*) => {$(
        impl $classifier {
            /// Trains one machine for each pair of classes. Classes are numbered from 0, and each must have a row that
            /// carries weight.
            pub fn fit_multiclass<'r>(
                &self,
                rows: impl Into<Rows<'r>>,
                classes: &[usize],
                weights: Option<&[f64]>,
            ) -> Result<MulticlassFit, Error> {
                let (rows, penalty) = (rows.into(), self.penalty()?);
                DataError::check_length("classes", rows.len(), classes.len())?;
                let count = classes.iter().max().ok_or(Error::Empty)?.saturating_add(1);
                check_classes(count)?;
                let distinct = Distinct::new(Some(&rows), rows.len(), &|row| classes[row], weights, None)?;
                fit_pairs(self.kernel, &rows, &distinct, count, &penalty, &self.settings)
            }
        }
    )*};
}

one_against_one!(Svc, NuSvc);

/// One pair's solution.
struct Pair {
    /// Its support vectors, by their place among all points, with their coefficients.
    support: Vec<(usize, f64)>,
    bias: f64,
    scale: f64,
    report: Report,
}

fn fit_pairs(
    kernel: Kernel,
    rows: &Rows<'_>,
    distinct: &Distinct,
    classes: usize,
    penalty: &Penalty,
    settings: &Settings,
) -> Result<MulticlassFit, Error> {
    let mut members = vec![Vec::new(); classes];
    distinct.points.iter().enumerate().for_each(|(at, point)| members[point.class].push(at));
    if let Some(class) = members.iter().position(Vec::is_empty) {
        return Err(if classes == 2 { Error::OneLabel } else { Error::EmptyClass(class) });
    }
    let solved = solve_pairs(Matrix::Kernel(kernel, rows), &distinct.points, &members, penalty, settings)?;

    // What is left to share among the copies of each support vector, and the bound of each unit of their weight.
    let mut left: Vec<Vec<(usize, f64, f64)>> = vec![Vec::new(); distinct.points.len()];
    for ((a, b), pair) in pairs(classes).zip(&solved) {
        for &(point, coefficient) in &pair.support {
            let own = distinct.points[point].class;
            left[point].push((slot(own, a + b - own), coefficient, pair.scale * penalty.unit_bound(own)));
        }
    }
    let (mut support, mut coefficients) = (vec![Vec::new(); classes], vec![Vec::new(); classes]);
    for row in 0..rows.len() {
        let Some(point) = distinct.point_of(row).filter(|point| !left[*point].is_empty()) else { continue };
        let mut shares = vec![0.0; classes - 1];
        for (slot, left, unit_bound) in &mut left[point] {
            shares[*slot] = distinct.take_share(row, left, *unit_bound);
        }
        left[point].retain(|(_, left, _)| *left != 0.0);
        if shares.iter().any(|share| *share != 0.0) {
            support[distinct.points[point].class].push(row);
            coefficients[distinct.points[point].class].extend(shares);
        }
    }
    let (counts, support) = (support.iter().map(Vec::len).collect(), support.concat());
    let biases = solved.iter().map(|pair| pair.bias).collect();
    let model = Multiclass::new(kernel, rows.select(&support), counts, coefficients.concat(), biases)?;
    let costs = solved.iter().map(|pair| pair.scale * penalty.c).collect();
    Ok(MulticlassFit { model, support, costs, reports: solved.iter().map(|pair| pair.report).collect() })
}

fn solve_pairs(
    matrix: Matrix<'_>,
    points: &[Point],
    members: &[Vec<usize>],
    penalty: &Penalty,
    settings: &Settings,
) -> Result<Vec<Pair>, Error> {
    let jobs: Vec<_> = pairs(members.len()).collect();
    // The budget is split by the data alone, never by the thread count, which must not change the result.
    let largest = 2 * members.iter().map(Vec::len).max().unwrap_or(1);
    let workers = (settings.memory_bytes / largest.saturating_mul(8 * largest)).max(4).min(jobs.len());
    let control = if jobs.len() == 1 { settings.control.clone() } else { settings.control.silent() };
    let each = Settings { memory_bytes: settings.memory_bytes / workers, control, ..settings.clone() };
    let solve = |a: usize, b: usize| {
        let mut both = [&members[a][..], &members[b]].concat();
        both.sort();
        let solved = penalty.separate(matrix, &both.iter().map(|at| points[*at]).collect::<Vec<_>>(), b, &each)?;
        let support = both.into_iter().zip(solved.coefficients).filter(|(_, c)| *c != 0.0).collect();
        Ok(Pair { support, bias: solved.bias, scale: solved.scale, report: solved.report })
    };
    let results: Vec<OnceLock<Result<Pair, Error>>> = jobs.iter().map(|_| OnceLock::new()).collect();
    let (next, total) = (AtomicUsize::new(0), Some(jobs.len() as u64));
    (0..workers).into_par_iter().with_max_len(1).for_each(|_| {
        loop {
            let job = next.fetch_add(1, Ordering::Relaxed);
            let Some(&(a, b)) = jobs.get(job) else { return };
            if jobs.len() > 1 {
                settings.control.report(Progress { stage: "pairs", done: job as u64, total, gap: None });
            }
            if results[job].get_or_init(|| solve(a, b)).is_err() {
                next.store(jobs.len(), Ordering::Relaxed);
            }
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
