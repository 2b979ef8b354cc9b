use serde::{Deserialize, Serialize};

/// How the scores of a model's members become one score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Join {
    /// The weighted sum of the scores as they are.
    Sum {
        /// One for each member.
        weights: Vec<f64>,
    },
    /// The weighted sum of the scores, each in standard deviations from its mean on held-out normal samples.
    StandardSum {
        /// One for each member.
        weights: Vec<f64>,
        /// Each member's mean and standard deviation.
        moments: Vec<(f64, f64)>,
    },
}

impl Join {
    /// The number of members that it joins.
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Sum { weights } => weights.len(),
            Self::StandardSum { weights, moments } => weights.len().min(moments.len()),
        }
    }

    /// One score for each sample, from one list of scores for each member.
    pub(crate) fn apply(&self, scores: &[Vec<f64>]) -> Vec<f64> {
        let term = |member: usize, score: f64| match self {
            Self::Sum { weights } => weights[member] * score,
            Self::StandardSum { weights, moments } => weights[member] * (score - moments[member].0) / moments[member].1,
        };
        let joined =
            |row: usize| (0..self.len().min(scores.len())).map(|member| term(member, scores[member][row])).sum();
        (0..scores.first().map_or(0, Vec::len)).map(joined).collect()
    }

    /// Whether the rule depends on the scores of held-out normal samples.
    pub(crate) fn is_calibrated(&self) -> bool {
        !matches!(self, Self::Sum { .. })
    }

    /// Takes each member's scores of held-out normal samples, after training and after every update.
    pub(crate) fn calibrate(&mut self, scores: &[Vec<f64>]) {
        if let Self::StandardSum { moments, .. } = self {
            for (moments, summary) in
                moments.iter_mut().zip(scores.iter().map(|scores| svids_eval::Summary::of(scores)))
            {
                if let Some(summary) = summary.ok().filter(|summary| summary.deviation > 0.0) {
                    *moments = (summary.mean, summary.deviation);
                }
            }
        }
    }
}
