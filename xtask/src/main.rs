//! Runs the experiments, downloads their data and benchmarks svids.

fn main() {}
