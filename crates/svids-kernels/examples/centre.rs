//! Finds the row that lies furthest from the others in an RBF kernel's feature space.

use ndarray::array;
use svids_kernels::{Combination, Error, Isa, Kernel};

fn main() -> Result<(), Error> {
    let rows = array![[0.0_f32, 0.1], [0.1, 0.0], [0.2, 0.1], [3.0, 3.0]];
    let centre = Combination::mean(Kernel::Rbf { gamma: 1.0 }, &rows, None)?;
    println!("distances to the centre, on {}: {:.3?}", Isa::detect().name(), centre.distances(&rows)?);
    Ok(())
}
