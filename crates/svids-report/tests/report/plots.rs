use proptest::prelude::*;
use roxmltree::Document;
use svids_report::{Contour, Grid, Plot, Series};

use crate::HOSTILE;

fn every_kind(name: &str, values: &[f64]) -> Vec<Plot> {
    let pairs = || values.iter().copied().zip(values.iter().copied().rev());
    let series = vec![Series::new(name, pairs()).ranges(pairs()).sizes(values.to_vec())];
    let grid = Grid { xs: values.to_vec(), ys: values.to_vec(), values: values.repeat(2) };
    let plots = [
        Plot::lines(name, series.clone()),
        Plot::roc(name, series.clone()),
        Plot::bars(name, [name, name], vec![Series::values(name, values.to_vec()).ranges(pairs())]),
        Plot::histogram(name, &[(name, values)]),
        Plot::scatter(name, series, vec![Contour::new(name, &grid, 0.5)]),
        Plot::heat_map(name, grid, name),
    ];
    plots.map(|plot| plot.x_label(name).y_label(name).rule(name, 1.0)).into()
}

/// The pixels of the longest line.
fn line(svg: &str) -> Vec<(i32, i32)> {
    let document = Document::parse(svg).unwrap();
    let lines = document.descendants().filter(|node| node.has_tag_name("polyline"));
    let points = lines.filter_map(|node| node.attribute("points")).max_by_key(|points| points.len()).unwrap();
    let pairs = points.split_whitespace().map(|pair| pair.split_once(',').unwrap());
    pairs.map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap())).collect()
}

#[test]
fn hostile_text_stays_text() {
    for plot in every_kind(HOSTILE, &[0.0, 1.0, 2.0]) {
        let svg = plot.to_svg().unwrap();
        let document = Document::parse(&svg).unwrap();
        assert!(document.descendants().all(|node| !node.has_tag_name("script")));
        assert!(document.descendants().filter_map(|node| node.text()).any(|text| text.contains("<script>")));
    }
}

#[test]
fn a_power_law_is_straight_and_evenly_spaced_on_log_axes() {
    let series = Series::new("square", [0.0, 1.0, 10.0, 100.0, 1000.0].map(|x| (x, x * x)));
    let pixels = line(&Plot::lines("", vec![series]).log_x().log_y().to_svg().unwrap());
    let steps: Vec<_> = pixels.windows(2).map(|pair| (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1)).collect();
    assert_eq!(steps.len(), 3, "zero has no place on the axes");
    assert!(steps[0].0 > 200 && steps[0].1 < -100, "{steps:?}");
    assert!(steps.iter().all(|step| (step.0 - steps[0].0).abs() <= 1 && (step.1 - steps[0].1).abs() <= 1), "{steps:?}");
}

#[test]
fn a_long_curve_makes_a_small_file() {
    let curve = Series::new("ROC", (0..=200_000).map(|i| f64::from(i) / 2e5).map(|far| (far, far.sqrt())));
    let svg = Plot::roc("ROC", vec![curve]).to_svg().unwrap();
    assert!((500..2000).contains(&line(&svg).len()));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]
    #[test]
    fn any_numbers_give_well_formed_svg(values in prop::collection::vec(prop_oneof![prop::num::f64::ANY, -2.0..2.0], 0..5)) {
        for plot in every_kind("name", &values) {
            for plot in [plot.clone().log_x().log_y(), plot] {
                prop_assert!(Document::parse(&plot.to_svg().unwrap()).is_ok());
            }
        }
    }
}
