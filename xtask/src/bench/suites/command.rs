//! Training and scoring with the `svids` command.

use crate::bench::Case;

pub fn cases() -> Vec<Case> {
    Vec::new()
}
