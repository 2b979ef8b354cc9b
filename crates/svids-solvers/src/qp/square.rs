use rayon::prelude::*;
use svids_core::Row;
use svids_kernels::{Basis, BinaryRows, Block, BytePanels, LANES, Real, TruncatedMatrix};

use super::{Gram, Matrix, Variable};

/// A square part of the matrix, whose rows are computed on request.
pub(super) enum Square<'a, T> {
    Kernel(Basis<T>, Vec<Row<'a>>),
    Gram(&'a Gram<'a>, Vec<usize>),
    Binary(&'a BinaryRows, BytePanels<T>, Vec<usize>),
    Truncated {
        values: &'a TruncatedMatrix,
        members: Vec<usize>,
        /// Each row's place among the members, from 1, or 0 if it has none.
        places: Vec<u32>,
        /// The other places of rows that have several, as in regression, each with the one in `places`.
        repeats: Vec<(usize, usize)>,
    },
}

impl<'a, T: Real> Square<'a, T> {
    /// The part of `matrix` that `variables` span.
    pub fn new(matrix: Matrix<'a>, variables: &[Variable]) -> Self {
        let indices = variables.iter().map(|v| v.row);
        match matrix {
            Matrix::Gram(gram) => Self::Gram(gram, indices.collect()),
            Matrix::Binary(rows) => Self::Binary(rows, rows.panels(indices.clone()), indices.collect()),
            Matrix::Truncated(values, ..) if T::EPSILON > f64::EPSILON => {
                let (members, mut places) = (indices.collect::<Vec<_>>(), vec![0; values.size()]);
                members.iter().zip(1..).for_each(|(row, place)| places[*row] = place);
                let first = |at: &usize| places[members[*at]] as usize - 1;
                let repeats = (0..members.len()).filter(|at| first(at) != *at).map(|at| (at, first(&at))).collect();
                Self::Truncated { values, members, places, repeats }
            }
            Matrix::Kernel(kernel, rows) | Matrix::Truncated(_, kernel, rows) => {
                let members: Vec<_> = indices.map(|row| rows.row(row)).collect();
                Self::Kernel(Basis::of(kernel, &members), members)
            }
        }
    }

    /// Writes every row into `out`, computing one triangle and mirroring it.
    pub fn fill_all(&self, size: usize, out: &mut [Block<T>]) {
        let Self::Kernel(basis, members) = self else { return self.fill(&(0..size).collect::<Vec<_>>(), out) };
        let stride = basis.blocks();
        let bands = out.par_chunks_mut(LANES * stride).zip(members.par_chunks(LANES)).enumerate().with_max_len(1);
        bands.for_each_init(Vec::new, |values, (first, (band, members))| {
            values.resize(members.len() * (stride - first), Block::splat(0.0));
            basis.fill(members, first, values);
            for (row, values) in band.chunks_mut(stride).zip(values.chunks(stride - first)) {
                row[first..].copy_from_slice(values);
            }
        });
        for first in 1..stride {
            let (above, band) = out.split_at_mut(first * LANES * stride);
            for block in 0..first {
                let square: [Block<T>; LANES] =
                    std::array::from_fn(|row| above[(block * LANES + row) * stride + first]);
                for (lane, row) in band.chunks_mut(stride).take(LANES).enumerate() {
                    row[block].0.iter_mut().zip(&square).for_each(|(value, mirrored)| *value = mirrored.0[lane]);
                }
            }
        }
    }

    /// Writes the rows `wanted` into `out`, one after another.
    pub fn fill(&self, wanted: &[usize], out: &mut [Block<T>]) {
        match self {
            Self::Kernel(basis, members) => {
                basis.fill(&wanted.iter().map(|at| members[*at]).collect::<Vec<_>>(), 0, out)
            }
            Self::Binary(rows, panels, members) => {
                let stride = members.len().div_ceil(LANES);
                let fill = |(at, out): (&usize, &mut [Block<T>])| rows.fill(panels, &[members[*at]], out);
                wanted.par_iter().zip(out.par_chunks_mut(stride)).with_min_len(1 + 2048 / stride).for_each(fill);
            }
            Self::Truncated { values, members, places, repeats } => {
                // Values of rows that are not members land in the first entry, which saves a branch.
                let mut row = vec![T::default(); 1 + members.len().next_multiple_of(LANES)];
                for (at, out) in wanted.iter().zip(out.chunks_mut(members.len().div_ceil(LANES))) {
                    row.fill(T::default());
                    for (other, value) in values.row(members[*at]) {
                        row[places[*other as usize] as usize] = T::from(*value);
                    }
                    repeats.iter().for_each(|(place, same)| row[1 + place] = row[1 + same]);
                    Block::flat_mut(out).copy_from_slice(&row[1..]);
                }
            }
            Self::Gram(gram, members) => {
                let stride = members.len().div_ceil(LANES);
                let fill = |(at, out): (&usize, &mut [Block<T>])| {
                    let (row, (values, padding)) =
                        (gram.row(members[*at]), Block::flat_mut(out).split_at_mut(members.len()));
                    values.iter_mut().zip(members).for_each(|(value, column)| *value = T::of(row[*column]));
                    padding.fill(T::default());
                };
                if wanted.len() * members.len() < 1 << 15 {
                    wanted.iter().zip(out.chunks_mut(stride)).for_each(fill);
                } else {
                    wanted.par_iter().zip(out.par_chunks_mut(stride)).for_each(fill);
                }
            }
        }
    }
}
