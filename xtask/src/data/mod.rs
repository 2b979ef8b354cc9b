//! The public data sets: their manifests, where their files are, and the synthetic records that stand in for them.

mod checksum;
mod manifest;
mod store;
mod synthetic;

pub use checksum::{is_gzip, sha256};
pub use manifest::{Arrival, File, Kind, Manifest};
pub use store::{Store, checksums_under};
pub use synthetic::{Part, bundled_kdd};
