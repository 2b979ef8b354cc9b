//! Finds the few training rows that lie furthest from the rest, such as stray attacks among normal records.

use rayon::prelude::*;
use svids_core::{Row, Rows};
use svids_kernels::{Basis, Block, Kernel};

/// The size of the weighted sample in which neighbours are sought.
const REFERENCES: usize = 2000;
/// Isolation is the distance within which this share of the data lies, so a group that is smaller cannot hide itself.
const NEIGHBOURHOOD: f64 = 0.01;

/// The most isolated rows, as many as weigh at most `share` of all.
pub(crate) fn most_isolated(rows: &Rows<'_>, weights: &[f64], share: f64, kernel: Kernel) -> Vec<usize> {
    let total: f64 = weights.iter().sum();
    let mut budget = share * total;
    if weights.iter().all(|weight| *weight > budget) {
        return Vec::new();
    }
    let (step, mut reached, mut references) = (total / REFERENCES.min(rows.len()) as f64, 0.0, Vec::new());
    for (row, weight) in rows.iter().zip(weights) {
        reached += weight;
        references.resize((reached / step).round() as usize, row);
    }
    let basis = Basis::<f32>::of(kernel, &references);
    let rank = (NEIGHBOURHOOD * references.len() as f64) as usize;
    let closeness = |queries: &[Row<'_>]| {
        let mut values = vec![Block::splat(0.0); queries.len() * basis.blocks()];
        basis.fill(queries, 0, &mut values);
        let of_query = |values: &mut [Block<f32>]| {
            *Block::flat_mut(values)[..references.len()].select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1
        };
        values.chunks_mut(basis.blocks()).map(of_query).collect::<Vec<_>>()
    };
    let queries: Vec<Row<'_>> = rows.iter().collect();
    let closeness: Vec<f32> = queries.par_chunks(64).flat_map_iter(closeness).collect();

    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by(|a, b| closeness[*a].total_cmp(&closeness[*b]));
    let within_budget = |row: &usize| {
        budget -= weights[*row];
        budget >= 0.0
    };
    order.into_iter().take_while(within_budget).collect()
}
