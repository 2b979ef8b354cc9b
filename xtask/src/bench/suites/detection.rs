//! The default detector beside scikit-learn's learners.

use crate::bench::Case;

pub fn cases() -> Vec<Case> {
    Vec::new()
}
