//! Reading and featurising system calls.

use crate::bench::Case;

pub fn cases() -> Vec<Case> {
    Vec::new()
}
