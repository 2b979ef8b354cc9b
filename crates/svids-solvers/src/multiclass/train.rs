//! Trains a machine for each pair of classes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashMap;
use rayon::prelude::*;
use svids_core::{DataError, Progress, Rows, check_weights};
use svids_kernels::Kernel;

use super::calibrate::{Folds, Solved};
use super::model::{Inputs, Multiclass};
use super::pairwise::{Pairwise, check_classes, pairs, slot};
use crate::classify::Penalty;
use crate::distinct::{Distinct, Point};
use crate::probability::Sigmoid;
use crate::qp::{Gram, Matrix};
use crate::{Error, NuSvc, Report, Settings, Stop, Svc};

/// [`Svc`] or [`NuSvc`] for any number of classes, with probabilities if asked. Make one with `from`.
///
/// ```
/// use svids_solvers::{Kernel, OneAgainstOne, Svc, ndarray::Array2};
///
/// let rows = Array2::from_shape_fn((60, 1), |(row, _)| row as f32);
/// let classes: Vec<usize> = (0..60).map(|row| row / 20).collect();
/// let fit = OneAgainstOne::from(Svc::new(Kernel::Linear)).probability(0).fit(&rows, &classes, None)?;
/// assert_eq!(fit.model.predict(&rows)?, classes);
/// assert!(fit.model.probabilities(&rows)?[[30, 1]] > 0.8);
/// # Ok::<(), svids_solvers::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct OneAgainstOne {
    kernel: Kernel,
    /// A bad parameter is kept here as an error, which the fit returns.
    penalty: Result<Penalty, Error>,
    /// Which classes have a class weight of 0.
    weightless: Vec<bool>,
    pub(super) settings: Settings,
    min_classes: usize,
    probability_seed: Option<u64>,
}

/// A trained [`Multiclass`], with its link to the training rows.
#[derive(Debug, Clone)]
pub struct MulticlassFit {
    /// The model. Duplicates of a row are separate vectors, each within its own bound.
    pub model: Multiclass,
    /// The training row of each of the model's vectors.
    pub support: Vec<usize>,
    /// Each pair's `C`; for nu-SVC, the one at which C-SVC gives the same machine.
    pub costs: Vec<f64>,
    /// How each pair's solve ended.
    pub reports: Vec<Report>,
}

macro_rules! one_against_one {
    ($($classifier:ty),*) => {$(
        impl From<$classifier> for OneAgainstOne {
            fn from(mut binary: $classifier) -> Self {
                let weightless: Vec<bool> = binary.class_weights.iter().map(|weight| *weight == 0.0).collect();
                binary.class_weights.iter_mut().filter(|weight| **weight == 0.0).for_each(|weight| *weight = 1.0);
                let (kernel, penalty, settings) = (binary.kernel, binary.penalty(), binary.settings);
                Self { kernel, penalty, weightless, settings, min_classes: 2, probability_seed: None }
            }
        }

        impl $classifier {
            /// Short for [`OneAgainstOne::fit`].
            pub fn fit_multiclass<'r>(
                &self,
                rows: impl Into<Rows<'r>>,
                classes: &[usize],
                weights: Option<&[f64]>,
            ) -> Result<MulticlassFit, Error> {
                OneAgainstOne::from(self.clone()).fit(Inputs::Rows(rows.into()), classes, weights)
            }
        }
    )*};
}

one_against_one!(Svc, NuSvc);

impl OneAgainstOne {
    /// Fits each pair's sigmoid too, on five folds that `seed` draws, for [`Multiclass::probabilities`].
    pub fn probability(self, seed: u64) -> Self {
        Self { probability_seed: Some(seed), ..self }
    }

    /// Gives the model at least `count` classes, even if the last ones have no rows.
    pub fn classes(self, count: usize) -> Self {
        Self { min_classes: count, ..self }
    }

    /// Trains on rows, or on their square kernel matrix. Classes are numbered from 0, and two must carry weight. A
    /// class without weight, as one whose class weight is 0, is never predicted, and its probability is 0.
    pub fn fit<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        classes: &[usize],
        weights: Option<&[f64]>,
    ) -> Result<MulticlassFit, Error> {
        self.fit_from(&inputs.into(), classes, weights, &[])
    }

    /// As [`OneAgainstOne::fit`], starting from some rows' coefficients against each other class.
    pub(super) fn fit_from(
        &self,
        inputs: &Inputs<'_>,
        classes: &[usize],
        weights: Option<&[f64]>,
        start: &[(usize, &[f64])],
    ) -> Result<MulticlassFit, Error> {
        let penalty = self.penalty.as_ref().map_err(Error::clone)?;
        DataError::check_length("classes", inputs.len(), classes.len())?;
        let count = classes.iter().max().ok_or(Error::Empty)?.saturating_add(1).max(self.min_classes);
        check_classes(count)?;
        let masked = self.without_weightless(classes, weights)?;
        let weights = masked.as_deref().or(weights);
        let (narrowed, gram);
        let (matrix, rows) = match inputs {
            Inputs::Rows(rows) => {
                narrowed = self.kernel.narrow(rows.view());
                (Matrix::Kernel(self.kernel, &narrowed), Some(&narrowed))
            }
            Inputs::Precomputed(values) => {
                gram = Gram::new(values.view())?;
                (Matrix::Gram(&gram), None)
            }
        };
        let distinct = Distinct::new(rows, classes.len(), &|row| classes[row], weights, None)?;
        let mut members = vec![Vec::new(); count];
        distinct.points.iter().enumerate().for_each(|(at, point)| members[point.class].push(at));
        if members.iter().filter(|members| !members.is_empty()).count() < 2 {
            return Err(Error::OneLabel);
        }
        let mut starts = HashMap::new();
        for (point, values) in start.iter().filter_map(|(row, values)| Some((distinct.point_of(*row)?, *values))) {
            let sums = starts.entry(point).or_insert_with(|| vec![0.0; count - 1]);
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        let folds = self.probability_seed.map(|seed| Folds::new(&distinct, classes, count, weights, seed));
        let problem = Problem { matrix, penalty, points: &distinct.points, members, starts, folds };
        let solved = problem.solve(&self.settings)?;

        let (support, coefficients) = share(&distinct, classes.len(), count, penalty, &solved);
        let (counts, support) = (support.iter().map(Vec::len).collect(), support.concat());
        let biases = solved.iter().map(|pair| pair.bias).collect();
        let pairwise = Pairwise::new(counts, coefficients, biases, solved.iter().map(|pair| pair.sigmoid).collect())?;
        let model = match rows {
            Some(rows) => Multiclass::new(self.kernel, rows.select(&support), pairwise)?,
            None => Multiclass::precomputed(support.clone(), pairwise)?,
        };
        let costs = solved.iter().map(|pair| pair.scale * penalty.c).collect();
        Ok(MulticlassFit { model, support, costs, reports: solved.iter().map(|pair| pair.report).collect() })
    }

    /// The rows' weights with 0 for the classes whose class weight is 0, if there are any.
    fn without_weightless(&self, classes: &[usize], weights: Option<&[f64]>) -> Result<Option<Vec<f64>>, Error> {
        if !self.weightless.contains(&true) {
            return Ok(None);
        }
        weights.map_or(Ok(()), |weights| check_weights(weights, classes.len()))?;
        let weight = |(row, class): (usize, &usize)| match self.weightless.get(*class) {
            Some(true) => 0.0,
            _ => weights.map_or(1.0, |weights| weights[row]),
        };
        Ok(Some(classes.iter().enumerate().map(weight).collect()))
    }
}

/// One pair's solution.
struct Pair {
    /// Its support vectors, by their place among all points, with their coefficients.
    support: Vec<(usize, f64)>,
    bias: f64,
    scale: f64,
    sigmoid: Option<Sigmoid>,
    report: Report,
}

struct Problem<'a> {
    matrix: Matrix<'a>,
    penalty: &'a Penalty,
    points: &'a [Point],
    /// The points of each class.
    members: Vec<Vec<usize>>,
    /// The starting coefficients of the points that have any.
    starts: HashMap<usize, Vec<f64>>,
    folds: Option<Folds>,
}

impl Problem<'_> {
    fn solve(&self, settings: &Settings) -> Result<Vec<Pair>, Error> {
        let jobs: Vec<_> = pairs(self.members.len()).collect();
        if let [(a, b)] = jobs[..] {
            return Ok(vec![self.solve_pair(a, b, settings)?]);
        }
        // The budget is split by the data alone, never by the thread count, which must not change the result.
        let largest = 2 * self.members.iter().map(Vec::len).max().unwrap_or(1);
        let workers = (settings.memory_bytes / largest.saturating_mul(8 * largest)).max(4).min(jobs.len());
        let (memory_bytes, control) = (settings.memory_bytes / workers, settings.control.silent());
        let each = Settings { memory_bytes, control, ..settings.clone() };
        let results: Vec<OnceLock<Result<Pair, Error>>> = jobs.iter().map(|_| OnceLock::new()).collect();
        let (next, total) = (AtomicUsize::new(0), Some(jobs.len() as u64));
        (0..workers.min(rayon::current_num_threads())).into_par_iter().with_max_len(1).for_each(|_| {
            loop {
                let job = next.fetch_add(1, Ordering::Relaxed);
                let Some(&(a, b)) = jobs.get(job) else { return };
                settings.control.report(Progress { stage: "pairs", done: job as u64, total, gap: None });
                if results[job].get_or_init(|| self.solve_pair(a, b, &each)).is_err() {
                    next.store(jobs.len(), Ordering::Relaxed);
                }
            }
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn solve_pair(&self, a: usize, b: usize, settings: &Settings) -> Result<Pair, Error> {
        let [has_a, has_b] = [a, b].map(|class| !self.members[class].is_empty());
        if !(has_a && has_b) {
            // A class has no rows, so the decision function is a constant that puts the other class on its margin.
            let bias = f64::from(has_b) - f64::from(has_a);
            let sigmoid = self.folds.as_ref().map(|_| Sigmoid { a: 0.0, b: -40.0 * bias });
            let report = Report { objective: 0.0, gap: 0.0, stop: Stop::Converged, steps: 0 };
            return Ok(Pair { support: Vec::new(), bias, scale: 1.0, sigmoid, report });
        }
        let mut places = [&self.members[a][..], &self.members[b]].concat();
        places.sort();
        let point = |at: &usize| {
            let (point, own) = (self.points[*at], self.points[*at].class);
            Point { start: self.starts.get(at).map_or(0.0, |start| start[slot(own, a + b - own)]), ..point }
        };
        let (points, &Self { matrix, penalty, .. }) = (&places.iter().map(point).collect::<Vec<_>>(), self);
        let solution = penalty.separate(matrix, points, b, settings)?;
        let solved = Solved { matrix, penalty, points, places: &places, positive: b, solution: &solution };
        let sigmoid = self.folds.as_ref().map(|folds| solved.sigmoid(folds, settings)).transpose()?;
        let support = places.into_iter().zip(solution.coefficients).filter(|(_, c)| *c != 0.0).collect();
        Ok(Pair { support, bias: solution.bias, scale: solution.scale, sigmoid, report: solution.report })
    }
}

/// Shares each point's coefficients among its duplicates. Returns each class's support rows, and their coefficients.
fn share(
    distinct: &Distinct,
    rows: usize,
    classes: usize,
    penalty: &Penalty,
    solved: &[Pair],
) -> (Vec<Vec<usize>>, Vec<f64>) {
    // For each point and slot, what is left to share, and the bound of each unit of weight.
    let mut left: Vec<Vec<(usize, f64, f64)>> = vec![Vec::new(); distinct.points.len()];
    for ((a, b), pair) in pairs(classes).zip(solved) {
        for &(point, coefficient) in &pair.support {
            let own = distinct.points[point].class;
            left[point].push((slot(own, a + b - own), coefficient, pair.scale * penalty.unit_bound(own)));
        }
    }
    let (mut support, mut coefficients) = (vec![Vec::new(); classes], vec![Vec::new(); classes]);
    let mut shares = vec![0.0; classes - 1];
    for row in 0..rows {
        let Some(point) = distinct.point_of(row).filter(|point| !left[*point].is_empty()) else { continue };
        shares.fill(0.0);
        for (slot, left, unit_bound) in &mut left[point] {
            shares[*slot] = distinct.take_share(row, left, *unit_bound);
        }
        left[point].retain(|(_, left, _)| *left != 0.0);
        if shares.iter().any(|share| *share != 0.0) {
            support[distinct.points[point].class].push(row);
            coefficients[distinct.points[point].class].extend_from_slice(&shares);
        }
    }
    (support, coefficients.concat())
}
