//! Inputs unlike the headline's. None may be slower than its best peer.

use svids_solvers::Kernel;

use super::batch::prediction;
use crate::bench::fitting::{Formulation, NSL_KDD, ONE_ROW, Task, same_optimum};
use crate::bench::{Case, Data};

const DENSE: Task = Task::rbf(Data::Clouds(5000, 1000), 1.0, 0.003);

pub fn cases() -> Vec<Case> {
    let sample = Data::NslKddSample(15_000);
    let with_kernel = |kernel| Task::new(sample, Formulation::C(1.0), kernel);
    let cubic = Kernel::Polynomial { gamma: 0.2, coef0: 1.0, degree: 3 };
    let nu = Task::new(sample, Formulation::Nu(0.1), Kernel::Rbf { gamma: 1.0 });
    let cases = [
        tiny("tiny-100", 100).target(2.5),
        tiny("tiny-1000", 1000),
        prediction("one-row", "one row a call with the nsl-kdd model", ONE_ROW),
        with_kernel(Kernel::Linear).case("linear", "15,000 NSL-KDD rows, linear, C 1"),
        with_kernel(cubic).case("polynomial", "the same rows, cubic, C 1"),
        Task::rbf(sample, 1e5, 1.0).case("large-c", "the same rows, C 100,000, gamma 1"),
        Task::rbf(sample, 1e-3, 1.0).case("small-c", "the same rows, C 0.001, gamma 1"),
        Task::rbf(sample, 10.0, 1000.0).case("large-gamma", "the same rows, C 10, gamma 1,000"),
        Task::rbf(sample, 10.0, 1e-4).case("small-gamma", "the same rows, C 10, gamma 0.0001"),
        nu.case("nu-svc", "the same rows, nu 0.1, gamma 1"),
        Task::rbf(Data::Letter, 16.0, 4.0).case("letter-26", "26 classes, C 16, gamma 4"),
        Task::rbf(Data::News20(4000), 10.0, 0.001)
            .case("news20", "4,000 rows of 62,061 sparse features, C 10, gamma 0.001"),
        dense(),
    ];
    cases.into_iter().map(|case| Case { target: case.target.or(Some(1.0)), ..case }).collect()
}

pub fn python_cases() -> Vec<Case> {
    vec![dense().through_python(DENSE.python())]
}

fn dense() -> Case {
    DENSE.case("dense-1000", "synthetic, 5,000 rows of 1,000 features, C 1, gamma 0.003").target(2.5)
}

/// Where the cost of setting up dominates, scikit-learn's single thread is a contender too.
fn tiny(name: &str, rows: usize) -> Case {
    let task = Task::rbf(Data::NslKddSample(rows), 10.0, 1.0);
    let peers = [task.libsvm(), task.script("scikit-learn", "sklearn", 200)].into_iter().chain(task.intelex().pop());
    task.case_against(name, &format!("{rows} NSL-KDD rows, C 10, gamma 1"), peers)
}

/// The ratio is the share of the full speed that AVX2 keeps. Without AVX-512 both sides are the same.
pub fn simd_cases() -> Vec<Case> {
    let case = |name, about, task: Task| {
        same_optimum(task.empty_case(name, about))
            .ours(task.svids().variant("svids, AVX2", "SVIDS_SIMD", "avx2"))
            .peer(task.svids())
    };
    vec![
        case("avx2-nsl-kdd", "nsl-kdd", Task { test: None, ..NSL_KDD }),
        case("avx2-a9a", "a9a", Task::rbf(Data::A9a, 1.0, 1.0 / 123.0)),
    ]
}
