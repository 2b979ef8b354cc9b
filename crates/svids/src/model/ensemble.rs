//! What the default detector adds to its SVM, if it has one.

use svids_core::Rows;
use svids_eval::Tail;
use svids_novelty::{KernelSpan, SeriesNovelty, SeriesState};
use svids_solvers::KernelModel;

use super::output::novelties;
use super::retained::Retained;
use super::trees::Trees;
use crate::{Result, Samples};

/// The rows of a series that its covariance and its threshold follow: two days, at one row a minute.
pub(crate) const RECENT_ROWS: usize = 2880;
/// The surprisal of the outermost twentieth of the normal samples.
const NEAR_BOUNDARY: f64 = 3.0;

/// The model of normal samples.
#[derive(Debug, Clone)]
pub(crate) enum Novelty {
    /// Beside an SVM, the logarithm of the span's score counts `weight` times.
    Span {
        span: Box<KernelSpan>,
        weight: f64,
    },
    Series(Box<SeriesNovelty>),
}

impl Novelty {
    /// How unlike normal samples each row is. `state` is that of the series that the rows continue.
    pub(crate) fn scores(&self, rows: &Rows<'_>, state: &mut SeriesState) -> Result<Vec<f64>> {
        Ok(match self {
            Self::Span { span, .. } => span.scores(rows)?,
            Self::Series(series) => series.scores(rows, state)?,
        })
    }
}

/// SVDD's sphere around the landmarks. The span takes any sample near a landmark for normal, even near an odd one. The
/// sphere leaves odd landmarks outside, but holes in the data inside. So each sees what the other misses.
#[derive(Debug, Clone)]
pub(crate) struct Sphere {
    pub(crate) model: KernelModel,
    /// The distribution of [`Sphere::scores`] over the held-out normal samples.
    pub(crate) tail: Option<Tail>,
}

impl Sphere {
    pub(crate) fn scores(&self, rows: &Rows<'_>) -> Result<Vec<f64>> {
        novelties(&self.model, rows)
    }

    /// How surprising each row is among those near the boundary. Deep inside, a sphere's score means nothing.
    pub(super) fn surprisals(&self, rows: &Rows<'_>) -> Result<Vec<f64>> {
        let Some(tail) = self.tail.as_ref().filter(|_| !rows.is_empty()) else { return Ok(Vec::new()) };
        Ok(self.scores(rows)?.into_iter().map(|score| (tail.surprisal(score) - NEAR_BOUNDARY).max(0.0)).collect())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Ensemble {
    pub(crate) novelty: Option<Novelty>,
    /// Present for a table while there is no SVM.
    pub(crate) sphere: Option<Sphere>,
    pub(crate) trees: Option<Trees>,
    /// The distribution of the raw scores of held-out normal samples. A series has none.
    pub(crate) tail: Option<Tail>,
    /// Beside an SVM, the distribution of the span's own scores.
    pub(crate) span_tail: Option<Tail>,
    /// The span of the false alarms that were fed back, under a narrow kernel.
    pub(crate) corrections: Option<KernelSpan>,
    pub(crate) retained: Retained,
}

impl Ensemble {
    pub(crate) fn is_series(&self) -> bool {
        matches!(self.novelty, Some(Novelty::Series(_)))
    }

    /// Adds its members' outputs to `scores`, which hold the SVM's if there is one. Returns the novelties.
    pub(super) fn add_outputs(
        &self,
        scores: &mut [f64],
        has_svm: bool,
        (samples, rows): (&Samples, &Rows<'_>),
        state: &mut SeriesState,
    ) -> Result<Vec<f64>> {
        let mut add = |outputs: &[f64], term: &dyn Fn(f64) -> f64| {
            scores.iter_mut().zip(outputs).for_each(|(score, output)| *score += term(*output));
        };
        if let (Some(trees), Samples::Table(table)) = (&self.trees, samples) {
            add(&trees.margins(table)?, &|margin| margin);
        }
        let Some(novelty) = &self.novelty else { return Ok(Vec::new()) };
        let novelties = novelty.scores(rows, state)?;
        add(&novelties, &|score| match novelty {
            Novelty::Series(_) => score,
            Novelty::Span { weight, .. } if has_svm => weight * score.ln(),
            // Without a calibration the threshold is zero, which is then where the span's score is 1.
            Novelty::Span { .. } => score - 1.0,
        });
        Ok(novelties)
    }

    /// Scales each high score by the share of its row's feature vector that lies outside the span of the corrections.
    pub(super) fn correct(&self, scores: &mut [f64], rows: &Rows<'_>) -> Result<()> {
        let Some(corrections) = &self.corrections else { return Ok(()) };
        // Rows that score below 1 are far from alerting, and are most of all rows.
        let high: Vec<usize> = (0..scores.len()).filter(|row| scores[*row] > 1.0).collect();
        for (row, novelty) in high.iter().zip(corrections.scores(&rows.select(&high))?) {
            scores[*row] *= -(-novelty).exp_m1();
        }
        Ok(())
    }
}
