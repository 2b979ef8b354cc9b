//! What is saved of a learner: all that its future depends on, and nothing that can be recomputed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use svids_core::{Label, Rows};
use svids_kernels::Layout;

use super::{LasvmParams, Member, OnlineSvm};
use crate::Error;

/// All that an [`OnlineSvm`] needs in order to go on learning.
#[derive(Serialize, Deserialize)]
pub struct State {
    /// The hyperparameters.
    pub params: LasvmParams,
    /// The number of columns.
    pub width: usize,
    /// How the rows are laid out in memory.
    pub layout: Layout,
    /// The members' rows.
    pub vectors: Rows<'static>,
    /// The rest of each member. The holes between them are kept, since they decide the order of sums.
    pub slots: Vec<Option<Saved>>,
    /// The rows that it has processed.
    pub rows_seen: u64,
    /// The SMO steps that it has taken.
    pub steps: u64,
}

/// One row of the working set.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    /// The row's class.
    pub label: Label,
    /// The ids of its duplicates.
    pub ids: BTreeSet<u64>,
    /// Its signed coefficient.
    pub alpha: f64,
    /// The gradient of the dual at it.
    pub gradient: f64,
}

impl From<OnlineSvm> for State {
    fn from(mut learner: OnlineSvm) -> Self {
        let vectors = learner.rows(&learner.live().map(|(slot, _)| slot).collect::<Vec<_>>());
        let members = std::mem::take(&mut learner.members).into_iter().enumerate();
        let saved = |slot, Member { label, ids, .. }| Saved {
            label,
            ids,
            alpha: learner.alpha(slot),
            gradient: learner.gradient.get(slot),
        };
        let slots = members.map(|(slot, member)| Some(saved(slot, member?))).collect();
        let OnlineSvm { params, width, layout, rows_seen, steps, .. } = learner;
        Self { params, width, layout, vectors, slots, rows_seen, steps }
    }
}

impl TryFrom<State> for OnlineSvm {
    type Error = Error;

    fn try_from(state: State) -> Result<Self, Error> {
        state.params.check()?;
        if ![Layout::Postings, Layout::Panels(state.width)].contains(&state.layout) {
            return Err(Error::Damaged("the layout does not fit the width"));
        }
        let mut learner = Self::empty(state.params, state.width, state.layout);
        let mut rows = state.vectors.iter();
        for (slot, saved) in state.slots.into_iter().enumerate() {
            let Some(Saved { label, ids, alpha, gradient }) = saved else {
                learner.append(None, 0.0, 0.0);
                continue;
            };
            let row = rows.next().ok_or(Error::Damaged("a member has no row"))?;
            learner.check_row(row)?;
            learner.append(Some(Member { row: row.into(), label, ids }), alpha, gradient);
            let v = learner.variable(slot);
            if !(gradient.is_finite() && v.lower < v.upper && (v.lower..=v.upper).contains(&alpha)) {
                return Err(Error::Damaged("a coefficient lies outside its bounds"));
            }
        }
        (learner.rows_seen, learner.steps) = (state.rows_seen, state.steps);
        learner.find_violating_pair();
        Ok(learner)
    }
}
