//! What a run leaves behind: each experiment's folder, the page above them, and the manual's copy.

mod files;
mod folder;
mod overview;
mod record;

pub use files::{README, write};
pub use folder::{Report, write_experiment};
pub use overview::{publish, write_index};
pub use record::{DataRecord, RunRecord, fingerprint};
