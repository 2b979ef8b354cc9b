//! How rows enter, move in and leave LASVM's working set.

use std::collections::BTreeSet;

use rand::RngExt;
use svids_core::{Label, Row, seeded};
use svids_kernels::{Block, LANES, Layout};

use super::matrix::{KernelMatrix, needs_double};
use super::{Member, OnlineSvm};
use crate::qp::pair_step;

/// The most rows kept while only one class has been seen.
const WAITING_ROWS: usize = 1024;

/// A hash of a row's values, the same however they are stored.
fn fingerprint(row: Row<'_>) -> u64 {
    let mix = |(column, value): (usize, f32)| {
        let wide = u128::from((column as u64) << 32 | u64::from(value.to_bits())) * 0x9e37_79b9_7f4a_7c15;
        wide as u64 ^ (wide >> 64) as u64
    };
    match row {
        Row::Dense(values) => {
            values.iter().enumerate().map(|(c, v)| if *v == 0.0 { 0 } else { mix((c, *v)) }).fold(0, u64::wrapping_add)
        }
        Row::Sparse { .. } => row.nonzeros().map(mix).fold(0, u64::wrapping_add),
        Row::Double(_) => {
            let fold = |value: f64| f32::from_bits((value.to_bits() ^ value.to_bits() >> 32) as u32);
            row.entries().map(|(column, value)| mix((column, fold(value)))).fold(0, u64::wrapping_add)
        }
    }
}

/// The vector of a slot, which is zero for a hole.
fn vector(slot: &Option<Member>) -> Row<'_> {
    slot.as_ref().map_or(Row::Dense(&[]), |member| member.row.as_row())
}

impl OnlineSvm {
    /// PROCESS for a checked row. Returns whether it was admitted.
    pub(super) fn admit_and_step(&mut self, id: u64, row: Row<'_>, label: Label) -> bool {
        let row = self.params.kernel.narrow_row(row);
        if self.rows_seen == 0 && row.columns().is_none() {
            *self = Self::empty(self.params, self.width, Layout::Panels(self.width));
        }
        self.rows_seen += 1;
        let admitted = match self.find(row, label) {
            Some(slot) => self.admit_duplicate(slot, id).then_some(slot),
            None => self.admit_new(id, row, label),
        };
        let Some(slot) = admitted else { return false };
        self.find_violating_pair();
        let (own, up, low) = (self.gradient.get(slot), self.pair.up, self.pair.low);
        match label {
            Label::Attack => self.step(slot, low.index, own - low.value),
            Label::Normal => self.step(up.index, slot, up.value - own),
        }
        true
    }

    fn find(&self, row: Row<'_>, label: Label) -> Option<usize> {
        let same = |member: &Member| member.label == label && member.row.as_row() == row;
        let hash = fingerprint(row);
        let found =
            self.index.find(hash, |(other, slot)| *other == hash && self.members[*slot].as_ref().is_some_and(same));
        found.map(|(_, slot)| *slot)
    }

    /// Widens a member's bound by one row's, unless the duplicate is known or would not be used. Keeping at most
    /// twice the ids that the coefficient needs bounds the memory that a flood of duplicates can take.
    fn admit_duplicate(&mut self, slot: usize, id: u64) -> bool {
        let alpha = self.alpha(slot);
        let Some(member) = &mut self.members[slot] else { return false };
        let needed = alpha / self.params.bound(member.label);
        let admitted = (member.ids.len() as f64) < 2.0 * needed + 1.0 && member.ids.insert(id);
        if admitted {
            self.set_alpha(slot, alpha);
        }
        admitted
    }

    fn admit_new(&mut self, id: u64, row: Row<'_>, label: Label) -> Option<usize> {
        let slot = self.members.len();
        let sum = if self.is_too_coarse_for(row) {
            self.plain_sum(row)
        } else {
            self.matrix.fetch(slot, row);
            self.matrix.dot(slot, &self.alphas)
        };
        let admitted = self.make_room(label, label.sign() - sum);
        if admitted {
            self.append(Some(Member { row: row.into(), label, ids: BTreeSet::from([id]) }), 0.0, label.sign() - sum);
        } else {
            self.matrix.evict(slot);
        }
        admitted.then_some(slot)
    }

    /// Decides whether a new row with this `gradient` enters, and removes the member that it replaces, if any.
    fn make_room(&mut self, label: Label, gradient: f64) -> bool {
        if self.is_beyond_margin(label, gradient) {
            return false;
        }
        if self.counts[label.opposite().index()] == 0 && self.counts[label.index()] >= WAITING_ROWS {
            // Nothing can be learned yet, so a reservoir sample of the rows so far waits for the other class.
            let replaced = seeded(self.rows_seen).random_range(0..self.rows_seen) as usize;
            let Some((slot, _)) = self.live().nth(replaced) else { return false };
            self.remove(slot);
        }
        true
    }

    /// The decision function at each of `rows`.
    pub(super) fn decision_values(&self, rows: &[Row<'_>]) -> Vec<f64> {
        let sums = rows.iter().zip(self.matrix.project(rows, &self.alphas));
        sums.map(|(row, sum)| self.bias() + if self.is_too_coarse_for(*row) { self.plain_sum(*row) } else { sum })
            .collect()
    }

    /// Whether `row` needs `f64` while the kernel matrix is in `f32`.
    fn is_too_coarse_for(&self, row: Row<'_>) -> bool {
        matches!(self.matrix, KernelMatrix::Single(..)) && needs_double(self.params.kernel, row)
    }

    /// `Σ_j alpha_j K(row, z_j)`, term by term in `f64`.
    fn plain_sum(&self, row: Row<'_>) -> f64 {
        self.live().map(|(slot, member)| self.alpha(slot) * self.params.kernel.value(row, member.row.as_row())).sum()
    }

    /// Counts a member that needs `f64` in or out. The matrix is in `f64` exactly while there is one, so that a saved
    /// learner resumes in the same precision.
    fn count_double(&mut self, change: isize) {
        let was_double = self.doubles > 0;
        self.doubles = self.doubles.saturating_add_signed(change);
        if was_double != (self.doubles > 0) {
            self.matrix = KernelMatrix::new(self.params.kernel, self.layout, self.params.cache_bytes, !was_double);
            self.members.iter().for_each(|member| self.matrix.push(vector(member)));
        }
    }

    /// Whether a row with a zero coefficient and this `gradient` forms no violating pair with any member.
    fn is_beyond_margin(&self, label: Label, gradient: f64) -> bool {
        let (up, low) = (self.pair.up.value, self.pair.low.value);
        let started = self.support_vectors() > 0;
        started && if label.is_attack() { gradient <= low } else { gradient >= up }
    }

    /// Fills the next slot; `None` leaves a hole.
    pub(super) fn append(&mut self, member: Option<Member>, alpha: f64, gradient: f64) {
        let slot = self.members.len();
        self.alphas.resize(slot / LANES + 1, Block::splat(0.0));
        self.gradient.set(slot, gradient);
        if member.is_some() && needs_double(self.params.kernel, vector(&member)) {
            self.count_double(1);
        }
        self.matrix.push(vector(&member));
        if let Some(member) = &member {
            self.counts[member.label.index()] += 1;
            self.idle.push(slot);
            let hash = fingerprint(member.row.as_row());
            self.index.insert_unique(hash, (hash, slot), |(hash, _)| *hash);
        }
        self.members.push(member);
        self.set_alpha(slot, alpha);
    }

    /// Empties the slot of an idle member.
    fn remove(&mut self, slot: usize) {
        let Some(member) = self.members[slot].take() else { return };
        self.counts[member.label.index()] -= 1;
        self.idle.retain(|other| *other != slot);
        if let Ok(entry) = self.index.find_entry(fingerprint(member.row.as_row()), |(_, other)| *other == slot) {
            entry.remove();
        }
        self.gradient.set_movable(slot, false, false);
        self.matrix.evict(slot);
        if needs_double(self.params.kernel, member.row.as_row()) {
            self.count_double(-1);
        }
    }

    pub(super) fn set_alpha(&mut self, slot: usize, alpha: f64) {
        let before = std::mem::replace(&mut Block::flat_mut(&mut self.alphas)[slot], alpha);
        if before == 0.0 && alpha != 0.0 {
            if let Some(at) = self.idle.iter().rposition(|other| *other == slot) {
                self.idle.swap_remove(at);
            }
        } else if before != 0.0 && alpha == 0.0 {
            self.idle.push(slot);
        }
        let variable = self.variable(slot);
        self.gradient.set_movable(slot, variable.in_up(), variable.in_low());
    }

    pub(super) fn find_violating_pair(&mut self) {
        self.pair = self.gradient.violating_pair(0..self.gradient.blocks());
    }

    pub(super) fn step_on_worst_pair(&mut self) {
        self.step(self.pair.up.index, self.pair.low.index, self.pair.gap());
    }

    /// An SMO step that raises member `i` and lowers member `j`, if their KKT violation, `slope`, is above the
    /// tolerance.
    fn step(&mut self, i: usize, j: usize, slope: f64) {
        if slope <= self.params.tolerance {
            return;
        }
        [i, j].into_iter().for_each(|slot| self.matrix.fetch(slot, vector(&self.members[slot])));
        let (up, low) = (self.variable(i), self.variable(j));
        let size = pair_step(&up, &low, slope, self.matrix.curvature(i, j));
        for (mut variable, change) in [(up, size), (low, -size)] {
            variable.shift(change);
            self.set_alpha(variable.row, variable.alpha);
        }
        self.pair = self.matrix.update(&mut self.gradient, i, j, size);
        self.steps += 1;
    }

    /// Drops the idle members beyond the margin, and closes the holes once they are an eighth of the slots.
    pub(super) fn drop_idle(&mut self) {
        let beyond = |slot: &usize| {
            let member = self.members[*slot].as_ref();
            member.is_some_and(|member| self.is_beyond_margin(member.label, self.gradient.get(*slot)))
        };
        let dropped: Vec<usize> = self.idle.iter().copied().filter(beyond).collect();
        if !dropped.is_empty() {
            dropped.into_iter().for_each(|slot| self.remove(slot));
            self.find_violating_pair();
        }
        let live = self.counts[0] + self.counts[1];
        if self.members.len() > live + live / 8 + LANES {
            self.compact();
        }
    }

    fn compact(&mut self) {
        let mut old = std::mem::replace(self, Self::empty(self.params, self.width, self.layout));
        let kept: Vec<usize> = old.live().map(|(slot, _)| slot).collect();
        for &slot in &kept {
            let member = old.members[slot].take();
            self.append(member, old.alpha(slot), old.gradient.get(slot));
        }
        self.matrix.inherit_cache(old.matrix, &kept);
        (self.rows_seen, self.steps) = (old.rows_seen, old.steps);
        self.find_violating_pair();
    }
}
