use svids_core::{Rows, seeded};
use svids_kernels::Kernel;
use svids_novelty::{KernelSpan, SpanParams};

use crate::{normal, rows};

fn cloud(count: usize, seed: u64) -> Rows<'static> {
    let mut rng = seeded(seed);
    rows(3, (0..3 * count).map(|_| normal(&mut rng)).collect())
}

/// `-ln(kᵀ(K + R)⁻¹k)` by Gauss-Jordan elimination in `f64`.
fn plain_score(landmarks: &Rows<'_>, ridges: &[f64], query: &Rows<'_>, kernel: Kernel) -> f64 {
    let count = landmarks.len();
    let k: Vec<f64> = landmarks.iter().map(|row| kernel.value(row, query.row(0))).collect();
    let entry = |i: usize, j: usize| kernel.value(landmarks.row(i), landmarks.row(j)) + f64::from(i == j) * ridges[i];
    let mut system: Vec<Vec<f64>> =
        (0..count).map(|i| (0..count).map(|j| entry(i, j)).chain([k[i]]).collect()).collect();
    for pivot in 0..count {
        let unit: Vec<f64> = system[pivot].iter().map(|value| value / system[pivot][pivot]).collect();
        for row in &mut system {
            let factor = row[pivot];
            row.iter_mut().zip(&unit).for_each(|(value, unit)| *value -= factor * unit);
        }
        system[pivot] = unit;
    }
    -system.iter().zip(&k).map(|(row, k)| row[count] * k).sum::<f64>().ln()
}

#[test]
fn one_cell_gives_the_plain_formula() {
    let (landmarks, queries) = (cloud(70, 1), rows(3, vec![0.0, 0.1, 0.2, 2.0, -1.0, 0.5, 6.0, 6.0, 0.0]));
    let weights: Vec<f64> = (0..70).map(|row| if row % 7 == 0 { 10.0 } else { 1.0 }).collect();
    let ridges: Vec<f64> = weights.iter().map(|weight| 0.2 / weight).collect();
    let scores = KernelSpan::fit(&landmarks, &weights, &SpanParams::new(0.5)).unwrap().scores(&queries).unwrap();
    for (row, score) in scores.iter().enumerate() {
        let plain = plain_score(&landmarks, &ridges, &queries.select(&[row]), Kernel::Rbf { gamma: 0.5 });
        assert!((score - plain).abs() < 1e-3 * plain.max(0.1), "{score} against {plain}");
    }
}

#[test]
fn scores_do_not_depend_on_the_batch_and_go_on_rising() {
    let span = KernelSpan::fit(&cloud(2000, 2), &[1.0; 2000], &SpanParams::new(0.7)).unwrap();
    assert!(span.cells().len() >= 10);
    let queries = cloud(300, 3);
    let alone = (0..300).map(|row| span.scores(&queries.select(&[row])).unwrap()[0]);
    assert_eq!(span.scores(&queries).unwrap(), alone.collect::<Vec<_>>());
    let ray = span.scores(&rows(3, [4.0, 6.0, 9.0, 14.0, 25.0].iter().flat_map(|x| [*x, 0.0, 0.0]).collect())).unwrap();
    assert!(ray.is_sorted_by(|a, b| a < b), "{ray:?}");
}

#[test]
fn a_stray_group_stays_novel_unless_no_outliers_are_left_out() {
    let (mut training, stray) = (cloud(3000, 4), rows(3, vec![8.0, 8.0, 8.0, 8.1, 8.0, 8.0, 8.0, 8.1, 8.0]));
    training.append(&stray).unwrap();
    for (outlier_share, novel) in [(0.002, true), (0.0, false)] {
        let span =
            KernelSpan::fit(&training, &[1.0; 3003], &SpanParams { outlier_share, ..SpanParams::new(0.7) }).unwrap();
        // Left out, the group is some ten deviations from any landmark. Kept, it scores below a lone landmark's ln(1.2).
        let scores = span.scores(&stray).unwrap();
        assert!(scores.iter().all(|score| if novel { *score > 50.0 } else { *score < 0.18 }), "{scores:?}");
    }
}

#[test]
fn bad_input_is_an_error() {
    let (training, params) = (cloud(5, 6), SpanParams::new(1.0));
    assert!(KernelSpan::fit(&training, &[1.0; 4], &params).is_err());
    assert!(KernelSpan::fit(&training, &[0.0; 5], &params).is_err());
    assert!(KernelSpan::fit(&cloud(0, 6), &[], &params).is_err());
    let span = KernelSpan::fit(&training, &[1.0; 5], &params).unwrap();
    assert!(span.scores(&rows(2, vec![0.0; 2])).is_err() && span.scores(&rows(3, vec![f32::NAN; 3])).is_err());
    assert!(KernelSpan::from_parts(1.0, cloud(2, 6), span.cells().to_vec()).is_err());
}
