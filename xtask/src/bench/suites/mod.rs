//! The suites. To add one, write a file with a `cases` function and list it here.

mod batch;
mod command;
mod detection;
mod features;
mod front_ends;
mod methods;
mod online;
mod readers;
mod scale;
mod search;
mod strategies;
mod traces;
mod wide;

use super::Case;

/// Cases that share a table.
pub(super) struct Suite {
    pub name: &'static str,
    pub title: &'static str,
    pub cases: Vec<Case>,
    /// The figure that contenders are ranked by, highest first, if not their time.
    pub merit: Option<&'static str>,
}

/// Every suite, in the order of the manual.
pub(super) fn all() -> Vec<Suite> {
    let suite = |name, title, cases| Suite { name, title, cases, merit: None };
    vec![
        suite("batch", "Fit and predict", batch::cases()),
        suite("lasvm", "One pass of LASVM", online::cases()),
        suite("cache", "Time against cache size", online::cache_cases()),
        suite("wide", "Other sizes, kernels and parameters", wide::cases()),
        suite("simd", "AVX2 beside the widest vectors", wide::simd_cases()),
        suite("search", "Grid search", search::cases()),
        suite("scale", "Ten times the size", scale::cases()),
        suite("front-ends", "Python and LIBSVM's commands", front_ends::cases()),
        suite("command", "The svids command", command::cases()),
        suite("readers", "Readers", readers::cases()),
        suite("features", "Transforms of records", features::cases()),
        suite("traces", "System-call traces", traces::cases()),
        suite("strategies", "Incremental and transductive learning", strategies::cases()),
        suite("methods", "The other methods, beside one plain fit", methods::cases()),
        suite("estimators", "The other methods through Python, beside the crates", methods::python_cases()),
        Suite {
            merit: Some(detection::AUC),
            ..suite("detection", "Detection beside other learners", detection::cases())
        },
    ]
}
