#![doc = include_str!("../README.md")]

mod distinct;
mod error;
mod factorise;
mod geometry;
mod membership;
mod params;
mod prepared;
mod scatter;
mod shared;
mod shortcut;
mod spheres;
mod svc;

pub use error::Error;
pub use geometry::{Geometry, Position, Sphere};
pub use membership::MembershipFunction;
pub use params::{FuzzyParams, Membership, Space};
pub use prepared::{FuzzyPath, Prepared};
pub use scatter::SCATTER_ROW_LIMIT;
pub use shared::Variants;
pub use svc::{FuzzyFit, FuzzySvc};
pub use svids_solvers::{DecisionFunction, Estimator, Fit, Kernel, Label, Rows, Settings, TrainingSet, Update};
