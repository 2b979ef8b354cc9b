//! The kernel matrix of two sets of rows.

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use svids_core::{Row, Rows};

use crate::basis::{Basis, QUERIES};
use crate::function::KernelFunction;
use crate::kernel::check_queries;
use crate::{Block, Error, Isa, Kernel, LANES};

impl Kernel {
    /// Every `K(a_i, b_j)`, computed in `f64`.
    pub fn matrix<'a, 'b>(self, a: impl Into<Rows<'a>>, b: impl Into<Rows<'b>>) -> Result<Array2<f64>, Error> {
        self.matrix_of(&self.narrow(a.into()), &self.narrow(b.into()), false)
    }

    /// Every squared distance or dot product, whichever the kernel takes. [`Kernel::of_inner`] turns them into the
    /// matrix of any kernel of this type whose gamma is no larger.
    pub fn inner_matrix<'a, 'b>(self, a: impl Into<Rows<'a>>, b: impl Into<Rows<'b>>) -> Result<Array2<f64>, Error> {
        self.matrix_of(&self.narrow(a.into()), &self.narrow(b.into()), true)
    }

    /// The kernel's value at each entry of a [`Kernel::inner_matrix`].
    pub fn of_inner(self, inner: ArrayView2<'_, f64>) -> Result<Array2<f64>, Error> {
        self.check()?;
        let (isa, inner, mut tile) = (Isa::detect(), inner.as_standard_layout(), [Block::splat(0.0); 16]);
        let mut values = Vec::with_capacity(inner.len());
        for part in inner.as_slice().unwrap_or_default().chunks(tile.len() * LANES) {
            Block::flat_mut(&mut tile)[..part.len()].copy_from_slice(part);
            isa.run(KernelFunction { kernel: self, tile: &mut tile });
            values.extend_from_slice(&Block::flat(&tile)[..part.len()]);
        }
        // The RBF kernel's values are at most 1.
        let values = if self.is_radial() { values } else { Error::unless_overflowed(values)? };
        Ok(Array2::from_shape_vec(inner.dim(), values).expect("one value for each entry"))
    }

    fn matrix_of(self, a: &Rows<'_>, b: &Rows<'_>, inner_only: bool) -> Result<Array2<f64>, Error> {
        self.check()?;
        b.check_finite()?;
        check_queries(a, b)?;
        let mut basis = Basis::<f64>::of(self, &b.iter().collect::<Vec<_>>());
        basis.inner_only = inner_only;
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
