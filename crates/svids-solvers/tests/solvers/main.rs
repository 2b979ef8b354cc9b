//! The solvers against the optimality conditions in plain `f64`, hand-worked cases and LIBSVM.

mod batch;
mod lasvm;
mod libsvm;
mod limits;
mod precision;
mod support;
