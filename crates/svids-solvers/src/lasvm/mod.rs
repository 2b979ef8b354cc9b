//! LASVM (Bordes, Ertekin, Weston and Bottou, 2005): SMO rearranged to learn from one row at a time.

mod cache;
mod estimator;
mod matrix;
mod selection;
mod state;
mod train;
mod working_set;

use std::collections::BTreeSet;

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use svids_core::{Control, DataError, Label, Row, RowBuf, Rows};
use svids_kernels::sweep::{Entry, Gradient, ViolatingPair};
use svids_kernels::{Block, Combination, Kernel, Layout};

pub use self::estimator::{Lasvm, LasvmFit};
use self::matrix::KernelMatrix;
pub use self::selection::{Selection, Selector};
pub use self::state::{Saved as LasvmSlot, State as LasvmState};
pub use self::train::{Epochs, Schedule};
use crate::qp::{self, Matrix, Variable};
use crate::{Error, KernelError, KernelModel, Report, Settings};

/// The part of a [`Lasvm`] that an [`OnlineSvm`] keeps in its saved state.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LasvmParams {
    /// The kernel.
    pub kernel: Kernel,
    /// The cost of a margin error.
    pub c: f64,
    /// Factors on `c` for `[normal, attack]`.
    pub class_weights: [f64; 2],
    /// The least violation worth a step, tau.
    pub tolerance: f64,
    /// The most memory for cached kernel rows. It changes the speed, never what is learned from a row.
    pub cache_bytes: usize,
}

impl LasvmParams {
    fn check(&self) -> Result<(), KernelError> {
        self.kernel.check()?;
        KernelError::check_positive("C", self.c)?;
        KernelError::check_positive("tolerance", self.tolerance)?;
        self.class_weights.iter().try_for_each(|weight| KernelError::check_positive("each class weight", *weight))
    }

    /// The signed bound of one row.
    fn bound(&self, label: Label) -> f64 {
        label.sign() * self.c * self.class_weights[label.index()]
    }
}

/// A row of the working set, which also represents its admitted duplicates.
#[derive(Debug, Clone)]
struct Member {
    row: RowBuf,
    label: Label,
    ids: BTreeSet<u64>,
}

/// An online SVM that keeps only its current support vectors and a few candidates.
///
/// It can predict at any moment. Saved with serde and loaded, it goes on to exactly the same result.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "state::State", into = "state::State")]
pub struct OnlineSvm {
    params: LasvmParams,
    width: usize,
    layout: Layout,
    /// The working set by slot. A member never changes slot between compactions, so cached rows only grow.
    members: Vec<Option<Member>>,
    alphas: Vec<Block<f64>>,
    gradient: Gradient<f64>,
    /// The maximal violating pair.
    pair: ViolatingPair,
    /// The members of each class.
    counts: [usize; 2],
    /// The slots of the members whose coefficient is zero.
    idle: Vec<usize>,
    /// Each member's fingerprint and slot.
    index: HashTable<(u64, usize)>,
    matrix: KernelMatrix,
    /// The number of members that need `f64`.
    doubles: usize,
    rows_seen: u64,
    steps: u64,
}

impl OnlineSvm {
    /// A learner for rows of `width` columns. Sparse rows may be wider if `width` is above 512.
    pub fn new(lasvm: &Lasvm, width: usize) -> Result<Self, Error> {
        let Lasvm { kernel, c, class_weights, ref settings, .. } = *lasvm;
        let params =
            LasvmParams { kernel, c, class_weights, tolerance: settings.tolerance, cache_bytes: settings.memory_bytes };
        params.check()?;
        Ok(Self::empty(params, width, Layout::choose(width, 0.0)))
    }

    fn empty(params: LasvmParams, width: usize, layout: Layout) -> Self {
        let none = |value| Entry { index: 0, value };
        Self {
            params,
            width,
            layout,
            members: Vec::new(),
            alphas: Vec::new(),
            gradient: Gradient::default(),
            pair: ViolatingPair { up: none(f64::NEG_INFINITY), low: none(f64::INFINITY) },
            counts: [0; 2],
            idle: Vec::new(),
            index: HashTable::new(),
            matrix: KernelMatrix::new(params.kernel, layout, params.cache_bytes, false),
            doubles: 0,
            rows_seen: 0,
            steps: 0,
        }
    }

    /// Learns from one row: one PROCESS and one REPROCESS.
    ///
    /// `id` tells a second visit to a row, which adds nothing, from a duplicate of it, which doubles its weight.
    pub fn learn(&mut self, id: u64, row: Row<'_>, label: Label) -> Result<(), Error> {
        self.process(id, row, label)?;
        self.reprocess();
        Ok(())
    }

    /// PROCESS: admits a row unless it lies beyond the margin, and steps on it if it violates the KKT conditions.
    pub fn process(&mut self, id: u64, row: Row<'_>, label: Label) -> Result<(), Error> {
        self.check_row(row)?;
        self.admit_and_step(id, row, label);
        Ok(())
    }

    /// REPROCESS: steps on the worst pair, then drops the members that are clearly not support vectors.
    pub fn reprocess(&mut self) {
        self.step_on_worst_pair();
        self.drop_idle();
    }

    /// The finishing step: optimises the working set until its gap is within the tolerance.
    ///
    /// That is where repeating REPROCESS would end; the batch solver gets there sooner. The report speaks of the
    /// working set, not of rows that were dropped. Learning can go on afterwards.
    pub fn finish(&mut self, control: &Control) -> Result<Report, Error> {
        let report = self.optimise(control)?;
        self.drop_idle();
        Ok(report)
    }

    /// The current decision value of `row`. Until both classes have been seen it is the sign of the one seen, or 0.
    pub fn decision_value(&self, row: Row<'_>) -> Result<f64, Error> {
        self.check_row(row)?;
        Ok(self.decision_values(&[row])[0])
    }

    /// The current model, which scores many rows faster.
    pub fn model(&self) -> Result<KernelModel, Error> {
        let (slots, coefficients): (Vec<_>, _) =
            self.live().map(|(slot, _)| (slot, self.alpha(slot))).filter(|(_, alpha)| *alpha != 0.0).unzip();
        Ok(KernelModel::new(Combination::new(self.params.kernel, self.rows(&slots), coefficients)?, self.bias()))
    }

    /// The number of distinct support vectors.
    pub fn support_vectors(&self) -> usize {
        self.counts[0] + self.counts[1] - self.idle.len()
    }

    /// The number of support vectors if each duplicate of a row counts, as in LIBSVM: the fewest that can hold the
    /// coefficients.
    pub fn support_vectors_with_duplicates(&self) -> usize {
        let duplicates = |(slot, member): (usize, &Member)| self.alpha(slot) / self.params.bound(member.label);
        self.live().map(|member| (duplicates(member) * (1.0 - 1e-12)).ceil() as usize).sum()
    }

    /// The working set's largest KKT violation, delta.
    pub fn gap(&self) -> f64 {
        self.pair.gap().max(0.0)
    }

    /// The rows given to PROCESS so far, second visits included.
    pub fn rows_seen(&self) -> u64 {
        self.rows_seen
    }

    /// The most memory for cached kernel rows.
    pub fn cache_bytes(&self) -> usize {
        self.params.cache_bytes
    }

    /// The memory that cached kernel rows take now.
    pub fn cache_bytes_used(&self) -> usize {
        self.matrix.cache_bytes()
    }

    fn check_row(&self, row: Row<'_>) -> Result<(), Error> {
        row.check(self.rows_seen as usize)?;
        self.check_fit(row)
    }

    /// Checks that the working set could hold a well-formed `row`.
    fn check_fit(&self, row: Row<'_>) -> Result<(), Error> {
        let limited = matches!(self.layout, Layout::Panels(_)) && row.width() > self.width;
        if limited || row.columns().is_none() {
            DataError::check_length("columns", self.width, row.width())?;
        }
        if self.params.kernel.magnitude(row).powi(2).is_finite() { Ok(()) } else { Err(KernelError::Overflow.into()) }
    }

    fn live(&self) -> impl Iterator<Item = (usize, &Member)> {
        self.members.iter().enumerate().filter_map(|(slot, member)| Some((slot, member.as_ref()?)))
    }

    fn alpha(&self, slot: usize) -> f64 {
        Block::flat(&self.alphas)[slot]
    }

    fn bias(&self) -> f64 {
        match self.counts {
            [0, 0] => 0.0,
            [_, 0] => -1.0,
            [0, _] => 1.0,
            _ => self.pair.up.value.midpoint(self.pair.low.value),
        }
    }

    fn variable(&self, slot: usize) -> Variable {
        let Some(Member { label, ids, .. }) = &self.members[slot] else { return Variable::default() };
        Variable::new(slot, label.sign(), self.params.bound(*label) * ids.len() as f64, self.alpha(slot))
    }

    /// The rows of the members in `slots`.
    fn rows(&self, slots: &[usize]) -> Rows<'static> {
        let mut rows =
            if self.layout == Layout::Postings { Rows::new_sparse(self.width) } else { Rows::new_dense(self.width) };
        for member in slots.iter().filter_map(|slot| self.members[*slot].as_ref()) {
            rows.push(member.row.as_row()).expect("a member was checked against the layout");
        }
        rows
    }

    fn check_classes(&self) -> Result<(), Error> {
        match self.counts {
            [0, 0] => Err(Error::Empty),
            [0, _] | [_, 0] => Err(Error::OneLabel),
            _ => Ok(()),
        }
    }

    fn optimise(&mut self, control: &Control) -> Result<Report, Error> {
        self.check_classes()?;
        let slots: Vec<usize> = self.live().map(|(slot, _)| slot).collect();
        let rows = self.rows(&slots);
        let mut variables: Vec<_> =
            slots.iter().zip(0..).map(|(slot, row)| Variable { row, ..self.variable(*slot) }).collect();
        let LasvmParams { kernel, tolerance, cache_bytes, .. } = self.params;
        // The solver's cache takes the place of ours, so that one budget covers both.
        self.matrix.clear_cache();
        let settings =
            Settings { tolerance, memory_bytes: cache_bytes, control: control.clone(), ..Settings::default() };
        let report = qp::solve(Matrix::Kernel(kernel, &rows), &mut variables, &settings)?.report;
        for (slot, v) in slots.into_iter().zip(variables) {
            self.gradient.set(slot, v.gradient);
            self.set_alpha(slot, v.alpha);
        }
        self.find_violating_pair();
        self.steps += report.steps;
        Ok(Report { steps: self.steps, ..report })
    }
}
