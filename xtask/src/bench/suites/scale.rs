//! How time and memory grow, and whether a memory budget holds.

use svids_solvers::Settings;

use crate::bench::fitting::Task;
use crate::bench::{Case, Contender, Data};

pub fn cases() -> Vec<Case> {
    let grown = |name, about, rows| {
        let task = Task::rbf(Data::KddJittered(rows), 256.0, 1.0);
        task.empty_case(name, about).ours(task.svids())
    };
    let hard = Task::rbf(Data::A9a, 32.0, 0.1);
    let budget = Settings { memory_bytes: 32 << 20, ..Settings::default() };
    vec![
        grown("rows-500k", "synthetic, 500,000 distinct KDD-like rows (78 MB), C 256, gamma 1", 500_000),
        grown("rows-5m", "synthetic, 5 million such rows (782 MB)", 5_000_000),
        hard.empty_case("budget", "a9a-hard in a budget of 32 MB, beside 16 MB of rows and the program itself")
            .ours(Contender::rust("svids", move |bench| hard.fit(bench, &budget)))
            .memory_limit(64.0),
    ]
}
