//! Prints a page with a table and every kind of plot, on made-up figures: `cargo run --example gallery > page.html`.

use svids_report::{Cell, Contour, Error, Grid, Page, Plot, Section, Series, Table, Tone};

fn sampled(xs: &[f64], function: impl Fn(f64, f64) -> f64) -> Grid {
    let values = xs.iter().flat_map(|y| xs.iter().map(|x| function(*x, *y))).collect();
    Grid { xs: xs.to_vec(), ys: xs.to_vec(), values }
}

fn main() -> Result<(), Error> {
    let table = Table::new("Rates", ["Method", "Detected (%)", "Verdict"])
        .row(["Fast".into(), Cell::percent(0.91).plus_minus(0.4), Cell::Badge(Tone::Good, "holds".into())])
        .row(["Slow".into(), Cell::percent(0.78).plus_minus(1.2), Cell::Badge(Tone::Bad, "fails".into())]);

    let learning = |name, rate: f64| {
        let points = [10.0, 30.0, 100.0, 300.0, 1000.0].map(|rows: f64| (rows, 95.0 - 60.0 * rows.powf(-rate)));
        Series::new(name, points).ranges(points.map(|(_, y)| (y - 1.5, y + 1.5)))
    };
    let lines = Plot::lines("Learning curves", vec![learning("Fast", 0.8), learning("Slow", 0.4)]);
    let curve = Series::new("Fast", (0..=10_000).map(|i| f64::from(i) / 1e4).map(|far| (far, far.powf(0.1))));
    let bars = vec![Series::values("Fast", [97.0, 61.0]), Series::values("Slow", [95.0, 38.0])];
    let bell = |centre: f64| (1..2000).map(|i| centre + 0.3 * (f64::from(i) / f64::from(2000 - i)).ln()).collect();
    let (normal, attack): (Vec<f64>, Vec<f64>) = (bell(-1.0), bell(1.2));
    let powers: Vec<f64> = (-5..=5).map(|power| 8_f64.powi(power)).collect();
    let heat = sampled(&powers, |c, gamma| 99.9 - 0.02 * (c.log2() - 6.0).powi(2) - 0.1 * gamma.log2().powi(2));
    let cone = sampled(&(-30..=30).map(|i| f64::from(i) / 10.0).collect::<Vec<_>>(), f64::hypot);
    let turns = (0..150).map(|i| (f64::from(i).sqrt() / 5.0, f64::from(i) * 2.4));
    let cloud = Series::new("Normal", turns.clone().map(|(r, angle)| (r * angle.cos(), r * angle.sin())));
    let cloud = cloud.sizes(turns.map(|(r, _)| 1.0 - r / 2.5));

    let section = Section::new("Gallery")
        .notice("These figures are made up.")
        .table(table)
        .plot(lines.log_x().x_label("Rows").y_label("Accuracy (%)"))
        .plot(Plot::roc("ROC", vec![curve]).log_x())
        .plot(Plot::bars("Detection", ["Known attacks", "Unseen attacks"], bars).y_label("Detected (%)"))
        .plot(Plot::histogram("Scores", &[("Normal", &normal), ("Attack", &attack)]).rule("threshold", 0.1))
        .plot(Plot::heat_map("Search", heat, "Accuracy (%)").x_label("C").y_label("gamma"))
        .plot(Plot::scatter("Memberships", vec![cloud], vec![Contour::new("Sphere", &cone, 2.0)]));
    println!("{}", Page::new("svids-report").section(section).to_html()?);
    Ok(())
}
