//! How rows enter, move in and leave LASVM's working set.

use std::collections::BTreeSet;

use rand::RngExt;
use svids_core::{Label, Row, seeded};
use svids_kernels::sweep::{self, Step};
use svids_kernels::{Block, LANES, Layout};

use super::cache::KernelRow;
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
    }
}

impl OnlineSvm {
    /// PROCESS for a checked row. Returns whether it was admitted.
    pub(super) fn admit_and_step(&mut self, id: u64, row: Row<'_>, label: Label) -> bool {
        if self.rows_seen == 0 && matches!(row, Row::Dense(_)) {
            *self = Self::empty(self.params, self.width, Layout::Panels(self.width));
        }
        self.rows_seen += 1;
        let admitted = match self.find(row, label) {
            Some(slot) => self.admit_copy(slot, id).then_some(slot),
            None => self.admit_new(id, row, label),
        };
        let Some(slot) = admitted else { return false };
        self.find_extremes();
        let (own, rising, falling) = (self.gradient.get(slot), self.extremes.rising, self.extremes.falling);
        match label {
            Label::Attack => self.step(slot, falling.index, own - falling.value),
            Label::Normal => self.step(rising.index, slot, rising.value - own),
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

    /// Widens a member's bound by one row's, unless the copy is known or would stay idle. Keeping no more ids than
    /// twice what the coefficient needs bounds the memory that a flood of copies can take.
    fn admit_copy(&mut self, slot: usize, id: u64) -> bool {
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
        let mut values = KernelRow::default();
        values.extend(&self.basis, self.members.len(), row);
        let gradient = label.sign() - sweep::dot(&self.alphas, values.blocks());
        if self.is_beyond_margin(label, gradient) {
            return None;
        }
        if self.counts[label.opposite().index()] == 0 && self.counts[label.index()] >= WAITING_ROWS {
            // Nothing can be learned yet, so a fair sample of the rows so far waits for the other class.
            let replaced = seeded(self.rows_seen).random_range(0..self.rows_seen) as usize;
            let slot = self.live().nth(replaced)?.0;
            self.remove(slot);
        }
        let slot = self.members.len();
        self.append(Some(Member { row: row.into(), label, ids: BTreeSet::from([id]) }), 0.0, gradient);
        self.cache.insert(slot, values);
        Some(slot)
    }

    /// Whether a row with no coefficient cannot pair with any member, even once the working set is optimal.
    fn is_beyond_margin(&self, label: Label, gradient: f64) -> bool {
        let (rising, falling) = (self.extremes.rising.value, self.extremes.falling.value);
        let started = self.support_vectors() > 0;
        started && if label.is_attack() { gradient <= falling } else { gradient >= rising }
    }

    /// Fills the next slot; `None` leaves a hole.
    pub(super) fn append(&mut self, member: Option<Member>, alpha: f64, gradient: f64) {
        let slot = self.members.len();
        self.alphas.resize(slot / LANES + 1, Block::splat(0.0));
        self.gradient.set(slot, gradient);
        self.basis.push(member.as_ref().map_or(Row::Dense(&[]), |member| member.row.as_row()));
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
        self.gradient.allow(slot, false, false);
        self.cache.remove(slot);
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
        self.gradient.allow(slot, variable.can_rise(), variable.can_fall());
    }

    pub(super) fn find_extremes(&mut self) {
        self.extremes = self.gradient.extremes(0..self.gradient.blocks());
    }

    pub(super) fn step_on_worst_pair(&mut self) {
        self.step(self.extremes.rising.index, self.extremes.falling.index, self.extremes.gap());
    }

    /// Raises member `i` and lowers member `j`, if the objective's `slope` that way is above the tolerance.
    fn step(&mut self, i: usize, j: usize, slope: f64) {
        if slope <= self.params.tolerance {
            return;
        }
        let rows = [i, j].map(|slot| {
            let mut values = self.cache.remove(slot);
            if let Some(member) = &self.members[slot] {
                values.extend(&self.basis, self.members.len(), member.row.as_row());
            }
            values
        });
        let (risen, fallen) = (rows[0].blocks(), rows[1].blocks());
        let entry = |row: &[Block<f32>], slot: usize| f64::from(Block::flat(row)[slot]);
        let curvature = entry(risen, i) + entry(fallen, j) - entry(risen, j) - entry(fallen, i);
        let (rising, falling) = (self.variable(i), self.variable(j));
        let size = pair_step(&rising, &falling, slope, curvature);
        for (mut variable, change) in [(rising, size), (falling, -size)] {
            variable.shift(change);
            self.set_alpha(variable.row, variable.alpha);
        }
        self.extremes = self.gradient.update(0..self.gradient.blocks(), Step { size, risen, fallen });
        self.steps += 1;
        [i, j].into_iter().zip(rows).for_each(|(slot, values)| self.cache.insert(slot, values));
    }

    /// Drops the idle members beyond the margin, and closes the holes once they slow every row down.
    pub(super) fn drop_idle(&mut self) {
        let beyond = |slot: &usize| {
            let member = self.members[*slot].as_ref();
            member.is_some_and(|member| self.is_beyond_margin(member.label, self.gradient.get(*slot)))
        };
        let dropped: Vec<usize> = self.idle.iter().copied().filter(beyond).collect();
        if !dropped.is_empty() {
            dropped.into_iter().for_each(|slot| self.remove(slot));
            self.find_extremes();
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
        (self.cache, self.rows_seen, self.steps) = (old.cache.compacted(&kept), old.rows_seen, old.steps);
        self.find_extremes();
    }
}
