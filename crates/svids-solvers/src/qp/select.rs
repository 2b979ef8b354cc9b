use rayon::prelude::*;

use super::solver::Solver;
use super::variable::{Kkt, SHARE, Variable, tie_breaker};
use crate::Error;

/// From these sizes, a sample gives the limits of a working set, and those of one side's share, closely enough.
const MIN_SAMPLED_SIZE: usize = 2000;
const MIN_SAMPLED_QUOTA: usize = 50;

/// The share of a neighbourhood that is chosen by distance. The rest are the worst violators, wherever they lie.
const NEAR_SHARE: f64 = 0.85;

/// Selects the working sets of one problem, round after round.
#[derive(Default)]
pub(super) struct Selector {
    last: Vec<usize>,
    /// The variables that entered the working set in the last round.
    fresh: Vec<usize>,
}

impl Selector {
    /// The positions, in ascending order, of about `size` variables most worth solving together.
    ///
    /// The free variables come first. If they are too many, some of the last round's stay in their place: with no
    /// overlap, successive working sets undo each other's work.
    pub fn select(&mut self, set: &[Variable], kkt: &Kkt, size: usize) -> Vec<usize> {
        let selected = if kkt.free() <= size {
            top(set, kkt, size, |at| set[at].is_free())
        } else {
            let mut stays = vec![false; set.len()];
            self.fresh.iter().filter(|at| set[**at].is_free()).take(size * 2 / 5).for_each(|at| stays[*at] = true);
            top(set, kkt, size, |at| stays[at])
        };
        let mut last = self.last.iter().peekable();
        let is_new = |at: &usize| {
            while last.next_if(|earlier| *earlier < at).is_some() {}
            last.peek() != Some(&at)
        };
        self.fresh = selected.iter().copied().filter(is_new).collect();
        self.last.clone_from(&selected);
        selected
    }
}

impl Solver<'_> {
    /// The positions, in ascending order, of about `size` variables: mostly the violators nearest to the worst one.
    ///
    /// Under the RBF kernel, the directions along which SMO is slowest join near rows, so a working set that cannot hold
    /// all free variables should hold neighbours.
    pub(super) fn select_neighbourhood(&self, set: &[Variable], kkt: &Kkt, size: usize) -> Result<Vec<usize>, Error> {
        let biases = kkt.biases();
        let violation = |v: &Variable| v.violation(v.gradient - biases[v.group()]);
        let worst = set.iter().max_by(|a, b| violation(a).total_cmp(&violation(b))).map(|v| (v.row, 1.0));
        let (places, rows): (Vec<_>, Vec<_>) =
            set.iter().enumerate().filter(|(_, v)| violation(v) > 0.0).map(|(at, v)| (at, v.row)).unzip();
        let values = self.matrix.product(self.precision, &rows, worst.as_slice(), self.control)?;
        let mut keys = vec![0; set.len()];
        for (at, value) in places.into_iter().zip(values) {
            keys[at] = u64::from((value as f32).to_bits()) << 32 | u64::from(tie_breaker(at));
        }
        let least = least_of_top(keys.clone(), (size as f64 * NEAR_SHARE) as usize).max(1);
        Ok(top(set, kkt, size, |at| keys[at] >= least))
    }
}

/// The `preferred` variables, then the worst KKT violators, then those nearest to violating. Each side of each group's
/// bias gets a share, so that pairs can form.
fn top(set: &[Variable], kkt: &Kkt, size: usize, preferred: impl Fn(usize) -> bool + Sync) -> Vec<usize> {
    const PREFERRED: u64 = 1 << 63;
    let biases = kkt.biases();
    // A variable's side, and a unique key that orders by violation, with the top bit set if it is preferred.
    let rank = |(at, v): (usize, &Variable)| {
        let excess = v.gradient - biases[v.group()];
        let rises = v.in_up() & (!v.in_low() | (excess > 0.0));
        let bits = (excess as f32).to_bits() ^ u32::from(!rises) << 31;
        let ordered = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
        let key = u64::from(preferred(at)) << 63 | u64::from(ordered >> 1) << 32 | u64::from(tie_breaker(at));
        (2 * u8::from(v.second) + u8::from(rises), key)
    };
    let (mut sides, mut keys) = (Vec::new(), Vec::new());
    set.par_iter().enumerate().with_min_len(SHARE).map(rank).unzip_into_vecs(&mut sides, &mut keys);

    let side_count = if set.last().is_some_and(|v| v.second) { 4 } else { 2 };
    let quota = (size / 8 / side_count).max(1);
    // The size of a working set need not be exact, and selecting among all keys would take one thread long.
    let step = if size >= MIN_SAMPLED_SIZE { 7 } else { 1 };
    let side_step = if quota >= MIN_SAMPLED_QUOTA { 7 } else { 1 };
    let mut by_side: [Vec<u64>; 4] = Default::default();
    sides
        .iter()
        .zip(&keys)
        .step_by(side_step)
        .for_each(|(side, key)| by_side[usize::from(*side)].push(key & !PREFERRED));
    let side_least = by_side.map(|keys| least_of_top(keys, quota / side_step));
    let least = least_of_top(keys.iter().copied().step_by(step).collect(), (size - side_count * quota) / step);
    let is_selected = |(key, side): (u64, u8)| (key >= least) | (key & !PREFERRED >= side_least[usize::from(side)]);
    positions(keys.into_iter().zip(sides).map(is_selected))
}

/// The positions of the `marks` that are true.
pub(super) fn positions(marks: impl ExactSizeIterator<Item = bool>) -> Vec<usize> {
    // Every position is written and then kept or not, because a branch could not be predicted.
    let (mut positions, mut count) = (vec![0; marks.len()], 0);
    for (at, mark) in marks.enumerate() {
        positions[count] = at;
        count += usize::from(mark);
    }
    positions.truncate(count);
    positions
}

/// The least of the `count` largest keys.
fn least_of_top(mut keys: Vec<u64>, count: usize) -> u64 {
    keys.len().checked_sub(count).map_or(0, |rank| *keys.select_nth_unstable(rank).1)
}
