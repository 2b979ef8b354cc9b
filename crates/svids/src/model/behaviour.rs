//! How unusual the behaviour of a flow's hosts is, among the flows of training.

use svids_eval::Exceedance;
use svids_flows::behaviour::{Activity, Behaviour, Column};

/// The flows of each block of time that are kept.
const BLOCK_FLOWS: usize = 5000;
/// The most blocks that are kept. Past this, an update displaces the oldest.
const MOST_BLOCKS: usize = 8;
/// The least scale, in the logarithm of a count, of a column's values beyond the highest in training.
const MIN_COLUMN_SCALE: f32 = 0.3;
/// A column is evidence only beyond this surprisal, which is that of one flow in twenty.
pub(crate) const NOTABLE: f32 = 3.0;
/// Below that it counts this much, which only ranks the ordinary flows.
const ORDINARY_WEIGHT: f32 = 0.01;
/// A count is out of the ordinary beyond twice the highest that two blocks reached, plus this.
const ALLOWANCE: f32 = 20.0;
/// Beyond that limit, the chance of a count falls as this power of it.
const POWER: f32 = 6.0;

/// The counts of one flow.
pub(crate) type Counts = [f32; Column::COUNT];

/// The surprisals of small whole counts that one model has given so far. Most counts are such.
#[derive(Default)]
pub(crate) struct KnownSurprisals([[Option<f32>; Column::COUNT]; 32]);

/// Scores two views of a flow: the rates of its hosts, and the contacts that are new to them.
///
/// Each column gives the surprisal of so high a count, and a view is the sum of the notable ones. A kernel would not do
/// here: it takes a quiet host for as odd as a busy one.
#[derive(Debug, Clone)]
pub(crate) struct BehaviourModel {
    /// A sample of the normal flows of each block of time, with their columns side by side.
    pub(crate) blocks: Vec<Vec<f32>>,
    /// For each column, the count beyond which it is out of the ordinary.
    pub(crate) limits: Vec<f32>,
    /// The distribution of the logarithm of each column.
    pub(crate) columns: Vec<Exceedance>,
    /// The distribution of each view.
    pub(crate) views: Vec<Exceedance>,
}

fn view_of(column: Column) -> usize {
    usize::from(matches!(column.activity(), Activity::NewContact | Activity::Beacon))
}

fn rows(block: &[f32]) -> &[Counts] {
    block.as_chunks().0
}

fn fit_columns<'a>(flows: impl Iterator<Item = &'a Counts> + Clone) -> Vec<Exceedance> {
    let fit = |at: usize| Exceedance::fit(flows.clone().map(|counts| counts[at].ln_1p()).collect(), MIN_COLUMN_SCALE);
    (0..Column::COUNT).map(fit).collect()
}

fn surprisals(columns: &[Exceedance], counts: &Counts, known: &mut KnownSurprisals) -> Counts {
    std::array::from_fn(|at| {
        let (count, whole) = (counts[at], counts[at] as u8);
        let compute = || if count > 0.0 { columns[at].surprisal(count.ln_1p()) } else { 0.0 };
        match known.0.get_mut(usize::from(whole)).filter(|_| f32::from(whole) == count) {
            Some(known) => *known[at].get_or_insert_with(compute),
            None => compute(),
        }
    })
}

fn sums(surprisals: &Counts) -> [f32; 2] {
    let mut sums = [0.0; 2];
    for (column, surprisal) in Column::all().into_iter().zip(surprisals) {
        sums[view_of(column)] += (surprisal - NOTABLE).max(0.0) + ORDINARY_WEIGHT * surprisal;
    }
    sums
}

/// At most [`BLOCK_FLOWS`] of `flows`, evenly spread.
pub(crate) fn sampled(flows: &[&Behaviour]) -> Vec<f32> {
    let kept = flows.len().min(BLOCK_FLOWS);
    (0..kept).flat_map(|at| flows[at * flows.len() / kept].values).collect()
}

impl BehaviourModel {
    /// Fits `blocks`, the oldest first, of which at least one has a flow.
    pub(crate) fn fit(mut blocks: Vec<Vec<f32>>) -> Self {
        blocks.retain(|block| !block.is_empty());
        blocks.drain(..blocks.len().saturating_sub(MOST_BLOCKS));
        let limit = |at: usize| {
            let highest = |block: &Vec<f32>| rows(block).iter().map(|counts| counts[at]).fold(0.0, f32::max);
            let mut highest: Vec<f32> = blocks.iter().map(highest).collect();
            highest.sort_unstable_by(f32::total_cmp);
            (2.0 * highest.get(highest.len().saturating_sub(2)).copied().unwrap_or(0.0) + ALLOWANCE).min(f32::MAX)
        };
        let limits = (0..Column::COUNT).map(limit).collect();
        let mut model = Self { blocks, limits, columns: Vec::new(), views: Vec::new() };
        model.columns = fit_columns(model.ordinary_blocks().iter().flatten());
        let sums = model.held_out_sums().concat();
        model.views = (0..2).map(|view| Exceedance::fit(sums.iter().map(|sums| sums[view]).collect(), 1.0)).collect();
        model
    }

    /// The first column whose count is past its limit.
    pub(crate) fn past_limit(&self, counts: &Counts) -> Option<Column> {
        Column::all().into_iter().find(|column| counts[*column as usize] > self.limits[*column as usize])
    }

    /// The blocks without their one-off bursts, each of which would otherwise hide all that is like it.
    fn ordinary_blocks(&self) -> Vec<Vec<Counts>> {
        let ordinary = |block: &Vec<f32>| {
            Vec::from_iter(rows(block).iter().filter(|counts| self.past_limit(counts).is_none()).copied())
        };
        self.blocks.iter().map(ordinary).filter(|block| !block.is_empty()).collect()
    }

    /// The views of each block's flows under the distributions of the other blocks, as a later day's would be.
    fn held_out_sums(&self) -> Vec<Vec<[f32; 2]>> {
        let blocks = self.ordinary_blocks();
        let of_block = |(held, block): (usize, &Vec<Counts>)| {
            let others = blocks.iter().enumerate().filter(|(at, _)| *at != held || blocks.len() == 1);
            let columns = fit_columns(others.flat_map(|(_, block)| block));
            let mut known = KnownSurprisals::default();
            block.iter().map(|counts| sums(&surprisals(&columns, counts, &mut known))).collect()
        };
        blocks.iter().enumerate().map(of_block).collect()
    }

    fn view_surprisals(&self, sums: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|view| self.views[view].surprisal(sums[view]))
    }

    /// For each block, the surprisals of its flows' views, had it been held out.
    pub(crate) fn held_out(&self) -> Vec<Vec<[f32; 2]>> {
        let of_block = |sums: Vec<_>| sums.into_iter().map(|sums| self.view_surprisals(sums)).collect();
        self.held_out_sums().into_iter().map(of_block).collect()
    }

    /// For each column and for each view, `-ln p`, where `p` is the share of normal flows with so high a value.
    ///
    /// No sample can show how rare a count is that dwarfs all of its own, so a power law does. Without that, a flood
    /// would score little higher than training's busiest minute.
    pub(crate) fn surprisals(&self, counts: &Counts, known: &mut KnownSurprisals) -> (Counts, [f32; 2]) {
        let (columns, mut excess) = (surprisals(&self.columns, counts, known), [0.0_f32; 2]);
        for ((column, count), limit) in Column::all().into_iter().zip(counts).zip(&self.limits) {
            if count > limit {
                excess[view_of(column)] = excess[view_of(column)].max((count / limit).ln());
            }
        }
        let views = self.view_surprisals(sums(&columns));
        (columns, [0, 1].map(|view| views[view] + POWER * excess[view]))
    }

    /// The count that this share of the normal flows exceeds.
    pub(crate) fn count_exceeded_by(&self, column: Column, share: f32) -> f32 {
        // Rounded, since a whole number must come back from its logarithm as itself.
        (self.columns[column as usize].exceeded_by(share).exp_m1() * 1e3).round() / 1e3
    }

    pub(crate) fn is_valid(&self) -> bool {
        let has_rows = |block: &Vec<f32>| !block.is_empty() && block.len().is_multiple_of(Column::COUNT);
        let are_counts = self.blocks.iter().flatten().all(|count| *count >= 0.0);
        (self.columns.len(), self.limits.len(), self.views.len()) == (Column::COUNT, Column::COUNT, 2)
            && self.limits.iter().all(|limit| *limit >= ALLOWANCE)
            && self.columns.iter().chain(&self.views).all(Exceedance::is_valid)
            && (1..=MOST_BLOCKS).contains(&self.blocks.len())
            && self.blocks.iter().all(has_rows)
            && are_counts
    }
}
