//! Solves the problem of each pair of classes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use hashbrown::HashMap;
use rayon::prelude::*;
use svids_core::Progress;
use svids_kernels::Kernel;

use super::calibrate::{Folds, Solved};
use super::pairwise::slot;
use super::tiles::Group;
use crate::classify::Penalty;
use crate::distinct::Point;
use crate::probability::Sigmoid;
use crate::qp::Matrix;
use crate::{Error, Report, Settings, Stop};

/// The steps that a pair with the linear kernel is given on a tile. One that needs more is ill-conditioned, and starts
/// again from its rows, which the methods for that kernel need.
const LINEAR_TILE_STEPS: u64 = 500;

/// One pair's solution.
pub(super) struct Pair {
    pub classes: [usize; 2],
    /// Its support vectors, by their place among all points, with their coefficients.
    pub support: Vec<(usize, f64)>,
    pub bias: f64,
    pub scale: f64,
    pub sigmoid: Option<Sigmoid>,
    pub report: Report,
}

pub(super) struct Problem<'a> {
    pub matrix: Matrix<'a>,
    pub penalty: &'a Penalty,
    pub points: &'a [Point],
    /// The points of each class.
    pub members: Vec<Vec<usize>>,
    /// The starting coefficients of the points that have any.
    pub starts: HashMap<usize, Vec<f64>>,
    pub folds: Option<Folds>,
}

impl Problem<'_> {
    /// The solution of every pair, in batches and in no set order.
    pub fn solve(&self, settings: &Settings) -> Result<Vec<Vec<Pair>>, Error> {
        let classes = self.members.len();
        if classes == 2 {
            return Ok(vec![vec![self.solve_pair([0, 1], None, settings)?]]);
        }
        let groups = Group::all(self.matrix, self.points, &self.members, settings.memory_bytes / 2);
        let jobs = (0..groups.len()).flat_map(|first| (first..groups.len()).map(move |second| (first, second)));
        let jobs: Vec<_> = jobs.collect();
        // The budget is split by the data alone, never by the thread count, which must not change the result.
        let (largest, pairs) = (2 * self.members.iter().map(Vec::len).max().unwrap_or(1), classes * (classes - 1) / 2);
        let workers = (settings.memory_bytes / largest.saturating_mul(8 * largest)).max(4).min(pairs);
        let (memory_bytes, control) = (settings.memory_bytes / workers, settings.control.silent());
        let each = Settings { memory_bytes, control, ..settings.clone() };
        let results: Vec<OnceLock<Result<Vec<Pair>, Error>>> = jobs.iter().map(|_| OnceLock::new()).collect();
        let (next, done, total) = (AtomicUsize::new(0), AtomicU64::new(0), Some(pairs as u64));
        (0..workers.min(jobs.len()).min(rayon::current_num_threads())).into_par_iter().with_max_len(1).for_each(|_| {
            loop {
                let job = next.fetch_add(1, Ordering::Relaxed);
                let Some(&(first, second)) = jobs.get(job) else { return };
                settings.control.report(Progress {
                    stage: "pairs",
                    done: done.load(Ordering::Relaxed),
                    total,
                    gap: None,
                });
                match results[job].get_or_init(|| self.solve_between(&groups[first], &groups[second], &each)) {
                    Ok(solved) => _ = done.fetch_add(solved.len() as u64, Ordering::Relaxed),
                    Err(_) => next.store(jobs.len(), Ordering::Relaxed),
                }
            }
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    /// Solves the pairs whose earlier class is in `first` and whose later class is in `second`.
    fn solve_between(&self, first: &Group, second: &Group, settings: &Settings) -> Result<Vec<Pair>, Error> {
        let tile = first.tile(second, self.matrix);
        let later = second.classes.clone().filter(|class| !first.classes.contains(class));
        // Each class, with its first row in the tile.
        let place =
            |end: &mut usize, class: usize| Some((class, std::mem::replace(end, *end + self.members[class].len())));
        let placed: Vec<(usize, usize)> = first.classes.clone().chain(later).scan(0, place).collect();
        let mut solved = Vec::with_capacity(first.classes.len() * second.classes.len());
        for &(a, row_a) in &placed[..first.classes.len()] {
            for &(b, row_b) in placed.iter().filter(|(b, _)| *b > a && second.classes.contains(b)) {
                let tile = tile.as_ref().map(|tile| (Matrix::Gram(tile), [row_a, row_b]));
                solved.push(self.solve_pair([a, b], tile, settings)?);
            }
        }
        Ok(solved)
    }

    /// `tile` is a matrix to use in place of the problem's, with the first row of each class in it.
    fn solve_pair(
        &self,
        classes @ [a, b]: [usize; 2],
        tile: Option<(Matrix<'_>, [usize; 2])>,
        settings: &Settings,
    ) -> Result<Pair, Error> {
        let [has_a, has_b] = classes.map(|class| !self.members[class].is_empty());
        if !(has_a && has_b) {
            // A class has no rows, so the decision function is a constant that puts the other class on its margin.
            let bias = f64::from(has_b) - f64::from(has_a);
            let sigmoid = self.folds.as_ref().map(|_| Sigmoid { a: 0.0, b: -40.0 * bias });
            let report = Report { objective: 0.0, gap: 0.0, stop: Stop::Converged, steps: 0 };
            return Ok(Pair { classes, support: Vec::new(), bias, scale: 1.0, sigmoid, report });
        }
        let mut places = [&self.members[a][..], &self.members[b]].concat();
        places.sort();
        let (matrix, mut next_rows) = tile.map_or((self.matrix, None), |(tile, rows)| (tile, Some(rows)));
        let point = |at: &usize| {
            let (mut point, own) = (self.points[*at], self.points[*at].class);
            if let Some(next_rows) = &mut next_rows {
                point.row = next_rows[usize::from(own == b)];
                next_rows[usize::from(own == b)] += 1;
            }
            Point { start: self.starts.get(at).map_or(0.0, |start| start[slot(own, a + b - own)]), ..point }
        };
        let (points, penalty) = (&places.iter().map(point).collect::<Vec<_>>(), self.penalty);
        let is_trial = tile.is_some()
            && matches!(self.matrix, Matrix::Kernel(Kernel::Linear, _))
            && settings.max_steps.is_none_or(|steps| steps > LINEAR_TILE_STEPS);
        let trial = is_trial.then(|| Settings {
            max_steps: Some(LINEAR_TILE_STEPS),
            accept_unconverged: false,
            ..settings.clone()
        });
        let solution = match penalty.separate(matrix, points, b, trial.as_ref().unwrap_or(settings)) {
            Err(Error::NotConverged(_)) if is_trial => return self.solve_pair(classes, None, settings),
            solution => solution?,
        };
        let solved = Solved { matrix, penalty, points, places: &places, positive: b, solution: &solution };
        let sigmoid = self.folds.as_ref().map(|folds| solved.sigmoid(folds, settings)).transpose()?;
        let mut support = Vec::with_capacity(solution.coefficients.iter().filter(|c| **c != 0.0).count());
        support.extend(places.into_iter().zip(solution.coefficients).filter(|(_, c)| *c != 0.0));
        Ok(Pair { classes, support, bias: solution.bias, scale: solution.scale, sigmoid, report: solution.report })
    }
}
