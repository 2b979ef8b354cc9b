//! Measures the RBF kernel product against the processor's arithmetic peak. Run it with `--release`.

use std::hint::black_box;
use std::time::Instant;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use ndarray::Array2;
use svids_kernels::{Combination, Error, Isa, Kernel};

const ROUNDS: usize = 20_000_000;

/// Runs nothing but independent multiply-adds, and returns how many.
#[inline(always)]
fn multiply_adds<S: Simd>(simd: S) -> usize {
    let factor = S::f32s::splat(simd, black_box(0.5));
    let mut sums: [S::f32s; 12] = black_box([factor; 12]);
    for _ in 0..ROUNDS {
        for sum in &mut sums {
            *sum = sum.mul_add(factor, factor);
        }
    }
    black_box(sums).len() * ROUNDS * S::f32s::LEN
}

/// The best of three runs of `work`, in billions of what it counts a second.
fn rate(work: impl Fn() -> Result<usize, Error>) -> Result<f64, Error> {
    (0..3).try_fold(0.0_f64, |best, _| {
        let start = Instant::now();
        Ok(best.max(work()? as f64 / start.elapsed().as_secs_f64() / 1e9))
    })
}

fn main() -> Result<(), Error> {
    let peak = rate(|| Ok(rayon::broadcast(|_| dispatch!(Level::new(), simd => multiply_adds(simd))).iter().sum()))?;
    println!("{}: a peak of {peak:.0} billion multiply-adds a second", Isa::detect().name());
    for width in [16, 41, 128, 1000] {
        let table =
            |rows| Array2::from_shape_fn((rows, width), |(row, column)| ((row * 31 + column) as f32).sin() + 2.0);
        let (rows, vectors) = (table(4_000_000 / width), table(2048));
        let point = Combination::new(Kernel::Rbf { gamma: 0.1 / width as f64 }, vectors.into(), vec![1.0; 2048])?;
        let values = rate(|| Ok(point.project(&rows)?.len() * 2048))?;
        // Only one multiply-add for each column counts: `exp` and the weighted sum are overhead.
        let share = 100.0 * values * width as f64 / peak;
        println!("{width:>5} dense columns: {values:.2} billion kernel values a second, {share:.0}% of the peak");
    }
    Ok(())
}
