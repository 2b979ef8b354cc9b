//! The distance from the span of normal rows in a kernel's feature space.

use std::sync::OnceLock;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use svids_core::{DataError, Row, Rows};
use svids_kernels::{Basis, Block, Kernel, LANES, Triangular};

use crate::cells::{CELL_SIZE, Cell, MAX_CELLS, partition};
use crate::error::{Error, require};
use crate::factor::whitener;
use crate::isolation::most_isolated;

/// Distances are compared through a kernel this many times wider, whose `f32` values reach further before they vanish.
const WIDENING: f64 = 16.0;
/// Below this, `f32` kernel values are about to level off.
const MIN_KERNEL_VALUE: f32 = 1e-20;
/// The least score. Lower ones are rounding noise.
const MIN_SCORE: f64 = 1e-4;
/// The rows whose kernel values are computed together.
const BATCH: usize = 64;

/// How a [`KernelSpan`] is fitted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SpanParams {
    /// The RBF kernel's gamma. Two over the rows' total variance suits most data.
    pub gamma: f64,
    /// What is added to the kernel matrix's diagonal for a row of median weight. A heavier row gets less.
    pub ridge: f64,
    /// The share of the rows' weight, the most isolated first, that is left out in case it is not normal.
    pub outlier_share: f64,
}

impl SpanParams {
    /// The defaults at this `gamma`: a ridge of 0.2, and 0.2% left out.
    pub fn new(gamma: f64) -> Self {
        Self { gamma, ridge: 0.2, outlier_share: 0.002 }
    }
}

/// Scores a row `x` by `-ln(kᵀ(K + R)⁻¹k)`, where `k` holds its kernel values with the landmarks, `K` is theirs with each
/// other, and `R` is a diagonal ridge. The argument of the logarithm is one minus a Gaussian process's predictive
/// variance at `x`. The score is near 0 among the landmarks, and far from them about `2 gamma` times the squared distance.
///
/// Each row is scored against the landmarks of its nearest [`Cell`] only. Its score is the same alone or in any batch.
#[derive(Debug, Clone)]
pub struct KernelSpan {
    gamma: f64,
    landmarks: Rows<'static>,
    cells: Vec<Cell>,
    centres: Basis<f32>,
    /// Each cell is factorised when a row first falls into it.
    factors: Vec<OnceLock<(Basis<f32>, Triangular)>>,
}

impl KernelSpan {
    /// Takes `rows` as landmarks, which should be distinct, in random order, and at most about 10,000. `weights` say how
    /// often each occurs.
    pub fn fit(rows: &Rows<'_>, weights: &[f64], params: &SpanParams) -> Result<Self, Error> {
        let SpanParams { gamma, ridge, outlier_share } = *params;
        rows.check_finite()?;
        DataError::check_length("weights", rows.len(), weights.len())?;
        require(!rows.is_empty(), "there must be at least one row")?;
        require(weights.iter().chain([&gamma, &ridge]).all(is_positive), "gamma, ridge and weights must be above 0")?;
        require((0.0..1.0).contains(&outlier_share), "the share of outliers must be at least 0 and below 1")?;

        let wide = Kernel::Rbf { gamma: gamma / WIDENING };
        let mut outliers = most_isolated(rows, weights, outlier_share, wide);
        outliers.sort_unstable();
        let kept: Vec<usize> = (0..rows.len()).filter(|row| outliers.binary_search(row).is_err()).collect();
        let median = *weights.to_vec().select_nth_unstable_by(rows.len() / 2, f64::total_cmp).1;
        let (landmarks, weights) = (rows.select(&kept), Vec::from_iter(kept.iter().map(|row| weights[*row] / median)));
        let cells = partition(&landmarks.iter().collect::<Vec<_>>(), &weights, ridge, wide);
        Self::from_parts(gamma, landmarks, cells)
    }

    /// The model with these parts, as its accessors gave them.
    pub fn from_parts(gamma: f64, landmarks: Rows<'static>, cells: Vec<Cell>) -> Result<Self, Error> {
        let is_valid = |Cell { centre, members, ridges }: &Cell| {
            (1..=CELL_SIZE).contains(&members.len())
                && members.iter().chain([centre]).all(|landmark| (*landmark as usize) < landmarks.len())
                && ridges.len() == members.len()
                && ridges.iter().all(|ridge| is_positive(&f64::from(*ridge)))
        };
        landmarks.check_finite()?;
        require(is_positive(&gamma), "gamma must be above 0")?;
        require((1..=MAX_CELLS).contains(&cells.len()) && cells.iter().all(is_valid), "a cell is malformed")?;
        let centres: Vec<Row<'_>> = cells.iter().map(|cell| landmarks.row(cell.centre as usize)).collect();
        let centres = Basis::of(Kernel::Rbf { gamma: gamma / WIDENING }, &centres);
        Ok(Self { gamma, factors: vec![OnceLock::new(); cells.len()], centres, landmarks, cells })
    }

    /// The kernel's gamma.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }

    /// The training rows that were kept.
    pub fn landmarks(&self) -> &Rows<'static> {
        &self.landmarks
    }

    /// The cells.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// The score of each row, which is above 0.
    pub fn scores(&self, rows: &Rows<'_>) -> Result<Vec<f64>, Error> {
        rows.check_finite()?;
        if !rows.is_sparse() && !self.landmarks.is_sparse() {
            DataError::check_length("columns", self.landmarks.width(), rows.width())?;
        }
        let rows: Vec<Row<'_>> = rows.iter().collect();
        let nearest: Vec<(usize, f32)> = rows.par_chunks(4 * BATCH).flat_map_iter(|rows| self.route(rows)).collect();
        let mut routed = vec![Vec::new(); self.cells.len()];
        nearest.iter().enumerate().for_each(|(row, (cell, _))| routed[*cell].push(row));

        let score_cell = |(cell, positions): (usize, &Vec<usize>)| {
            if positions.is_empty() {
                return Ok(Vec::new());
            }
            let (basis, whitener) = self.factor(cell)?;
            let score =
                |positions: &[usize]| project(basis, whitener, &Vec::from_iter(positions.iter().map(|at| rows[*at])));
            Ok(positions.par_chunks(BATCH).with_min_len(4).flat_map_iter(score).collect())
        };
        let by_cell = routed.par_iter().enumerate().map(score_cell).collect::<Result<Vec<_>, Error>>()?;
        let mut scores = vec![0.0; rows.len()];
        for (row, score) in routed.into_iter().flatten().zip(by_cell.into_iter().flatten()) {
            // Beyond the reach of the landmarks' kernel values, the distance from the centre stands in.
            scores[row] =
                score.unwrap_or_else(|| -2.0 * WIDENING * f64::from(nearest[row].1.max(f32::MIN_POSITIVE)).ln());
        }
        Ok(scores)
    }

    /// Each row's nearest cell, and its wide kernel value with that centre.
    fn route(&self, rows: &[Row<'_>]) -> Vec<(usize, f32)> {
        let mut values = vec![Block::splat(0.0); rows.len()];
        self.centres.fill(rows, 0, &mut values);
        let mut nearest = vec![(0, 0.0); rows.len()];
        dispatch!(Level::new(), _ => for (nearest, values) in nearest.iter_mut().zip(&values) {
            let values = &values.0[..self.cells.len()];
            let most = greatest(values);
            *nearest = (values.iter().position(|value| *value == most).unwrap_or(0), most);
        });
        nearest
    }

    fn factor(&self, number: usize) -> Result<&(Basis<f32>, Triangular), Error> {
        if let Some(factor) = self.factors[number].get() {
            return Ok(factor);
        }
        // This stays outside `get_or_init`: a thread that waits inside rayon may take up a batch for the same cell.
        let Cell { members, ridges, .. } = &self.cells[number];
        let members: Vec<Row<'_>> = members.iter().map(|member| self.landmarks.row(*member as usize)).collect();
        let basis = Basis::<f32>::of(Kernel::Rbf { gamma: self.gamma }, &members);
        let mut matrix = vec![Block::splat(0.0); members.len() * basis.blocks()];
        basis.fill(&members, 0, &mut matrix);
        let (matrix, stride) = (Block::flat(&matrix), basis.blocks() * LANES);
        let entry = |row: usize, column: usize| match row == column {
            true => 1.0 + f64::from(ridges[row]),
            false => f64::from(matrix[column * stride + row]),
        };
        let whitener = whitener(members.len(), entry)?;
        Ok(self.factors[number].get_or_init(|| (basis, whitener)))
    }
}

// Routing reads one block of kernel values for each row.
const _: () = assert!(MAX_CELLS <= LANES);

fn is_positive(value: &f64) -> bool {
    value.is_finite() && *value > 0.0
}

/// Kernel values are not negative, so their bits are in the same order, and integers are compared side by side.
#[inline(always)]
fn greatest(values: &[f32]) -> f32 {
    let mut most = 0;
    for value in values {
        most = value.to_bits().max(most);
    }
    f32::from_bits(most)
}

/// Divides `values` by the largest, which keeps their squares within the range of `f32`, and returns that.
#[inline(always)]
fn normalise(values: &mut [f32]) -> f32 {
    let most = greatest(values);
    let (scale, negligible) = (1.0 / most.max(MIN_KERNEL_VALUE), 1e-9 * most);
    for value in values {
        *value = if *value > negligible { *value * scale } else { 0.0 };
    }
    most
}

/// The score of each row against one cell, or `None` if all its kernel values vanish.
fn project(basis: &Basis<f32>, whitener: &Triangular, rows: &[Row<'_>]) -> Vec<Option<f64>> {
    let mut blocks = vec![Block::splat(0.0); rows.len() * basis.blocks()];
    basis.fill(rows, 0, &mut blocks);
    let (mut largest, mut vectors, level) =
        (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()), Level::new());
    for blocks in blocks.chunks_mut(basis.blocks()) {
        let values = &mut Block::flat_mut(blocks)[..basis.len()];
        largest.push(dispatch!(level, _ => normalise(values)));
        vectors.push(&*values);
    }
    let score = |(norm, most): (f64, f32)| {
        (most > MIN_KERNEL_VALUE).then(|| (-(norm * f64::from(most).powi(2)).ln()).max(MIN_SCORE))
    };
    whitener.squared_norms(&vectors).into_iter().zip(largest).map(score).collect()
}
