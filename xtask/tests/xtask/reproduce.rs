//! `reproduce` on a user's own experiment and data.

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

/// A linear SVM on a table in which `x` alone tells the classes apart.
const STUDY: &str = r#"title = "Mine <b>"

[define.labels]
clean = {}
swapped = { noise.flip = 1, note = "Every label is wrong." }

[[study]]
name = "main"
seeds = 4
data = { train = "rows.csv" }
split.train.share = 0.5
spec = { method.type = "svm", kernel.type = "linear", c = 10, threshold = "zero" }
vary.labels = ["clean", "swapped"]
"#;

const TABLE: &str = r#"
[[table]]
name = "rates"
title = "Rates"
study = "main"
rows = ["labels"]
metrics = ["accuracy"]
"#;

struct Folder(TempDir);

impl Folder {
    fn with(experiment: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let row = |i: usize| format!("{},{},{}\n", i % 2 * 50 + i % 7, i % 5, ["normal", "scan"][i % 2]);
        folder.write("rows.csv", &["x,y,label\n".to_owned()].into_iter().chain((0..80).map(row)).collect::<String>());
        folder.write("mine.toml", experiment);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join("out").join(name)).unwrap()
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        command.current_dir(self.0.path()).args(["reproduce", name, "--data", ".", "--out", "out"]);
        command
    }

    /// Standard output and error of a run that succeeds.
    fn run(&self, more: &[&str]) -> [String; 2] {
        let Output { status, stdout, stderr } = self.command("mine.toml").args(more).output().unwrap();
        let texts = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.success(), "{}", texts[1]);
        texts
    }

    fn error(&self) -> String {
        let output = self.command("mine.toml").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    }

    fn verdicts(&self) -> Vec<String> {
        self.read("mine/claims.csv").lines().skip(1).map(|line| line.rsplit(',').next().unwrap().to_owned()).collect()
    }
}

fn claim(rest: &str) -> String {
    format!("\n[[claim]]\ntext = 'A claim.'\nstudy = 'main'\nmetric = 'accuracy'\n{}\n", rest.replace("; ", "\n"))
}

#[test]
fn a_file_runs_by_path_and_gives_every_format() {
    let plot =
        "[[plot]]\nname = 'bars'\ntitle = 'Bars'\nstudy = 'main'\ntype = 'bars'\nx = 'labels'\nmetrics = ['auc']";
    let folder = Folder::with(&format!("{STUDY}{TABLE}{plot}"));
    let [printed, _] = folder.run(&[]);
    assert!(printed.contains("100.00 ± 0.00") && printed.contains("swapped: Every label is wrong."), "{printed}");
    let csv = "Labels,Accuracy (%),Accuracy (%) ±\nclean,100.00,0.00\nswapped,0.00,0.00\n";
    assert_eq!(folder.read("mine/rates.csv"), csv);
    assert!(folder.read("mine/rates.md").contains("| swapped | 0.00 ± 0.00 |"));
    assert!(folder.read("mine/bars.svg").contains("swapped"));
    let page = folder.read("index.html");
    assert!(page.contains("<svg") && page.contains("Mine &lt;b&gt;") && !page.contains("<b>"));

    let record: serde_json::Value = serde_json::from_str(&folder.read("mine/run.json")).unwrap();
    assert_eq!(record["seeds"]["main"], serde_json::json!([1, 2, 3, 4]));
    assert!(record["config"].as_str().unwrap().starts_with(STUDY));
    assert_eq!(record["data"][0]["checksums"]["rows.csv"].as_str().unwrap().len(), 64);

    folder.write("mine.toml", &format!("{STUDY}{TABLE}"));
    folder.write("other.toml", &STUDY.replace("Mine", "Other"));
    folder.run(&[]);
    assert!(!folder.0.path().join("out/mine/bars.svg").exists(), "a plot that is gone from the file is removed");
    assert!(folder.command("other.toml").output().unwrap().status.success());
    assert!(["Mine &lt;", "Other &lt;"].iter().all(|title| folder.read("index.html").contains(title)));
}

#[test]
fn a_misspelt_word_is_an_error_with_its_line() {
    let experiment = format!("{STUDY}full.seeds = 5\n{TABLE}");
    let mistakes = [
        ("title = \"Mine", "titel = \"Mine", 1, "titel"),
        ("noise.flip", "noise.flop", 5, "flop"),
        ("seeds = 4", "seed = 4", 9, "seed"),
        ("{ train =", "{ trian =", 10, "trian"),
        ("train.share", "train.shared", 11, "shared"),
        ("\"svm\"", "\"svm\", method.mu = 1", 12, "mu"),
        ("\"linear\"", "\"lineal\"", 12, "lineal"),
        ("\"swapped\"]", "\"swaped\"]", 13, "swaped"),
        ("full.seeds", "full.seads", 14, "seads"),
        ("[[table]]", "[[tabel]]", 16, "tabel"),
        ("[\"labels\"]", "[\"lables\"]", 16, "lables"),
        ("rows = ", "where.labels = 'dirty'\nrows = ", 16, "dirty"),
        ("study = \"main\"", "study = \"mian\"", 19, "mian"),
        ("metrics =", "metrix =", 21, "metrix"),
        ("accuracy", "acuracy", 21, "acuracy"),
    ];
    for (right, wrong, line, word) in mistakes {
        let error = Folder::with(&experiment.replace(right, wrong)).error();
        assert!(error.contains(&format!("mine.toml:{line}")) && error.contains(word), "{wrong}: {error}");
    }
}

#[test]
fn an_axis_is_averaged_only_when_asked() {
    let mixed = format!("{STUDY}{}", TABLE.replace("rows = [\"labels\"]\n", ""));
    assert!(Folder::with(&mixed).error().contains("would average over `labels`"));
    let folder = Folder::with(&format!("{mixed}over = ['labels']"));
    folder.run(&[]);
    assert!(folder.read("mine/rates.csv").ends_with("\n50.00,0.00\n"));
    folder.write("mine.toml", &format!("{mixed}over = ['labels']\naggregate = 'max'"));
    folder.run(&[]);
    assert!(folder.read("mine/rates.csv").ends_with("\n100.00,0.00\n"));
}

#[test]
fn claims_get_their_verdicts_and_published_figures_their_column() {
    let study = STUDY
        .replace("\"swapped\"]", "\"swapped\", \"random\"]")
        .replace("clean = {}", "clean = {}\nrandom.noise.flip = 0.5");
    let published =
        "[[published]]\nstudy = 'main'\nkeys = ['labels']\nmetrics = ['accuracy']\nrows = [['clean', 80]]\n";
    let claims = [
        ("of.labels = 'clean'; is = 'higher'; than.labels = 'swapped'", "holds"),
        ("of.labels = 'clean'; is = 'lower'; than.labels = 'swapped'", "fails"),
        ("of.labels = 'clean'; is = 'higher'; than = 100", "fails"),
        ("of.labels = 'clean'; is = 'at-least'; than = 'best'", "holds"),
        ("of.labels = 'clean'; is = 'within'; by = 1; than = 99.5", "holds"),
        ("is = 'at-least'; than = 99; each = ['labels']", "fails"),
        ("of.labels = 'clean'; is = 'higher'; by = 24; relative = true; than.source = 'paper'", "holds"),
        ("of.labels = 'clean'; is = 'higher'; by = 24; than.source = 'paper'", "fails"),
    ];
    let text: String = claims.iter().map(|(rest, _)| claim(rest)).collect();
    let folder = Folder::with(&format!("{study}{TABLE}columns = ['source']\n{published}{text}"));
    folder.run(&[]);
    assert_eq!(folder.verdicts(), claims.map(|(_, verdict)| verdict), "{}", folder.read("mine/claims.md"));
    assert!(folder.read("mine/rates.md").contains("| clean | 100.00 ± 0.00 | 80.00 |"));
}

#[test]
fn bundled_data_is_marked_and_gives_no_verdict() {
    let study = STUDY.replace("{ train = \"rows.csv\" }", "'nsl-kdd'").replace("share = 0.5", "rows = 100");
    let folder = Folder::with(&format!(
        "{study}bundled.seeds = 1\n{TABLE}{}",
        claim("of.labels = 'clean'; is = 'higher'; than = 0")
    ));
    folder.run(&[]);
    assert_eq!(folder.verdicts(), ["no verdict"]);
    let table = folder.read("mine/rates.md");
    assert!(
        table.contains("synthetic") && table.contains("cargo xtask fetch nsl-kdd") && !table.contains('±'),
        "{table}"
    );
    assert_eq!(folder.read("index.html").matches("cargo xtask fetch nsl-kdd").count(), 1);
}

#[test]
fn the_page_opens_with_the_verdict_and_its_plot_and_has_each_note_once() {
    let plot =
        "[[plot]]\nname = 'bars'\ntitle = 'Bars'\nstudy = 'main'\ntype = 'bars'\nx = 'labels'\nmetrics = ['auc']";
    let claim = claim("of.labels = 'clean'; is = 'higher'; than.labels = 'swapped'");
    let folder = Folder::with(&format!("verdict = 'Labels matter.'\nheadline = 'bars'\n{STUDY}{TABLE}{plot}{claim}"));
    folder.run(&[]);
    let page = folder.read("index.html");
    let at = |text| page.find(text).unwrap();
    assert!(at("Labels matter.") < at("<svg") && at("<svg") < at("A claim."));
    assert_eq!(page.matches("swapped: Every label is wrong.").count(), 1);
    let row = "A claim.,Accuracy (%),100.00,0.00,swapped,'+100.00\u{a0}to\u{a0}+100.00,holds\n";
    assert!(folder.read("mine/claims.csv").ends_with(row), "{}", folder.read("mine/claims.csv"));

    folder.write("mine.toml", &format!("{}{claim}", STUDY.replace("seeds = 4", "seeds = 1")));
    folder.run(&[]);
    assert_eq!(folder.verdicts(), ["no verdict"]);
}

#[test]
fn seeds_that_change_nothing_count_as_one_run() {
    let study = STUDY.replace("\"rows.csv\" }\nsplit.train.share = 0.5", "\"rows.csv\", test = \"rows.csv\" }");
    let folder = Folder::with(&format!("{study}{}", claim("of.labels = 'clean'; is = 'at-least'; than = 99")));
    folder.run(&[]);
    assert!(folder.read("mine/claims.csv").contains("100.00,99.00,a fixed bound,none from one run,no verdict"));
}

#[test]
fn a_stopped_run_resumes_unless_its_data_has_changed() {
    let study = STUDY.replace("noise.flip = 1", "noise.flip = 0.45");
    let folder = Folder::with(&format!("{study}only = 'full'\nresume = true\n{TABLE}decimals = 9"));
    assert!(!folder.run(&[])[0].contains("Rates"));
    folder.run(&["--full"]);
    let (whole, journal) = (folder.read("mine/rates.csv"), folder.read("mine/journal.jsonl"));
    // Five whole lines and a torn one, as a kill would leave them.
    let sixth = journal.match_indices('\n').nth(5).unwrap().0;
    folder.write("out/mine/journal.jsonl", &journal[..sixth + 90]);
    assert!(folder.run(&["--full"])[1].contains("resuming with 5 of 8"));
    assert_eq!(folder.read("mine/rates.csv"), whole);
    assert!(folder.run(&["--full"])[1].contains("resuming with 8 of 8"));

    folder.write("rows.csv", &(folder.read("../rows.csv") + "3,3,normal\n"));
    assert!(!folder.run(&["--full"])[1].contains("resuming"));
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let folder = Folder::with(&format!("{}{TABLE}decimals = 12", STUDY.replace("noise.flip = 1", "noise.flip = 0.45")));
    let tables = ["1", "2", "5"].map(|threads| {
        assert!(folder.command("mine.toml").env("RAYON_NUM_THREADS", threads).output().unwrap().status.success());
        folder.read("mine/rates.csv")
    });
    assert!(tables[0] == tables[1] && tables[1] == tables[2], "{tables:?}");
}

#[test]
fn results_refuses_what_did_not_run_on_the_real_data() {
    let folder = Folder::with(STUDY);
    folder.run(&[]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output =
        command.current_dir(folder.0.path()).args(["results", "--from", "out", "--to", "docs"]).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("on the real data"));
    assert!(!output.status.success() && !folder.0.path().join("docs").exists());
}
