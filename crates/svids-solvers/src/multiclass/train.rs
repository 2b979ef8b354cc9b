//! Trains a machine for each pair of classes.

use hashbrown::HashMap;
use svids_core::{DataError, Rows, check_weights};
use svids_kernels::Kernel;

use super::calibrate::Folds;
use super::model::{Inputs, Multiclass};
use super::pairs::{Pair, Problem};
use super::pairwise::{Pairwise, check_classes, pair_number, slot};
use crate::classify::Penalty;
use crate::distinct::Distinct;
use crate::qp::{self, Gram, Matrix};
use crate::screening::{self, Screening};
use crate::{Error, NuSvc, Report, Settings, Solution, Svc};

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

impl MulticlassFit {
    pub(super) fn of_two_classes(kernel: Kernel, rows: &Rows<'_>, c: f64, fit: &Solution) -> Result<Self, Error> {
        let side = |sign: f64| (0..rows.len()).filter(|row| sign * fit.coefficients[*row] > 0.0).collect::<Vec<_>>();
        let sides = [-1.0, 1.0].map(side);
        let (counts, support) = (sides.iter().map(Vec::len).collect(), sides.concat());
        let coefficients = support.iter().map(|row| fit.coefficients[*row]).collect();
        let pairwise = Pairwise::new(counts, coefficients, vec![fit.bias], None)?;
        let model = Multiclass::new(kernel, rows.select(&support), pairwise)?;
        Ok(Self { model, support, costs: vec![c], reports: vec![fit.report] })
    }

    /// Each support row, with its coefficients against each other class.
    pub(super) fn by_support_row(&self) -> impl Iterator<Item = (usize, Vec<f64>)> {
        self.support.iter().enumerate().map(|(vector, row)| (*row, self.model.pairwise().of_vector(vector).to_vec()))
    }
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
        let (narrowed, compact, gram);
        let (matrix, rows) = match inputs {
            Inputs::Rows(rows) => {
                narrowed = self.kernel.narrow(rows.view());
                compact = qp::for_solving(self.kernel, rows);
                (Matrix::Kernel(self.kernel, &compact), Some(&narrowed))
            }
            Inputs::Precomputed(values) => {
                gram = Gram::new(values.view())?;
                (Matrix::Gram(&gram), None)
            }
        };
        if let Some(rows) = rows.filter(|rows| rows.len() >= screening::MIN_ROWS)
            && (count, start.len(), self.probability_seed) == (2, 0, None)
        {
            let (kernel, class, settings) = (self.kernel, &|row: usize| classes[row], &self.settings);
            if let Some(fit) = (Screening { kernel, penalty, rows, class, weights, settings }).fit()? {
                let solution = Solution { bias: fit.model.bias(), coefficients: fit.coefficients, report: fit.report };
                return MulticlassFit::of_two_classes(kernel, rows, penalty.c, &solution);
            }
        }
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
        let batches = problem.solve(&self.settings)?;
        let mut solved: Vec<&Pair> = batches.iter().flatten().collect();
        batches.iter().flatten().for_each(|pair| solved[pair_number(count, pair.classes)] = pair);

        let costs: Vec<f64> = solved.iter().map(|pair| pair.scale * penalty.c).collect();
        let (support, coefficients) = share(&distinct, classes, count, penalty, &solved);
        let mut counts = vec![0; count];
        support.iter().for_each(|row| counts[classes[*row]] += 1);
        let biases = solved.iter().map(|pair| pair.bias).collect();
        let pairwise = Pairwise::new(counts, coefficients, biases, solved.iter().map(|pair| pair.sigmoid).collect())?;
        let model = match rows {
            Some(rows) => Multiclass::new(self.kernel, rows.select(&support), pairwise)?,
            None => Multiclass::precomputed(support.clone(), pairwise)?,
        };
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

/// Shares each point's coefficients among its duplicates. Returns the support rows, by class, and their coefficients.
fn share(
    distinct: &Distinct,
    classes: &[usize],
    count: usize,
    penalty: &Penalty,
    solved: &[&Pair],
) -> (Vec<usize>, Vec<f64>) {
    // For each support point and slot, what is left to share. A point with nothing left has no place.
    let (others, mut places, mut len) = (count - 1, vec![None; distinct.points.len()], 0);
    for (point, _) in solved.iter().flat_map(|pair| &pair.support) {
        places[*point].get_or_insert_with(|| {
            len += others;
            len - others
        });
    }
    let mut left = vec![0.0; len];
    for &Pair { classes: [a, b], support, .. } in solved {
        for (point, coefficient) in support {
            let own = distinct.points[*point].class;
            places[*point].into_iter().for_each(|place| left[place + slot(own, a + b - own)] = *coefficient);
        }
    }
    let scales: Vec<f64> = solved.iter().map(|pair| pair.scale).collect();
    let supporting = |row: usize| distinct.point_of(row).filter(|point| places[*point].is_some()).map(|at| (row, at));
    let mut candidates: Vec<(usize, usize)> = (0..classes.len()).filter_map(supporting).collect();
    candidates.sort_by_key(|(row, _)| classes[*row]);
    let (mut support, mut coefficients) = (Vec::new(), Vec::with_capacity(len));
    for (row, point) in candidates {
        let (Some(place), own, start) = (places[point], classes[row], coefficients.len()) else { continue };
        let (left, unit_bound) = (&mut left[place..][..others], penalty.unit_bound(own));
        coefficients.extend(left.iter_mut().enumerate().map(|(slot, left)| {
            let scale = scales[pair_number(count, [own, slot + usize::from(slot >= own)])];
            if *left == 0.0 { 0.0 } else { distinct.take_share(row, left, scale * unit_bound) }
        }));
        if coefficients[start..].iter().any(|share| *share != 0.0) {
            support.push(row);
        } else {
            coefficients.truncate(start);
        }
        if left.iter().all(|left| *left == 0.0) {
            places[point] = None;
        }
    }
    (support, coefficients)
}
