//! What users install, built and run outside the checkout. These tests take minutes, and use what is committed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn git_url() -> String {
    format!("file://{}", root().display())
}

/// A command that runs in `folder`. All share one target folder, so that dependencies are compiled once.
fn command(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).env("CARGO_TARGET_DIR", root().join("target/packaging"));
    // What is tested is that the parts fit, so nothing is optimised.
    command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env("CARGO_PROFILE_RELEASE_LTO", "off");
    command.env("CARGO_PROFILE_DEV_DEBUG", "0").env_remove("PYTHONPATH").env_remove("PYO3_NO_PYTHON");
    command
}

fn output_of(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{text}");
    text
}

const PROGRAM: &str = r#"
use ndarray::array;
use svids_solvers::{Kernel, Label, Svc};

fn main() -> Result<(), svids_solvers::Error> {
    let rows = array![[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [1.0, 0.0_f32]];
    let labels = [Label::Normal, Label::Normal, Label::Attack, Label::Attack];
    let fit = Svc::new(Kernel::Rbf { gamma: 2.0 }).c(10.0).fit(&rows, &labels)?;
    println!("{:?}", fit.model.predict(&array![[0.9, 0.9], [0.1, 0.9_f32]])?);
    Ok(())
}
"#;

#[test]
#[ignore = "builds a project of its own"]
fn the_solver_stands_alone() {
    let project = TempDir::new().unwrap();
    let solvers = root().join("crates/svids-solvers");
    let manifest = format!(
        "[package]\nname = 'outside'\nedition = '2024'\n[dependencies]\nndarray = '0.17'\nsvids-solvers.path = '{}'\n",
        solvers.display()
    );
    fs::create_dir(project.path().join("src")).unwrap();
    fs::write(project.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(project.path().join("src/main.rs"), PROGRAM).unwrap();
    let cargo = |arguments: &str| output_of(command(env!("CARGO"), project.path()).args(arguments.split(' ')));
    assert_eq!(cargo("run --quiet"), "[Normal, Attack]\n");

    let tree = cargo("tree --edges normal --prefix none");
    let crates: Vec<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains(&"svids-kernels"));
    let parsers = ["csv", "serde_json", "toml", "flate2", "tar", "zip", "fast-float2", "safetensors", "svids-datasets"];
    let front_ends = ["plotters", "minijinja", "clap", "indicatif", "comfy-table", "pyo3", "svids-report"];
    assert_eq!(parsers.iter().chain(&front_ends).find(|name| crates.contains(name)), None);
}

/// The published crates' entries in `cargo metadata`.
fn published() -> Vec<serde_json::Value> {
    let metadata = output_of(command(env!("CARGO"), root()).args(["metadata", "--no-deps", "--format-version", "1"]));
    let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
    metadata["packages"].as_array().unwrap().iter().filter(|package| package["publish"].is_null()).cloned().collect()
}

#[test]
fn every_published_crate_has_a_readme_an_example_and_metadata() {
    let packages = published();
    assert!(packages.len() > 1);
    for package in packages {
        let has = |kind: &str| package["targets"].as_array().unwrap().iter().any(|target| target["kind"][0] == kind);
        assert!(has("example") || has("bin"), "{} has nothing to run", package["name"]);
        for key in ["description", "license", "readme", "rust_version", "keywords", "categories"] {
            let filled = package[key].is_string() || package[key][0].is_string();
            assert!(filled, "{} has no {key}", package["name"]);
        }
    }
}

#[test]
#[ignore = "builds every crate from its package"]
fn every_published_crate_packages() {
    // Cargo's own verification caches sibling crates by version, so a second run would build against the first run's
    // sources. The packages are unpacked and built together here instead.
    let (packages, unpacked) = (published(), TempDir::new().unwrap());
    let names = packages.iter().map(|package| package["name"].as_str().unwrap());
    let selection = names.clone().flat_map(|name| ["--package", name]);
    output_of(command(env!("CARGO"), root()).args(["package", "--allow-dirty", "--no-verify"]).args(selection));

    let mut manifest = "[workspace]\nresolver = '3'\nmembers = ['svids*']\n[patch.crates-io]\n".to_owned();
    for (name, package) in names.zip(&packages) {
        let folder = format!("{name}-{}", package["version"].as_str().unwrap());
        let archive = root().join(format!("target/packaging/package/{folder}.crate"));
        // `-m` dates the files now; with the archive's fixed dates they would look built already.
        output_of(command("tar", unpacked.path()).arg("-xmzf").arg(archive));
        manifest += &format!("{name}.path = '{folder}'\n");
    }
    fs::write(unpacked.path().join("Cargo.toml"), manifest).unwrap();
    fs::copy(root().join("Cargo.lock"), unpacked.path().join("Cargo.lock")).unwrap();
    output_of(command(env!("CARGO"), unpacked.path()).args(["build", "--workspace", "--lib", "--bins", "--examples"]));
}

#[test]
#[ignore = "installs the command"]
fn cargo_install_from_git_trains_and_scores() {
    let home = TempDir::new().unwrap();
    let install = ["install", "--locked", "--root", ".", "--git", &git_url(), "svids-cli"];
    output_of(command(env!("CARGO"), home.path()).args(install));
    let row = |row: usize| format!("{},{}\n", row % 50 + row % 2 * 900, ["normal", "flood"][row % 2]);
    fs::write(home.path().join("log.csv"), (0..400).map(row).fold("bytes,label\n".to_owned(), |log, row| log + &row))
        .unwrap();
    let svids = |line: &str| output_of(command(home.path().join("bin/svids"), home.path()).args(line.split(' ')));
    svids("train log.csv -o model");
    let evaluation: serde_json::Value = serde_json::from_str(&svids("eval model log.csv --json")).unwrap();
    assert_eq!(evaluation["auc"], 1.0);
}

/// The interpreter of a new virtual environment in `folder`.
fn new_python(folder: &Path) -> PathBuf {
    output_of(command("python3", folder).args(["-m", "venv", "venv"]));
    folder.join("venv/bin/python")
}

#[test]
#[ignore = "needs Python"]
fn pip_builds_a_wheel_from_git_that_trains_and_scores() {
    let home = TempDir::new().unwrap();
    let python = new_python(home.path());
    let run = |arguments: &[&str]| output_of(command(&python, home.path()).args(arguments));
    // Installing from a URL is these two steps. Taken apart, one build shows both that and the wheel.
    run(&["-m", "pip", "wheel", "--no-deps", "--wheel-dir", "wheels", &format!("git+{}", git_url())]);
    let wheel = fs::read_dir(home.path().join("wheels")).unwrap().next().unwrap().unwrap().path();
    assert!(wheel.to_str().unwrap().contains("-abi3-"), "{wheel:?}");
    run(&["-m", "pip", "install", wheel.to_str().unwrap()]);
    let script = "import svids; print(svids.SVC().fit([[0], [1]], ['quiet', 'loud']).predict([[0.1], [0.9]]))";
    assert_eq!(run(&["-c", script]), "['quiet' 'loud']\n");
}
