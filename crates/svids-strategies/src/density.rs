use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use svids_core::{Label, Row, Rows, TrainingSet, seeded};
use svids_kernels::Combination;
use svids_solvers::{Fit, Kernel, Svc};

use crate::Error;
use crate::retrain::{check_labelled, retrain};

/// A class's size costs the square of its rows, so that of a larger class is taken from a sample of this many.
const SAMPLE: usize = 2048;

/// A class counts as at least this share of the other's size. One made of duplicates has no size, and so infinite density.
const MIN_SIZE_RATIO: f64 = 0.01;

/// Sizes below this share of the rows' length are rounding noise.
const NOISE: f64 = 1e-3;

/// Class costs in inverse proportion to the classes' densities in kernel space, as in DC-TSVM.
///
/// A class's density is its number of rows over their mean distance to its centre. The larger class keeps C, and the
/// smaller gets `a * C * density(larger) / density(smaller)`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DensityCosts {
    /// A further factor on the smaller class's cost.
    pub a: f64,
}

impl Default for DensityCosts {
    fn default() -> Self {
        Self { a: 1.0 }
    }
}

impl DensityCosts {
    /// The factors on C for normal and attack rows. Weights must be whole numbers.
    pub fn class_weights(&self, kernel: Kernel, set: &TrainingSet<'_>) -> Result<[f64; 2], Error> {
        check_labelled(set)?;
        self.of(kernel, &set.repeated()?)
    }

    /// The cost-sensitive SVM: one fit with these costs in place of the class weights of `svc`.
    pub fn fit(&self, svc: &Svc, set: &TrainingSet<'_>) -> Result<Fit, Error> {
        retrain(&svc.clone().class_weights(self.class_weights(svc.kernel, set)?), &mut set.view())
    }

    /// The factors for a checked set, in which each row counts once.
    pub(crate) fn of(&self, kernel: Kernel, set: &TrainingSet<'_>) -> Result<[f64; 2], Error> {
        svids_kernels::Error::check_positive("a", self.a)?;
        let classes = Label::BOTH.map(|label| set.class(label));
        let spreads = [Spread::of(kernel, &set.rows, &classes[0])?, Spread::of(kernel, &set.rows, &classes[1])?];
        let floor = spreads.iter().map(|spread| (MIN_SIZE_RATIO * spread.mean).max(spread.noise)).fold(0.0, f64::max);
        let density = |class: usize| classes[class].len() as f64 / spreads[class].mean.max(floor);
        let smaller = usize::from(classes[1].len() <= classes[0].len());
        let mut weights = [1.0; 2];
        weights[smaller] = self.a * density(1 - smaller) / density(smaller);
        Ok(weights)
    }
}

/// A class's centre in kernel space, and its members' distances from it.
pub(crate) struct Spread {
    pub centre: Combination,
    pub mean: f64,
    pub deviation: f64,
    /// The least distance that means anything; above zero.
    pub noise: f64,
}

impl Spread {
    pub fn of(kernel: Kernel, rows: &Rows<'_>, members: &[usize]) -> Result<Self, Error> {
        let sample = if members.len() <= SAMPLE {
            rows.select(members)
        } else {
            rows.select(&members.sample(&mut seeded(0), SAMPLE).copied().collect::<Vec<_>>())
        };
        let centre = Combination::mean(kernel, &sample, None)?;
        // The centre's own rows give its length as well as their distances, so one kernel matrix serves for both.
        let dots = centre.project(&sample)?;
        let squared_norm: f64 = dots.iter().zip(centre.coefficients()).map(|(dot, share)| dot * share).sum();
        let distance =
            |(row, dot): (Row<'_>, f64)| f64::max(kernel.diagonal(row) - 2.0 * dot + squared_norm, 0.0).sqrt();
        let distances = svids_eval::Summary::of(&Vec::from_iter(centre.vectors().iter().zip(dots).map(distance)))?;
        let noise = (NOISE * squared_norm.abs().sqrt()).max(f64::from(f32::MIN_POSITIVE));
        Ok(Self { centre, mean: distances.mean, deviation: distances.deviation.max(noise), noise })
    }
}
