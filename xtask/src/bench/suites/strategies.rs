//! SISVM and DC-TSVM at full size.

use crate::bench::Case;

pub fn cases() -> Vec<Case> {
    Vec::new()
}
