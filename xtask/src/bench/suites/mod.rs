//! The suites. To add one, write a file with a `cases` function and list it here.

mod batch;
mod command;
mod detection;
mod drop_in;
mod features;
mod flows;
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
    pub layout: Layout,
    /// Whether the manual's page shows it.
    pub is_on_page: bool,
}

/// What a suite's table shows.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// Our time beside the fastest peer's.
    Time,
    /// Every contender's peak memory.
    Memory,
    /// These figures of every contender.
    Figures(&'static [&'static str]),
}

/// Every suite, in the order of the manual.
pub(super) fn all() -> Vec<Suite> {
    let suite = |name, title, cases| Suite { name, title, cases, layout: Layout::Time, is_on_page: false };
    let main = |name, title, cases, layout| Suite { name, title, cases, layout, is_on_page: true };
    let python = [
        batch::python_cases(),
        wide::python_cases(),
        drop_in::python_cases(),
        search::python_cases(),
        scale::python_cases(),
    ];
    vec![
        main("batch", "Fit and predict", batch::cases(), Layout::Time),
        main("memory", "Peak memory at default caches", batch::memory_cases(), Layout::Memory),
        main("lasvm", "One pass of LASVM", online::cases(), Layout::Time),
        suite("cache", "Time against cache size", online::cache_cases()),
        main("wide", "Other sizes, kernels and parameters", wide::cases(), Layout::Time),
        main("drop-in", "Many classes, precomputed and linear kernels", drop_in::cases(), Layout::Time),
        suite("simd", "AVX2 beside the widest vectors", wide::simd_cases()),
        main("search", "Grid search", search::cases(), Layout::Time),
        main("scale", "Ten times the size", scale::cases(), Layout::Time),
        main("python", "The same through Python", python.into_iter().flatten().collect(), Layout::Time),
        suite("front-ends", "Python and LIBSVM's commands", front_ends::cases()),
        main("command", "The svids command", command::cases(), Layout::Time),
        main("flows", "Captures and behaviour", flows::cases(), Layout::Time),
        suite("readers", "Readers", readers::cases()),
        suite("features", "Transforms of records", features::cases()),
        suite("traces", "System-call traces", traces::cases()),
        suite("strategies", "Incremental and transductive learning", strategies::cases()),
        suite("methods", "The other methods, beside one plain fit", methods::cases()),
        suite("estimators", "The other methods through Python, beside the crates", methods::python_cases()),
        main(
            "detection",
            "Detection, and its rate at equal false alarms",
            detection::cases(),
            Layout::Figures(detection::SHOWN),
        ),
    ]
}
