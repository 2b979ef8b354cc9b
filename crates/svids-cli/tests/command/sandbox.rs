//! A scratch folder to run the command in, and made-up logs to give it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use rand::RngExt;
use serde_json::Value;

pub const FLOW_HEADER: &str = "id,timestamp,src_ip,proto,bytes,seconds,label\n";

/// Rows under [`FLOW_HEADER`], a second apart. Every fifth is a flood: huge, brief, and from one of two hosts.
pub fn flow_rows(count: usize, seed: u64) -> Vec<String> {
    let mut rng = svids_core::seeded(seed);
    let row = |row: usize| {
        let (host, bytes, seconds, label) = match row % 5 {
            4 => (200 + row % 2, rng.random_range(900_000..990_000), rng.random_range(0.0..0.1), "flood"),
            _ => (1 + row % 7, rng.random_range(200..2000), rng.random_range(1.0..9.0), "normal"),
        };
        let (time, proto) = (1_700_000_000 + row, ["tcp", "udp"][rng.random_range(0..2)]);
        format!("r{row},{time},10.0.0.{host},{proto},{bytes},{seconds:.2},{label}\n")
    };
    (0..count).map(row).collect()
}

pub fn flows(count: usize, seed: u64) -> String {
    FLOW_HEADER.to_owned() + &flow_rows(count, seed).concat()
}

/// The `strace -f` lines of a process that repeats a few ordinary or hostile errands.
pub fn process(pid: u64, errands: usize, hostile: bool) -> String {
    let mut rng = svids_core::seeded(pid);
    let choices = match hostile {
        true => ["socket connect dup2 execve", "ptrace setuid chmod unlink", "socket ptrace execve"],
        false => ["openat fstat read close", "accept read write close", "poll read read write"],
    };
    let calls = (0..errands).flat_map(|_| choices[rng.random_range(0..3)].split(' '));
    calls.map(|call| format!("{pid} 10:00:00 {call}(3) = 0\n")).collect()
}

pub struct Sandbox(tempfile::TempDir);

/// What a finished command left.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Holds `train.csv`, `test.csv` and the `model` of the first.
    pub fn with_flow_model() -> Self {
        let sandbox = Self::new();
        sandbox.write("train.csv", flows(500, 1)).write("test.csv", flows(100, 2)).ok("train train.csv -o model");
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_svids"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    /// Starts the command with pipes on all three streams.
    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a script in which `svids` is the command under test.
    pub fn shell(&self, script: &str) -> Ran {
        let script = format!("svids() {{ \"$SVIDS\" \"$@\"; }}\n{script}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).env("SVIDS", env!("CARGO_BIN_EXE_svids")).current_dir(self.0.path());
        shell.output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.code, Some(0), "svids {arguments}: {}", ran.stderr);
        ran
    }

    /// Checks that the command fails, without a panic, and says each of `words`.
    #[track_caller]
    pub fn fails(&self, arguments: &str, words: &[&str]) -> Ran {
        let ran = self.run(arguments);
        assert!(matches!(ran.code, Some(1 | 2)), "svids {arguments}: {ran:?}");
        assert!(words.iter().all(|word| ran.stderr.contains(word)), "svids {arguments}: {}", ran.stderr);
        ran
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn object(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The value of `key` on each line.
    pub fn column(&self, key: &str) -> Vec<Value> {
        self.lines().iter().map(|line| line[key].clone()).collect()
    }
}

/// The lines of a running command, so that a test can wait for one without hanging.
pub fn follow(child: &mut Child) -> Receiver<Value> {
    let (sender, receiver) = mpsc::channel();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    std::thread::spawn(move || {
        lines.map_while(Result::ok).all(|line| sender.send(serde_json::from_str(&line).unwrap()).is_ok())
    });
    receiver
}
