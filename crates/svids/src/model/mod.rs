//! What scores a sample: fitted features, kernel models on them, and the rule that joins their scores.

mod features;
mod join;
mod lesson;
mod member;
mod recipe;
mod support;

pub use features::Features;
pub use join::Join;
pub(crate) use join::{novelties, squashed};
pub(crate) use lesson::Lesson;
pub use member::Member;
pub(crate) use recipe::Recipe;
use serde::{Deserialize, Serialize};
use svids_core::{Control, Rows};

use crate::auto::{self, Families};
use crate::{Dataset, Result, Samples, Spec};

/// One or more kernel models and the rule that joins their scores.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    /// The members' features. Alerts are explained in terms of the first.
    pub features: Vec<Features>,
    /// The kernel models.
    pub members: Vec<Member>,
    /// How the members' scores become one.
    pub join: Join,
    /// What tells the families of attack apart, if anything does.
    #[serde(default)]
    pub(crate) families: Option<Families>,
}

impl Model {
    pub(crate) fn single(features: Features, member: Member) -> Self {
        let join = Join::Sum { weights: vec![1.0] };
        Self { features: vec![features], members: vec![member], join, families: None }
    }

    /// Whether the parts fit together, as those of a file might not.
    pub(crate) fn is_whole(&self) -> bool {
        let has_features = |member: &Member| member.features < self.features.len();
        !self.members.is_empty() && self.members.iter().all(has_features) && self.join.len() == self.members.len()
    }

    /// The samples under each of the model's features.
    pub(crate) fn views(&self, samples: &Samples) -> Result<Vec<Rows<'static>>> {
        self.features.iter().map(|features| features.transform(samples)).collect()
    }

    pub(crate) fn scores_of_views(&self, views: &[Rows<'_>]) -> Result<Vec<f64>> {
        self.join.scores(&self.members, views)
    }

    pub(crate) fn scores(&self, samples: &Samples) -> Result<Vec<f64>> {
        if samples.is_empty() { Ok(Vec::new()) } else { self.scores_of_views(&self.views(samples)?) }
    }

    /// Lets each member go on from where it was.
    pub(crate) fn learn(&mut self, data: &Dataset, spec: &Spec, control: &Control) -> Result<()> {
        let lessons =
            self.features.iter().map(|features| Lesson::new(features, data, spec)).collect::<Result<Vec<_>>>()?;
        let settings = spec.settings(control);
        for member in &mut self.members {
            member.learn(&lessons[member.features], &settings, spec.seed)?;
        }
        auto::extend(self, data, &lessons[0], spec, &settings)
    }
}
