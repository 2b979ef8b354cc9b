//! `svids eval`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use svids::{ColumnSpec, Detector, Evaluation, Label};
use svids_report::{Cell, Page, Plot, Section, Series, Table};

use crate::options::{Labelled, check_output};
use crate::terminal::{self, Progress};
use crate::{inspect, json};

#[derive(clap::Args)]
pub struct Arguments {
    /// The model to test
    model: PathBuf,
    #[command(flatten)]
    data: Labelled,
    /// Print one JSON object, with rates as fractions
    #[arg(long)]
    json: bool,
    /// Also write a page with the ROC curve and the spread of scores
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if let Some(report) = &self.report {
            check_output(report, self.data.paths().chain([&self.model]))?;
        }
        let progress = Progress::default();
        let inputs = self.data.start(&progress)?;
        let detector = Detector::load(&self.model)?;
        let columns = self.data.columns(ColumnSpec::default());
        let evaluation = detector.evaluate_from(&inputs, &columns, &progress.show("score"))?;
        drop(progress);
        if let Some(report) = &self.report {
            let page = self.page(&detector, &evaluation).to_html()?;
            fs::write(report, page).with_context(|| format!("cannot write {}", report.display()))?;
        }
        if self.json {
            return json::print(&evaluation);
        }
        Ok(terminal::print(tables(&evaluation).map(|table| table.to_text()).collect::<Vec<_>>().join("\n"))?)
    }

    fn page(&self, detector: &Detector, evaluation: &Evaluation) -> Page {
        let mut plots = Section::new("Scores");
        if let Some(roc) = &evaluation.roc {
            let points = roc.thinned(500).into_iter().map(|point| (point.false_alarm_rate, point.detection_rate));
            plots = plots.plot(Plot::roc("ROC curve", vec![Series::new("Every threshold", points)]));
        }
        let classes = [("Normal", Label::Normal), ("Attack", Label::Attack)].map(|(name, class)| {
            let scored = evaluation.scores.iter().zip(&evaluation.labels);
            (name, scored.filter(|(_, label)| **label == class).map(|(score, _)| *score).collect::<Vec<_>>())
        });
        let present: Vec<_> =
            classes.iter().filter(|(_, all)| !all.is_empty()).map(|(name, all)| (*name, &all[..])).collect();
        let spread =
            Plot::histogram("Scores by class", &present).x_label("Score").rule("threshold", evaluation.threshold);

        let mut model = Table::new("", ["Property", "Value"]);
        inspect::facts(&detector.summary()).into_iter().for_each(|(name, value)| model.push([name.to_owned(), value]));
        let inputs: Vec<_> = self.data.paths().map(|path| path.to_string_lossy()).collect();
        Page::new(format!("Evaluation of {}", self.model.display()))
            .subtitle(format!("On {}", inputs.join(", ")))
            .section(tables(evaluation).fold(Section::new("Rates"), Section::table))
            .section(plots.plot(spread))
            .section(Section::new("Model").table(model))
    }
}

/// A rate in per cent, or a dash where the data has no class to measure it on.
pub fn percent(rate: Option<f64>) -> Cell {
    rate.map_or(Cell::Missing, Cell::percent)
}

fn tables(evaluation: &Evaluation) -> impl Iterator<Item = Table> {
    let counts = evaluation.confusion;
    let mut overall = Table::new("Overall", ["Measure", "Value"]);
    for (measure, value) in [
        ("Accuracy (%)", percent(evaluation.accuracy)),
        ("Detection rate (%)", percent(evaluation.detection_rate)),
        ("False-alarm rate (%)", percent(evaluation.false_alarm_rate)),
        ("Precision (%)", percent(evaluation.precision)),
        ("AUC", evaluation.auc.map_or(Cell::Missing, |auc| Cell::number(auc, 4))),
        ("True positives", counts.true_positives.into()),
        ("False negatives", counts.false_negatives.into()),
        ("False positives", counts.false_positives.into()),
        ("True negatives", counts.true_negatives.into()),
    ] {
        overall.push([measure.into(), value]);
    }
    if evaluation.unlabelled > 0 {
        overall.push([Cell::from("Unlabelled, so not counted"), evaluation.unlabelled.into()]);
    }
    let mut by_type =
        Table::new("By type of attack", ["Type", "Samples", "Detected", "Detection rate (%)", "In training"]);
    for (name, rate) in &evaluation.attack_types {
        let seen = if rate.seen_in_training { "yes" } else { "no" };
        by_type.push([
            name.as_str().into(),
            rate.records.into(),
            rate.alerts.into(),
            Cell::percent(rate.detection_rate),
            seen.into(),
        ]);
    }
    std::iter::once(overall).chain((!evaluation.attack_types.is_empty()).then_some(by_type))
}
