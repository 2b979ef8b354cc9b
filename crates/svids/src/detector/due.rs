//! Scores and explains the windows that running processes have completed.

use svids_core::Row;
use svids_datasets::symbol_of;

use super::Scorer;
use super::explain::Explainer;
use crate::model::Assessment;
use crate::{CallTraces, Features, Result, Samples, WindowVerdict};

/// Windows from [`Live::take_due`](crate::Live::take_due), which any thread may score in any order.
#[derive(Debug)]
pub struct DueWindows<'a> {
    pub(super) scorer: &'a Scorer,
    /// Each lacks all that comes from its score.
    pub(super) verdicts: Vec<WindowVerdict>,
    pub(super) windows: CallTraces,
}

impl DueWindows<'_> {
    /// The verdict of each window.
    pub fn score(self) -> Result<Vec<WindowVerdict>> {
        let Self { scorer, mut verdicts, windows } = self;
        if verdicts.is_empty() {
            return Ok(verdicts);
        }
        let (Scorer { model, calibration, ageing, .. }, windows) = (scorer, Samples::Traces(windows));
        let assessment = model.assess(&windows, &mut Default::default())?;
        let (unseen, Assessment { rows, scores, .. }) = (model.has_unseen(&windows, &assessment)?, assessment);
        for (row, verdict) in verdicts.iter_mut().enumerate() {
            (verdict.score, verdict.unseen) = (scores[row], unseen[row]);
            verdict.threshold = calibration.threshold + ageing.rise(verdict.calls);
            verdict.alert = verdict.score > verdict.threshold;
            if let (true, Samples::Traces(CallTraces { names, calls })) = (verdict.alert, &windows) {
                verdict.window = calls[row].iter().map(|call| names[*call as usize].clone()).collect();
                (verdict.grams, verdict.usual_shares) =
                    grams(scorer, &verdict.window, rows.row(row))?.into_iter().unzip();
            }
        }
        let families = model.name_alerts(&rows, verdicts.iter().map(|verdict| verdict.alert))?;
        verdicts.iter_mut().zip(families).for_each(|(verdict, family)| verdict.family = family);
        Ok(verdicts)
    }
}

/// The runs of calls that most raised a window's score, each with the share of normal windows that hold it.
fn grams(scorer: &Scorer, window: &[String], row: Row<'_>) -> Result<Vec<(String, f64)>> {
    let explainer = scorer.explainer()?;
    let (Features::Traces { grams, .. }, Explainer::Sparse { usual, .. }) = (&scorer.model.features, explainer) else {
        return Ok(Vec::new());
    };
    let symbols: Vec<u32> = window.iter().map(|call| symbol_of(call)).collect();
    let name = |symbol: &u32| Some(&*window[symbols.iter().position(|other| other == symbol)?]);
    let spelt = |column: usize| {
        let (_, gram) = grams.columns_of(&symbols).find(|(other, _)| *other as usize == column)?;
        Some((gram.iter().filter_map(name).collect::<Vec<_>>().join(" "), usual.share(column)))
    };
    Ok(explainer.explain(row).reasons.into_iter().filter_map(spelt).collect())
}
