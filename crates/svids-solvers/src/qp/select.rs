use super::variable::{Kkt, Variable, tie_breaker};

/// Selects the working sets of one problem, round after round.
#[derive(Default)]
pub(super) struct Selector {
    last: Vec<usize>,
    /// The variables that entered the working set in the last round.
    fresh: Vec<usize>,
}

impl Selector {
    /// The positions, in ascending order, of at most `size` variables most worth solving together.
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

/// The `preferred` variables, then the worst KKT violators, then those nearest to violating. Each side of each group's
/// bias gets a share, so that pairs can form.
fn top(set: &[Variable], kkt: &Kkt, size: usize, preferred: impl Fn(usize) -> bool) -> Vec<usize> {
    const PREFERRED: u64 = 1 << 63;
    let biases = kkt.biases();
    // Each variable's side, and a unique key that orders by violation, with the top bit set if it is preferred.
    let (sides, keys): (Vec<u8>, Vec<u64>) = (set.iter().enumerate())
        .map(|(at, v)| {
            let excess = v.gradient - biases[v.group()];
            let rises = v.in_up() & (!v.in_low() | (excess > 0.0));
            let bits = (excess as f32).to_bits() ^ u32::from(!rises) << 31;
            let ordered = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
            let key = u64::from(preferred(at)) << 63 | u64::from(ordered >> 1) << 32 | u64::from(tie_breaker(at));
            (2 * u8::from(v.second) + u8::from(rises), key)
        })
        .unzip();

    let side_count = if set.last().is_some_and(|v| v.second) { 4 } else { 2 };
    let quota = (size / 8 / side_count).max(1);
    let mut by_side: [Vec<u64>; 4] = Default::default();
    sides.iter().zip(&keys).for_each(|(side, key)| by_side[usize::from(*side)].push(key & !PREFERRED));
    let side_least = by_side.map(|keys| least_of_top(keys, quota));
    let least = least_of_top(keys.clone(), size - side_count * quota);
    (0..set.len())
        .filter(|at| (keys[*at] >= least) | (keys[*at] & !PREFERRED >= side_least[usize::from(sides[*at])]))
        .collect()
}

/// The least of the `count` largest keys.
fn least_of_top(mut keys: Vec<u64>, count: usize) -> u64 {
    keys.len().checked_sub(count).map_or(0, |rank| *keys.select_nth_unstable(rank).1)
}
