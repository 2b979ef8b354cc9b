use svids_core::seeded;
use svids_novelty::{SeriesNovelty, SeriesState};

use crate::{normal, quantile, rows};

/// Two metrics that follow one slowly wandering load, and one of plain noise.
fn metrics(count: usize, seed: u64) -> Vec<f32> {
    let (mut rng, mut load) = (seeded(seed), 0.0);
    let mut row = |_| {
        load = 0.99 * load + 0.14 * normal(&mut rng);
        [load + 0.05 * normal(&mut rng), 2.0 * load + 0.1 * normal(&mut rng), normal(&mut rng)]
    };
    (0..count).flat_map(&mut row).collect()
}

fn model() -> SeriesNovelty {
    SeriesNovelty::fit(&rows(3, metrics(4000, 1)), 2880).unwrap()
}

#[test]
fn cutting_a_series_changes_no_score() {
    let (model, series, mut state) = (model(), metrics(700, 2), SeriesState::default());
    let whole = model.scores(&rows(3, series.clone()), &mut SeriesState::default()).unwrap();
    let parts = series.chunks(3 * 37).flat_map(|part| model.scores(&rows(3, part.to_vec()), &mut state).unwrap());
    assert_eq!(whole, parts.collect::<Vec<_>>());
}

#[test]
fn a_jump_within_the_usual_range_and_a_lasting_shift_both_stand_out() {
    let (model, mut series) = (model(), metrics(3000, 3));
    let threshold = quantile(&model.scores(&rows(3, series.clone()), &mut SeriesState::default()).unwrap(), 0.99);
    let jump = -2.0 * series[3 * 1000].signum();
    series[3 * 1000] += jump;
    series[3 * 1000 + 1] += 2.0 * jump;
    (2000..2050).for_each(|row| series[3 * row + 2] += 5.0);
    let scores = model.scores(&rows(3, series), &mut SeriesState::default()).unwrap();
    assert!(scores[1000] > threshold);
    assert!(scores[2000..2050].iter().filter(|score| **score > threshold).count() >= 45);
}

#[test]
fn a_constant_series_is_quiet_until_it_moves() {
    let model = SeriesNovelty::fit(&rows(2, vec![3.0; 400]), 2880).unwrap();
    let scores = model.scores(&rows(2, vec![3.0, 3.0, 3.0, 3.0, 3.0, 4.0]), &mut SeriesState::default()).unwrap();
    assert!(scores[0] < 1.5 && scores[1] < 1.5 && scores[2] > 5.0, "{scores:?}");
}
