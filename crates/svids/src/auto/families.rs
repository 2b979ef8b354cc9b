//! Names the family of an alert, by one small sphere around each type of attack.

use svids_core::{Label, Rows};
use svids_kernels::Kernel;
use svids_solvers::Settings;

use super::sample::Pools;
use super::{MOST_TYPES, sphere_recipe};
use crate::model::{Lesson, novelties};
use crate::{Dataset, Features, Member, Model, Result};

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

/// A sphere for each type of attack, on the model's first features.
#[derive(Debug, Clone)]
pub(crate) struct Families {
    pub(crate) kernel: Kernel,
    pub(crate) spheres: Vec<(String, Member)>,
}

impl Families {
    pub(super) fn new(kernel: Kernel) -> Self {
        Self { kernel, spheres: Vec::new() }
    }

    /// One name for all attacks, such as `1` or `malicious`, says nothing.
    pub(crate) fn is_choice(&self) -> bool {
        self.spheres.len() > 1
    }

    /// Lets known types go on from their support vectors, and adds new ones while there is room.
    pub(super) fn learn(
        &mut self,
        features: &Features,
        data: &Dataset,
        pools: &Pools,
        settings: &Settings,
    ) -> Result<()> {
        for (name, rows) in pools.attacks.iter().filter(|(name, _)| !UNNAMED.contains(&name.as_str())) {
            let known = self.spheres.iter().position(|(other, _)| other.to_lowercase() == name.to_lowercase());
            if known.is_none() && self.spheres.len() >= MOST_TYPES {
                continue;
            }
            let rows = features.transform(&data.samples.select(&rows[..rows.len().min(FAMILY_SAMPLE)]))?;
            // A sphere encloses the rows that are normal to it.
            let lesson = Lesson { labels: vec![Label::Normal; rows.len()], unlabelled: rows.select(&[]), rows };
            match known {
                Some(known) => self.spheres[known].1.learn(&lesson, settings, 0)?,
                None => {
                    let sphere = Member::fit(sphere_recipe(self.kernel, NU), &lesson, settings, 0)?;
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
            for (least, novelty) in least.iter_mut().zip(novelties(&sphere.expansion, rows)?) {
                if novelty < least.0 {
                    *least = (novelty, name);
                }
            }
        }
        Ok(least.into_iter().map(|(novelty, name)| Family { name, resembles: novelty <= RESEMBLANCE }).collect())
    }
}

impl Model {
    /// The family of each row that `alerts` marks. Empty if the model tells no families apart.
    pub(crate) fn name_alerts(
        &self,
        rows: &Rows<'_>,
        alerts: impl Iterator<Item = bool>,
    ) -> Result<Vec<Option<String>>> {
        let Some(families) = self.families.as_ref().filter(|families| families.is_choice()) else {
            return Ok(Vec::new());
        };
        let alerts: Vec<usize> = alerts.enumerate().filter(|(_, alert)| *alert).map(|(row, _)| row).collect();
        let mut names = vec![None; rows.len()];
        for (row, family) in alerts.iter().zip(families.likeliest(&rows.select(&alerts))?) {
            names[*row] = Some(if family.resembles { family.name } else { UNKNOWN_FAMILY }.to_owned());
        }
        Ok(names)
    }
}
