#![doc = include_str!("../README.md")]

mod address;
pub mod behaviour;
mod binding;
pub mod capture;
mod flow;
mod hash;
pub mod incidents;
mod time;

pub use address::Address;
pub use binding::{Binding, BindingError, CellError, NamedColumns};
pub use flow::Flow;
pub use time::{DateOrder, parse_time};
