//! What a plot shows. The modules below draw it.

mod axis;
mod contour;
mod frame;
mod marks;

use crate::Error;

/// Named points: a line, one colour of bars, or a cloud.
#[derive(Debug, Clone, PartialEq)]
pub struct Series {
    name: String,
    points: Vec<(f64, f64)>,
    ranges: Vec<(f64, f64)>,
    sizes: Vec<f64>,
}

impl Series {
    /// The points `(x, y)`, in the order in which a line joins them.
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { name: name.into(), points: points.into_iter().collect(), ranges: Vec::new(), sizes: Vec::new() }
    }

    /// One value for each group of a bar chart; NaN leaves a gap.
    pub fn values(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name, values.into_iter().enumerate().map(|(group, value)| (group as f64, value)))
    }

    /// A `(low, high)` for each point: a band around a line, or whiskers on bars.
    pub fn ranges(mut self, ranges: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.ranges = ranges.into_iter().collect();
        self
    }

    /// A size from 0 to 1 for each point of a scatter plot.
    pub fn sizes(mut self, sizes: impl IntoIterator<Item = f64>) -> Self {
        self.sizes = sizes.into_iter().collect();
        self
    }
}

/// Values sampled on a rectangular lattice.
#[derive(Debug, Clone, PartialEq)]
pub struct Grid {
    /// The columns' positions, rising.
    pub xs: Vec<f64>,
    /// The rows' positions, rising.
    pub ys: Vec<f64>,
    /// Row after row: the value at `(xs[i], ys[j])` is `values[j * xs.len() + i]`. NaN is a hole.
    pub values: Vec<f64>,
}

impl Grid {
    fn at(&self, column: usize, row: usize) -> f64 {
        self.values.get(row * self.xs.len() + column).copied().unwrap_or(f64::NAN)
    }
}

/// The curve along which a sampled function has one value.
#[derive(Debug, Clone, PartialEq)]
pub struct Contour {
    name: String,
    segments: Vec<[(f64, f64); 2]>,
}

impl Contour {
    /// Where `grid` crosses `level`. A contour named like a series takes its colour.
    pub fn new(name: impl Into<String>, grid: &Grid, level: f64) -> Self {
        Self { name: name.into(), segments: contour::segments(grid, level) }
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Marks {
    Lines(Vec<Series>),
    Bars { groups: Vec<String>, series: Vec<Series> },
    Steps(Vec<Series>),
    Heat { grid: Grid, label: String },
    Scatter { series: Vec<Series>, contours: Vec<Contour> },
}

#[derive(Debug, Clone, Default, PartialEq)]
struct AxisStyle {
    label: String,
    log: bool,
    range: Option<(f64, f64)>,
}

/// A chart, drawn by [`Plot::to_svg`].
#[derive(Debug, Clone, PartialEq)]
pub struct Plot {
    title: String,
    marks: Marks,
    x: AxisStyle,
    y: AxisStyle,
    rules: Vec<(String, f64)>,
    notes: Vec<String>,
}

impl Plot {
    fn new(title: impl Into<String>, marks: Marks) -> Self {
        let (x, y) = Default::default();
        Self { title: title.into(), marks, x, y, rules: Vec::new(), notes: Vec::new() }
    }

    /// One line for each series.
    pub fn lines(title: impl Into<String>, series: Vec<Series>) -> Self {
        Self::new(title, Marks::Lines(series))
    }

    /// ROC curves from `(false-alarm rate, detection rate)` as fractions, shown in per cent.
    /// Add [`Plot::log_x`] to spread out the low false-alarm rates.
    pub fn roc(title: impl Into<String>, mut series: Vec<Series>) -> Self {
        for series in &mut series {
            series
                .points
                .iter_mut()
                .chain(&mut series.ranges)
                .for_each(|pair| *pair = (100.0 * pair.0, 100.0 * pair.1));
        }
        Self::lines(title, series).x_label("False alarms (%)").y_label("Detected (%)").y_range(0.0, 100.0)
    }

    /// A cluster of bars for each group, with one bar for each series made by [`Series::values`].
    pub fn bars(
        title: impl Into<String>,
        groups: impl IntoIterator<Item = impl Into<String>>,
        series: Vec<Series>,
    ) -> Self {
        Self::new(title, Marks::Bars { groups: groups.into_iter().map(Into::into).collect(), series })
    }

    /// Overlaid histograms of named samples on shared bins, each in per cent of its own sample.
    pub fn histogram(title: impl Into<String>, samples: &[(&str, &[f64])]) -> Self {
        const BINS: usize = 60;
        let (low, high) = axis::extent(samples.iter().flat_map(|(_, sample)| sample.iter().copied()));
        let width = high / BINS as f64 - low / BINS as f64;
        let outline = |(name, sample): &(&str, &[f64])| {
            let mut counts = [0_usize; BINS];
            for value in sample.iter().filter(|value| !value.is_nan()) {
                counts[(((value - low) / width) as usize).min(BINS - 1)] += 1;
            }
            let total = counts.iter().sum::<usize>().max(1) as f64;
            let top =
                |bin: usize| [bin, bin + 1].map(|edge| (low + edge as f64 * width, 100.0 * counts[bin] as f64 / total));
            Series::new(*name, (0..BINS).flat_map(top))
        };
        Self::new(title, Marks::Steps(samples.iter().map(outline).collect())).y_label("Share (%)")
    }

    /// One coloured cell for each value, with the first of the highest outlined. Colours follow the values' ranks, so that
    /// differences among the best stay visible; `label` names the values.
    pub fn heat_map(title: impl Into<String>, grid: Grid, label: impl Into<String>) -> Self {
        Self::new(title, Marks::Heat { grid, label: label.into() })
    }

    /// Clouds of points under contour lines.
    pub fn scatter(title: impl Into<String>, series: Vec<Series>, contours: Vec<Contour>) -> Self {
        Self::new(title, Marks::Scatter { series, contours })
    }

    /// Names the horizontal axis.
    pub fn x_label(mut self, label: impl Into<String>) -> Self {
        self.x.label = label.into();
        self
    }

    /// Names the vertical axis.
    pub fn y_label(mut self, label: impl Into<String>) -> Self {
        self.y.label = label.into();
        self
    }

    /// Makes the horizontal axis logarithmic. Points at or below zero are left out.
    pub fn log_x(mut self) -> Self {
        self.x.log = true;
        self
    }

    /// Makes the vertical axis logarithmic. Points at or below zero are left out.
    pub fn log_y(mut self) -> Self {
        self.y.log = true;
        self
    }

    /// Fixes the horizontal axis, which otherwise fits the data.
    pub fn x_range(mut self, low: f64, high: f64) -> Self {
        self.x.range = Some((low, high));
        self
    }

    /// Fixes the vertical axis, which otherwise fits the data.
    pub fn y_range(mut self, low: f64, high: f64) -> Self {
        self.y.range = Some((low, high));
        self
    }

    /// Adds a named, dashed vertical line, such as a threshold.
    pub fn rule(mut self, name: impl Into<String>, x: f64) -> Self {
        self.rules.push((name.into(), x));
        self
    }

    /// Replaces the title.
    pub fn titled(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Adds a remark that a page shows below the plot.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// The title.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The remarks added by [`Plot::note`].
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The plot as an SVG document.
    pub fn to_svg(&self) -> Result<String, Error> {
        marks::draw(self)
    }
}
