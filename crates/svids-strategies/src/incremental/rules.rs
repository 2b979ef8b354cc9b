//! Which rows of a batch each rule examines and adds.

use rand::seq::SliceRandom;
use svids_core::{Label, Rows, TrainingSet, seeded};
use svids_kernels::summed_distances;
use svids_solvers::Svc;

use super::fit::IncrementalFit;
use super::params::Rule;
use crate::Error;
use crate::density::Spread;
use crate::retrain::pick;
use crate::round::least;

/// The rows of a batch that have not been examined yet.
pub(super) struct Pool<'a> {
    rows: &'a Rows<'a>,
    labels: &'a [Label],
    rule: Rule,
    svc: &'a Svc,
    /// Where a rule takes rows in order, the next is last.
    waiting: Vec<usize>,
    /// For each waiting row, whether the other class is at least as similar as its own. It holds until the model changes.
    disagrees: Option<Vec<bool>>,
}

impl<'a> Pool<'a> {
    pub fn new(batch: &'a TrainingSet<'a>, svc: &'a Svc, rule: Rule, seed: u64) -> Self {
        let mut waiting: Vec<usize> = (0..batch.len()).filter(|row| batch.weight(*row) > 0.0).collect();
        if rule == Rule::Random {
            waiting.shuffle(&mut seeded(seed));
        }
        Self { rows: &batch.rows, labels: &batch.labels, rule, svc, waiting, disagrees: None }
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn model_changed(&mut self) {
        self.disagrees = None;
    }

    /// Takes up to `k` rows out of the pool and returns those to add; `None` when no row is left to examine.
    pub fn examine(&mut self, learner: &IncrementalFit, k: usize) -> Result<Option<Vec<usize>>, Error> {
        if self.waiting.is_empty() {
            return Ok(None);
        }
        let rest = self.waiting.len().saturating_sub(k);
        let chosen = match self.rule {
            Rule::Random => return Ok(Some(self.waiting.split_off(rest))),
            Rule::Sisvm | Rule::SisvmMargin => return self.most_similar(learner, rest).map(Some),
            Rule::Kkt => self.violators(learner, &self.waiting, k)?,
            Rule::Pisvm => self.least_probable(learner, k)?,
        };
        let mut taken = chosen.clone();
        taken.sort_unstable();
        self.waiting.retain(|row| taken.binary_search(row).is_err());
        Ok(Some(chosen).filter(|chosen| !chosen.is_empty()))
    }

    /// At most `limit` of `among` that violate the margin, worst first.
    fn violators(&self, learner: &IncrementalFit, among: &[usize], limit: usize) -> Result<Vec<usize>, Error> {
        let labels: Vec<Option<Label>> = among.iter().map(|row| Some(self.labels[*row])).collect();
        let places = learner.model.violators(self.rows.select(among), &labels, self.svc.settings.tolerance, limit)?;
        Ok(pick(among, &places))
    }

    /// Examines all but the `rest` least similar rows.
    fn most_similar(&mut self, learner: &IncrementalFit, rest: usize) -> Result<Vec<usize>, Error> {
        let mut disagrees = self.disagrees.take().map_or_else(|| self.rank_by_similarity(learner), Ok)?;
        let examined = self.waiting.drain(rest..).zip(disagrees.drain(rest..)).rev();
        let (examined, disagree): (Vec<usize>, Vec<bool>) = examined.unzip();
        self.disagrees = Some(disagrees);
        Ok(match self.rule {
            Rule::SisvmMargin => self.violators(learner, &examined, usize::MAX)?,
            _ => examined.into_iter().zip(disagree).filter_map(|(row, disagrees)| disagrees.then_some(row)).collect(),
        })
    }

    /// Similarity is the inverse of a mean distance, which may be zero, so the distances are compared instead.
    fn rank_by_similarity(&mut self, learner: &IncrementalFit) -> Result<Vec<bool>, Error> {
        let (waiting, support) = (self.rows.select(&self.waiting), learner.model.combination());
        let mean_distances = |label: Label| {
            let of_class = |vector: &usize| label.sign() * support.coefficients()[*vector] > 0.0;
            let vectors: Vec<usize> = (0..support.coefficients().len()).filter(of_class).collect();
            let shares = vec![1.0 / vectors.len() as f64; vectors.len()];
            summed_distances(support.kernel(), &waiting, support.vectors().select(&vectors), &shares)
        };
        let distances = [mean_distances(Label::Normal)?, mean_distances(Label::Attack)?];
        let nearest: Vec<f64> = distances[0].iter().zip(&distances[1]).map(|(a, b)| a.min(*b)).collect();
        let mut order: Vec<usize> = (0..self.waiting.len()).collect();
        order
            .sort_unstable_by(|a, b| nearest[*b].total_cmp(&nearest[*a]).then(self.waiting[*b].cmp(&self.waiting[*a])));

        let disagrees = |place: &usize| {
            let other = self.labels[self.waiting[*place]].opposite();
            distances[other.index()][*place] <= nearest[*place]
        };
        let disagrees = order.iter().map(disagrees).collect();
        self.waiting = pick(&self.waiting, &order);
        Ok(disagrees)
    }

    /// Half of `k`, rounded up, from each class.
    fn least_probable(&self, learner: &IncrementalFit, k: usize) -> Result<Vec<usize>, Error> {
        let violators = self.violators(learner, &self.waiting, usize::MAX)?;
        let rows = self.rows.select(&violators);
        let log_densities = |label| -> Result<Vec<f64>, Error> {
            let class = Spread::of(self.svc.kernel, &learner.set.rows, &learner.set.class(label))?;
            let log_density =
                |distance: f64| -0.5 * ((distance - class.mean) / class.deviation).powi(2) - class.deviation.ln();
            Ok(class.centre.distances(&rows)?.into_iter().map(log_density).collect())
        };
        let [normal, attack] = [log_densities(Label::Normal)?, log_densities(Label::Attack)?];
        let of_class = |label: Label| {
            let members = violators.iter().enumerate().filter(|(_, row)| self.labels[**row] == label);
            least(members.map(|(place, row)| (*row, label.sign() * (attack[place] - normal[place]))), k.div_ceil(2))
        };
        Ok(Label::BOTH.into_iter().flat_map(of_class).collect())
    }
}
