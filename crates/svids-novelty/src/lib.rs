#![doc = include_str!("../README.md")]

mod cells;
mod error;
mod factor;
mod forecast;
mod isolation;
mod series;
mod span;

pub use cells::Cell;
pub use error::Error;
pub use series::{Residual, SeriesNovelty, SeriesState};
pub use span::{KernelSpan, SpanParams};
