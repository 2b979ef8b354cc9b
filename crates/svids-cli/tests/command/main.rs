//! Tests that drive the real executable.

mod usage;

/// The command under test.
fn svids() -> assert_cmd::Command {
    assert_cmd::Command::new(env!("CARGO_BIN_EXE_svids"))
}
