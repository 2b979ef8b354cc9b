//! Tests that drive the real executable.

mod detecting;
mod flows;
mod libsvm;
mod manual;
mod safety;
mod sandbox;
mod training;
mod usage;

/// The command under test.
fn svids() -> assert_cmd::Command {
    assert_cmd::Command::new(env!("CARGO_BIN_EXE_svids"))
}
