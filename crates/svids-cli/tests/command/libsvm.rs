//! `svm-train`, `svm-predict` and `svm-scale`, alone and against LIBSVM's own.

use std::fmt::Write;

use rand::RngExt;

use crate::sandbox::Sandbox;

impl Sandbox {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self::new();
        files.iter().for_each(|(name, text)| _ = folder.write(name, text));
        folder
    }

    /// `train` and `test`: overlapping clouds, one for each label, with some values left out.
    fn with_clouds(labels: &[i32]) -> Self {
        let mut rng = svids_core::seeded(7);
        let mut cloud = |rows: usize| {
            (0..rows).fold(String::new(), |mut text, row| {
                let class = row % labels.len();
                write!(text, "{}", labels[class]).unwrap();
                for index in 1..=6 {
                    let value = rng.random_range(-1.0..1.0) + if index % labels.len() == class { 0.9 } else { 0.3 };
                    if rng.random_bool(0.8) {
                        write!(text, " {index}:{value:.4}").unwrap();
                    }
                }
                text + "\n"
            })
        };
        Self::with(&[("train", &cloud(240)), ("test", &cloud(300))])
    }

    /// What `svids` prints for `line`.
    fn ours(&self, line: &str) -> String {
        self.ok(&line.split_whitespace().collect::<Vec<_>>().join(" ")).stdout
    }

    /// What LIBSVM prints for it.
    fn theirs(&self, line: &str) -> String {
        let ran = self.shell(line);
        assert_eq!(ran.code, Some(0), "{line}: {}", ran.stderr);
        ran.stdout
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The numbers in a file, below its `headers` lines.
    fn numbers(&self, name: &str, headers: usize) -> Vec<f64> {
        self.text(name)
            .lines()
            .skip(headers)
            .flat_map(str::split_whitespace)
            .map(|word| word.parse().unwrap())
            .collect()
    }
}

/// The `name = value` pairs of a summary, but for the step counts, which differ between solvers.
fn figures(summary: &str) -> Vec<(&str, f64)> {
    let pairs = summary.split([',', '\n']).filter_map(|part| part.trim().split_once(" = "));
    pairs.filter(|(name, _)| *name != "#iter").map(|(name, value)| (name, value.parse().unwrap())).collect()
}

#[test]
#[ignore = "needs LIBSVM's commands (libsvm-tools)"]
fn each_program_predicts_alike_from_either_model() {
    let kernels = ["-t 0", "-t 1 -d 2 -g 0.5 -r 1", "", "-g 2 -h 0 -m 50", "-t 3 -g 0.02 -r -0.1"];
    // Where nu times the rows is a whole number, no vector may be free, and then rho is not unique.
    let kinds = ["-c 4", "-w1 3 -w-1 0.5", "-s 1 -n 0.77", "-s 2 -n 0.21"];
    for labels in [&[-1, 1][..], &[1, 0], &[7, -1, 1]] {
        let folder = Sandbox::with_clouds(labels);
        for flags in kinds.iter().flat_map(|kind| kernels.map(|kernel| format!("{kind} {kernel} -e 1e-6"))) {
            let ours = folder.ours(&format!("svm-train {flags} train ours"));
            let theirs = folder.theirs(&format!("svm-train {flags} train theirs"));
            let (ours, theirs) = (figures(&ours), figures(&theirs));
            assert_eq!(ours.len(), theirs.len(), "{flags}: {ours:?} {theirs:?}");
            for ((name, a), (other, b)) in ours.iter().zip(&theirs) {
                let slack = if name.ends_with("SV") { 2.0 } else { 2e-3 * b.abs().max(1.0) };
                assert!(name == other && (a - b).abs() <= slack, "{labels:?} {flags}: {ours:?} {theirs:?}");
            }
            let predictions = ["ours", "theirs"].map(|model| {
                let summary = folder.ours(&format!("svm-predict test {model} a"));
                assert_eq!(summary, folder.theirs(&format!("svm-predict test {model} b")), "{flags}");
                assert_eq!(folder.text("a"), folder.text("b"), "{labels:?} {flags}, {model}");
                folder.text("a")
            });
            assert!(predictions[0].lines().zip(predictions[1].lines()).filter(|(a, b)| a != b).count() <= 1, "{flags}");
        }
    }
}

#[test]
#[ignore = "needs LIBSVM's commands (libsvm-tools)"]
fn odd_models_cross_over_too() {
    let folder = Sandbox::with_clouds(&[2, 5]);
    folder.write("single", "5 1:1\n5 2:1\n");
    folder.write("from-zero", "2 0:1 3:1\n5 0:-1\n5\n");
    for source in ["single", "from-zero"] {
        folder.ours(&format!("svm-train {source} ours"));
        folder.theirs(&format!("svm-train {source} theirs"));
        assert_eq!(folder.theirs("svm-predict test ours a"), folder.ours("svm-predict test theirs b"));
        assert_eq!(folder.text("a"), folder.text("b"));
    }
    folder.theirs("svm-train -b 1 train theirs");
    assert_eq!(folder.theirs("svm-predict test theirs a"), folder.ours("svm-predict -b 0 test theirs b"));
    folder.theirs("svm-train -w2 0 train theirs");
    folder.ours("svm-train -w2 0 train ours");
    for model in ["ours", "theirs"] {
        assert_eq!(folder.theirs(&format!("svm-predict test {model} a")), folder.ours("svm-predict test theirs b"));
    }
}

#[test]
#[ignore = "needs LIBSVM's commands (libsvm-tools)"]
fn each_program_gives_the_same_probabilities_from_either_model() {
    for (labels, flags) in [(&[-1, 1][..], "-w1 5"), (&[7, -1, 1, 4], "-c 2"), (&[2, 1, 3], "-s 1 -n 0.7"), (&[5], "")]
    {
        let folder = Sandbox::with_clouds(labels);
        folder.ours(&format!("svm-train -b 1 {flags} train ours"));
        folder.theirs(&format!("svm-train -b 1 {flags} train theirs"));
        let [ours, theirs] = ["ours", "theirs"].map(|model| {
            let summary = folder.ours(&format!("svm-predict -b 1 test {model} a"));
            assert_eq!(summary, folder.theirs(&format!("svm-predict -b 1 test {model} b")), "{flags}");
            assert_eq!(folder.text("a").lines().next(), folder.text("b").lines().next());
            let [a, b] = ["a", "b"].map(|name| folder.numbers(name, 1));
            assert!(a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| (a - b).abs() < 1e-4), "{flags}, {model}");
            a.chunks(labels.len() + 1).flat_map(|line| line[1..].to_vec()).collect::<Vec<_>>()
        });
        // The programs draw different folds.
        let mean = ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).sum::<f64>() / ours.len() as f64;
        assert!(mean < 0.03, "{flags}: {mean}");
    }
}

#[test]
#[ignore = "needs LIBSVM's commands (libsvm-tools)"]
fn regression_crosses_over() {
    let folder = Sandbox::with_clouds(&[1, 2, 4]);
    for flags in ["-s 3 -p 0.25 -c 2", "-s 4 -n 0.37", "-s 3 -t 0"] {
        let ours = folder.ours(&format!("svm-train -e 1e-6 {flags} train ours"));
        let theirs = folder.theirs(&format!("svm-train -e 1e-6 {flags} train theirs"));
        assert_eq!(figures(&ours).len(), figures(&theirs).len());
        for ((name, a), (other, b)) in figures(&ours).into_iter().zip(figures(&theirs)) {
            let slack = if name.ends_with("SV") { 2.0 } else { 2e-3 * b.abs().max(1.0) };
            assert!(name == other && (a - b).abs() <= slack, "{flags}: {ours} {theirs}");
        }
        folder.ours(&format!("svm-train -b 1 {flags} train ours"));
        folder.theirs(&format!("svm-train -b 1 {flags} train theirs"));
        let [ours, theirs] = ["ours", "theirs"].map(|model| {
            let summary = folder.ours(&format!("svm-predict -b 1 test {model} a"));
            let expected = folder.theirs(&format!("svm-predict -b 1 test {model} b"));
            assert_eq!(summary.lines().take(2).collect::<Vec<_>>(), expected.lines().take(2).collect::<Vec<_>>());
            assert!(folder.numbers("a", 0).iter().zip(folder.numbers("b", 0)).all(|(a, b)| (a - b).abs() < 1e-4));
            summary.split_once("sigma=").unwrap().1.lines().next().unwrap().parse::<f64>().unwrap()
        });
        assert!((ours / theirs - 1.0).abs() < 0.1, "{flags}: {ours} {theirs}");
    }
}

#[test]
#[ignore = "needs LIBSVM's commands (libsvm-tools)"]
fn precomputed_kernels_cross_over() {
    let points: Vec<f64> = (0..40).map(|row| f64::from(row % 3) + f64::from(row * 7 % 11) / 8.0).collect();
    // The rows come in falling order, so a row's number is not its place.
    let line = |row: usize| {
        let value = |(column, z): (usize, &f64)| format!(" {}:{}", column + 1, (-(points[row] - z).powi(2)).exp());
        format!("{} 0:{}{}\n", row % 3, row + 1, points.iter().enumerate().map(value).collect::<String>())
    };
    let folder = Sandbox::with(&[("gram", &(0..40).rev().map(line).collect::<String>())]);
    for flags in ["-c 3", "-s 1 -n 0.81", "-s 2 -n 0.21", "-s 3", "-s 4"] {
        let ours = folder.ours(&format!("svm-train -t 4 -e 1e-6 {flags} gram ours"));
        let theirs = folder.theirs(&format!("svm-train -t 4 -e 1e-6 {flags} gram theirs"));
        let objective = |summary| figures(summary).iter().filter(|(name, _)| *name == "obj").map(|f| f.1).sum::<f64>();
        assert!((objective(&ours) / objective(&theirs) - 1.0).abs() < 1e-3, "{flags}: {ours} {theirs}");
        for model in ["ours", "theirs"] {
            let summary = folder.ours(&format!("svm-predict gram {model} a"));
            assert_eq!(summary, folder.theirs(&format!("svm-predict gram {model} b")), "{flags}, {model}");
        }
    }
}

#[test]
#[ignore = "needs LIBSVM's commands (libsvm-tools)"]
fn leaving_each_row_out_gives_the_same_accuracy() {
    // With more classes, tied votes would depend on the order in which LIBSVM shuffles the rows.
    let folder = Sandbox::with_clouds(&[3, 1]);
    let line = "svm-train -q -c 2 -e 1e-7 -v 1000 train";
    assert_eq!(folder.ours(line), folder.theirs(line));
}

#[test]
#[ignore = "needs LIBSVM's commands (libsvm-tools)"]
fn scaling_gives_the_same_bytes() {
    let folder = Sandbox::with_clouds(&[3, 1, 2]);
    folder.write("from-zero", "1 0:1 2:3\n-1 0:2 1:1\n1 1:4\n");
    folder.theirs("svm-scale -s range from-zero");
    assert_eq!(folder.ours("svm-scale -r range from-zero"), folder.theirs("svm-scale -r range from-zero"));
    for flags in ["", "-l -.5 -y -.5 25e-2", "-l 0", "-l -2.5 -u 1e7 -y -1 1"] {
        let ours = folder.ours(&format!("svm-scale {flags} -s ours train"));
        assert_eq!(ours, folder.theirs(&format!("svm-scale {flags} -s theirs train")));
        assert_eq!(folder.text("ours"), folder.text("theirs"));
        assert_eq!(folder.ours("svm-scale -r theirs test"), folder.theirs("svm-scale -r ours test"));
    }
}

const LINE: &str = "-1 1:1\n+1 1:3\n+1 1:5\n";
/// The widest margin between 1 and 3 is `x - 2`.
const LINE_MODEL: &str = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 2\nlabel 1 -1\nnr_sv 1 1\nSV\n0.5 1:3 \n-0.5 1:1 \n";

#[test]
fn a_hand_worked_problem_gives_its_model_and_summary() {
    let folder = Sandbox::with(&[("line.txt", LINE), ("test", "1 1:2.1\n1 1:1.9 9:4\n-1\n")]);
    let summary = folder.ours("svm-train -t 0 line.txt");
    assert!(
        summary.ends_with("nu = 0.333333\nobj = -0.500000, rho = 2.000000\nnSV = 2, nBSV = 0\nTotal nSV = 2\n"),
        "{summary}"
    );
    assert_eq!(folder.text("line.txt.model"), LINE_MODEL);
    assert_eq!(folder.ours("svm-predict test line.txt.model out"), "Accuracy = 66.6667% (2/3) (classification)\n");
    assert_eq!(folder.text("out"), "1\n-1\n-1\n");
    assert_eq!(folder.ours("svm-train -q line.txt") + &folder.ours("svm-predict -q test line.txt.model out"), "");
}

#[test]
fn probabilities_follow_the_models_sigmoid() {
    // At x = 3 the decision value is 1, and 1 / (1 + exp(-2 + 0.5)) is 0.817574.
    let model = LINE_MODEL.replace("nr_sv", "probA -2\nprobB 0.5\nnr_sv");
    let folder = Sandbox::with(&[("model", &model), ("test", "1 1:3\n1 1:2.1\n"), ("line", LINE)]);
    assert_eq!(folder.ours("svm-predict -b 1 test model out"), "Accuracy = 50% (1/2) (classification)\n");
    assert_eq!(folder.text("out"), "labels 1 -1\n1 0.817574 0.182426\n-1 0.425557 0.574443\n");
    folder.ours("svm-train -b 1 -t 0 line model");
    folder.ours("svm-predict -b 1 line model out");
    let numbers = folder.numbers("out", 1);
    assert!(numbers[1] < 0.5 && numbers[7] > 0.5, "{numbers:?}");
}

#[test]
fn one_class_probabilities_rise_with_the_decision_value() {
    let rows: String = (1..=40).map(|x| format!("1 1:{x}\n")).collect();
    let folder = Sandbox::with(&[("rows", &rows), ("test", "-1 1:0\n-1 1:10.5\n1 1:22\n1 1:50\n"), ("line", LINE)]);
    // The boundary lies between 20 and 21, so each tenth of the probability spans four rows.
    folder.ours("svm-train -s 2 -t 0 -b 1 rows model");
    assert_eq!(folder.ours("svm-predict -b 1 test model out"), "Accuracy = 100% (4/4) (classification)\n");
    assert_eq!(folder.text("out"), "label normal outlier\n-1 0.001 0.999\n-1 0.2 0.8\n1 0.5 0.5\n1 0.999 0.001\n");
    assert!(folder.ok("svm-train -s 2 -b 1 line few").stderr.contains("five inliers"));
    folder.fails("svm-predict -b 1 test few out", &["no probability estimates"]);
}

#[test]
fn a_precomputed_linear_kernel_gives_the_hand_worked_model() {
    let folder = Sandbox::with(&[("gram", "-1 0:1 1:1 2:3 3:5\n+1 0:2 1:3 2:9 3:15\n+1 0:3 1:5 2:15 3:25\n")]);
    folder.ours("svm-train -t 4 gram model");
    let expected = LINE_MODEL.replace("linear", "precomputed").replace("1:3", "0:2").replace("1:1", "0:1");
    assert_eq!(folder.text("model"), expected);
    assert!(folder.ours("svm-predict gram model out").contains("(3/3)"));
}

#[test]
fn regression_finds_the_flattest_line_within_the_tube() {
    let folder = Sandbox::with(&[("train", "1\n4 1:2\n"), ("test", "1\n5 1:4\n3 1:1\n")]);
    folder.ours("svm-train -s 3 -t 0 -p 0.5 train model");
    let summary = folder.ours("svm-predict test model out");
    assert_eq!(folder.text("out"), "1.5\n5.5\n2.5\n");
    assert_eq!(
        summary,
        "Mean squared error = 0.25 (regression)\nSquared correlation coefficient = 0.923077 (regression)\n"
    );
}

#[test]
fn flags_take_numbers_as_c_spells_them() {
    let folder = Sandbox::with(&[("line", LINE), ("mixed", "1 1:1\n2 1:2\n1 1:3\n2 1:4\n1 1:0\n2 1:5\n")]);
    folder.ours("svm-train -s 0.0 -t 1e0 -d 2.0 -g .5 -r -.5 -c 0x10 -w-1.0 +2. -m inf -h 0.0 line model");
    assert!(folder.text("model").contains("degree 2\ngamma 0.5\ncoef0 -0.5\n"));
    folder.ours("svm-train -t 0 -g -1 -d -1 -r -1e-3 -c inf line model");
    assert_eq!(folder.text("model"), LINE_MODEL);
    assert_eq!(folder.ours("svm-scale -l -.5 -u 1e0 line"), "-1 1:-0.5 \n1 1:0.25 \n1 1:1 \n");
    // No line separates these rows, and so small a nu leaves no margin.
    folder.ours("svm-train -s 1 -n 0.01 -t 0 mixed model");
    assert!(folder.ours("svm-predict mixed model out").contains("(4/6)"), "{}", folder.text("model"));
}

#[test]
fn feature_zero_is_kept_under_a_range_file_that_lacks_it() {
    let folder = Sandbox::with(&[("rows", "1 0:1 2:3\n-1 0:2 1:1\n"), ("range", "x\n-1 1\n1 0 1\n2 0 3\n")]);
    assert_eq!(folder.ours("svm-scale -r range rows"), "1 0:-1 1:-1 2:1 \n-1 0:1 1:1 2:-1 \n");
}

#[test]
fn times_that_differ_by_seconds_are_told_apart() {
    let folder = Sandbox::with(&[("times", "1 1:1700000000\n1 1:1700000001\n2 1:1700000010\n2 1:1700000011\n")]);
    folder.ours("svm-train -g 0.1 times model");
    assert!(folder.ours("svm-predict times model out").contains("(4/4)"));
}

#[test]
fn an_index_of_two_billion_needs_no_such_memory() {
    let folder = Sandbox::with(&[("wide", "1 1:1\n2 2000000000:1\n")]);
    folder.ours("svm-train -g 1 wide model");
    assert!(folder.ours("svm-predict wide model out").contains("(2/2)"));
    assert_eq!(folder.ours("svm-scale wide"), "1 1:1 2000000000:-1 \n2 1:-1 2000000000:1 \n");
}

#[test]
fn saved_ranges_scale_other_rows() {
    let folder = Sandbox::with(&[("train", "1 1:2 2:7\n2 1:6 2:7 3:-4\n"), ("test", "1 1:3 2:9 4:1\n")]);
    assert_eq!(folder.ours("svm-scale -l 0 -s range train"), "1 3:1 \n2 1:1 \n");
    assert_eq!(folder.text("range"), "x\n0 1\n1 2 6\n3 -4 0\n");
    assert_eq!(folder.ours("svm-scale -r range test"), "1 1:0.25 3:1 \n");
}

#[test]
fn a_solve_that_stops_early_warns_and_gives_its_model() {
    let folder = Sandbox::with_clouds(&[1, 2, 3]);
    for flags in ["-s 0", "-s 3"] {
        assert!(!folder.ok(&format!("svm-train {flags} -e 1e-9 train exact")).stderr.contains("not converged"));
        assert!(folder.ok(&format!("svm-train {flags} -e 1e-30 train early")).stderr.contains("not converged"));
        let [exact, early] = ["exact", "early"].map(|model| folder.ours(&format!("svm-predict test {model} out")));
        assert_eq!(exact, early);
    }
}

#[test]
fn an_empty_batch_is_scaled_and_predicted() {
    let folder = Sandbox::with(&[("empty", ""), ("model", LINE_MODEL), ("range", "x\n0 1\n1 2 6\n"), ("out", "1\n")]);
    assert_eq!(folder.ours("svm-scale -r range empty"), "");
    assert!(folder.ours("svm-predict empty model out").contains("(0/0)"));
    assert_eq!(folder.text("out"), "");
    folder.fails("svm-train empty model", &["empty has no rows"]);
    folder.fails("svm-scale -s range empty", &["empty has no rows"]);
}

#[test]
fn an_infinite_rho_of_one_class_makes_every_row_an_outlier() {
    let model = "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho inf\nSV\n1 1:3 \n";
    let folder = Sandbox::with(&[("line", LINE), ("model", model)]);
    folder.ours("svm-predict line model out");
    assert_eq!(folder.text("out"), "-1\n-1\n-1\n");
}

#[test]
fn a_bad_request_is_refused_by_name_and_writes_nothing() {
    let folder = Sandbox::with(&[
        ("line", LINE),
        ("model", LINE_MODEL),
        ("halves", "0.5 1:1\n1 1:2\n"),
        ("bad", "1 1:1\n2 1:x\n"),
        ("same", "1 1:1\n2 1:1\n"),
    ]);
    for (line, cause) in [
        ("svm-train -s 5 line out", "unknown SVM type"),
        ("svm-train -t 4 line out", "row 1: a precomputed kernel needs 0:N"),
        ("svm-train -c 0 line out", "above 0"),
        ("svm-train -s 1 -n 0.9 line out", "nu"),
        ("svm-train -s 1 same out", "at any nu"),
        ("svm-train halves out", "0.5 is not a whole number"),
        ("svm-train bad out", "bad:2"),
        ("svm-train line line", "would destroy it"),
        ("svm-predict -b 1 line model out", "train it with -b 1"),
        ("svm-predict line line out", "line:1"),
        ("svm-scale -l 1 -u 0 -s out line", "lower limit"),
        ("svm-scale -r model line", "not a range file"),
    ] {
        folder.fails(line, &[cause]);
    }
    assert!(!folder.path("out").exists());
    assert_eq!(folder.text("line"), LINE);
}

#[test]
fn a_damaged_model_is_refused_with_its_line() {
    for (from, to, place) in [
        ("-0.5 1:1 \n", "", "model:4"),
        ("1:1 \n", "1:", "model:10"),
        ("rho 2", "rho nan", "model:5"),
        ("nr_class 2", "nr_class 60000", "model:5"),
        ("nr_sv 1 1", "nr_sv 1 18446744073709551615", "model:7"),
        ("1:3", "2:3 1:3", "model:9"),
    ] {
        let folder = Sandbox::with(&[("line", LINE), ("model", &LINE_MODEL.replace(from, to))]);
        folder.fails("svm-predict line model out", &[place]);
    }
    for model in [
        &format!("\u{feff}{}\r\n", LINE_MODEL.replace('\n', "\r\n")),
        LINE_MODEL.trim_end(),
        &LINE_MODEL.replace('\n', "\r"),
    ] {
        let folder = Sandbox::with(&[("line", LINE), ("model", model)]);
        assert!(folder.ours("svm-predict line model out").contains("(3/3)"));
    }
}
