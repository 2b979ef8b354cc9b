//! A fuzzy SVM on synthetic points in the plane, drawn with its memberships, spheres, hyperplanes and boundary.

use rand::RngExt;
use serde::Deserialize;
use svids_core::{Label, Rows};
use svids_fuzzy::{FuzzyFit, FuzzyParams, FuzzySvc, Kernel, Membership};
use svids_report::{Contour, Grid, Plot, Series};

use crate::Result;
use crate::data::DataSource;
use crate::trial::{Context, Outcome, Trial};

const NAMES: [&str; 2] = ["Normal", "Attack"];
/// Half the width and half the height of the picture.
const EXTENT: [f64; 2] = [4.5, 3.0];
const LATTICE: usize = 150;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plane {
    title: String,
    /// The points in the two clouds.
    points: u16,
    /// The points scattered over the whole picture, whatever their label.
    outliers: u16,
    kernel: Kernel,
    c: f64,
    #[serde(default)]
    fuzzy: FuzzyParams,
}

impl Trial for Plane {
    fn data(&self) -> Option<&DataSource> {
        None
    }

    fn run(&self, context: &Context, out: &mut Outcome) -> Result<()> {
        let (rows, labels) = self.draw_points(context.seed)?;
        let fuzzy = FuzzySvc::new(self.kernel).params(self.fuzzy).c(self.c).fit(&rows, &labels)?;
        let point = |row: &usize| (f64::from(rows.values()[2 * row]), f64::from(rows.values()[2 * row + 1]));
        let cloud = |name: &str, belongs: &dyn Fn(&usize) -> bool| {
            let members = || (0..rows.len()).filter(belongs);
            Series::new(name, members().map(|row| point(&row))).sizes(members().map(|row| fuzzy.memberships[row]))
        };
        let kept = |row: &usize| fuzzy.memberships[*row] > 0.0;
        let mut series =
            Label::BOTH.map(|label| cloud(NAMES[label.index()], &|row| kept(row) && labels[*row] == label)).to_vec();
        if !(0..rows.len()).all(|row| kept(&row)) {
            series.push(cloud("Dropped", &|row| !kept(row)));
        }
        let plot = Plot::scatter(&self.title, series, self.contours(&fuzzy)?);
        out.draw(plot.x_range(-EXTENT[0], EXTENT[0]).y_range(-EXTENT[1], EXTENT[1]));
        out.put("rows_kept", (0..rows.len()).filter(kept).count() as f64);
        Ok(())
    }
}

impl Plane {
    fn draw_points(&self, seed: u64) -> Result<(Rows<'static>, Vec<Label>)> {
        let mut random = svids_core::seeded(seed);
        let total = usize::from(self.points) + usize::from(self.outliers);
        let labels: Vec<Label> = (0..total).map(|row| Label::from(row % 2 == 1)).collect();
        let mut values = Vec::new();
        for (row, label) in labels.iter().enumerate() {
            let point = if row < usize::from(self.points) {
                [1.4, 0.4]
                    .map(|centre| centre * label.sign() + (0..4).map(|_| random.random_range(-0.6..0.6)).sum::<f64>())
            } else {
                EXTENT.map(|extent| random.random_range(-0.95..0.95) * extent)
            };
            values.extend(point.map(|value| value as f32));
        }
        Ok((Rows::dense(total, 2, values)?, labels))
    }

    fn contours(&self, fuzzy: &FuzzyFit) -> Result<Vec<Contour>> {
        let ticks =
            |extent: f64| (0..=LATTICE).map(|tick| extent * (2.0 * tick as f64 / LATTICE as f64 - 1.0)).collect();
        let [xs, ys]: [Vec<f64>; 2] = EXTENT.map(ticks);
        let values: Vec<f32> = ys.iter().flat_map(|y| xs.iter().flat_map(|x| [*x as f32, *y as f32])).collect();
        let lattice = Rows::dense(xs.len() * ys.len(), 2, values)?;
        let contour = |name, values, level| Contour::new(name, &Grid { xs: xs.clone(), ys: ys.clone(), values }, level);

        let mut contours = vec![contour("Boundary", fuzzy.fit.model.decision_values(&lattice)?, 0.0)];
        let Some(geometry) = fuzzy.membership_function.geometry() else { return Ok(contours) };
        for label in Label::BOTH {
            let sphere = geometry.sphere(label);
            contours.push(contour(NAMES[label.index()], sphere.centre().distances(&lattice)?, sphere.radius()));
        }
        if self.fuzzy.membership == Membership::Hyperplane {
            let from_midway = geometry.heights(&lattice)?.iter().map(|height| (height - 0.5).abs()).collect();
            contours.push(contour("Hyperplanes", from_midway, 0.5));
        }
        Ok(contours)
    }
}
