//! Plots of measurements.

use serde::Deserialize;
use svids_report::{Grid, Plot, Series};

use super::frame::{Frame, Sources, caption, heading};
use super::selection::{CONFIDENCE, Selection};
use crate::Result;
use crate::error::invalid;
use crate::metrics::{Metric, Metrics, Unit};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    #[serde(rename = "type")]
    kind: Kind,
    x: Option<String>,
    y: Option<String>,
    #[serde(default)]
    series: Vec<String>,
    #[serde(default)]
    panels: Vec<String>,
    x_label: Option<String>,
    y_label: Option<String>,
    #[serde(default)]
    log_x: bool,
    #[serde(default)]
    log_y: bool,
    y_range: Option<[f64; 2]>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Lines,
    Bars,
    Heat,
    Roc,
    Drawn,
}

/// A plot under the name of its file.
type Named = (String, Plot);

/// A mean and its interval; NaN where there is none.
type Estimate = (f64, (f64, f64));

impl Layout {
    /// Whether it shows plots that trials drew, and so needs no metric.
    pub fn is_drawn(&self) -> bool {
        self.kind == Kind::Drawn
    }

    /// The plots, and their notes.
    pub fn show(&self, view: &Frame, sources: Sources) -> Result<(Vec<Named>, Vec<String>)> {
        let far = (self.kind == Kind::Roc).then(|| "far".to_owned());
        let x = self.x.clone().or(far);
        let keys = x.iter().chain(&self.y).chain(&self.series).chain(&self.panels);
        let selection = view.scope.select(sources.results, &keys.collect::<Vec<_>>())?;
        let mut plots = Vec::new();
        if self.is_drawn() {
            let drawn = sources.results.plots.iter().filter(|(origin, _)| view.scope.covers(origin));
            let titled = |plot: &Plot| plot.clone().titled(joined(&view.title, plot.title()));
            plots.extend(drawn.map(|(_, plot)| titled(plot)));
        } else {
            let x = x.ok_or_else(|| invalid!("the plot has no `x`"))?;
            for (values, panel) in selection.by(&self.panels) {
                let title = joined(&view.title, &caption(&self.panels, &values, sources.metrics));
                plots.push(self.style(self.plot(title, &x, &panel, sources.metrics)?));
            }
        }
        let numbered = plots.len() > 1;
        let named = |(index, plot): (usize, Plot)| {
            let name = if numbered { format!("{}.{}", view.name, index + 1) } else { view.name.clone() };
            let title = format!("{}{}", plot.title(), view.mark(sources.results));
            (name, plot.titled(title))
        };
        Ok((plots.into_iter().enumerate().map(named).collect(), view.notes(&selection, sources)))
    }

    fn plot(&self, title: String, x: &String, panel: &Selection, metrics: &Metrics) -> Result<Plot> {
        let (metric, x_key) = (metrics.get(panel.metric())?, std::slice::from_ref(x));
        let several = panel.by(&["metric".to_owned()]).len() > 1;
        let y_label = match (metric.unit, panel.seeds()) {
            (Unit::Rate, _) if several => "Per cent".to_owned(),
            _ if several => String::new(),
            (_, seeds @ 2..) if self.kind != Kind::Heat => format!("{}, {seeds} seeds", metric.heading()),
            _ => metric.heading(),
        };
        let groups =
            panel.by(&self.series).into_iter().map(|(values, group)| (caption(&self.series, &values, metrics), group));
        if self.kind == Kind::Heat {
            let y = self.y.as_ref().ok_or_else(|| invalid!("a heat map needs `y`"))?;
            return Ok(Plot::heat_map(title, grid(panel, x, y, metric)?, y_label)
                .x_label(heading(x))
                .y_label(heading(y)));
        }
        if self.kind == Kind::Bars {
            let slots: Vec<Vec<&str>> = panel.by(x_key).into_iter().map(|(values, _)| values).collect();
            let bars = |(name, group): (String, Selection)| {
                let bars = slots.iter().map(|slot| estimate(&group.at(x_key, slot), metrics));
                let (means, ranges): (Vec<_>, Vec<_>) = bars.collect::<Result<_>>()?;
                Ok(Series::values(name, means).ranges(ranges))
            };
            let names = slots.iter().map(|slot| caption(x_key, slot, metrics));
            return Ok(Plot::bars(title, names, groups.map(bars).collect::<Result<_>>()?).y_label(y_label));
        }
        let x_scale = if self.kind == Kind::Roc { 100.0 } else { 1.0 };
        let xs = positions(panel, x)?;
        let line = |(name, group): (String, Selection)| {
            // A series that lacks the key, such as a baseline, is drawn as a horizontal line.
            let at = |(position, text): &(f64, &str)| {
                Ok((position * x_scale, estimate(&group.at(x_key, &[text]), metrics)?))
            };
            let points: Vec<(f64, Estimate)> = xs.iter().map(at).collect::<Result<_>>()?;
            Ok(Series::new(name, points.iter().map(|(x, y)| (*x, y.0))).ranges(points.iter().map(|(_, y)| y.1)))
        };
        let plot = Plot::lines(title, groups.map(line).collect::<Result<_>>()?).y_label(y_label);
        Ok(if self.kind == Kind::Roc { plot.x_label("False alarms (%)").log_x() } else { plot.x_label(heading(x)) })
    }

    fn style(&self, plot: Plot) -> Plot {
        let plot = self.x_label.iter().fold(plot, Plot::x_label);
        let plot = self.y_label.iter().fold(plot, Plot::y_label);
        let plot = self.y_range.iter().fold(plot, |plot, [low, high]| plot.y_range(*low, *high));
        let plot = if self.log_x { plot.log_x() } else { plot };
        if self.log_y { plot.log_y() } else { plot }
    }
}

fn joined(title: &str, part: &str) -> String {
    if part.is_empty() { title.to_owned() } else { format!("{title}: {part}") }
}

fn estimate(group: &Selection, metrics: &Metrics) -> Result<Estimate> {
    let metric = metrics.get(group.metric())?;
    let Some(summary) = group.summary(metric.scale())? else { return Ok((f64::NAN, (f64::NAN, f64::NAN))) };
    let interval = summary.interval(CONFIDENCE)?;
    let ceiling = if metric.unit == Unit::Rate { 100.0 } else { f64::INFINITY };
    let floor = if summary.min >= 0.0 { 0.0 } else { f64::NEG_INFINITY };
    let range =
        if summary.count > 1 { (interval.low.max(floor), interval.high.min(ceiling)) } else { (f64::NAN, f64::NAN) };
    Ok((summary.mean, range))
}

/// The values of `key` as numbers, rising, each with its spelling.
fn positions<'a>(selection: &Selection<'a>, key: &String) -> Result<Vec<(f64, &'a str)>> {
    let texts = selection.by(std::slice::from_ref(key)).into_iter().map(|(values, _)| values[0]);
    let number = |text: &'a str| Ok((text.parse().map_err(|_| invalid!("{key} = {text} is not a number"))?, text));
    let mut positions: Vec<(f64, &str)> = texts.filter(|text| !text.is_empty()).map(number).collect::<Result<_>>()?;
    positions.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(positions)
}

fn grid(panel: &Selection, x: &String, y: &String, metric: &Metric) -> Result<Grid> {
    let (xs, ys) = (positions(panel, x)?, positions(panel, y)?);
    let mut values = Vec::new();
    for (_, row) in &ys {
        let row = panel.at(std::slice::from_ref(y), &[row]);
        for (_, column) in &xs {
            let cell = row.at(std::slice::from_ref(x), &[column]).summary(metric.scale())?;
            values.push(cell.map_or(f64::NAN, |summary| summary.mean));
        }
    }
    let [xs, ys] = [xs, ys].map(|positions| positions.into_iter().map(|position| position.0).collect());
    Ok(Grid { xs, ys, values })
}
