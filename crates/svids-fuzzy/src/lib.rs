#![doc = include_str!("../README.md")]

mod distinct;
mod error;
mod factorise;
mod geometry;
mod params;
mod scatter;
mod svc;
mod weigher;

pub use error::Error;
pub use geometry::{Geometry, Position, Sphere};
pub use params::{FuzzyParams, Membership, Space};
pub use scatter::SCATTER_ROW_LIMIT;
pub use svc::{FuzzyFit, FuzzySvc, Prepared};
pub use svids_solvers::{Fit, Kernel, Label, Rows, Settings};
pub use weigher::Weigher;
