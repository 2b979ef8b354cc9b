//! The solvers against the optimality conditions in plain `f64`, hand-worked cases and LIBSVM.

mod batch;
mod lasvm;
mod libsvm;
mod limits;
mod linear;
#[cfg(feature = "linfa")]
mod linfa;
mod many_free;
mod multiclass;
mod precision;
mod regression;
mod support;
