//! Epochs over rows that can be visited again.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use svids_core::{Control, DataError, Label, Progress, Rng, Rows, seeded};

use super::{OnlineSvm, Selection};
use crate::{Error, Report, Stop};

/// Rows between two reports of progress.
const ROWS_BETWEEN_CHECKS: usize = 4096;

/// Epochs after which members are no longer dropped, so that a run to convergence cannot cycle.
const DROPPING_EPOCHS: usize = 2;

/// The most epochs of a run to convergence.
const MAX_EPOCHS: usize = 200;

/// How often the rows are visited.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Epochs {
    /// This many times.
    Fixed(usize),
    /// Until an epoch admits no row, finishing after each: this reaches the batch optimum.
    UntilConverged,
}

/// How [`OnlineSvm::train`] goes through the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    /// The order of the rows. Default random.
    pub selection: Selection,
    /// Default one.
    pub epochs: Epochs,
    /// Stops after learning from this many rows.
    pub label_budget: Option<usize>,
    /// Whether to end with [`OnlineSvm::finish`]. Default true.
    pub finish: bool,
    /// Seeds the order.
    pub seed: u64,
    /// The id of the first row; the others follow. Rows that the learner has not seen need ids that it has not seen.
    pub first_id: u64,
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            selection: Selection::Random,
            epochs: Epochs::Fixed(1),
            label_budget: None,
            finish: true,
            seed: 0,
            first_id: 0,
        }
    }
}

/// The rows of a training run, and how far it has come.
struct Run<'a> {
    rows: &'a Rows<'a>,
    labels: &'a [Label],
    control: &'a Control,
    rng: Rng,
    first_id: u64,
    done: usize,
    total: Option<usize>,
    dropping: bool,
    admitted: bool,
}

impl OnlineSvm {
    /// Learns from `rows`, whose ids count up from [`Schedule::first_id`].
    ///
    /// The report's objective and gap are those of the working set. A fixed number of epochs has converged once the
    /// finishing step has run; only [`Epochs::UntilConverged`] makes sure of the batch optimum of all the rows.
    pub fn train<'r>(
        &mut self,
        rows: impl Into<Rows<'r>>,
        labels: &[Label],
        schedule: &Schedule,
        control: &Control,
    ) -> Result<Report, Error> {
        self.train_on(&rows.into(), labels, schedule, control)
    }

    fn train_on(
        &mut self,
        rows: &Rows<'_>,
        labels: &[Label],
        plan: &Schedule,
        control: &Control,
    ) -> Result<Report, Error> {
        DataError::check_length("labels", rows.len(), labels.len())?;
        rows.check_finite()?;
        rows.iter().try_for_each(|row| self.check_fit(row))?;
        let (epochs, converging) = match plan.epochs {
            Epochs::Fixed(epochs) => (epochs, false),
            Epochs::UntilConverged => (MAX_EPOCHS, true),
        };
        let budget = plan.label_budget.unwrap_or(usize::MAX);
        let total = (!converging).then(|| budget.min(epochs.saturating_mul(rows.len())));
        let mut run = Run {
            rows,
            labels,
            control,
            rng: seeded(plan.seed),
            first_id: plan.first_id,
            done: 0,
            total,
            dropping: true,
            admitted: false,
        };
        for epoch in 0..epochs {
            let (count, steps) = (rows.len().min(budget - run.done), self.steps);
            (run.admitted, run.dropping) = (false, !converging || epoch < DROPPING_EPOCHS);
            match plan.selection {
                // Once few rows are admitted, selecting their order costs more than it saves.
                selection if selection != Selection::Random && run.dropping => {
                    self.select_rows(&mut run, selection, count)?
                }
                _ => self.shuffle_rows(&mut run, count)?,
            }
            if count < rows.len() {
                break;
            }
            if converging {
                if !run.admitted && self.steps == steps && !self.counts.contains(&0) {
                    self.drop_idle();
                    return Ok(self.report(Stop::Converged));
                }
                self.optimise(control)?;
            }
        }
        if plan.finish {
            self.finish(control)?;
        }
        Ok(self.report(if plan.finish && !converging { Stop::Converged } else { Stop::StepLimit }))
    }

    fn report(&self, stop: Stop) -> Report {
        let term = |(slot, member): (usize, &super::Member)| {
            self.alpha(slot) * (member.label.sign() + self.gradient.get(slot))
        };
        Report { objective: -0.5 * self.live().map(term).sum::<f64>(), gap: self.gap(), stop, steps: self.steps }
    }

    fn shuffle_rows(&mut self, run: &mut Run<'_>, count: usize) -> Result<(), Error> {
        let mut order: Vec<usize> = (0..run.rows.len()).collect();
        order.shuffle(&mut run.rng);
        order[..count].iter().try_for_each(|at| self.visit(run, *at))
    }

    fn select_rows(&mut self, run: &mut Run<'_>, selection: Selection, count: usize) -> Result<(), Error> {
        let mut pool: Vec<_> = run.rows.iter().zip(run.labels).enumerate().collect();
        for _ in 0..count {
            let ((at, _), _) = selection.take(self, &mut pool, &mut run.rng, &|(_, (row, label))| (*row, **label));
            self.visit(run, at)?;
        }
        Ok(())
    }

    fn visit(&mut self, run: &mut Run<'_>, at: usize) -> Result<(), Error> {
        run.control.check()?;
        if run.done.is_multiple_of(ROWS_BETWEEN_CHECKS) {
            let (done, total) = (run.done as u64, run.total.map(|total| total as u64));
            run.control.report(Progress { stage: "lasvm", done, total, gap: Some(self.gap()) });
        }
        run.done += 1;
        run.admitted |= self.admit_and_step(run.first_id.wrapping_add(at as u64), run.rows.row(at), run.labels[at]);
        self.step_on_worst_pair();
        if run.dropping {
            self.drop_idle();
        }
        Ok(())
    }
}
