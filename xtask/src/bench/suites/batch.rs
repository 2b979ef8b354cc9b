//! The headline: exact fits and prediction against LIBSVM and scikit-learn-intelex.

use svids_solvers::Kernel;

use crate::bench::fitting::{Formulation, KDD_50K, KDD_793K, NSL_KDD, PREDICTION, Task};
use crate::bench::{Case, Contender, Data};

const A9A: Task = Task::rbf(Data::A9a, 1.0, 1.0 / 123.0);
const ONE_CLASS: Task = Task::new(Data::NslKddNormal, Formulation::OneClass(0.05), Kernel::Rbf { gamma: 1.0 });

/// Each fit's task, name, description and least ratio.
const FITS: [(Task, &str, &str, f64); 8] = [
    (KDD_793K, "kdd-793k", "793,486 rows, C 256, gamma 1", 200.0),
    (KDD_50K, "kdd-50k", "50,000 rows, C 256, gamma 1", 15.0),
    (NSL_KDD, "nsl-kdd", "125,973 rows, C 10, gamma 1", 20.0),
    (A9A, "a9a", "32,561 rows, C 1, gamma 1/123", 20.0),
    (Task::rbf(Data::W8a, 10.0, 0.05), "w8a", "49,749 rows, C 10, gamma 0.05", 20.0),
    (Task::rbf(Data::LetterHalves, 16.0, 4.0), "letter", "A to M against the rest, C 16, gamma 4", 8.0),
    (Task::rbf(Data::A9a, 32.0, 0.1), "a9a-hard", "a9a, C 32, gamma 0.1", 10.0),
    (ONE_CLASS, "one-class", "NSL-KDD's normal rows, nu 0.05, gamma 1", 50.0),
];

pub fn cases() -> Vec<Case> {
    let fits = FITS.map(|(task, name, about, target)| {
        let case = if ["kdd-793k", "nsl-kdd"].contains(&name) { with_memory_target } else { Task::case };
        case(task, name, about).target(target)
    });
    fits.into_iter().chain([prediction("predict", "KDDTest+ with the nsl-kdd model", PREDICTION).target(4.0)]).collect()
}

pub fn python_cases() -> Vec<Case> {
    FITS.map(|(task, name, about, target)| task.case(name, about).target(target).through_python(task.python())).into()
}

/// The main fits again, with every program at its default cache.
pub fn memory_cases() -> Vec<Case> {
    let case = |(name, task): (&str, Task)| {
        let case = task.empty_case(&format!("memory-{name}"), "one fit").ours(task.svids());
        let peers = task.intelex().pop().into_iter().chain([task.script("LIBSVM, 100 MB", "libsvm", 100)]);
        peers.map(Contender::run_to_the_end).fold(case, Case::peer)
    };
    [("kdd-793k", KDD_793K), ("nsl-kdd", NSL_KDD), ("a9a", A9A), ("one-class", ONE_CLASS)].map(case).into()
}

/// A case with a memory target too, whose LIBSVM fit other suites measure themselves against.
fn with_memory_target(task: Task, name: &str, about: &str) -> Case {
    let case = task.case_against(name, about, task.intelex().into_iter().chain([task.libsvm().run_to_the_end()]));
    case.require("a tenth of its memory", |outcome| {
        Some(outcome.ours().peak_mb? * 10.0 <= outcome.fastest_peer()?.measurement.peak_mb?)
    })
}

/// A case that takes its times from the figure `figure` of the nsl-kdd fits.
pub(super) fn prediction(name: &str, about: &str, figure: &'static str) -> Case {
    let case = NSL_KDD.empty_case(name, about).ours(NSL_KDD.svids().timed_by(figure));
    // The cache plays no part in prediction, so one setting of intelex is enough.
    let peers = NSL_KDD.intelex().into_iter().take(1).chain([NSL_KDD.libsvm()]);
    peers.map(|peer| peer.timed_by(figure)).fold(case, Case::peer)
}
