//! Names the family of an alert, by one small sphere around each type of attack.

use svids_core::{Rows, TrainingSet};
use svids_kernels::Kernel;
use svids_solvers::Settings;

use super::base::BaseModel;
use super::hyperparameters::Hyperparameters;
use super::output::novelties;
use crate::{Features, Result, Samples};

/// With more names than this, labels are more likely notes than types.
pub(crate) const MOST_TYPES: usize = 64;
/// What an alert names as its family if it resembles none. No label has this name, which means "not labelled".
pub const UNKNOWN_FAMILY: &str = "unknown";
/// The type of attacks whose labels give none.
const UNNAMED: [&str; 2] = ["", "attack"];
/// The most rows of one type that are learnt at a time.
const FAMILY_SAMPLE: usize = 400;
const NU: f64 = 0.05;
/// The greatest novelty at which a sample still resembles a family.
const RESEMBLANCE: f64 = 2.0;

/// The type of attack in training that a sample is most like.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Family<'a> {
    /// Its label.
    pub name: &'a str,
    /// Whether the sample is near enough to be taken for one.
    pub resembles: bool,
}

/// A sphere for each type of attack, on the model's features.
#[derive(Debug, Clone)]
pub(crate) struct Families {
    pub(crate) kernel: Kernel,
    pub(crate) spheres: Vec<(String, BaseModel)>,
}

impl Families {
    pub(crate) fn new(kernel: Kernel) -> Self {
        Self { kernel, spheres: Vec::new() }
    }

    /// One name for all attacks, such as `1` or `malicious`, says nothing.
    pub(crate) fn is_choice(&self) -> bool {
        self.spheres.len() > 1
    }

    /// Updates known types and adds new ones while there is room. `attacks` has the rows of each type, by name.
    pub(crate) fn learn(
        &mut self,
        features: &Features,
        samples: &Samples,
        attacks: &[(String, Vec<usize>)],
        settings: &Settings,
    ) -> Result<()> {
        for (name, rows) in attacks.iter().filter(|(name, _)| !UNNAMED.contains(&name.as_str())) {
            let known = self.spheres.iter().position(|(other, _)| other.to_lowercase() == name.to_lowercase());
            if known.is_none() && self.spheres.len() >= MOST_TYPES {
                continue;
            }
            let rows = features.transform(&samples.select(&rows[..rows.len().min(FAMILY_SAMPLE)]))?;
            // A one-class model encloses the rows that it is given as normal.
            let set = TrainingSet::normal(rows);
            match known {
                Some(known) => self.spheres[known].1.update(&set, settings, 0)?,
                None => {
                    let sphere = BaseModel::fit(Hyperparameters::svdd(self.kernel, NU), &set, settings, 0)?;
                    self.spheres.push((name.clone(), sphere));
                }
            }
        }
        Ok(())
    }

    /// For each row, the family that it is least novel to; of equals, the first learnt.
    pub(crate) fn likeliest(&self, rows: &Rows<'_>) -> Result<Vec<Family<'_>>> {
        let mut least = vec![(f64::INFINITY, UNKNOWN_FAMILY); rows.len()];
        for (name, sphere) in &self.spheres {
            for (least, novelty) in least.iter_mut().zip(novelties(&sphere.kernel_model, rows)?) {
                if novelty < least.0 {
                    *least = (novelty, name);
                }
            }
        }
        Ok(least.into_iter().map(|(novelty, name)| Family { name, resembles: novelty <= RESEMBLANCE }).collect())
    }
}
