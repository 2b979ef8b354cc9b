//! Cross-validates every cell of a grid within the training part.

use serde::Deserialize;
use svids::Spec;

use crate::Result;
use crate::data::{DataSource, Split};
use crate::trial::{Context, Outcome, Trial};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Search {
    data: DataSource,
    #[serde(default)]
    split: Split,
    spec: Spec,
}

impl Trial for Search {
    fn data(&self) -> Option<&DataSource> {
        Some(&self.data)
    }

    fn run(&self, context: &Context, out: &mut Outcome) -> Result<()> {
        let train = self.split.draw(context.dataset()?, context.seed)?.train;
        let report = svids::search(&Spec { seed: context.seed, ..self.spec.clone() }, &train, &context.control)?;
        for cell in &report.cells {
            out.at("c", cell.c).at("gamma", cell.gamma).put("search_score", cell.score);
        }
        Ok(())
    }
}
