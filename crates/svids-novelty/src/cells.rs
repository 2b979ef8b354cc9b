//! Splits the landmarks into overlapping Voronoi cells, so that a row is scored against a few hundred of them.

use rayon::prelude::*;
use svids_core::Row;
use svids_kernels::{Basis, Block, Kernel};

/// The most landmarks in a cell. Scoring a row costs half the square of this.
pub(crate) const CELL_SIZE: usize = 256;
/// A cell is split until it owns no more than this, which leaves room for its neighbours' landmarks.
const MAX_OWNED: usize = 200;
pub(crate) const MAX_CELLS: usize = 64;
/// The least ridge, which keeps a kernel matrix positive definite whatever the rounding of its `f32` values.
pub(crate) const MIN_RIDGE: f64 = 0.002;

/// The landmarks against which the rows nearest to one centre are scored.
#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    /// The landmark that is its centre.
    pub centre: u32,
    /// The landmarks in the cell, and those just outside it.
    pub members: Vec<u32>,
    /// What is added to the kernel matrix's diagonal for each member.
    pub ridges: Vec<f32>,
}

/// Cells over `landmarks`. Where one cannot hold all of its own, those that come first are kept.
pub(crate) fn partition(landmarks: &[Row<'_>], weights: &[f64], ridge: f64, kernel: Kernel) -> Vec<Cell> {
    let basis = Basis::<f32>::of(kernel, landmarks);
    let closeness_to = |centre: usize| {
        let mut values = vec![Block::splat(0.0); basis.blocks()];
        basis.fill(&[landmarks[centre]], 0, &mut values);
        Block::flat(&values)[..landmarks.len()].to_vec()
    };
    let (mut centres, mut owners) = (vec![(0, closeness_to(0))], vec![0; landmarks.len()]);
    while centres.len() < MAX_CELLS && landmarks.len() > CELL_SIZE {
        let mut owned = vec![Vec::new(); centres.len()];
        owners.iter().enumerate().for_each(|(landmark, owner)| owned[*owner].push(landmark));
        let Some(largest) = owned.iter().max_by_key(|own| own.len()).filter(|own| own.len() > MAX_OWNED) else { break };
        // The cell's own centre, or a duplicate of it, would split nothing off.
        let mut from_middle = largest.iter().copied().cycle().skip(largest.len() / 2).take(largest.len());
        let Some(centre) = from_middle.find(|landmark| centres[owners[*landmark]].1[*landmark] < 0.999_999) else {
            break;
        };
        let closeness = closeness_to(centre);
        for (landmark, owner) in owners.iter_mut().enumerate() {
            if closeness[landmark] > centres[*owner].1[landmark] {
                *owner = centres.len();
            }
        }
        centres.push((centre, closeness));
    }

    let cell = |(number, (centre, closeness)): (usize, &(usize, Vec<f32>))| {
        // The ratio is 1 for the cell's own landmarks, and falls with the distance beyond its border.
        let ratio = |landmark: usize| closeness[landmark] / centres[owners[landmark]].1[landmark];
        let mut members: Vec<(f32, usize)> = (0..landmarks.len()).map(|at| (-ratio(at), at)).collect();
        let size = CELL_SIZE.min(members.len());
        members.select_nth_unstable_by(size - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let mut members: Vec<usize> = members[..size].iter().map(|(_, landmark)| *landmark).collect();
        members.sort_unstable();
        // The members of a crowded cell also stand for the landmarks that it has no room for.
        let owned: f64 = owners.iter().zip(weights).filter(|(owner, _)| **owner == number).map(|(_, w)| w).sum();
        let factor = (owned / members.iter().map(|member| weights[*member]).sum::<f64>()).max(1.0);
        Cell {
            centre: *centre as u32,
            ridges: members.iter().map(|member| (ridge / (weights[*member] * factor)).max(MIN_RIDGE) as f32).collect(),
            members: members.into_iter().map(|member| member as u32).collect(),
        }
    };
    centres.par_iter().enumerate().map(cell).collect()
}
