//! The kernel matrix of two sets of rows.

use ndarray::Array2;
use rayon::prelude::*;
use svids_core::{Row, Rows};

use crate::basis::{Basis, QUERIES};
use crate::kernel::check_queries;
use crate::{Block, Error, Kernel};

impl Kernel {
    /// Every `K(a_i, b_j)`, computed in `f64`.
    pub fn matrix<'a, 'b>(self, a: impl Into<Rows<'a>>, b: impl Into<Rows<'b>>) -> Result<Array2<f64>, Error> {
        self.matrix_of(&self.narrow(a.into()), &self.narrow(b.into()))
    }

    fn matrix_of(self, a: &Rows<'_>, b: &Rows<'_>) -> Result<Array2<f64>, Error> {
        self.check()?;
        b.check_finite()?;
        check_queries(a, b)?;
        let basis = Basis::<f64>::of(self, &b.iter().collect::<Vec<_>>());
        let queries: Vec<Row<'_>> = a.iter().collect();
        let mut values = vec![0.0; a.len() * b.len()];
        values.par_chunks_mut(QUERIES * b.len().max(1)).zip(queries.par_chunks(QUERIES)).for_each(|(out, queries)| {
            let mut padded = vec![Block::splat(0.0); queries.len() * basis.blocks()];
            basis.fill(queries, 0, &mut padded);
            for (out, padded) in out.chunks_mut(b.len()).zip(padded.chunks(basis.blocks())) {
                out.copy_from_slice(&Block::flat(padded)[..b.len()]);
            }
        });
        let values = Error::unless_overflowed(values)?;
        Ok(Array2::from_shape_vec((a.len(), b.len()), values).expect("one value for each pair"))
    }
}
