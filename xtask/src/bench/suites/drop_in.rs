//! What a user of scikit-learn may ask for beside a large RBF fit. Each job is done by the crate and through Python.

use svids_solvers::Kernel;

use crate::bench::fitting::{DUALITY_GAP, Formulation, ONE_ROW, PREDICTION, Task, same_optimum};
use crate::bench::{Case, Contender, Data};

/// A task, who else can do it, and the least ratio.
struct Job {
    name: &'static str,
    about: &'static str,
    task: Task,
    /// The figure that is compared, unless it is the time of the fit.
    figure: Option<&'static str>,
    peers: fn(Task) -> Vec<Contender>,
    target: f64,
}

fn jobs() -> Vec<Job> {
    let blobs = |classes, rows, unseen| Task {
        timed_prediction: true,
        ..Task::rbf(Data::Blobs(classes, rows, 0), 1.0, 0.025).scored_on(Data::Blobs(classes, unseen, 1))
    };
    let (many, gram) = (blobs(600, 3000, 600), Task { precomputed: true, ..blobs(100, 3000, 3000) });
    let calibrated = Task { probability: true, ..blobs(5, 1000, 100) };
    let linear = |data, c| Task { float64: true, ..Task::new(data, Formulation::C(c), Kernel::Linear) };
    let (narrow, million) = (Data::Classification(30_000, 50, 0), Data::Classification(1_000_000, 50, 30_000));
    let scored = Task { timed_prediction: true, ..linear(narrow, 1.0).scored_on(million) };
    let svc: fn(Task) -> Vec<Contender> = |task| vec![task.script("scikit-learn", "sklearn", 200)];
    let hinge: fn(Task) -> Vec<Contender> = |task| vec![task.script("LinearSVC", "liblinear", 0)];
    let all: fn(Task) -> Vec<Contender> =
        |task| [task.libsvm(), task.script("scikit-learn", "sklearn", 200)].into_iter().chain(task.intelex()).collect();
    let estimators: fn(Task) -> Vec<Contender> =
        |task| task.intelex().into_iter().chain([task.script("scikit-learn", "sklearn", 200)]).collect();
    let (dense, wide) = (linear(Data::Classification(20_000, 500, 0), 1.0), Data::Clouds(5000, 600));
    let job = |name, about, task, figure, peers, target| Job { name, about, task, figure, peers, target };
    vec![
        job("classes-fit", "synthetic, 600 classes of 5 rows", many, None, svc, 3.0),
        job("classes-predict", "600 rows with that model", many, Some(PREDICTION), svc, 3.0),
        job("precomputed-fit", "synthetic, the kernel matrix of 100 classes of 30 rows", gram, None, svc, 2.0),
        job("precomputed-predict", "3,000 rows with that model", gram, Some(PREDICTION), svc, 2.0),
        job("one-row-proba", "synthetic, one row's probabilities of 5 classes", calibrated, Some(ONE_ROW), svc, 3.0),
        job("linear-dense", "synthetic, linear, 20,000 rows of 500 features", dense, None, hinge, 3.0),
        job(
            "linear-text",
            "synthetic, linear, 100,000 sparse texts",
            linear(Data::Text(100_000), 1.0),
            None,
            hinge,
            2.0,
        ),
        job(
            "linear-c100",
            "synthetic, linear, 30,000 rows of 50 features, C 100",
            linear(narrow, 100.0),
            None,
            hinge,
            1.0,
        ),
        job("linear-predict", "a million such rows, at C 1", scored, Some(PREDICTION), hinge, 1.0),
        job(
            "tiny-300",
            "300 NSL-KDD rows, C 10, gamma 1",
            Task::rbf(Data::NslKddSample(300), 10.0, 1.0),
            None,
            all,
            2.5,
        ),
        job("dense-600", "synthetic, 5,000 rows of 600 features", Task::rbf(wide, 1.0, 0.005), None, estimators, 2.5),
    ]
}

pub fn cases() -> Vec<Case> {
    jobs().into_iter().map(|job| job.case()).collect()
}

pub fn python_cases() -> Vec<Case> {
    jobs().into_iter().map(|job| job.case().through_python(job.timed(job.task.python()))).collect()
}

impl Job {
    fn timed(&self, contender: Contender) -> Contender {
        self.figure.into_iter().fold(contender, Contender::timed_by)
    }

    fn case(&self) -> Case {
        let case = self.task.empty_case(self.name, self.about).target(self.target).ours(self.timed(self.task.svids()));
        let case = (self.peers)(self.task).into_iter().map(|peer| self.timed(peer)).fold(case, Case::peer);
        match (self.figure, self.task.kernel) {
            (Some(_), _) => case,
            // LinearSVC penalises the bias and may stop short, so the optimum is confirmed without it.
            (None, Kernel::Linear) => {
                case.require("a duality gap under 0.01%", |outcome| Some(outcome.ours().figure(DUALITY_GAP)? < 1e-4))
            }
            (None, _) => same_optimum(case),
        }
    }
}
