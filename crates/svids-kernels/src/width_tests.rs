//! Every loop gives the same bits on every instruction set and vector width.

use fearless_simd::Level;
use rand::RngExt;
use svids_core::{Row, Rows, seeded};

use crate::product::KernelSums;
use crate::sweep::{AddScaled, Dot, Gradient, Step};
use crate::{BinaryRows, Block, Isa, Kernel, Precision, Real};

/// The bits of everything that the loops compute from one seeded problem.
fn results<T: Real>(isa: Isa) -> Vec<u64> {
    let (width, count) = (93, 150);
    let mut rng = seeded(5);
    // Short and long rows take different forms of the distance.
    let mut value = |at: usize| f32::from(rng.random_bool(0.6)) * rng.random_range(-1.0..1.0) * (at / width % 3) as f32;
    let mut values: Vec<f32> = (0..width * count).map(&mut value).collect();
    // So do rows with many ones, and neighbours with the same zeros go in pairs.
    values[..20 * width].iter_mut().enumerate().for_each(|(at, v)| *v = [1.0, 0.0, 0.1 + *v][at % 3]);
    let rows: Vec<Row<'_>> = values.chunks(width).map(Row::Dense).collect();
    let coefficients: Vec<f64> = (0..count).map(|_| rng.random_range(-9.0..9.0)).collect();
    let mut results = Vec::new();
    for kernel in [
        Kernel::Linear,
        Kernel::Polynomial { gamma: 0.1, coef0: 1.0, degree: 3 },
        Kernel::Rbf { gamma: 0.05 },
        Kernel::Sigmoid { gamma: 0.02, coef0: -0.5 },
    ] {
        let mut kernel_sums = KernelSums::<T>::new(kernel, &rows, &coefficients, 1);
        kernel_sums.basis.isa = isa;
        results.extend(kernel_sums.apply(count, &|at| rows[at], None));

        let blocks = kernel_sums.basis.blocks();
        let mut both = vec![Block::splat(0.0); 2 * blocks];
        kernel_sums.basis.fill(&rows[1..3], 0, &mut both);
        let (row_i, row_j) = both.split_at(blocks);
        let mut gradient = Gradient::<T>::default();
        gradient.isa = isa;
        for (at, coefficient) in coefficients.iter().enumerate() {
            // Rounding makes ties, which must be broken alike.
            gradient.set(at, coefficient.round());
            gradient.set_movable(at, at % 3 > 0, at % 4 > 0);
        }
        let before = gradient.violating_pair(0..blocks);
        let select_second = gradient.select_second(0..blocks, before.up.index, row_i, &vec![Block::splat(1.0); blocks]);
        let after = gradient.update(0..blocks, Step { size: 0.3, row_i, row_j });
        let entries = [before.up, before.low, after.up, after.low];
        results
            .extend(entries.iter().flat_map(|entry| [entry.index as f64, entry.value]).chain([select_second as f64]));
        let mut sums = vec![Block::splat(0.1); blocks];
        isa.run(AddScaled { sums: &mut sums, factor: 0.7, row: row_i });
        results.push(isa.run(Dot { weights: &sums, row: row_j }));
    }
    results.into_iter().map(f64::to_bits).collect()
}

/// The bits of kernel values for rows that need `f64`.
fn double_results<T: Real>(isa: Isa) -> Vec<u64> {
    let rows = Rows::dense_f64(70, 3, (0..210).map(|at| 1e8 + f64::from(at).sin()).collect::<Vec<_>>()).unwrap();
    let rows: Vec<Row<'_>> = rows.iter().collect();
    let sums = [Kernel::Linear, Kernel::Rbf { gamma: 0.5 }].map(|kernel| {
        let mut kernel_sums = KernelSums::<T>::new(kernel, &rows, &[1.0; 70], 1);
        kernel_sums.basis.isa = isa;
        kernel_sums.apply(rows.len(), &|at| rows[at], None)
    });
    sums.concat().into_iter().map(f64::to_bits).collect()
}

/// The bits of products among rows of zeros and ones.
fn binary_results(isa: Isa) -> Vec<u64> {
    let mut rng = seeded(5);
    let rows =
        Rows::dense(600, 70, (0..600 * 70).map(|_| f32::from(rng.random_bool(0.2))).collect::<Vec<_>>()).unwrap();
    let (all, terms): (Vec<_>, Vec<_>) = (0..600).map(|row| (row, (row, rng.random_range(-9.0..9.0)))).unzip();
    let mut binary = BinaryRows::new(Kernel::Rbf { gamma: 0.05 }, &rows, &all).unwrap();
    binary.isa = isa;
    let sums = [Precision::Single, Precision::Double].map(|precision| binary.product(precision, &all[..20], &terms));
    sums.concat().into_iter().map(f64::to_bits).collect()
}

fn assert_same(a: Isa, b: Isa) {
    assert_eq!(binary_results(a), binary_results(b));
    assert_eq!(results::<f32>(a), results::<f32>(b));
    assert_eq!(results::<f64>(a), results::<f64>(b));
    assert_eq!(double_results::<f32>(a), double_results::<f32>(b));
    assert_eq!(double_results::<f64>(a), double_results::<f64>(b));
}

#[test]
fn the_baseline_and_the_best_instruction_set_agree() {
    assert_same(Isa { level: Level::baseline(), widest: false }, Isa::detect());
}

#[test]
fn native_vectors_and_vectors_as_wide_as_avx512_agree() {
    assert_same(Isa::detect(), Isa { widest: true, ..Isa::detect() });
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs a processor with AVX-512"]
fn avx2_and_avx512_agree() {
    let avx512 = Level::Avx512(Level::new().as_avx512().expect("this processor lacks AVX-512"));
    let avx2 = Level::Avx2(avx512.as_avx2().unwrap());
    assert_same(Isa { level: avx2, widest: false }, Isa { level: avx512, widest: false });
}

/// The other tests tie the instruction sets of one processor together; this ties processors to each other.
#[test]
fn every_processor_gives_these_bits() {
    let bits = results::<f32>(Isa::detect()).into_iter().chain(results::<f64>(Isa::detect()));
    assert_eq!(
        bits.fold(0, |hash: u64, bits| (hash.rotate_left(7) ^ bits).wrapping_mul(0x9e37_79b9)),
        628_588_011_354_139_093
    );
}
